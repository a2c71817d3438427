"""The numeric body of a wide matrix, held as numbers from the moment it is read."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from cherdask.io.tables import limits, vocabulary
from cherdask.io.tables.cells import is_fraction, parse, reads_as_words
from cherdask.io.tables.columns import Packed, Table, plain_name, text_among_numbers
from cherdask.io.tables.scratch import Gatherer

# Ids and annotations may look like numbers, so the whole numbers at either edge stay text.
_LEADING, _TRAILING = 16, 4
_WIDE = 64
_WIDEST_LONG_TABLE = 256


def body_of_text(header: list[str], first_rows: Sequence[Sequence[str]]) -> np.ndarray:
    if not first_rows or len(header) < _WIDE:
        return np.empty(0, int)
    cells = pa.array([cell for row in first_rows for cell in row], pa.string())
    numeric = reads_as_words(cells).reshape(len(first_rows), -1).sum(axis=0) == 0
    return body_columns(header, numeric, lambda column: any(is_fraction(row[column]) for row in first_rows))


def body_columns(header: list[str], numeric: np.ndarray, has_fractions: Callable[[int], bool]) -> np.ndarray:
    """The inner columns that begin with numbers, if the table is a wide matrix."""
    if len(header) < _WIDE or numeric.mean() < 0.9 or _names_samples_and_variables(header):
        return np.empty(0, int)
    numeric = numeric & np.fromiter(map(bool, header), bool)

    def is_measured(column: int) -> bool:
        is_id = vocabulary.sample_id_rank(plain_name(header[column])) is not None
        return numeric[column] and not is_id and has_fractions(column)

    start = next((i + 1 for i in range(_LEADING - 1, 0, -1) if not is_measured(i)), 1)
    stop = next((i for i in range(len(header) - _TRAILING, len(header)) if not is_measured(i)), len(header))
    return start + np.flatnonzero(numeric[start:stop])


def _names_samples_and_variables(header: list[str]) -> bool:
    """As a long table with many measures does."""
    plain = [plain_name(name) for name in header] if len(header) < _WIDEST_LONG_TABLE else []
    return vocabulary.names_samples_and_variables(plain)


class Packer:
    """Gathers the `body` columns of a text table's blocks."""

    def __init__(self, table: Table, body: np.ndarray, dtype: type) -> None:
        self._table, self._body = table, body
        self.loose = np.delete(np.arange(len(table.header)), body).tolist()
        self.gathered = Gatherer(len(table.header), dtype, limits.MATRIX_BYTES_IN_MEMORY)
        self._bounds = [np.empty((0, 2), int)]

    def add(self, values: np.ndarray) -> None:
        lines = np.full((len(values), len(self._table.header)), np.nan, self.gathered.values.dtype)
        first, last = self._body[0], self._body[-1]
        with np.errstate(over="ignore"):
            lines[:, slice(first, last + 1) if last - first + 1 == len(self._body) else self._body] = values
        self.gathered.add(lines)

    def finish(self, is_data: np.ndarray) -> Packed:
        """As wide as the table: the places of the columns that stayed text are free to fill."""
        columns = np.arange(len(self._table.header))
        return Packed(self.gathered.values, np.flatnonzero(is_data), columns, np.concatenate(self._bounds))

    def parse(self, cells: pa.Array, rows: np.ndarray) -> np.ndarray:
        """The body of the next block, which had to be read as text, row after row."""
        table, width = self._table, len(self._body)
        numbers = parse(cells, name=table.name, decimal=table.decimal, semicolons=table.semicolons)
        if numbers.words.any():
            at = int(numbers.words.argmax())
            place = f"{table.name}, row {rows[at // width]}, column {table.header[self._body[at % width]]!r}"
            raise text_among_numbers(place, cells[at].as_py())
        down, across = np.divmod(np.flatnonzero(numbers.bounds), width)
        self._bounds.append(np.column_stack([down + len(self.gathered.values), self._body[across]]))
        return numbers.values.reshape(len(rows), width)
