"""A table as it was read: its header, and its columns as text or as numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cherdask.errors import InputError
from cherdask.io.tables.cells import Numbers, label, parse
from cherdask.io.tables.scratch import Values, parts, picked
from cherdask.words import examples

Chooser = Callable[[list[str]], Sequence[int]]
Levels = dict[str, list[str]]
_FOOTNOTED = re.compile(r"(.+) [a-z]")
_FIRST_COLUMNS = 20
_PUNCTUATION = re.compile(r"[\W_]+")


class Block(NamedTuple):
    """Some rows of a file, numbered. With a `body`, as numbers or as one run of text, `cells` has the rest."""

    cells: pa.Table
    rows: np.ndarray
    body: np.ndarray | pa.Array | None = None


@dataclass
class Packed:
    """A table's cell (i, j) is at `values[rows[i], columns[j]]`. `bounds` lists the places of cells such as `>8`."""

    values: Values
    rows: np.ndarray
    columns: np.ndarray
    bounds: np.ndarray

    @classmethod
    def whole(cls, values: Values) -> "Packed":
        rows, columns = map(np.arange, values.shape)
        return cls(values, rows, columns, np.empty((0, 2), int))


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation: `IC50 (uM)` is `ic50um`."""
    return _PUNCTUATION.sub("", name.casefold())


@dataclass
class Table:
    """A header and its columns. `rows` has each row's number in the file; `sheets` its sheet, if several.

    Columns are held as text in `texts`, except the numeric body of a wide matrix, which is in `packed`.
    `levels` has the rows of a header that gives each column several names.
    """

    name: str
    header: list[str]
    rows: np.ndarray
    texts: dict[int, pa.Array]
    notes: list[str]
    packed: Packed | None = None
    levels: Levels = field(default_factory=dict)
    sheets: np.ndarray | None = None
    decimal: str | None = None
    semicolons: bool = False
    _labels: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def plain_header(self) -> list[str]:
        """CellMiner ends the names of its first columns in a footnote's letter, as in `Start f`."""
        plain = [plain_name(name) for name in self.header]
        stems = {i: m[1] for i, name in enumerate(self.header[:_FIRST_COLUMNS]) if (m := _FOOTNOTED.fullmatch(name))}
        for column, stem in stems.items() if len(set(stems.values())) > 2 else ():
            plain[column] = plain_name(stem)
        return plain

    @cached_property
    def _plain_names(self) -> set[str]:
        return set(self.plain_header)

    def find(self, *names: str) -> int | None:
        """The position of the first of `names` that the header has."""
        for name in names:
            plain = plain_name(name)
            if name and (plain in self._plain_names or name in self.header[:_FIRST_COLUMNS]):
                if name in self.header:
                    return self.header.index(name)
                if plain:
                    return self.plain_header.index(plain)
        return None

    def find_level(self, *names: str) -> str | None:
        return next((level for name in names for level in self.levels if plain_name(level) == plain_name(name)), None)

    def named(self, name: str, option: str) -> int:
        """The column that the user names; `IC50` will do for `IC50 (uM)`."""
        if (column := self.find(name)) is not None:
            return column
        bare = [i for i, each in enumerate(self.header) if each.split(" (")[0].casefold() == name.casefold()]
        if len(bare) != 1:
            raise InputError(f"{self.name} has no column {name!r} for {option}. It has: {examples(self.header, 30)}.")
        return bare[0]

    def take(self, rows: np.ndarray) -> "Table":
        """The rows at these positions, or those that a mask marks."""
        rows = np.arange(len(self))[rows]
        return replace(
            self,
            rows=self.rows[rows],
            texts={column: cells.take(rows) for column, cells in self.texts.items()},
            packed=self.packed and replace(self.packed, rows=self.packed.rows[rows]),
            sheets=None if self.sheets is None else self.sheets[rows],
        )

    def select(self, columns: Sequence[int]) -> "Table":
        return replace(
            self,
            header=[self.header[i] for i in columns],
            texts={position: self.texts[i] for position, i in enumerate(columns) if i in self.texts},
            packed=self.packed and replace(self.packed, columns=self.packed.columns[list(columns)]),
            levels={level: [cells[i] for i in columns] for level, cells in self.levels.items()},
        )

    def first_cells(self, column: int, count: int = 20) -> list[str]:
        return self._cells(column)[:count].to_pylist()

    def is_row_numbers(self, column: int) -> bool:
        """The counter that R and pandas put before a table. Taken for ids, it would match samples by position."""
        if column > 1 or not (column == 0 or (self.plain_header[1] in ("", "index") and self.is_row_numbers(0))):
            return False
        if self.plain_header[column] not in ("", "x", "v1", "index", "row", "no"):
            return False
        return all(cell.isdecimal() and int(cell) <= 10 * (self.rows[-1] + 1) for cell in self.text(column))

    def has_values(self, columns: Sequence[int]) -> bool:
        values, _, words = self.parse(columns)
        return bool(words.any() or not np.isnan(values).all())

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
        numbers = Numbers(np.empty(shape), np.zeros(shape, bool), np.zeros(shape, bool))
        is_text = np.array([column in self.texts for column in columns], bool)
        for part in parts(int(is_text.sum()), 2 * len(self)):
            positions = np.flatnonzero(is_text)[part]
            cells = pa.concat_arrays([self.texts[columns[position]] for position in positions])
            parsed = parse(cells, name=self.name, decimal=self.decimal, semicolons=self.semicolons)
            for whole, piece in zip(numbers, parsed, strict=True):
                whole[:, positions] = piece.reshape(len(positions), len(self)).T
        if packed := self.packed:
            for part in parts(int((~is_text).sum()), len(packed.values)):
                positions = np.flatnonzero(~is_text)[part]
                stored = packed.columns[[columns[position] for position in positions]]
                numbers.values[:, positions] = picked(packed.values, packed.rows, stored)
        return numbers

    def not_a_number(self, row: int, column: int) -> InputError:
        return text_among_numbers(self.place(row, column), self.text(column)[row])

    def _cells(self, column: int) -> pa.Array:
        if column in self.texts:
            return self.texts[column]
        return as_text(pa.array(self.parse([column]).values[:, 0], from_pandas=True))


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return whole.cast(pa.string()).fill_null("")


def text_among_numbers(place: str, text: str) -> InputError:
    if text.endswith("%"):
        return InputError(f"{place}: {text[:60]!r} is text among numbers. Write all of them with a % sign, or none.")
    return InputError(
        f"{place}: {text[:60]!r} is text among numbers. Correct it, or leave the cell empty if the value is missing."
    )


def wanted_columns(header: list[str], keep: Chooser | None) -> Sequence[int]:
    return (keep and sorted(keep(header))) or range(len(header))
