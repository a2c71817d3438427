"""Which files a command may replace: never an input, and only what cherdask wrote and nobody has changed.

Each file written gets an empty mark in a hidden folder beside it, named after the file and its content.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

from fsspec import AbstractFileSystem

from cherdask.errors import InputError
from cherdask.runtime.storage import Location, locate, locate_target, make_folder

MARKS = ".cherdask-files"

Inputs = Iterable[Location | None]  # None is an option that was not given.


def check_spares_inputs(target: Location, inputs: Inputs) -> None:
    """Refuse to write a file, store or folder that is an input, holds one, or lies in an input's store."""
    filesystem, path = locate_target(target)
    for source in filter(None, inputs):
        there, place = locate(source)
        if there.protocol != filesystem.protocol:
            continue
        if _within(place, path):
            relation = "is" if place == path else f"holds {source},"
            raise InputError(f"{target} {relation} one of the input files. Give another --out.")
        if _within(path, place) and filesystem.exists(f"{place}/zarr.json"):
            raise InputError(f"{target} lies inside {source}, one of the input files. Give another --out.")


def mark(filesystem: AbstractFileSystem, folder: str, name: str, content: bytes) -> None:
    """Note that cherdask writes this content to the file `name`, which may lie in a subfolder."""
    make_folder(filesystem, f"{folder}/{MARKS}")
    filesystem.pipe_file(_mark_of(folder, name, _digest(content)), b"")


def written_in(filesystem: AbstractFileSystem, folder: str, names: Iterable[str] | None = None) -> set[str]:
    """The folder's files, or those among `names`, that are as cherdask wrote them."""
    marks = _marks(filesystem, folder)
    return {name for name in marks.keys() & (names or marks) if _digest_at(filesystem, folder, name) in marks[name]}


def drop_spent_marks(filesystem: AbstractFileSystem, folder: str, names: Iterable[str]) -> None:
    marks = _marks(filesystem, folder)
    for name in marks.keys() & names:
        for digest in marks[name] - {_digest_at(filesystem, folder, name)}:
            with suppress(FileNotFoundError):
                filesystem.rm_file(_mark_of(folder, name, digest))


def not_ours(shown_as: Location, remedy: str) -> InputError:
    return InputError(
        f"{shown_as} was not written by cherdask, or has been changed since, so it is left alone. {remedy}"
    )


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _mark_of(folder: str, name: str, digest: str) -> str:
    return f"{folder}/{MARKS}/{name.replace('%', '%25').replace('/', '%2F')}.{digest}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _digest_at(filesystem: AbstractFileSystem, folder: str, name: str) -> str | None:
    path = f"{folder}/{name}"
    return _digest(filesystem.cat_file(path)) if filesystem.isfile(path) else None


def _marks(filesystem: AbstractFileSystem, folder: str) -> dict[str, set[str]]:
    marks: dict[str, set[str]] = {}
    for path in filesystem.find(f"{folder}/{MARKS}"):
        name, _, digest = path.rpartition("/")[2].rpartition(".")
        marks.setdefault(unquote(name), set()).add(digest)
    return marks
