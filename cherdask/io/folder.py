"""A command's result folder: whose it is, and how a new result takes the place of an old one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fsspec import AbstractFileSystem

from cherdask.errors import InputError
from cherdask.io.ownership import Inputs, Marks, check_spares_inputs, not_ours, written_in
from cherdask.io.results import tables
from cherdask.io.store import RESULT, check_target, load
from cherdask.runtime.checkpoints import WORK_FOLDER, Workspace, checkpoints
from cherdask.runtime.storage import Location, copy_tree, failing_as, inside, is_local, locate, locate_target, remove

REPORT = "report.html"

_LAST = f"{RESULT}/zarr.json"  # The first file to go and the last to come.
_CLAIMED = f"{WORK_FOLDER}/claimed"  # An unfinished run has checked the folder, and may carry on there.
_MOVING = f"{WORK_FOLDER}/moving"  # Its store may be there in part.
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
        fresh, earlier, marks = _files(filesystem, draft), replaceable(self.out), Marks(filesystem, self.root, "result")
        if foreign := [name for name in fresh - earlier if filesystem.exists(f"{self.root}/{name}")]:
            remove(filesystem, draft)
            remedy = "Give another --out, or move it away and run the same command again: finished work is kept."
            raise not_ours(inside(self.out, min(foreign)), remedy)
        for folder, names in ((self.root, earlier), (draft, fresh)):  # First, so that a crash leaves none unmarked.
            for name in names:
                marks.add(name, filesystem.cat_file(f"{folder}/{name}"))
        filesystem.pipe_file(f"{self.root}/{_MOVING}", b"")
        self._retire_result()
        for name in earlier - fresh:
            filesystem.rm_file(f"{self.root}/{name}")
            with suppress(Exception):  # Only an empty subfolder goes.
                for parent in PurePosixPath(name).parents[:-1]:
                    filesystem.rmdir(f"{self.root}/{parent}")
        for name in (*fresh, RESULT):
            _move(filesystem, f"{draft}/{name}", f"{self.root}/{name}")
        marks.drop_spent(earlier)

    def _retire_result(self) -> None:
        filesystem, result = self.workspace.filesystem, f"{self.root}/{RESULT}"
        if is_local(filesystem) and filesystem.exists(result):
            former = f"{self.root}/{WORK_FOLDER}/former"
            remove(filesystem, former)
            _move(filesystem, result, former)
        for path in (f"{self.root}/{_LAST}", result):
            remove(filesystem, path)


def replaceable(out: str) -> set[str]:
    """The names of the tables and report that an earlier run left in the folder."""
    filesystem, root = locate_target(out)
    marks = Marks(filesystem, root, "result")
    if filesystem.exists(marks.place) or not filesystem.exists(f"{root}/{_LAST}"):
        return marks.intact()
    try:  # Without marks, as 0.2.0 left its folders, the result tells which files came with it.
        return {REPORT, *tables(load(inside(out, RESULT)))} & _names(filesystem, root)
    except (InputError, KeyError):
        return set()


def replace_file(out: str, name: str, write: Callable[[str], None]) -> None:
    """Have `write` renew one file of a finished result."""
    filesystem, root = locate_target(out)
    earlier, marks = replaceable(out), Marks(filesystem, root, "result")
    if name in _names(filesystem, root) - earlier:
        raise not_ours(inside(out, name), "Move it away first.")
    write(inside(out, name))
    for each in {*earlier, name}:
        marks.add(each, filesystem.cat_file(f"{root}/{each}"))
    marks.drop_spent([name])


@contextmanager
def claim(out: str, *, overwrite: bool, inputs: Inputs = ()) -> Iterator[ResultFolder]:
    """Lock `out` and keep checkpoints there. Refuses a finished result or a foreign folder, unless told."""
    filesystem, root = locate_target(out)
    _check(filesystem, root, out, overwrite=overwrite)
    _check_inputs(out, list(filter(None, inputs)))
    with checkpoints(out) as workspace:
        _check(filesystem, root, out, overwrite=overwrite)  # Another run may have finished meanwhile.
        filesystem.pipe_file(f"{root}/{_CLAIMED}", b"")
        yield ResultFolder(out, root, workspace)


def _check(filesystem: AbstractFileSystem, root: str, out: str, *, overwrite: bool) -> None:
    with failing_as(InputError, f"Cannot look into {out} ({{}}). Check the path and your rights to it."):
        if filesystem.isfile(root):
            raise InputError(f"{out} is a file, and --out must name a folder. Choose another name.")
        names = _names(filesystem, root)
    if not filesystem.exists(f"{root}/{_MOVING}"):
        check_target(inside(out, RESULT), overwrite=True)
    if overwrite:
        return
    if filesystem.exists(f"{root}/{_LAST}"):
        raise InputError(f"{out} holds a finished result. Choose another --out, or replace it with --overwrite.")
    written = Marks(filesystem, root, "result").intact() | written_in(filesystem, root)
    ours = {name.partition("/")[0] for name in written}
    if not filesystem.exists(f"{root}/{_CLAIMED}") and (foreign := names - ours):
        raise InputError(
            f"{out} holds files that cherdask did not write, such as {min(foreign)}. Choose another --out, "
            "or add --overwrite to write the result beside them."
        )


def _check_inputs(out: str, inputs: list[Location]) -> None:
    """An input may lie in the folder, as long as it is no part of the result that is to be replaced."""
    if locate_target(out) in map(locate, inputs):
        raise InputError(f"{out} is one of the inputs. Give another --out.")
    for name in (RESULT, WORK_FOLDER, *replaceable(out)):
        check_spares_inputs(inside(out, name), inputs)


def _names(filesystem: AbstractFileSystem, folder: str) -> set[str]:
    """What a user sees in the folder."""
    try:
        paths = filesystem.ls(folder, detail=False)
    except FileNotFoundError:
        return set()
    names = {path.removeprefix(folder).strip("/") for path in paths}
    return {name for name in names if name and not name.startswith(".")}


def _files(filesystem: AbstractFileSystem, folder: str) -> set[str]:
    """The tables and the report, also those in subfolders."""
    paths = (path for name in _names(filesystem, folder) - {RESULT} for path in filesystem.find(f"{folder}/{name}"))
    return {name for path in paths if "/." not in (name := path.removeprefix(f"{folder}/"))}


def _move(filesystem: AbstractFileSystem, source: str, target: str) -> None:
    if is_local(filesystem):
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        Path(source).replace(target)
    else:
        copy_tree(filesystem, source, target)  # The source goes later, with the rest of the run's own files.
