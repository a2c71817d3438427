"""Headers of several rows, which give each column more names: Cell Model Passports, GEO and GCT 1.3."""

from collections.abc import Sequence
from itertools import takewhile

from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import MISSING, label, looks_numeric
from cherdask.io.tables.columns import Levels, plain_name

Row = Sequence[str]
_MOST_LEVELS = 12
_MOST_LEADING = 8
_PROBED_CELLS = 200


def stacked(rows: Sequence[Row]) -> tuple[list[str], Levels, int] | None:
    """The header, its levels and its height, if a matrix begins with several rows of names.

    Either a last row names only the leading columns, or the further rows say that they hold ids and have words
    where the matrix has numbers.
    """
    rows = list(takewhile(lambda row: len(row) == len(rows[0]), rows[: _MOST_LEVELS + 2]))
    for depth in range(1, len(rows) - 1):
        leading = max((i + 1 for i, cell in enumerate(rows[depth]) if cell.strip()), default=0)
        if 0 < leading <= _MOST_LEADING and leading < len(rows[0]) and _is_corner(rows, depth, leading):
            return [*rows[depth][:leading], *rows[0][leading:]], _levels(rows[:depth], leading), depth + 1
    for depth in range(min(len(rows) - 1, _MOST_LEVELS), 1, -1):
        leading = next((i for i in range(1, len(rows[0])) if rows[0][i].strip() and looks_numeric(rows[depth][i])), 0)
        are_names = all(_is_names(row, leading) and _has_known_name(row[:leading]) for row in rows[1:depth])
        if leading and are_names and not _is_names(rows[depth], leading):
            return [*rows[depth - 1][:leading], *rows[0][leading:]], _levels(rows[:depth], leading), depth
    return None


def spanned(top: Row, under: Row) -> list[str] | None:
    """One row of names, if each name of `top` spans the same few words, such as Mean and SD.

    A name stands alone over its only column of values.
    """
    if len(top) != len(under) or all(top[1:]):
        return None
    top, under = ([cell.strip() for cell in row] for row in (top, under))
    starts = [i for i in range(1, len(top) - 1) if top[i] and not top[i + 1]]
    words = under[starts[0] : (*starts, len(top))[1]] if starts else []
    if not words or under[starts[0] :] != words * len(starts) or any(not x or looks_numeric(x) for x in words):
        return None
    values = [word for word in words if not vocabulary.is_spread(plain_name(word))]
    first = plain_name(values[0]) if len(values) == 1 else ""
    own = values[0] if first.startswith(vocabulary.AVERAGES) or vocabulary.is_measure(first) else None
    if starts != list(range(starts[0], len(top), len(words))) or (len(starts) == 1 and not own):
        return None
    leading = [under[i] or top[i] for i in range(starts[0])]
    return leading + [top[i] if word == own else f"{top[i]} {word}" for i in starts for word in words]


def geo_levels(rows: Sequence[Row], width: int) -> Levels:
    """A series matrix describes its samples above the table. Characteristics are written as `tissue: lung`."""
    levels: Levels = {}
    for title, *cells in (row for row in rows if len(row) == width):
        if title in ("!Sample_title", "!Sample_source_name_ch1"):
            levels[title.removeprefix("!Sample_").removesuffix("_ch1")] = ["", *map(label, cells)]
        elif title == "!Sample_characteristics_ch1":
            for column, (name, colon, value) in enumerate((cell.partition(": ") for cell in cells), 1):
                if colon:
                    levels.setdefault(label(name), [""] * width)[column] = label(value)
    return levels


def gct_levels(rows: Sequence[Row], leading: int) -> Levels:
    return {label(row[0]): [""] * leading + [label(cell) for cell in row[leading:]] for row in rows if row}


def _is_corner(rows: Sequence[Row], depth: int, leading: int) -> bool:
    above = rows[:depth]
    if depth == 1 and all(map(str.strip, rows[0][:leading])):
        return False  # A complete header, and a first row without values.
    if not _has_known_name(rows[depth][:leading]) or any(sum(map(bool, row[:leading])) > 1 for row in above):
        return False
    has_numbers = any(looks_numeric(cell) for row in rows[depth:] for cell in row[leading : leading + _PROBED_CELLS])
    return has_numbers and all(_is_names(row, leading) or _names_samples(row[:leading]) for row in above[1:])


def _has_known_name(cells: Row) -> bool:
    return any(vocabulary.names_a_column(plain_name(cell)) for cell in cells)


def _names_samples(cells: Row) -> bool:
    return any(vocabulary.sample_id_rank(plain_name(cell)) is not None for cell in cells)


def _is_names(row: Row, leading: int) -> bool:
    """Mostly words: some cell lines are called 697."""
    cells = [cell for cell in row[leading : leading + _PROBED_CELLS] if cell.strip() not in MISSING]
    return 2 * sum(map(looks_numeric, cells)) < len(cells)


def _levels(lines: Sequence[Row], leading: int) -> Levels:
    titles = [next(filter(None, map(label, line[:leading])), f"level {number}") for number, line in enumerate(lines)]
    return {title: [""] * leading + list(map(label, line[leading:])) for title, line in zip(titles, lines, strict=True)}
