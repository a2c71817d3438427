"""Local paths and fsspec URLs, treated alike."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fsspec

from cherdask.errors import InputError

Location = str | os.PathLike[str]


def is_url(location: Location) -> bool:
    return "://" in os.fspath(location).removeprefix("file://")


def locate(location: Location) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system that holds `location`, and the path within it, with symbolic links followed."""
    if not is_url(location):
        local = Path(os.fspath(location).removeprefix("file://"))
        return fsspec.filesystem("file"), local.expanduser().resolve().as_posix()
    try:
        filesystem, path = fsspec.core.url_to_fs(os.fspath(location))
        filesystem.invalidate_cache()
        filesystem.exists(path)
    except Exception as error:  # Each service has its own errors for a missing login or a dead address.
        raise InputError(f"{location} cannot be reached ({error}). Check the URL and your access.") from error
    return filesystem, path.rstrip("/")


def inside(folder: Location, name: str) -> str:
    return f"{os.fspath(folder).rstrip('/')}/{name}"


def beside(path: str, purpose: str) -> str:
    """A hidden, unused name in the folder of `path`."""
    folder, _, name = path.rpartition("/")
    return f"{folder}/.{name[:100]}.{purpose}-{uuid.uuid4().hex[:8]}"


@contextmanager
def writing(location: Location) -> Iterator[tuple[fsspec.AbstractFileSystem, str, str]]:
    """The file system, the target, and a draft path beside it which is gone afterwards, whatever happens."""
    filesystem, target = locate(location)
    draft = beside(target, "partial")
    try:
        try:
            if not is_url(location):
                filesystem.makedirs(target.rpartition("/")[0] or "/", exist_ok=True)
            yield filesystem, target, draft
        finally:
            filesystem.invalidate_cache()
            if filesystem.exists(draft):
                filesystem.rm(draft, recursive=True)
    except OSError as error:
        raise InputError(f"{location}: cannot be written ({error.strerror or error}). Choose another place.") from error


def write_file(content: bytes, location: Location) -> None:
    """The file appears whole or not at all."""
    with writing(location) as (filesystem, target, draft):
        if filesystem.isdir(target):
            raise InputError(f"{location} is a folder. Give the name of a file to write.")
        filesystem.pipe_file(draft, content)
        filesystem.mv(draft, target)
