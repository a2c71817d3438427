"""A command's result folder: whose it is, and how a new result takes the place of an old one."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fsspec import AbstractFileSystem

from cherdask.errors import InputError
from cherdask.io.results import tables
from cherdask.io.store import RESULT, check_target, load
from cherdask.runtime.checkpoints import WORK_FOLDER, Workspace, checkpoints
from cherdask.runtime.storage import copy_tree, failing_as, inside, is_local, locate_target, remove

_MARK = f"{RESULT}/zarr.json"  # The first file to go and the last to come.
_OURS = f"{WORK_FOLDER}/ours.json"  # Until a run is finished: the names in its folder that it may remove.
_DRAFT = f"{WORK_FOLDER}/draft"


@dataclass(frozen=True)
class ResultFolder:
    """A folder that this run holds. `out` is as the user wrote it, and `root` as the file system does."""

    out: str
    root: str
    workspace: Workspace

    def publish(self, write: Callable[[str], None]) -> None:
        """Have `write` fill a draft folder, and only then let its files replace the earlier result."""
        filesystem, draft = self.workspace.filesystem, f"{self.root}/{_DRAFT}"
        remove(filesystem, draft)
        try:
            write(inside(self.out, _DRAFT))
        except BaseException:
            remove(filesystem, draft)  # On a full disk, it would be in the way.
            raise
        if not filesystem.exists(self.workspace.lock_file):
            raise InputError(f"Another run has taken over {self.out}, so this one leaves it alone.")
        fresh = _names(filesystem, draft)
        stale = set(_ours(filesystem, self.root) or []) | self._earlier_tables()
        _record(filesystem, self.root, stale | fresh)
        self._retire_result()
        for name in stale - fresh:
            with suppress(FileNotFoundError):
                filesystem.rm_file(f"{self.root}/{name}")
        for name in sorted(fresh, key=lambda name: name == RESULT):
            _move(filesystem, f"{draft}/{name}", f"{self.root}/{name}")

    def _earlier_tables(self) -> set[str]:
        try:
            return set(tables(load(inside(self.out, RESULT))))
        except (InputError, KeyError):  # There is none, or it is unreadable and its files cannot be told.
            return set()

    def _retire_result(self) -> None:
        filesystem, result = self.workspace.filesystem, f"{self.root}/{RESULT}"
        if is_local(filesystem) and filesystem.exists(result):
            former = f"{self.root}/{WORK_FOLDER}/former"
            remove(filesystem, former)
            _move(filesystem, result, former)
        for path in (f"{self.root}/{_MARK}", result):
            remove(filesystem, path)


@contextmanager
def claim(out: str, *, overwrite: bool) -> Iterator[ResultFolder]:
    """Lock `out` and keep checkpoints there. Refuses a finished result or a foreign folder, unless told."""
    filesystem, root = locate_target(out)
    _check(filesystem, root, out, overwrite=overwrite)
    with checkpoints(out) as workspace:
        _check(filesystem, root, out, overwrite=overwrite)  # Another run may have finished meanwhile.
        if not _names(filesystem, root):
            _record(filesystem, root, set())
        yield ResultFolder(out, root, workspace)


def _check(filesystem: AbstractFileSystem, root: str, out: str, *, overwrite: bool) -> None:
    with failing_as(InputError, f"Cannot look into {out} ({{}}). Check the path and your rights to it."):
        if filesystem.isfile(root):
            raise InputError(f"{out} is a file, and --out must name a folder. Choose another name.")
        names = _names(filesystem, root)
    ours = _ours(filesystem, root)
    if RESULT not in (ours or []):
        check_target(inside(out, RESULT), overwrite=True)
    if overwrite:
        return
    if filesystem.exists(f"{root}/{_MARK}"):
        raise InputError(f"{out} holds a finished result. Choose another --out, or replace it with --overwrite.")
    if names and ours is None:
        raise InputError(
            f"{out} holds files that cherdask did not write, such as {min(names)}. Choose another --out, "
            "or add --overwrite, which replaces only files with the same names as the result's."
        )


def _names(filesystem: AbstractFileSystem, folder: str) -> set[str]:
    """What a user sees in the folder."""
    try:
        paths = filesystem.ls(folder, detail=False)
    except FileNotFoundError:
        return set()
    names = {path.removeprefix(folder).strip("/") for path in paths}
    return {name for name in names if name and not name.startswith(".")}


def _ours(filesystem: AbstractFileSystem, root: str) -> list[str] | None:
    """None unless an unfinished run has claimed the folder."""
    try:
        return [name for name in json.loads(filesystem.cat_file(f"{root}/{_OURS}")) if "/" not in name]
    except (FileNotFoundError, ValueError):
        return None


def _record(filesystem: AbstractFileSystem, root: str, names: set[str]) -> None:
    filesystem.pipe_file(f"{root}/{_OURS}.new", json.dumps(sorted(names)).encode())
    _move(filesystem, f"{root}/{_OURS}.new", f"{root}/{_OURS}")


def _move(filesystem: AbstractFileSystem, source: str, target: str) -> None:
    if is_local(filesystem):
        Path(source).replace(target)
    else:
        copy_tree(filesystem, source, target)  # The source goes later, with the rest of the run's own files.
