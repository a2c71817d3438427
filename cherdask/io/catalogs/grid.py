"""A table of counts before its layout is known, whether it came from a frame or from a file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cherdask.errors import InputError


def as_text(cell: Any) -> str:
    """A label as text: empty where missing, and 697 rather than 697.0."""
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


@dataclass(frozen=True)
class Grid:
    """`values` is NaN where a cell is empty or is one of the `words`. `text` gives a column as it was typed.

    The header may have several levels. The first `index_columns` columns are known to hold no counts.
    """

    header: list[list[str]]
    values: np.ndarray
    words: np.ndarray
    text: Callable[[int], np.ndarray]
    row_numbers: np.ndarray | None = None
    index_columns: int = 0

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Grid":
        depth, levels = frame.index.nlevels, range(frame.columns.nlevels)
        cells = frame.to_numpy()
        values = np.full((len(frame), depth + frame.shape[1]), np.nan)
        words = np.ones(values.shape, bool)
        values[:, depth:] = np.asarray(pd.to_numeric(cells.ravel(), errors="coerce"), float).reshape(cells.shape)
        words[:, depth:] = np.isnan(values[:, depth:]) & ~pd.isna(cells)
        header = [
            [_name(name) for name in (*frame.index.names, *frame.columns.get_level_values(level))] for level in levels
        ]

        def text(column: int) -> np.ndarray:
            own = frame.index.get_level_values(column) if column < depth else cells[:, column - depth]
            return np.array([as_text(cell) for cell in own], object)

        return cls(header, values, words, text, index_columns=depth)

    def name(self, column: int) -> str:
        return "::".join(dict.fromkeys(level[column] for level in self.header if level[column]))

    def is_row_numbers(self, column: int) -> bool:
        """Whether the column only numbers the rows, as R and pandas do when they write a table."""
        cells = set(self.text(column))
        return any(cells == set(map(str, range(first, first + len(self.values)))) for first in (0, 1))

    def counts(self, rows: np.ndarray, columns: list[int], whose: Callable[[int, int], str]) -> np.ndarray:
        """These cells, if all are counts. `whose(row, column)` names a cell by its place among them."""
        values = self.values[rows[:, None], np.array(columns, int)]
        bad = np.argwhere(~(np.isfinite(values) & (values >= 0)))
        if not len(bad):
            return values
        row, column = bad[0]
        cell = self.text(columns[column])[rows[row]]
        if values[row, column] < 0:
            fault = f"is negative ({cell}). Give counts, not differences or logarithms"
        elif self.words[rows[row], columns[column]] or np.isinf(values[row, column]):
            fault = f"is not a number: {cell[:60]!r} is text among numbers. Correct it"
        else:
            fault = "is missing. Write 0 where there are no mutations"
        place = "" if self.row_numbers is None else f" (row {self.row_numbers[rows[row]]})"
        others = f" {len(bad) - 1:,} more cells are not counts either." if len(bad) > 1 else ""
        raise InputError(f"The count of {whose(row, column)}{place} {fault}.{others}")


def _name(cell: Any) -> str:
    """pandas calls a column without a name `Unnamed: 3`."""
    return re.sub(r"^Unnamed: \d+(_level_\d+)?$", "", as_text(cell))
