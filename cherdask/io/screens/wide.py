"""Matrices, with samples in rows or in columns, and annotations among the numbers."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens.layout import FRACTION, Input, id_key, is_row_numbers
from cherdask.io.screens.matrix import Matrix, check_not_empty, variable_columns, variable_names
from cherdask.io.tables import vocabulary
from cherdask.words import counted, examples

_WITH_UNIT = re.compile(r"[-+<>]?[\d.,]+ ?(%|[munpµμ]M)")
_CELLS_AT_ONCE = 1 << 22


def samples_in_rows(source: Input, id_column: int) -> Matrix:
    table = source.table

    def describes(i: int) -> bool:
        is_id = vocabulary.is_identifier(table.header[i])
        return is_id or (i in table.texts and vocabulary.sample_id_rank(table.plain_header[i]) is not None)

    candidates = [i for i in range(len(table.header)) if i != id_column]
    values, columns, bounds = _body(source, candidates, describes, is_sample=lambda i: False)
    samples = table.text(id_column)
    if (samples == "").any():
        check_not_empty(source, samples, id_column, ~np.isnan(values)[:, columns].all(axis=1))
    rows = np.flatnonzero(samples != "")
    _refuse_repeats(source, "sample", samples[rows], "rows", table.rows[rows])
    names = np.array(table.header, object)[columns]
    matrix = Matrix(samples[rows], names, values, rows, columns)
    source.note(f"{table.name} has samples in rows, with ids in {_shown(source, id_column)}")
    aside = [i for i in sorted(set(candidates) - set(columns.tolist()) - source.skipped) if table.header[i]]
    if aside:
        matrix.annotations = {table.header[i]: table.text(i)[rows] for i in aside}
        source.note(f"took as annotations, not values, the columns {examples(matrix.annotations, 20)}")
    matrix.count("bound", bounds.sum(axis=0)[columns])
    return _settled(source, matrix, "columns", columns + 1)


def samples_in_columns(source: Input, known: set[str]) -> Matrix:
    table = source.table

    def is_sample(i: int) -> bool:
        return id_key(table.header[i]) in known

    def describes(i: int) -> bool:
        named = vocabulary.describes_variable(table.plain_header[i]) or vocabulary.is_identifier(table.header[i])
        return (named or i in variable_ids) and not is_sample(i)

    variable_ids = {table.find(name) for name in source.variables.ids}
    name, identifier = _name_columns(source, is_sample)
    candidates = [i for i in range(len(table.header)) if i not in (name, identifier)]
    values, columns, bounds = _body(source, candidates, describes, is_sample=is_sample)
    samples = np.array(table.header, object)[columns]
    _refuse_repeats(source, "sample", samples, "columns", columns + 1)
    source.note(f"{table.name} has samples in columns, with {source.variables.noun}s in {_shown(source, name)}")
    if aside := set(candidates) - set(columns.tolist()):
        source.note(f"left out, as not samples, the columns {examples((table.header[i] for i in aside), 20)}")
    names = variable_names(source, name, identifier)
    rows = np.flatnonzero(names != "")
    if len(rows) < len(names):
        source.note(f"left out {counted(len(names) - len(rows), 'row')} without a name", warn=True)
    matrix = Matrix(samples, names[rows], values.T, columns, rows)
    matrix.count("bound", np.broadcast_to(bounds[:, columns].sum(axis=1), len(table))[rows])
    return _settled(source, matrix, "rows", table.rows[rows])


def _shown(source: Input, column: int) -> str:
    name = source.table.header[column]
    return f"the column {name!r}" if name else f"column {column + 1}"


def _name_columns(source: Input, is_sample: Callable[[int], bool]) -> tuple[int, int | None]:
    table = source.table
    name, identifier = variable_columns(source)
    if name is not None:
        return name, identifier
    if table.plain_header[:2] in (["name", "description"], ["id", "description"]):  # GCT
        are_symbols = np.mean([" " in text for text in table.text(1)]) < 0.5
        return (1, 0) if are_symbols else (0, None)
    for i in (0, 1, len(table.header) - 1):
        spare = i in source.skipped or is_sample(i) or (i == 0 and _counts_rows(source))
        if not spare and 2 * len(set(table.text(i))) > len(table):
            return i, None
    return 0, None


def _counts_rows(source: Input) -> bool:
    table = source.table
    return is_row_numbers(table, 0) and bool(table.parse([1]).words.all())


def _body(
    source: Input, candidates: list[int], describes: Callable[[int], bool], *, is_sample: Callable[[int], bool]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An array as wide as the table, the columns of it that hold measurements, and where the bounds are."""
    table = source.table
    candidates = [i for i in candidates if not (i in source.skipped or describes(i) or is_row_numbers(table, i))]
    loose = [i for i in candidates if i in table.texts]
    numbers = table.parse(loose)
    words, found = numbers.words.sum(axis=0), (~np.isnan(numbers.values)).sum(axis=0)
    annotations = set()
    for position in np.flatnonzero(words):
        row, column = int(numbers.words[:, position].argmax()), loose[position]
        if words[position] <= found[position] or is_sample(column) or _WITH_UNIT.fullmatch(table.text(column)[row]):
            raise table.not_a_number(row, column)
        annotations.add(column)
    columns = np.array([i for i in candidates if i not in annotations], int)
    _check_columns(source, columns)
    shape = (len(table), len(table.header))
    values = np.empty(shape) if table.packed is None else table.packed
    with np.errstate(over="ignore"):
        values[:, loose] = numbers.values if source.role == "response" else numbers.values.astype(np.float32)
    bounds = np.zeros(shape if numbers.bounds.any() else (1, shape[1]), bool)
    bounds[:, loose] = numbers.bounds[: len(bounds)]
    return values, columns, bounds


def _check_columns(source: Input, columns: np.ndarray) -> None:
    table = source.table
    if not columns.size:
        example = table.text(len(table.header) - 1)[0]
        raise InputError(
            f"{table.name} has no column of numbers; it holds text such as {example!r}. "
            "Give numbers (0 and 1 for calls), separated by commas, tabs or semicolons."
        )
    if 2 * sum(bool(FRACTION.fullmatch(table.header[i])) for i in columns) > len(columns):
        raise InputError(f"{table.name} has numbers where its header should be. Put a row of names above them.")
    if unnamed := [i for i in columns if not table.header[i]]:
        raise InputError(f"{table.name}: column {unnamed[0] + 1} has values but no name. Name it, or remove it.")


def _refuse_repeats(source: Input, noun: str, labels: np.ndarray, axis: str, places: np.ndarray) -> None:
    keys = pd.Index([id_key(each) for each in labels], object)
    if keys.has_duplicates:
        same = np.flatnonzero(keys == keys[keys.duplicated()][0])
        sheets = "" if source.table.sheets is None else " If they are on two sheets, choose one: FILE#SHEET."
        raise InputError(
            f"{source.table.name}: duplicate {noun} id {labels[same[0]]!r}, in {axis} {places[same[0]]} and "
            f"{places[same[1]]}. Remove or rename one. Replicates are averaged only in a long table, with "
            f"columns for sample, {source.variables.noun} and value.{sheets}"
        )


def _settled(source: Input, matrix: Matrix, axis: str, places: np.ndarray) -> Matrix:
    if source.role == "response":
        _refuse_repeats(source, "drug", matrix.names, axis, places)
    _clip_infinite(matrix)
    _average_repeats(source, matrix)
    return matrix


def _clip_infinite(matrix: Matrix) -> None:
    """An infinite value becomes its variable's largest or smallest finite one."""
    affected = np.flatnonzero(np.isinf(matrix.values).any(axis=0)[matrix.columns])
    counts = np.zeros(len(matrix.names), int)
    for part in np.array_split(affected, 1 + len(affected) * len(matrix.rows) // _CELLS_AT_ONCE):
        cells = np.ix_(matrix.rows, matrix.columns[part])
        values = matrix.values[cells]
        finite = np.where(np.isinf(values), np.nan, values)
        counts[part] = np.isinf(values).sum(axis=0)
        matrix.values[cells] = np.clip(values, np.fmin.reduce(finite), np.fmax.reduce(finite))
    matrix.count("infinite", counts)


def _average_repeats(source: Input, matrix: Matrix) -> None:
    names = pd.Index(matrix.names, object)
    repeated = np.flatnonzero(names.duplicated(keep=False))
    if not repeated.size:
        return
    groups = pd.Series(repeated).groupby(matrix.names[repeated]).indices
    for members in groups.values():
        columns = matrix.columns[repeated[members]]
        values = np.sort(matrix.values[np.ix_(matrix.rows, columns)].astype(float), axis=1)
        measured = (~np.isnan(values)).sum(axis=1)
        matrix.values[matrix.rows, columns[0]] = np.nansum(values, axis=1) / np.where(measured, measured, np.nan)
    matrix.keep_variables(~names.duplicated())
    source.note(f"averaged the repeats of {counted(len(groups), 'feature')}: {examples(groups)}")
