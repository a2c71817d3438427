"""Finished batches, kept in a folder so that an interrupted run can carry on."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from fsspec import AbstractFileSystem

from cherdask.runtime.code import CODE
from cherdask.runtime.lock import lock
from cherdask.runtime.records import pack, unpack
from cherdask.runtime.storage import Location, absent_folders, failing_as, locate_target, make_folder, remove

WORK_FOLDER = ".cherdask"


@dataclass(frozen=True)
class Shelf:
    """Records in a folder, by task key. A key follows from all inputs, so runs never mix."""

    filesystem: AbstractFileSystem
    folder: str

    def keys(self) -> set[str]:
        paths = self.filesystem.find(self.folder)
        return {path.rpartition("/")[2] for path in paths}

    def put(self, key: str, record: Any) -> None:
        content = pack(record)
        with failing_as(OSError, f"Cannot write to {self.folder} ({{}})."):
            self.filesystem.pipe_file(f"{self.folder}/{key}", content + _checksum(content))

    def get(self, key: str) -> Any:
        """None if the file is absent, cut short or damaged."""
        stored = b""
        with failing_as(OSError, f"Cannot read from {self.folder} ({{}})."), suppress(FileNotFoundError):
            stored = self.filesystem.cat_file(f"{self.folder}/{key}")
        content = memoryview(stored)[:-4]
        return unpack(content) if stored[-4:] == _checksum(content) else None


@dataclass(frozen=True)
class Workspace:
    """A run's locked folder. `shared` names the inputs that this run has put there for its workers."""

    filesystem: AbstractFileSystem
    folder: str
    lock_file: str
    shared: set[str] = field(default_factory=set)

    @property
    def batches(self) -> Shelf:
        # NumPy's random streams may change between its releases.
        return Shelf(self.filesystem, f"{self.folder}/batches/{CODE}-numpy-{np.__version__}")

    @property
    def inputs(self) -> Shelf:
        return Shelf(self.filesystem, f"{self.folder}/inputs")


active: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


@contextmanager
def checkpoints(folder: Location) -> Iterator[Workspace]:
    """Keep the block's finished batches in `folder`, a path or an fsspec URL that every worker can reach.

    Run again after an interruption, the block carries on, and gives the uninterrupted result.
    The checkpoints are removed when it ends without an error, so save the result inside it.
    """
    filesystem, root = locate_target(folder)
    work = f"{root}/{WORK_FOLDER}"
    created = absent_folders(filesystem, root)
    try:
        with lock(filesystem, work, shown_as=os.fspath(folder)) as lock_file:
            workspace = Workspace(filesystem, work, lock_file)
            token, finished = active.set(workspace), False
            try:
                for shelf in (workspace.batches, workspace.inputs):
                    make_folder(filesystem, shelf.folder)
                yield workspace
                finished = True
            finally:
                active.reset(token)
                with suppress(Exception):  # The error that ended the run matters more.
                    _tidy(workspace, finished=finished)
    finally:
        for path in (work, *created):
            with suppress(Exception):  # Only an empty folder goes.
                filesystem.rmdir(path)


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, 1).to_bytes(4)  # Not from 0, or four zero bytes would pass as a whole file.


def _tidy(workspace: Workspace, *, finished: bool) -> None:
    filesystem, folder = workspace.filesystem, workspace.folder
    if not filesystem.exists(workspace.lock_file):
        return  # Another run has taken over.
    if finished or not filesystem.find(f"{folder}/batches"):
        spent = [path for path in filesystem.ls(folder, detail=False) if "/lock-" not in path[len(folder) :]]
    else:
        spent = [workspace.inputs.folder]
    for path in spent:
        remove(filesystem, path)
