"""A table's cells as counts, before it is known which are labels."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cherdask.errors import InputError
from cherdask.io.tables.reading import Table, read_table
from cherdask.runtime.memory import check_memory

_BYTES_PER_CELL = 80


class Counts:
    """`values` is NaN where a cell is empty or is one of the `words`. A frame's `index_columns` hold no counts."""

    def __init__(self, table: Table, index_columns: int = 0) -> None:
        check_memory(_BYTES_PER_CELL * len(table) * len(table.header), f"Reading {table.name}")
        self.table, self.index_columns = table, index_columns
        self.values, bounds, self.words = table.parse(range(len(table.header)))
        self.words |= bounds
        self.words[:, :index_columns] = True
        self.values[self.words] = np.nan
        self.header = list(table.levels.values()) or [table.header]

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Counts":
        """Even the default index counts as labels: it may number the samples."""
        index = frame.index if frame.index.nlevels > 1 else frame.index.map(str, na_action="ignore")
        return cls(read_table(frame.set_axis(index), name="The catalogue", pack=np.float64), index.nlevels)

    def name(self, column: int) -> str:
        levels = dict.fromkeys(level[column] for level in self.header if level[column])
        return "::".join(levels) or self.table.header[column]

    def checked(self, rows: np.ndarray, columns: list[int], whose: Callable[[int, int], str]) -> np.ndarray:
        """These cells, if all are counts. `whose(row, column)` names a cell by its place among them."""
        values = self.values[rows[:, None], np.array(columns, int)]
        bad = np.argwhere(~(np.isfinite(values) & (values >= 0)))
        if not len(bad):
            return values
        row, column = bad[0]
        cell = self.table.text(columns[column])[rows[row]]
        if values[row, column] < 0:
            fault = f"is negative ({cell}). Give counts, not differences or logarithms"
        elif self.words[rows[row], columns[column]] or np.isinf(values[row, column]):
            fault = f"is not a number: {cell[:60]!r} is text among numbers. Correct it"
        else:
            fault = "is missing. Write 0 where there are no mutations"
        others = f" {len(bad) - 1:,} more cells are not counts either." if len(bad) > 1 else ""
        raise InputError(f"The count of {whose(row, column)} (row {self.table.rows[rows[row]]}) {fault}.{others}")


def settle_thousands(table: Table) -> None:
    """Where all other cells are whole numbers below 1,000, a cell such as 1,530 is no fraction."""
    cells = pc.utf8_trim_whitespace(pc.unique(pa.chunked_array(table.texts.values())))
    others = cells.filter(pc.match_substring_regex(cells, r"^\d[\d.,]{3,}$|^\d[.,]\d$"))
    if not len(others) or not pc.any(pc.match_substring_regex(cells, r"^[1-9]\d{0,2}$")).as_py():
        return
    for mark, decimal in (",.", ".,"):
        if pc.all(pc.match_substring_regex(others, rf"^[1-9]\d{{0,2}}(\{mark}\d{{3}})+$")).as_py():
            if mark == ("," if table.semicolons else "."):
                raise InputError(
                    f"{table.name}: among whole counts, the '{mark}' in {others[0]} could mark decimals or "
                    "thousands. Save the file without thousands separators."
                )
            table.decimal = decimal
            table.notes.append(f"read the '{mark}' in {others[0]} as a thousands separator")
