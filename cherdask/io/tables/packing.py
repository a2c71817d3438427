"""The numeric body of a wide matrix, held as float32 from the moment it is read."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from cherdask.io.tables.cells import parse, reads_as_words
from cherdask.io.tables.columns import Table, text_among_numbers
from cherdask.words import counted

# Ids and annotations may look like numbers, so the columns at either edge always stay text.
_LEADING, _TRAILING = 16, 4
_WIDE = 64


def body_columns(first_rows: Sequence[Sequence[str]]) -> list[int]:
    """The inner columns that begin with numbers, if the table is a wide matrix."""
    if not first_rows or len(first_rows[0]) < _WIDE:
        return []
    cells = pa.array([cell for row in first_rows for cell in row], pa.string())
    return _inner(reads_as_words(cells).reshape(len(first_rows), -1).sum(axis=0) == 0)


def frame_body(frame: pd.DataFrame, *, offset: int) -> tuple[np.ndarray | None, set[int]]:
    """A frame's numeric body, after `offset` columns for its index, and the positions that it fills."""
    body = np.array(_inner(np.array([False] * offset + [dtype.kind in "fiub" for dtype in frame.dtypes])), int)
    if not body.size:
        return None, set()
    packed = np.empty((len(frame), offset + frame.shape[1]), np.float32)
    for part in np.array_split(body, max(1, packed.size >> 22)):
        with np.errstate(over="ignore"):
            packed[:, part] = frame.iloc[:, part - offset].to_numpy(float, na_value=np.nan)
    return packed, set(body.tolist())


def _inner(numeric: np.ndarray) -> list[int]:
    if len(numeric) < _WIDE or numeric.mean() < 0.9:
        return []
    return (np.flatnonzero(numeric[_LEADING:-_TRAILING]) + _LEADING).tolist()


class Packer:
    """Gathers the `body` columns of a table's blocks."""

    def __init__(self, table: Table, body: list[int]) -> None:
        self._table, self._body = table, body
        self._packed = np.empty((0, len(table.header)), np.float32)
        self._bounds = 0

    def add(self, values: np.ndarray) -> None:
        start, width = self._packed.shape
        self._packed.resize((start + len(values), width), refcheck=False)  # Grows in place, without a copy.
        first, last = self._body[0], self._body[-1]
        columns = slice(first, last + 1) if last - first + 1 == len(self._body) else self._body
        with np.errstate(over="ignore"):  # Too large for float32 is infinite, and counted as such later.
            self._packed[start:, columns] = values

    def finish(self) -> np.ndarray | None:
        """An array as wide as the table. The places of the columns that stayed text are free to fill."""
        if self._bounds:
            self._table.notes.append(f"took at their bound {counted(self._bounds, 'value')} such as >8")
        return self._packed if self._body else None

    def parse(self, block: pa.Table, rows: np.ndarray) -> np.ndarray:
        """The body of a block that had to be read as text."""
        table = self._table
        cells = pa.concat_arrays([column.combine_chunks() for column in block.select(self._body).columns])
        numbers = parse(cells, name=table.name, decimal=table.decimal, semicolons=table.semicolons)
        if numbers.words.any():
            at = int(numbers.words.argmax())
            column = table.header[self._body[at // len(rows)]]
            place = f"{table.name}, row {rows[at % len(rows)]}, column {column!r}"
            raise text_among_numbers(place, cells[at].as_py())
        self._bounds += int(numbers.bounds.sum())
        return numbers.values.reshape(len(self._body), len(rows)).T
