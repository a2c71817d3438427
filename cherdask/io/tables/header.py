"""Which of a file's first rows is the header, under titles, comments and export details."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from cherdask.errors import InputError
from cherdask.io.tables.cells import MISSING, label, looks_numeric
from cherdask.io.tables.columns import Levels, plain_name
from cherdask.io.tables.levels import Row, gct_levels, geo_levels, spanned, stacked
from cherdask.io.tables.limits import MAX_COLUMNS
from cherdask.io.tables.vocabulary import VAGUE_NAMES, names_a_column, sample_id_rank
from cherdask.words import counted

COMMENT = ("#", "```", "!Series_", "!Sample_", "!series_matrix_table_")
_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d+)?|\.\.\.\d+")
_UNIT = re.compile(r"[(\[]?([munpµμ]M|[munµμ]g/m?[lL]|%|h|hours|days|years)[)\]]?")
_PROBED_CELLS = 200
_PROBED_ROWS = 8


class Header(NamedTuple):
    """`names` has one entry for each cell of a data row; the data begin at row `start`, counted from 0."""

    names: list[str]
    start: int
    notes: list[str]
    levels: Levels


def find_header(rows: Sequence[Row], name: str, *, is_matrix: bool = False) -> Header:
    """Only a matrix may have a header of several rows."""
    rows = _with_annovars_extras(rows)
    filled = [_filled(row) for row in rows]
    used = [i for i, count in enumerate(filled) if count]
    if not used:
        raise InputError(f"{name} is empty. Export or download it again.")
    is_gct = len(rows) > 2 and list(rows[0][:1]) in (["#1.2"], ["#1.3"])
    plain = _without_comments(rows, [i for i in used if not (is_gct and i == 1)])
    most = max(filled[i] for i in plain)
    if most > MAX_COLUMNS:
        raise InputError(f"{name} has {most:,} columns; the limit is {MAX_COLUMNS:,}. Leave some out.")
    at = next((p for p in range(len(plain)) if _can_head(rows, plain[p : p + _PROBED_ROWS], most)), 0)
    index, below = plain[at], [rows[i] for i in plain[at + 1 :]]
    names = rows[index]
    if (above := index - 1) in used and _is_commented_header(rows[above], names, below):
        index, below = above, [names, *below]
        is_whole = len(rows[above]) == len(names)  # Otherwise it is R's, and begins with a name such as #1.
        names = [rows[above][0].lstrip("# " * is_whole), *rows[above][1:]]
    skipped = sum(i < index for i in used)
    notes = [f"skipped {counted(skipped, 'title or comment row')} above the header"] if skipped else []
    if is_matrix and (tall := stacked([names, *rows[index + 1 : index + 20]])) and not is_gct:
        return Header([column_name(cell) for cell in tall[0]], index + tall[2], notes, tall[1])
    for top in (index - 1, index) if is_matrix else ():
        if top in used and top + 1 in used and (joined := spanned(rows[top], rows[top + 1])):
            return Header(
                list(map(column_name, joined)), top + 2, [f"joined the header rows {top + 1} and {top + 2}"], {}
            )
    names, start = _fitted([column_name(cell) for cell in names], below), index + 1
    if start in used and _is_units(rows[start]):
        notes, start = [*notes, f"skipped the units in row {start + 1}, and converted nothing"], start + 1
    described, annotated = _gct_extras(rows)
    levels = geo_levels(rows[:index], len(names)) | gct_levels(rows[start : start + annotated], 1 + described)
    levels = {title: cells for title, cells in levels.items() if is_matrix and len(cells) == len(names)}
    return Header(names, start + annotated, notes, levels)


def column_name(cell: Any) -> str:
    """pandas calls a column without a name `Unnamed: 3`, and readr `...3`."""
    name = " ".join(label(cell).split()) if isinstance(cell, str) or not pd.isna(cell) else ""
    return "" if name.startswith(("Unnamed", "...")) and _UNNAMED.fullmatch(name) else name


def _is_units(row: Row) -> bool:
    units = list(filter(None, map(str.strip, row[1:])))
    return plain_name(row[0]) in ("", "unit", "units") and bool(units) and all(map(_UNIT.fullmatch, units))


def _with_annovars_extras(rows: Sequence[Row]) -> Sequence[Row]:
    """Older ANNOVAR writes the one name `Otherinfo` over all the columns that it carries along."""
    if len(rows) < 2 or list(rows[0][-1:]) != ["Otherinfo"]:
        return rows
    extras = (f"Otherinfo{number + 2}" for number in range(len(rows[1]) - len(rows[0])))
    return [[*rows[0], *extras], *rows[1:]]


def _is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith(COMMENT)


def _without_comments(rows: Sequence[Row], used: list[int]) -> list[int]:
    """Under the first plain row, a `#` may begin an id: such a row is as long as the longest, and has values."""
    plain = [i for i in used if not _is_comment(rows[i])]
    if not plain:
        return used
    width = max(len(rows[i]) for i in plain)
    is_data = (i for i in used if i > plain[0] and len(rows[i]) >= width and _filled(rows[i]) > 1)
    return sorted({*plain, *(i for i in is_data if rows[i][0].startswith("#") and i - 1 in used)})


def _numbers(row: Row) -> int:
    return sum(map(looks_numeric, row[1:_PROBED_CELLS]))


def _can_head(rows: Sequence[Row], these: list[int], most: int) -> bool:
    """Whether the first of these rows is the header, given that the fullest row has `most` cells filled."""
    row, *below = (rows[i] for i in these)
    filled = _filled(row)
    if filled == most or (not row[0].strip() and filled == most - 1):
        return not (most == 2 and _is_detail(rows, these))
    if not below or these[1] > these[0] + 1:
        return False
    if len(row) == filled == len(below[0]) - 1:  # R leaves out the name of the first column.
        return not _is_title(row, below)
    if filled < 2 or _heads(below):
        return _is_top_level(row, below[0])
    is_above_data = len(row) == len(below[0]) and _filled(below[0]) > filled and _is_mostly_numbers(below[0])
    return filled >= 0.8 * most or (is_above_data and 2 * filled >= most) or _is_top_level(row, below[0])


def _is_top_level(row: Row, under: Row) -> bool:
    """`model_id,,A,B` lacks a cell, but says what it holds, and runs to the table's end."""
    return len(row) == len(under) > 2 and bool(row[-1].strip()) and any(map(_is_column_name, row[:2]))


def _is_column_name(cell: str) -> bool:
    return names_a_column(plain_name(cell))


def _is_title(row: Row, below: list[Row]) -> bool:
    """Whether a row that is one cell short stands above the header. In doubt it does not, so no row is lost."""
    if not _heads(below):
        return False
    first, is_phrase = below[0], " " in row[0].strip() and len(row) == 1
    if _is_like_the_next(below):
        return is_phrase
    is_vague = plain_name(first[0]) in VAGUE_NAMES and not any(map(_is_column_name, first[1:_PROBED_CELLS]))
    return is_phrase or not is_vague or any(map(_numbers, below[1:]))


def _is_like_the_next(rows: list[Row]) -> bool:
    """Whether the first row has numbers, in the places where the second has them."""
    first, second = ([looks_numeric(cell) for cell in row[1:_PROBED_CELLS]] for row in (rows + rows)[:2])
    return any(first) and first == second


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _is_mostly_numbers(row: Row) -> bool:
    return 2 * _numbers(row) > _filled(row[1:_PROBED_CELLS])


def _heads(rows: list[Row]) -> bool:
    """Whether the first row begins with a column's usual name, or has words above columns of numbers only."""
    first, *under = rows
    if _is_column_name(first[0]):
        return True
    above_numbers = []
    for column, cell in enumerate(first[1:_PROBED_CELLS], 1):
        cells = [row[column] for row in under if len(row) > column and row[column].strip() not in MISSING]
        above_numbers.append(cell.strip() not in MISSING and bool(cells) and all(map(looks_numeric, cells)))
    return not _numbers(first) and any(above_numbers)


def _is_detail(rows: Sequence[Row], these: list[int]) -> bool:
    """`Exported,2024-05-01` fills a table of two columns, but has a colon, or a gap and a header below."""
    first = rows[these[0]][0].strip()
    gaps = (p for p in range(1, len(these)) if these[p] > these[p - 1] + 1)
    after_gap = [rows[i] for i in these[next(gaps, len(these)) :]]
    if len(these) > 2 and first.endswith(":"):
        return True
    return bool(first and after_gap) and sample_id_rank(plain_name(first)) is None and _heads(after_gap)


def _is_commented_header(comment: Row, first: Row, below: list[Row]) -> bool:
    """`#sample,A,B` directly above a row that looks like the data under it."""
    if not comment[0].lstrip().startswith("#") or not all(map(str.strip, comment[1:])):
        return False
    if len(comment) == len(first) - 1:
        rows = [first, *below[:_PROBED_ROWS]]
        return " " not in comment[0] and bool(first[0].strip()) and _is_like_the_next(rows) and not _heads(rows)
    if len(comment) != len(first):
        return False
    if _is_column_name(comment[0]) and not any(map(_is_column_name, first[:_PROBED_CELLS])):
        return not _heads([first, *below[:_PROBED_ROWS]])
    return bool(below) and not _numbers(comment) and _numbers(first) > 0


def _fitted(names: list[str], below: list[Row]) -> list[str]:
    """The names, one for each cell of the rows below. R leaves out the name of the first column."""
    widths = Counter(len(row) for row in below if len(row) > 1)
    width = widths.most_common(1)[0][0] if widths else len(names)
    while len(names) > width and not names[-1]:
        names.pop()
    if width <= len(names):
        return names
    if not any(cell.strip() for row in below if len(row) == width for cell in row[len(names) :]):
        return names + [""] * (width - len(names))
    return ["", *names] if width == len(names) + 1 else names


def _gct_extras(rows: Sequence[Row]) -> tuple[int, int]:
    """GCT 1.3 gives, on its second line, its numbers of annotation columns and of annotation rows."""
    is_gct = len(rows) > 2 and list(rows[0][:1]) == ["#1.3"] and len(rows[1]) > 3
    return (int(rows[1][2]), int(rows[1][3])) if is_gct and all(map(str.isdigit, rows[1][2:4])) else (0, 0)
