"""A table as it was read: its header, and its columns as text or as numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cherdask.errors import InputError
from cherdask.io.tables.cells import Numbers, label, parse

Chooser = Callable[[list[str]], Sequence[int]]
_CELLS_AT_ONCE = 1 << 21


class Block(NamedTuple):
    """Some rows of a file, numbered. With a `body` of numbers, `cells` has only the other columns."""

    cells: pa.Table
    rows: np.ndarray
    body: np.ndarray | None = None


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation: `IC50 (uM)` is `ic50um`."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass
class Table:
    """A header and its columns. `rows` has each row's number in the file; `sheets` its sheet, if several.

    Columns are held as text in `texts`, except the numeric body of a wide matrix, which is in `packed`.
    """

    name: str
    header: list[str]
    rows: np.ndarray
    texts: dict[int, pa.Array]
    notes: list[str]
    packed: np.ndarray | None = None
    sheets: np.ndarray | None = None
    decimal: str | None = None
    semicolons: bool = False
    _labels: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def plain_header(self) -> list[str]:
        return [plain_name(name) for name in self.header]

    def find(self, *names: str) -> int | None:
        """The position of the first of `names` that the header has."""
        for name in names:
            if name and name in self.header:
                return self.header.index(name)
            if (plain := plain_name(name)) and plain in self.plain_header:
                return self.plain_header.index(plain)
        return None

    def place(self, row: int, column: int | None = None) -> str:
        sheet = "" if self.sheets is None else f", sheet {self.sheets[row]!r}"
        where = f"{self.name}{sheet}, row {self.rows[row]}"
        if column is None:
            return where
        return f"{where}, column {self.header[column] or int(column) + 1!r}"

    def text(self, column: int) -> np.ndarray:
        """A column as trimmed text, "" where empty. The array is shared, so copy it before changing it."""
        if column not in self._labels:
            encoded = pc.dictionary_encode(self._cells(column))
            labels = np.array([label(cell) for cell in encoded.dictionary.to_pylist()], object)
            self._labels[column] = labels[encoded.indices.to_numpy()]
        return self._labels[column]

    def numbers(self, columns: Sequence[int], *, allow_bounds: bool = False) -> Numbers:
        """Columns as a rows x columns array, NaN where missing.

        With `allow_bounds`, a cell such as `>8` is 8 and is marked in `bounds`; without, it is an error.
        """
        numbers = self.parse(columns)
        wrong = numbers.words if allow_bounds else numbers.words | numbers.bounds
        if wrong.any():
            row, position = np.argwhere(wrong)[0]
            raise self.not_a_number(int(row), columns[position])
        return numbers

    def parse(self, columns: Sequence[int]) -> Numbers:
        """Like `numbers`, but text is only marked, in `words`."""
        shape = (len(self), len(columns))
        numbers = Numbers(np.empty(shape), np.empty(shape, bool), np.empty(shape, bool))
        pieces = max(1, len(self) * len(columns) // _CELLS_AT_ONCE)
        for part in np.array_split(np.arange(len(columns)), pieces):
            if part.size:
                cells = pa.concat_arrays([self._cells(columns[position]) for position in part])
                parsed = parse(cells, name=self.name, decimal=self.decimal, semicolons=self.semicolons)
                for whole, piece in zip(numbers, parsed, strict=True):
                    whole[:, part] = piece.reshape(len(part), len(self)).T
        return numbers

    def not_a_number(self, row: int, column: int) -> InputError:
        return text_among_numbers(self.place(row, column), self.text(column)[row])

    def _cells(self, column: int) -> pa.Array:
        if column in self.texts or self.packed is None:
            return self.texts[column]
        return as_text(pa.array(self.packed[:, column], from_pandas=True))


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return whole.cast(pa.string()).fill_null("")


def text_among_numbers(place: str, text: str) -> InputError:
    return InputError(
        f"{place}: {text[:60]!r} is text among numbers. Correct it, or leave the cell empty if the value is missing."
    )


def wanted_columns(header: list[str], keep: Chooser | None) -> list[int]:
    return (keep and sorted(keep(header))) or list(range(len(header)))
