"""Which files a command may replace: never an input, and only what cherdask wrote and nobody has changed.

Each file written gets an empty mark in a hidden folder beside it, named after the file and its content.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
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
            raise InputError(f"{target} {relation} one of the input files. Choose another name to write to.")
        if _within(path, place) and filesystem.exists(f"{place}/zarr.json"):
            raise InputError(f"{target} lies inside {source}, one of the input files. Choose another name to write to.")


@dataclass(frozen=True)
class Marks:
    """The record of a folder's files. A result's are kept apart from single tables, which outlive it."""

    filesystem: AbstractFileSystem
    folder: str
    kind: Literal["result", "single"]

    @property
    def place(self) -> str:
        return f"{self.folder}/{MARKS}/{self.kind}"

    def add(self, name: str, content: bytes) -> None:
        """Note that cherdask writes this content to the file `name`, which may lie in a subfolder."""
        make_folder(self.filesystem, self.place)
        self.filesystem.pipe_file(self._path(name, _digest(content)), b"")

    def intact(self, names: Iterable[str] | None = None) -> set[str]:
        """The folder's files, or those among `names`, that are as cherdask wrote them."""
        marks = self._digests()
        return {name for name in marks.keys() & (names or marks) if self._digest_now(name) in marks[name]}

    def drop_spent(self, names: Iterable[str]) -> None:
        marks = self._digests()
        for name in marks.keys() & names:
            for digest in marks[name] - {self._digest_now(name)}:
                with suppress(FileNotFoundError):
                    self.filesystem.rm_file(self._path(name, digest))

    def _path(self, name: str, digest: str) -> str:
        return f"{self.place}/{name.replace('%', '%25').replace('/', '%2F')}.{digest}"

    def _digest_now(self, name: str) -> str | None:
        path = f"{self.folder}/{name}"
        return _digest(self.filesystem.cat_file(path)) if self.filesystem.isfile(path) else None

    def _digests(self) -> dict[str, set[str]]:
        marks: dict[str, set[str]] = {}
        for path in self.filesystem.find(self.place):
            name, _, digest = path.rpartition("/")[2].rpartition(".")
            marks.setdefault(unquote(name), set()).add(digest)
        return marks


def written_in(filesystem: AbstractFileSystem, folder: str, names: Iterable[str] | None = None) -> set[str]:
    """The folder's single tables, or those among `names`, that are as cherdask wrote them."""
    return Marks(filesystem, folder, "single").intact(names)


def not_ours(shown_as: Location, remedy: str) -> InputError:
    return InputError(
        f"{shown_as} was not written by cherdask, or has been changed since, so it is left alone. {remedy}"
    )


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
