"""Which of a file's first rows is the header, under titles, comments and export details."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cherdask.errors import InputError
from cherdask.io.cells import label, looks_numeric
from cherdask.io.limits import MAX_COLUMNS

Row = Sequence[str]
_PROBED_CELLS = 200


class Header(NamedTuple):
    """`names` has one entry for each cell of a data row; the data begin at row `start`, counted from 0."""

    names: list[str]
    start: int
    notes: list[str]


def find_header(rows: Sequence[Row], name: str) -> Header:
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    used = [i for i, count in enumerate(filled) if count]
    if not used:
        raise InputError(f"{name} is empty. Export or download it again.")
    plain = [i for i in used if not _is_comment(rows[i])] or used
    most = max(filled[i] for i in plain)
    if most > MAX_COLUMNS:
        raise InputError(f"{name} has {most:,} columns; the limit is {MAX_COLUMNS:,}. Leave some out.")
    at = next(p for p, i in enumerate(plain) if _can_head(rows, plain[p : p + 3], filled[i], most))
    index, below = plain[at], [rows[i] for i in plain[at + 1 :]]
    names = rows[index]
    if (above := index - 1) in used and _is_commented_header(rows[above], names, below):
        index, below = above, [names, *below]
        names = [rows[above][0].lstrip("# "), *rows[above][1:]]
    skipped = sum(i < index for i in used)
    notes = [f"skipped {skipped} title or comment row(s) above the header"] if skipped else []
    return Header(_fitted([_name(cell) for cell in names], below), index + 1 + _gct_extras(rows), notes)


def _name(cell: str) -> str:
    return " ".join(label(cell).split())


def _is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith(("#", "```"))


def _numbers(row: Row) -> int:
    return sum(map(looks_numeric, row[1:_PROBED_CELLS]))


def _can_head(rows: Sequence[Row], these: list[int], filled: int, most: int) -> bool:
    """A header names nearly every column. Only the column of ids often goes without a name."""
    row, *below = (rows[i] for i in these)
    if filled == most or (not row[0].strip() and filled == most - 1):
        return not (most == 2 and _is_detail(row, below))
    if filled < 2 or filled < min(most - 1, 0.8 * most):
        return False
    return bool(below) and (len(row) == filled == most - 1 or filled >= 0.8 * most) and not _heads(below)


def _heads(rows: list[Row]) -> bool:
    """Whether the first row has words where the second has numbers."""
    if len(rows) < 2:
        return False
    pairs = list(zip(rows[0][1:_PROBED_CELLS], rows[1][1:], strict=False))
    named = sum(any(map(str.isalpha, a)) and len(a) > 3 and looks_numeric(b) for a, b in pairs)
    return named > 0 and not _numbers(rows[0])


def _is_detail(row: Row, below: list[Row]) -> bool:
    """`Exported:,2024-05-01` above a table of two columns."""
    return len(below) > 1 and row[0].strip().endswith(":")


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
