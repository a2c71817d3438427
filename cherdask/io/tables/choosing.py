"""Which of a table's rows to use."""

import numpy as np

from cherdask.io.tables.columns import Table

DEFAULT_FLAGS = ("IsDefaultEntryForModel", "IsDefaultEntry")
YES = ("yes", "y", "true", "1", "x")


def default_entries(table: Table) -> np.ndarray | None:
    """DepMap lists each sequencing run of a model, and flags the one to use. None without such a flag."""
    column = table.find(*DEFAULT_FLAGS)
    return None if column is None else ticked(table, column)


def ticked(table: Table, column: int) -> np.ndarray:
    return np.array([cell.casefold() in YES for cell in table.text(column)])
