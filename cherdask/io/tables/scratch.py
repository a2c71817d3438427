"""A matrix too large for memory, kept in a temporary file for as long as anything refers to it."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from cherdask.errors import InputError

CELLS_AT_ONCE = 1 << 22


def parts(count: int, cells_in_each: int) -> Iterator[slice]:
    """Slices of `count` rows or columns, each of a size that is easy to hold."""
    step = max(1, CELLS_AT_ONCE // max(cells_in_each, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


class _File:
    """Removed with this object. A copy that was sent to a worker only names the file."""

    def __init__(self) -> None:
        handle, path = tempfile.mkstemp(prefix="cherdask-", suffix=".scratch")
        os.close(handle)
        self.path = Path(path)
        weakref.finalize(self, self.path.unlink, missing_ok=True)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("r+b") as file:
                yield file
        except FileNotFoundError as error:
            raise InputError(
                "This screen's features were in a temporary file that is gone, or is on another machine. "
                "Save the screen right after import_screen, where the workers can read it, and load it from there."
            ) from error
        except OSError as error:
            raise InputError(
                f"A large matrix cannot be kept in {self.path.parent} ({error.strerror}). "
                "Set TMPDIR to a folder with room for 8 bytes for each value."
            ) from error


@dataclass(frozen=True)
class DiskArray:
    """Indexed like an array, but only as `values[:, columns]`. The file has `count` lines of `length` numbers.

    The file is read rather than mapped, since mapped pages would count against a job's memory.
    """

    file: _File
    count: int
    length: int
    lines_are_columns: bool = False
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return (self.length, self.count) if self.lines_are_columns else (self.count, self.length)

    @property
    def T(self) -> "DiskArray":
        return replace(self, lines_are_columns=not self.lines_are_columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: tuple[slice, Any]) -> np.ndarray:
        columns = np.asarray(key[1], int)
        if self.lines_are_columns:
            return self._read(columns).T
        return np.concatenate([self._read(lines)[:, columns] for lines in self._sweep()])

    def __setitem__(self, key: tuple[slice, Any], values: np.ndarray) -> None:
        columns = np.asarray(key[1], int)
        if self.lines_are_columns:
            for line, numbers in zip(columns, values.T, strict=True):
                self.write(line, numbers)
            return
        for lines in self._sweep():
            block = self._read(lines)
            block[:, columns] = values[lines]
            self.write(lines[0], block)

    def by_columns(self) -> "DiskArray":
        """The same matrix, stored so that any choice of columns is quick to read."""
        if self.lines_are_columns:
            return self
        turned = DiskArray(_File(), self.length, self.count, lines_are_columns=True)
        for part in parts(self.length, self.count):
            turned.write(part.start, self._read(np.arange(self.count), part).T)
        return turned

    def write(self, first_line: int, lines: np.ndarray) -> None:
        with self.file.opened() as file:
            file.seek(int(first_line) * self.length * self.dtype.itemsize)
            file.write(np.ascontiguousarray(lines, self.dtype).data)

    def _sweep(self) -> Iterator[np.ndarray]:
        return (np.arange(part.start, part.stop) for part in parts(self.count, self.length))

    def _read(self, lines: np.ndarray, part: slice | None = None) -> np.ndarray:
        first, length = (part.start, part.stop - part.start) if part else (0, self.length)
        values = np.empty((len(lines), length), self.dtype)
        offsets = lines * self.length + first
        starts = np.flatnonzero(np.diff(offsets, prepend=-length - 1) != length).tolist()
        with self.file.opened() as file:
            for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
                file.seek(int(offsets[start]) * self.dtype.itemsize)
                if file.readinto(values[start:stop].data) < values[start:stop].nbytes:  # type: ignore[attr-defined]
                    raise FileNotFoundError(self.file.path)
        return values


Values: TypeAlias = np.ndarray | DiskArray


class Gatherer:
    """Stacks lines of one length: in memory up to `room` bytes, and in a temporary file past that.

    If the `count` of lines to come is known to be too many, none is held.
    """

    def __init__(self, length: int, dtype: type, room: float, count: int = 0) -> None:
        room = room if count * length * DiskArray.dtype.itemsize <= room else 0
        self._room = room if dtype is np.float32 else np.inf
        self.values: Values = np.empty((0, length), dtype)

    def add(self, lines: np.ndarray) -> None:
        start, length = self.values.shape
        if isinstance(held := self.values, np.ndarray) and (start + len(lines)) * length * held.itemsize > self._room:
            self.values = DiskArray(_File(), start, length)
            self.values.write(0, held)
        with np.errstate(over="ignore"):  # Too large for float32 is infinite, and counted as such later.
            if isinstance(self.values, DiskArray):
                self.values.write(start, lines)
                self.values = replace(self.values, count=start + len(lines))
            else:
                self.values.resize((start + len(lines), length), refcheck=False)  # Grows in place, without a copy.
                self.values[start:] = lines

    @property
    def bytes_held(self) -> int:
        return self.values.nbytes if isinstance(self.values, np.ndarray) and self._room == np.inf else 0


def picked(values: Values, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A copy of these rows and columns, gathered along the way in which the values lie."""
    if isinstance(values, np.ndarray) and values.flags.c_contiguous:
        return values.take(columns, axis=1)[rows]
    return values[:, columns].T.take(rows, axis=1).T


def put(values: Values, rows: np.ndarray, columns: np.ndarray, block: np.ndarray) -> None:
    """Replace these columns. Their other rows are no longer in use, and become missing."""
    if len(columns):
        whole = np.full((len(values), len(columns)), np.nan, values.dtype)
        with np.errstate(over="ignore"):
            whole[rows] = block
        values[:, columns] = whole
