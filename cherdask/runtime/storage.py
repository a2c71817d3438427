"""Local paths and fsspec URLs, treated alike."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fsspec import AbstractFileSystem
from fsspec.core import has_magic, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from cherdask.errors import InputError

Location = str | os.PathLike[str]


def locate(location: Location) -> tuple[AbstractFileSystem, str]:
    """The file system that holds a path or URL, and the path within it, with symbolic links followed."""
    url = os.fspath(location).removeprefix("file://")
    if "://" not in url:
        return LocalFileSystem(), Path(url).expanduser().resolve().as_posix()
    with failing_as(InputError, f"{location} cannot be reached ({{}}). Check the URL and your access."):
        filesystem, path = url_to_fs(url, use_listings_cache=False)  # Other processes write there too.
        filesystem.exists(path)
    return filesystem, path.rstrip("/")


def locate_target(location: Location) -> tuple[AbstractFileSystem, str]:
    """The same, for a place to write to."""
    filesystem, path = locate(location)
    if not is_local(filesystem) and has_magic(path):  # fsspec would take it for a pattern when it deletes.
        raise InputError(f"{location}: choose a name without *, ? and [.")
    return filesystem, path


def inside(folder: Location, name: str) -> str:
    return f"{os.fspath(folder).rstrip('/')}/{name}"


@contextmanager
def failing_as(kind: type[Exception], message: str) -> Iterator[None]:
    """Storage libraries have errors of their own for keys, endpoints and rights. The cause fills `{}`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise kind(cause.join(message.rsplit("{}", 1))) from error


def is_local(filesystem: AbstractFileSystem) -> bool:
    return "file" in filesystem.protocol


def make_folder(filesystem: AbstractFileSystem, folder: str) -> None:
    """Object stores need no folders, and would take the request as one to create a mistyped bucket."""
    if is_local(filesystem):
        filesystem.makedirs(folder, exist_ok=True)


def absent_folders(filesystem: AbstractFileSystem, path: str) -> list[str]:
    """The local folders that making `path` would create, deepest first."""
    absent = []
    while path and is_local(filesystem) and not filesystem.exists(path):
        absent.append(path)
        path = path.rpartition("/")[0]
    return absent


def remove(filesystem: AbstractFileSystem, path: str) -> None:
    """Remove a file or a whole folder, if it is there."""
    if filesystem.exists(path):
        filesystem.rm(path, recursive=True)


def copy_tree(filesystem: AbstractFileSystem, source: str, target: str) -> None:
    """How an object store renames. A zarr store's root file goes last, since it marks the store as whole."""
    for file in sorted(filesystem.find(source), key=lambda file: file == f"{source}/zarr.json"):
        filesystem.cp_file(file, target + file.removeprefix(source))
