"""Matrices, with samples in rows or in columns, and annotations among the numbers."""

import re
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens.censoring import noted_codes
from cherdask.io.screens.layout import Input, is_bare_numbers, is_text
from cherdask.io.screens.matrix import Matrix, check_not_empty
from cherdask.io.screens.measured import is_id_column, measured_columns
from cherdask.io.screens.naming import NO_NAMES, variable_columns, variable_names
from cherdask.io.screens.repeats import Details, average_repeats, kept_apart, refuse_repeats
from cherdask.io.screens.statistics import drugs_of
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import MISSING, is_fraction
from cherdask.io.tables.columns import plain_name
from cherdask.io.tables.ids import id_key, id_keys
from cherdask.io.tables.scratch import DiskArray, Values, put
from cherdask.words import counted, examples

_EDGE = 20


def samples_in_rows(source: Input, id_column: int) -> Matrix:
    table = source.table
    if table.packed:
        table.packed.values = _by_columns(table.packed.values)
    others = [i for i in range(len(table.header)) if i != id_column]
    columns, packed = measured_columns(source, [i for i in others if not _describes_row(source, i)])
    samples = table.text(id_column)
    if (blank := samples == "").any():
        blank[blank] = ~np.isnan(table.take(blank).parse(columns.tolist()).values).all(axis=1)
        check_not_empty(source, samples, id_column, blank)
    rows = np.flatnonzero(samples != "")
    aside = np.setdiff1d(others, columns)
    _check_one_table(source, id_column, aside[(columns[0] < aside) & (aside < columns[-1])])
    annotations = _described(source, aside, rows)
    conditions = [i for i in columns[:_EDGE] if vocabulary.is_condition(table.plain_header[i])]
    details = annotations | _described(source, conditions, rows)
    refuse_repeats(source, "sample", samples[rows], "rows", table.rows[rows], details)
    levels = _levels(source, columns)
    names = levels.get(table.find_level(*source.variables.names) or "", np.array(table.header, object)[columns])
    names = np.where(names == "", np.array(table.header, object)[columns], names)
    matrix = Matrix(samples[rows], names, packed.values, packed.rows[rows], packed.columns[columns], annotations)
    source.note(f"{table.name} has samples in rows, with ids in {_shown(source, id_column)}")
    if annotations:
        source.note(f"took as annotations, not values, the columns {examples(annotations, 20)}")
    return _settled(source, matrix, packed.bounds, "columns", columns + 1, levels)


def samples_in_columns(source: Input, known: set[str]) -> Matrix:
    table = source.table
    level, header = max(source.namings.items(), key=lambda naming: len(id_keys(naming[1]) & known))

    def is_sample(i: int) -> bool:
        return id_key(header[i]) in known

    def describes(i: int) -> bool:
        named = i in variable_ids or vocabulary.describes_variable(table.plain_header[i])
        is_spread = vocabulary.is_spread(table.plain_header[i]) and header.count(header[i]) > 1
        return not is_sample(i) and (named or is_spread or is_id_column(table, i))

    variable_ids = {table.find(name) for name in (*source.variables.names, *source.variables.ids)}
    name, identifier = _name_columns(source, is_sample)
    others = [i for i in range(len(table.header)) if i not in (name, identifier)]
    columns, packed = measured_columns(source, [i for i in others if not describes(i)], is_sample)
    samples, levels = np.array([header[i] or table.header[i] for i in columns], object), _levels(source, columns)
    refuse_repeats(source, "sample", samples, "columns", columns + 1, levels)
    source.note(f"{table.name} has samples in columns, with {source.variables.noun}s in {_shown(source, name)}")
    if level:
        source.note(f"took the sample ids from {level}")
    aside = np.setdiff1d(others, columns)
    if aside.size:
        source.note(f"left out, as not samples, the columns {examples((table.header[i] for i in aside), 20)}")
    names = variable_names(source, name, identifier)
    rows = np.flatnonzero(names != "")
    if len(rows) < len(names):
        source.note(f"left out {counted(len(names) - len(rows), 'row')} without a name", warn=True)
    matrix = Matrix(samples, names[rows], _by_columns(packed.values.T), packed.columns[columns], packed.rows[rows])
    matrix.annotations = {title: cells for title, cells in levels.items() if (cells != samples).any()}
    details = _described(source, aside, rows) if len(id_keys(names)) < len(rows) else {}
    if table.sheets is not None and source.role != "response":
        details["sheet"] = table.sheets[rows]
    return _settled(source, matrix, packed.bounds[:, ::-1], "rows", table.rows[rows], details)


def _describes_row(source: Input, column: int) -> bool:
    table, plain = source.table, source.table.plain_header[column]
    cells = lambda: [cell for cell in table.first_cells(column, len(table)) if cell not in MISSING]  # noqa: E731
    return (source.role == "response" and _is_no_drug(plain, cells)) or is_id_column(table, column)


def _is_no_drug(plain: str, given: Callable[[], list[str]]) -> bool:
    """A trait such as `age`, or a setting such as `time` with a few shared values."""
    if not (vocabulary.is_condition(plain) or vocabulary.tells_repeats_apart(plain) or vocabulary.is_trial(plain)):
        return vocabulary.describes_sample(plain)
    cells = given()
    return len(cells) > 1 and 2 * len(set(cells)) <= len(cells) + 1


def _check_one_table(source: Input, id_column: int, between: np.ndarray) -> None:
    """Tables that were pasted side by side each have their own column of ids, perhaps in another order."""
    table, samples = source.table, source.table.text(id_column)
    known = id_keys(samples)
    for column in between:
        is_alike = table.header[column] == table.header[id_column]
        if column in source.skipped or (is_bare_numbers(table, column) and not is_alike):
            continue
        for row, (own, other) in enumerate(zip(samples, table.text(column), strict=True)):
            if id_key(other) in known and id_key(other) != id_key(own):
                raise InputError(
                    f"{table.place(row, column)}: {other!r} stands in the row of {own!r}, as if a second table began "
                    "there. Give each sample one row, or, if the column only describes the samples, "
                    f"{source.option('--skip-column', 'COLUMN')}."
                )


def _by_columns(values: Values) -> Values:
    return values.by_columns() if isinstance(values, DiskArray) else values


def _described(source: Input, columns: Iterable[int], rows: np.ndarray) -> dict[str, np.ndarray]:
    table = source.table
    return {table.header[i]: table.text(i)[rows] for i in columns if table.header[i] and i not in source.skipped}


def _levels(source: Input, columns: np.ndarray) -> dict[str, np.ndarray]:
    return {title: np.array(cells, object)[columns] for title, cells in source.table.levels.items()}


def _shown(source: Input, column: int) -> str:
    name = source.table.header[column]
    return f"the column {name!r}" if name else f"column {column + 1}"


def _name_columns(source: Input, is_sample: Callable[[int], bool]) -> tuple[int, int | None]:
    table = source.table
    name, identifier = variable_columns(source)
    if name is not None:
        return name, identifier
    if table.plain_header[:2] in (["name", "description"], ["id", "description"]) and 1 in table.texts:  # GCT
        are_symbols = np.mean([" " in text for text in table.text(1)]) < 0.5
        return (1, 0) if are_symbols else (0, None)
    edges = dict.fromkeys([0, 1, len(table.header) - 1])
    free = [i for i in edges if i in table.texts and not (i in source.skipped or is_sample(i))]
    possible = [i for i in free if _could_name(source, i)]
    if not possible:
        raise InputError(
            f"{table.name} has samples in columns, and its {source.variables.noun}s have no names. Add a column of "
            f"them, or, if they are numbers, name it with {source.option('--name-column', 'COLUMN')}."
        )
    varied = [i for i in possible if 2 * len(table.texts[i].unique()) > len(table)]
    return min(varied or possible, key=table.is_row_numbers), None


def _could_name(source: Input, column: int) -> bool:
    """Words; or whole numbers, if their column is called an id, has no name, or stands before fractions."""
    table = source.table
    if is_text(source, column):
        return True
    if column or any(map(is_fraction, table.first_cells(column))):
        return False
    if not table.header[0] and _counts_rows(table.text(0)):
        return False
    is_named = not table.header[0] or is_id_column(table, 0) or vocabulary.names_a_column(table.plain_header[0])
    could_be_ids = len(table.texts[0].unique()) == len(table) > 2 and not re.search(r"\d", table.header[0])
    return is_named or (could_be_ids and any(map(is_fraction, table.first_cells(len(table.header) - 1))))


def _counts_rows(cells: np.ndarray) -> bool:
    """What R and pandas write for rows without names."""
    return len(cells) > 2 and any(all(cell == str(i) for i, cell in enumerate(cells, first)) for first in (0, 1))


def _settled(
    source: Input, matrix: Matrix, bounds: np.ndarray, axis: str, places: np.ndarray, details: Details
) -> Matrix:
    if source.role == "response":
        drugs = drugs_of(matrix.names, matrix.block(slice(None)))
        kept = _keep_drugs(source, matrix, drugs, in_rows=axis == "rows")
        places, details = places[kept], {title: cells[kept] for title, cells in details.items()}
        refuse_repeats(source, "drug", matrix.names, axis, places, details)
        matrix.names = drugs[kept]
    matrix.names = kept_apart(source, matrix.names, details)
    matrix.names = kept_apart(source, matrix.names, {axis.removesuffix("s"): _where_nameless(matrix.names, places)})
    bounded = bounds[np.isin(bounds[:, 0], matrix.rows), 1]
    matrix.count("bound", np.bincount(bounded, minlength=matrix.values.shape[1])[matrix.columns])
    _empty_codes(source, matrix)
    _clip_infinite(matrix)
    average_repeats(source, matrix)
    return matrix


def _keep_drugs(source: Input, matrix: Matrix, drugs: np.ndarray, *, in_rows: bool) -> np.ndarray:
    """Settings in columns have become annotations by now, but not those in rows."""
    kept = drugs != ""
    for i, name in enumerate(matrix.names if in_rows else ()):
        kept[i] &= not _is_no_drug(plain_name(name), partial(_given, matrix, i))
    if not kept.all():
        source.note(f"left out, as statistics or settings and not drugs: {examples(set(matrix.names[~kept]), 20)}")
    matrix.keep_variables(kept)
    return kept


def _given(matrix: Matrix, variable: int) -> list[str]:
    values = matrix.block(np.array([variable]))
    return list(map(str, values[~np.isnan(values)]))


def _where_nameless(names: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The places of repeats such as `NA` or `1-Mar`, each of which may be another gene; empty for the rest."""
    found = np.full(len(names), "", object)
    for i in np.flatnonzero(pd.Index(names, object).duplicated(keep=False)):
        if names[i] in NO_NAMES or vocabulary.is_date(names[i]):
            found[i] = str(places[i])
    return found


def _empty_codes(source: Input, matrix: Matrix) -> None:
    if codes := noted_codes(source, (values for _, values in matrix.blocks())):
        for part, values in matrix.blocks():
            put(matrix.values, matrix.rows, matrix.columns[part], np.where(np.isin(values, codes), np.nan, values))


def _clip_infinite(matrix: Matrix) -> None:
    """An infinite value becomes its variable's largest or smallest finite one."""
    counts = np.zeros(len(matrix.names), int)
    for part, values in matrix.blocks():
        if (infinite := np.isinf(values)).any():
            counts[part] = infinite.sum(axis=0)
            finite = np.where(infinite, np.nan, values)
            clipped = np.clip(values, np.fmin.reduce(finite), np.fmax.reduce(finite))
            put(matrix.values, matrix.rows, matrix.columns[part], clipped)
    matrix.count("infinite", counts)
