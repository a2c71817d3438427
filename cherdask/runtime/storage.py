"""Folders that several processes write, on a disk or in an object store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fsspec import AbstractFileSystem
from fsspec.core import has_magic, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from cherdask.errors import InputError


def open_folder(folder: str | os.PathLike[str]) -> tuple[AbstractFileSystem, str]:
    """Other processes write there too, so listings are not cached."""
    url = os.fspath(folder)
    if "://" not in url:
        return LocalFileSystem(), Path(url).expanduser().resolve().as_posix()
    try:
        filesystem, root = url_to_fs(url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise InputError(f"{folder}: cannot open this kind of URL. {error}") from error
    if not is_local(filesystem) and has_magic(root):  # fsspec would take it for a pattern when it deletes.
        raise InputError(f"{folder}: choose a name without *, ? and [.")
    return filesystem, root.rstrip("/")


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
