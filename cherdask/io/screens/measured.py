"""Which of a matrix's columns hold measurements. A column of numbers is set aside only on evidence."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cherdask.errors import InputError
from cherdask.io.screens.layout import Input
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import Numbers, is_fraction, looks_numeric
from cherdask.io.tables.columns import Packed, Table
from cherdask.io.tables.scratch import put

# A number with a unit, a footnote's mark or an interval.
_DRESSED = re.compile(r"[-+<>~]? ?[\d.,]+ ?(%|[munpµμ]M|[*†‡]+|(±|\+/?-).*)|[-+<>~]? ?\d+[.,]\d+ ?([a-z]|[(\[].*)?")
_FIRST_ROWS = 1000
# Coordinates and gene ids are whole numbers, and orders of magnitude above ratios and logarithms.
_ANOTHER_SCALE = 20


def is_id_column(table: Table, column: int) -> bool:
    """By its name, unless it has fractions: a gene set may end in _ID."""
    named = vocabulary.is_identifier(table.header[column])
    named = named or (column in table.texts and vocabulary.sample_id_rank(table.plain_header[column]) is not None)
    return named and not any(map(is_fraction, table.first_cells(column)))


def measured_columns(
    source: Input, candidates: list[int], is_sample: Callable[[int], bool] | None = None
) -> tuple[np.ndarray, Packed]:
    """The candidates that hold measurements, and the table's numbers. `is_sample` is given if columns are samples."""
    table = source.table
    candidates = [i for i in candidates if not (i in source.skipped or i in source.kept_by or table.is_row_numbers(i))]
    loose = [i for i in candidates if i in table.texts]
    numbers = table.parse(loose)
    worded = {loose[i] for i in np.flatnonzero(numbers.words.any(axis=0))}
    for column in sorted(worded):
        _check_is_annotation(table, column, loose.index(column), numbers, bool(is_sample and is_sample(column)))
    aside = worded | (_before_the_samples(table, candidates, worded, is_sample) if is_sample else set())
    columns = np.array([i for i in candidates if i not in aside], int)
    _check_columns(table, columns)
    used = np.array([i not in aside for i in loose], bool)
    packed = table.packed or Packed.whole(np.empty((len(table), len(table.header)), source.dtype))
    places = packed.columns[np.array(loose, int)[used]]
    put(packed.values, packed.rows, places, numbers.values[:, used])
    down, across = np.nonzero(numbers.bounds[:, used])
    return columns, replace(packed, bounds=np.vstack([packed.bounds, np.c_[packed.rows[down], places[across]]]))


def _check_is_annotation(table: Table, column: int, position: int, numbers: Numbers, is_sample: bool) -> None:
    """Text is a fault where there are mostly numbers, or where a word or two, such as `n.t.`, stand among fractions."""
    words, values = numbers.words[:, position], numbers.values[:, position]
    row, found = int(words.argmax()), values[np.isfinite(values)]
    is_mark = (found % 1 > 0).any() and len(set(table.text(column)[words])) <= 2
    if words.sum() <= len(found) or is_sample or is_mark or _DRESSED.fullmatch(table.text(column)[row]):
        raise table.not_a_number(row, column)


def _before_the_samples(
    table: Table, candidates: list[int], worded: set[int], is_sample: Callable[[int], bool]
) -> set[int]:
    """Numbers that describe the rows, under names that no other file has and that, unlike most ids, have no digit.

    They stand before the samples, and are either followed by a column of text or on another scale.
    """
    numeric = [i for i in candidates if i not in worded]
    samples = [i for i in numeric if is_sample(i)] or numeric[len(numeric) // 2 :]
    leading = [i for i in numeric if i < samples[0] and i in table.texts and not re.search(r"\d", table.header[i])]
    if not leading:
        return set()
    head = table.take(np.arange(min(len(table), _FIRST_ROWS)))
    measured = np.abs(head.parse(samples[:_FIRST_ROWS]).values)
    measured = measured[np.isfinite(measured)]
    last_text = max((i for i in worded if i < samples[0]), default=0) if is_sample(samples[0]) else 0

    def is_on_another_scale(column: int) -> bool:
        values = head.parse([column]).values
        values = values[np.isfinite(values)]
        is_whole = values.size and not (values % 1).any() and (measured % 1).any()
        return bool(is_whole and np.median(values) > _ANOTHER_SCALE * measured.max())

    return {i for i in leading if i < last_text or is_on_another_scale(i)}


def _check_columns(table: Table, columns: np.ndarray) -> None:
    if not columns.size:
        example = table.text(len(table.header) - 1)[0]
        raise InputError(
            f"{table.name} has no column of numbers; it holds text such as {example!r}. "
            "Give numbers (0 and 1 for calls), separated by commas, tabs or semicolons."
        )
    first = [table.header[i] for i in columns[:_FIRST_ROWS]]
    are_calls = len(first) > 2 and all(map(looks_numeric, first)) and 2 * len(set(first)) <= len(first) + 1
    if are_calls or 2 * sum(map(is_fraction, first)) > len(first):
        raise InputError(f"{table.name} has numbers where its header should be. Put a row of names above them.")
    if unnamed := [i for i in columns if not table.header[i]]:
        raise InputError(f"{table.name}: column {unnamed[0] + 1} has values but no name. Name it, or remove it.")
