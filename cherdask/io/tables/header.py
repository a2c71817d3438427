"""Which of a file's first rows is the header, under titles, comments and export details."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cherdask.errors import InputError
from cherdask.io.tables.cells import MISSING, label, looks_numeric
from cherdask.io.tables.columns import plain_name
from cherdask.io.tables.limits import MAX_COLUMNS
from cherdask.io.tables.vocabulary import sample_id_rank
from cherdask.words import counted

Row = Sequence[str]
_PROBED_CELLS = 200
_PROBED_ROWS = 8


class Header(NamedTuple):
    """`names` has one entry for each cell of a data row; the data begin at row `start`, counted from 0."""

    names: list[str]
    start: int
    notes: list[str]


def find_header(rows: Sequence[Row], name: str) -> Header:
    filled = [_filled(row) for row in rows]
    used = [i for i, count in enumerate(filled) if count]
    if not used:
        raise InputError(f"{name} is empty. Export or download it again.")
    is_gct = len(rows) > 2 and list(rows[0][:1]) in (["#1.2"], ["#1.3"])
    plain = [i for i in used if not _is_comment(rows[i]) and not (is_gct and i == 1)] or used
    most = max(filled[i] for i in plain)
    if most > MAX_COLUMNS:
        raise InputError(f"{name} has {most:,} columns; the limit is {MAX_COLUMNS:,}. Leave some out.")
    at = next((p for p in range(len(plain)) if _can_head(rows, plain[p : p + _PROBED_ROWS], most)), 0)
    index, below = plain[at], [rows[i] for i in plain[at + 1 :]]
    names = rows[index]
    if (above := index - 1) in used and _is_commented_header(rows[above], names, below):
        index, below = above, [names, *below]
        names = [rows[above][0].lstrip("# "), *rows[above][1:]]
    skipped = sum(i < index for i in used)
    notes = [f"skipped {counted(skipped, 'title or comment row')} above the header"] if skipped else []
    return Header(_fitted([_name(cell) for cell in names], below), index + 1 + _gct_extras(rows), notes)


def _name(cell: str) -> str:
    return " ".join(label(cell).split())


def _is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith(("#", "```"))


def _numbers(row: Row) -> int:
    return sum(map(looks_numeric, row[1:_PROBED_CELLS]))


def _can_head(rows: Sequence[Row], these: list[int], most: int) -> bool:
    """Whether the first of these rows is the header, given that the fullest row has `most` cells filled."""
    row, *below = (rows[i] for i in these)
    filled = _filled(row)
    if filled == most or (not row[0].strip() and filled == most - 1):
        return not (most == 2 and _is_detail(rows, these))
    if filled < 2 or not below or these[1] > these[0] + 1 or _heads(below):
        return False
    lacks_first_name = len(row) == filled == most - 1
    is_above_data = len(row) == len(below[0]) and _filled(below[0]) > filled and _is_mostly_numbers(below[0])
    return lacks_first_name or filled >= 0.8 * most or (is_above_data and 2 * filled >= most)


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _is_mostly_numbers(row: Row) -> bool:
    return 2 * _numbers(row) > _filled(row[1:_PROBED_CELLS])


def _heads(rows: list[Row]) -> bool:
    """Whether the first row names a column of samples, or has words where the second has numbers."""
    if sample_id_rank(plain_name(rows[0][0])) is not None:
        return True
    pairs = zip(rows[0][1:_PROBED_CELLS], rows[1][1:] if rows[1:] else [], strict=False)
    return not _numbers(rows[0]) and any(a.strip() not in MISSING and looks_numeric(b) for a, b in pairs)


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
    if not _is_comment(comment) or len(comment) != len(first) or not all(map(str.strip, comment[1:])):
        return False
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


def _gct_extras(rows: Sequence[Row]) -> int:
    """GCT 1.3 puts rows of column annotations under the header, and gives their number on its second line."""
    is_gct = len(rows) > 2 and list(rows[0][:1]) == ["#1.3"] and len(rows[1]) > 3 and rows[1][3].isdigit()
    return int(rows[1][3]) if is_gct else 0
