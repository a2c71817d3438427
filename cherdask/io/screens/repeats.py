"""Entries that occur twice. Only true replicates are averaged: the others are refused, or kept apart."""

import re
import shlex
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens.layout import Input, is_text
from cherdask.io.screens.matrix import Matrix
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import is_fraction
from cherdask.io.tables.edges import SUMMARY
from cherdask.io.tables.ids import distinct, id_key
from cherdask.io.tables.reading import plain_name
from cherdask.io.tables.scratch import put
from cherdask.words import counted, examples, listed

Details = Mapping[str, np.ndarray]  # What else a table says of each entry, by the name of the column or header row.
# An experiment has a few times or doses, whereas even a capped measure takes many values.
_MOST_SETTINGS = 20
_ENOUGH_ROWS = 10  # In fewer, a setting too may happen to differ in every row.
_FILE = re.compile("file(name)?$|path$")
_THREE_DIGITS = re.compile(r"[1-9]([.,]?\d)+[.,]?[1-9]")


def check_replicates(
    source: Input, pairs: np.ndarray, columns: Iterable[int], samples: int, variables: np.ndarray
) -> None:
    """Each pair of a long table's rows is for one sample and variable, and must agree in these other columns."""
    table, noun = source.table, source.variables.noun
    differing = {}
    for column in columns:
        if _may_vary(source, column, samples, variables):
            continue
        cells = table.text(column)[pairs]
        unlike = (i for i in np.flatnonzero(cells[:, 0] != cells[:, 1]) if len(set(map(id_key, cells[i]))) > 1)
        if (pair := next(unlike, None)) is not None:
            differing[column] = np.sort(pairs[pair])
    if differing:
        column, *others = sorted(differing, key=lambda column: len(set(table.text(column))))
        name, (first, second) = table.header[column], differing[column]
        doses = " at several doses" * vocabulary.is_dose(table.plain_header[column])
        skips = " ".join(source.option("--skip-column", shlex.quote(table.header[i])) for i in (column, *others))
        raise InputError(
            f"{table.place(first)}: this sample and {noun} occur{doses or ' again'}, in row {table.rows[second]}, "
            f"and the rows are not replicates. {_remedy(source, name, table.text(column))} "
            + (f"They also differ in {listed(repr(table.header[i]) for i in others)}. " if others else "")
            + ("Or give one summary of each curve, such as its area. " if doses else "")
            + f"To average them all the same, give {skips}."
        )
    if table.sheets is not None and (apart := table.sheets[pairs[:, 0]] != table.sheets[pairs[:, 1]]).any():
        raise InputError(
            f"{table.place(pairs[apart.argmax(), 0])}: this sample and {noun} occur on several sheets. "
            f"Choose one by writing '{table.name}#SHEET'."
        )


def check_one_metric(source: Input, variables: np.ndarray, used: np.ndarray, columns: Iterable[int]) -> None:
    """One drug may not be an area for some samples and an IC50 for others. Other settings get a warning."""
    table, noun = source.table, source.variables.noun
    for column in columns:
        is_metric = _holds_metrics(source, column)
        if not (is_metric or vocabulary.is_condition(table.plain_header[column])):
            continue
        cells = table.text(column)
        if (pd.Series(distinct(cells)[0][used]).groupby(variables[used]).nunique() > 1).any():
            remedy = _remedy(source, table.header[column], cells)
            if is_metric:
                raise InputError(f"{table.name}: the values of one {noun} are of several kinds. {remedy}")
            source.note(f"the samples of one {noun} were not all measured alike. {remedy.rstrip('.')}", warn=True)


def _holds_metrics(source: Input, column: int) -> bool:
    """By its name, or by its words: a melted table calls it `variable`."""
    table = source.table
    are_measures = all(vocabulary.is_measure(plain_name(cell)) for cell in table.first_cells(column))
    return (are_measures or vocabulary.is_metric(table.plain_header[column])) and is_text(source, column)


def _may_vary(source: Input, column: int, samples: int, variables: np.ndarray) -> bool:
    """Whether the column is shown to label repeats, to label rows, or to be a measure. Any other is a setting."""
    table, name, plain = source.table, source.table.header[column], source.table.plain_header[column]
    if vocabulary.tells_repeats_apart(plain):  # Unless the replicates' own mean and SD are among them.
        return not any(map(SUMMARY.fullmatch, set(table.text(column))))
    if table.is_row_numbers(column):
        return True
    if vocabulary.is_condition(plain) or vocabulary.sample_id_rank(plain) is not None:
        return False
    codes, values = pd.factorize(table.text(column))
    if vocabulary.numbers_repeats(plain, values):
        return True
    if (is_label := not name or vocabulary.is_identifier(name) or _FILE.search(plain)) or is_text(source, column):
        are_own = len(values) >= 0.9 * len(table) and all(re.search(r"\d|^$", cell) for cell in values)
        return are_own and samples > 2 and bool(is_label or len(table) >= _ENOUGH_ROWS)
    has_fractions = any(map(is_fraction, values))
    if vocabulary.is_measure(plain):
        return has_fractions or len(values) > min(_MOST_SETTINGS, len(table) / 2)
    if not has_fractions:  # People choose whole numbers.
        return False
    if len(values) <= _MOST_SETTINGS:
        # Rows share a measure's caps and gaps, but its other values are long, and each row's own.
        own = sum(bool(_THREE_DIGITS.search(cell)) for cell in values[np.bincount(codes) == 1])
        return len(values) == len(table) or 2 * own > len(table)
    # Each drug may have doses of its own, which its samples share.
    kinds = pd.Series(codes).groupby(variables).nunique()
    return bool(kinds.max() > _MOST_SETTINGS or 3 * kinds.sum() > len(table))


def _remedy(source: Input, name: str, cells: np.ndarray) -> str:
    commonest = pd.Series(cells[cells != ""], dtype=object).mode()[0]
    choice = source.option("--keep", shlex.quote(f"{name}={commonest}"))
    return f"They differ in {name!r} ({examples(cell or 'empty' for cell in set(cells))}): choose one, as in {choice}."


def refuse_repeats(
    source: Input, noun: str, labels: np.ndarray, axis: str, places: np.ndarray, details: Details
) -> None:
    keys = pd.Index([id_key(each) for each in labels], object)
    if not keys.has_duplicates:
        return
    first, second = np.flatnonzero(keys == keys[keys.duplicated()][0])[:2]
    differing = [name for name, cells in details.items() if cells[first] != cells[second]]
    name = min(differing, key=lambda name: len(set(details[name])), default=None)
    sheets = "" if source.table.sheets is None else " If they are on two sheets, choose one: FILE#SHEET."
    raise InputError(
        f"{source.table.name}: duplicate {noun} id {labels[first]!r}, in {axis} {places[first]} and "
        f"{places[second]}. {_remedy(source, name, details[name]) if name else 'Remove or rename one.'} Replicates "
        f"are averaged only in a long table, with columns for sample, {source.variables.noun} and value.{sheets}"
    )


def kept_apart(source: Input, names: np.ndarray, details: Details) -> np.ndarray:
    """Entries of one name that differ in a detail, such as their probe, become `name (detail)`."""
    for title, cells in details.items():
        repeated = np.flatnonzero(pd.Index(names, object).duplicated(keep=False) & (cells != "") & (names != ""))
        if not repeated.size or vocabulary.tells_repeats_apart(plain_name(title)):
            continue
        kinds = pd.Series(cells[repeated], dtype=object).groupby(names[repeated]).transform("nunique")
        if (apart := repeated[kinds.to_numpy() > 1]).size:
            source.note(
                f"kept apart, as 'name ({title or 'id'})', those that share a name: {examples(set(names[apart]))}"
            )
            names = names.copy()
            names[apart] = names[apart] + " (" + cells[apart] + ")"
    return names


def average_repeats(source: Input, matrix: Matrix) -> None:
    names = pd.Index(matrix.names, object)
    repeated = np.flatnonzero(names.duplicated(keep=False))
    if not repeated.size:
        return
    groups = pd.Series(repeated).groupby(matrix.names[repeated]).indices
    for members in groups.values():
        values = np.sort(matrix.block(repeated[members]).astype(float), axis=1)
        measured = (~np.isnan(values)).sum(axis=1)
        means = np.nansum(values, axis=1) / np.where(measured, measured, np.nan)
        put(matrix.values, matrix.rows, matrix.columns[repeated[members[:1]]], means[:, None])
    matrix.keep_variables(~names.duplicated())
    source.note(f"averaged the repeats of {counted(len(groups), source.variables.noun)}: {examples(groups)}")
