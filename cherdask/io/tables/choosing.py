"""Which of a table's rows to use: those that the user keeps, and DepMap's default entries."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.tables.cells import for_each, label
from cherdask.io.tables.columns import Table, plain_name
from cherdask.words import counted, examples, listed

DEFAULT_FLAGS = ("IsDefaultEntryForModel", "IsDefaultEntry")
_CONDITION_FLAG = "IsDefaultEntryForMC"
_ENTRY_COLUMNS = {plain_name(name) for name in (*DEFAULT_FLAGS, _CONDITION_FLAG, "SequencingID", "ProfileID")}
_YES = ("yes", "y", "true", "t", "1", "x")


def ticked(table: Table, column: int) -> np.ndarray:
    return for_each(table.text(column), lambda cell: cell.casefold() in _YES)


def default_entries(table: Table, chosen_by: Sequence[str] = ()) -> np.ndarray | None:
    """DepMap lists each sequencing run, and flags the one to use for a model, and for each of its conditions.

    None without a flag, or if the user has picked or identified the runs by one of the columns `chosen_by`.
    """
    chosen = set(map(plain_name, chosen_by))
    column = table.find(_CONDITION_FLAG) if "modelconditionid" in chosen else table.find(*DEFAULT_FLAGS)
    return None if column is None or chosen & _ENTRY_COLUMNS else ticked(table, column)


def defaults_only(table: Table, chosen_by: Sequence[str]) -> Table:
    if (defaults := default_entries(table, chosen_by)) is None or defaults.all():
        return table
    if not defaults.any():
        raise InputError(f"{table.name} has no default entry. Choose rows by its flag or run, with --keep.")
    return _taken(table, defaults, "that DepMap flags as the default entry")


def chosen(table: Table, keep: Mapping[str, Sequence[str]]) -> Table:
    """The rows that have one of the wanted values in each column. A row of a tall header chooses columns."""
    for name, wanted in keep.items():
        if level := table.find_level(name):
            cells = np.array(table.levels[level], object)
            kept = _among(cells, wanted, f"{table.name}: no column has {{}} in the row {level!r}") | (cells == "")
            table.notes.append(f"left out {counted(int((~kept).sum()), 'column')} whose {level!r} is not as chosen")
            table = table.select(np.flatnonzero(kept).tolist())
        else:
            column = table.named(name, "--keep")
            kept = _among(table.text(column), wanted, f"{table.name}: no row has {{}} in {table.header[column]!r}")
            table = _taken(table, kept, f"whose {table.header[column]!r} is {listed(wanted)}")
    return table


def _taken(table: Table, kept: np.ndarray, which: str) -> Table:
    table.notes.append(f"kept the {int(kept.sum()):,} of {counted(len(table), 'row')} {which}")
    return table.take(np.flatnonzero(kept))


def _key(cell: str) -> str | float:
    """Letter case does not count, nor how a number is written."""
    number = pd.to_numeric(cell, errors="coerce")
    return cell.casefold() if np.isnan(number) else float(number)


def _among(cells: np.ndarray, wanted: Sequence[str], absent: str) -> np.ndarray:
    codes, values = pd.factorize(cells)
    kept = np.zeros(len(values), bool)
    for each in [whole] if (whole := ",".join(wanted)) in values else map(label, wanted):
        matches = values == each
        if not matches.any() and not (matches := np.array([_key(value) == _key(each) for value in values])).any():
            before, _, after = absent.rpartition("{}")
            raise InputError(f"{before}{each!r}{after}, for --keep. There are: {examples(values, 12)}.")
        kept |= matches
    return kept[codes]
