"""Writing beside a target first, so that it appears whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import fsspec

from cherdask.errors import InputError
from cherdask.runtime.storage import Location, locate_target, make_folder, remove


def beside(path: str, purpose: str) -> str:
    """A hidden, unused name in the folder of `path`."""
    folder, _, name = path.rpartition("/")
    return f"{folder}/.{name[:100]}.{purpose}-{uuid.uuid4().hex[:8]}"


@contextmanager
def writing(location: Location) -> Iterator[tuple[fsspec.AbstractFileSystem, str, str]]:
    """The file system, the target, and a draft path beside it which is gone afterwards, whatever happens."""
    filesystem, target = locate_target(location)
    draft = beside(target, "partial")
    try:
        try:
            make_folder(filesystem, target.rpartition("/")[0] or "/")
            yield filesystem, target, draft
        finally:
            remove(filesystem, draft)
    except OSError as error:
        raise InputError(f"{location}: cannot be written ({error.strerror or error}). Choose another place.") from error


def write_file(content: bytes, location: Location) -> None:
    with writing(location) as (filesystem, target, draft):
        if filesystem.isdir(target):
            raise InputError(f"{location} is a folder. Give the name of a file to write.")
        filesystem.pipe_file(draft, content)
        filesystem.mv(draft, target)
