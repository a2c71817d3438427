"""Totals, footnotes and empty columns at a table's edges. A word alone never makes data a total."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from cherdask.io.tables.columns import Table, plain_name
from cherdask.io.tables.vocabulary import is_spread, names_samples_and_variables

SUMMARY = re.compile(
    r"(?P<before>(grand|column|row)\W*)?(?P<kind>totals?|sums?|mean|average|median)([\W_]*(mutations|counts?))?"
    r"(?P<after> *\(.*\) *:?| *:)?",
    re.IGNORECASE,
)
_AVERAGES: dict[str, Callable[..., Any]] = {"mean": np.nanmean, "average": np.nanmean, "median": np.nanmedian}
_REMARK = re.compile(r"[*†‡]|(notes?|source): ", re.IGNORECASE)
_ALL = ("All", "all")  # Not ALL, the leukaemia.
_PROBED = 50
_FLOAT32_ERROR = 1e-5


def trimmed(table: Table) -> Table:
    spare = {i for i in table.texts if not table.header[i] and not any(table.text(i))}
    if spare:
        table = table.select([i for i in range(len(table.header)) if i not in spare])
    if (end := _end_of_data(table)) < len(table):
        table = table.take(np.arange(end))
    if (end := _end_of_columns(table)) < len(table.header):
        table.notes.extend(f"skipped the closing column {name}" for name in table.header[end:])
        table = table.select(range(end))
    return table


def summarises(word: str, own: np.ndarray, others: np.ndarray) -> bool:
    """Whether a row or column called `word` is the total or average of the `others`, which are in rows."""
    if not (match := SUMMARY.fullmatch(word)):
        return False
    if match["before"] or match["after"]:  # Nobody names a sample "TOTAL:".
        return True
    others, own = others[:, ~np.isnan(own)], own[~np.isnan(own)]
    if not own.size or not len(others) or not own.any() or np.isnan(others).all(axis=0).any():
        return False
    kind = match["kind"].lower()
    summary = _AVERAGES.get(kind, np.nansum)
    decimals = next((places for places in range(7) if np.allclose(own, own.round(places), 1e-7, 0)), 7)
    rounding = 10.0**-decimals * (np.sqrt(len(others)) if summary is np.nansum else 1) / 2 if decimals else 0
    scale = summary(np.abs(others), axis=0)
    with np.errstate(invalid="ignore"):
        agrees = np.abs(summary(others, axis=0) - own) <= rounding + _FLOAT32_ERROR * scale
    return bool(agrees.all()) and not np.isin(own, [0, 1]).all()  # Calls of 0 and 1 add up by chance.


def _end_of_data(table: Table) -> int:
    columns = sorted(table.texts)[:_PROBED]
    closing: dict[int, list[str]] = {}
    spreads = set()
    for row in range(len(table) - 1, max(0, len(table) - _PROBED), -1):
        cells = [table.texts[i][row].as_py().strip() for i in columns]
        if not (_is_footnote(table, row, cells) or any(map(SUMMARY.fullmatch, cells))):
            if not is_spread(plain_name(next(filter(None, cells), ""))):
                break
            spreads.add(row)
        closing[row] = cells
    notes = {row for row, cells in closing.items() if _is_footnote(table, row, cells)}
    first = min(closing.keys() - spreads, default=0)
    totals = {row for row in closing.keys() - spreads - notes if _is_total(table, row, closing[row], first)}
    end = len(table)
    for row, cells in closing.items():
        if not (row in notes or row in totals or (row in spreads and row > min(totals, default=row))):
            break
        end = row
        table.notes.append(f"skipped the closing row {table.rows[row]} ({next(filter(None, cells))[:30]})")
    return end


def _is_footnote(table: Table, row: int, cells: list[str]) -> bool:
    """A sentence or a marked remark in the first column, beside no value at all."""
    if len(table.header) < 3 or any(cells[1:]) or not (cells[0].count(" ") > 2 or _REMARK.match(cells[0])):
        return False
    return not table.take(np.array([row])).has_values(range(1, len(table.header)))


def _is_total(table: Table, row: int, cells: list[str], first_closing: int) -> bool:
    at, word = next((i, cell) for i, cell in zip(sorted(table.texts), cells, strict=False) if SUMMARY.fullmatch(cell))
    columns = [i for i in range(min(len(table.header), _PROBED)) if i != at]
    values, _, words = table.parse(columns)
    if words[row].any() or word in table.text(at)[:first_closing]:
        return False
    if np.isnan(values[row]).all():
        return bool(columns) and at == 0 and not table.take(np.array([row])).has_values(range(1, len(table.header)))
    counted = np.where(words, 1, values)  # Under a column of words stands their number.
    return any(summarises(word, values[row], counted[:end]) for end in (first_closing, row))


def _is_statistic(name: str) -> bool:
    return bool(SUMMARY.fullmatch(name)) or name in (*_ALL, "%") or is_spread(plain_name(name))


def _end_of_columns(table: Table) -> int:
    """As with rows, an SD or a percentage goes only with a total or mean before it."""
    end = len(table.header)
    for column in range(end - 1, 1, -1):
        if not _is_statistic(word := table.header[column]):
            break
        word = "total" if word in _ALL else word
        if match := SUMMARY.fullmatch(word):
            is_average = match["kind"].lower() in _AVERAGES
            if is_average and names_samples_and_variables(table.plain_header):
                break  # A long table's mean of its replicates is its measure.
            is_last_total = column == len(table.header) - 1 and not is_average
            if not _is_total_column(table, column, word if is_last_total else match["kind"]):
                break
            end = column
    return end


def _is_total_column(table: Table, column: int, word: str) -> bool:
    """The total may leave out leading columns of numbers, such as ids, and the summaries just before it."""
    values, _, words = table.take(np.arange(min(len(table), _PROBED))).parse(range(column + 1))
    if words[:, -1].any():
        return False
    stop = column
    while stop > 1 and _is_statistic(table.header[stop - 1]):
        stop -= 1
    spans = (values[:, :end][:, ~words[:, :end].any(axis=0)].T for end in {stop, column})
    return any(summarises(word, values[:, -1], span[i:]) for span in spans for i in range(min(len(span), _PROBED)))
