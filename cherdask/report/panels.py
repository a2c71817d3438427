"""Kinds of panel that several figures share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np
import pandas as pd

from cherdask.report.charts import GREY, Axis, Heat, Label, Line, Mark, Numbers, Panel, Points, Texts
from cherdask.report.each import Each, each, members_of, only_where

MOST_NAMES = 60  # along an axis
MOST_PANELS = 12  # for one item of a chooser
WIDE = 1150  # pixels: a panel across the whole page
ROW, AXIS_ROOM = 18, 90  # pixels for a named row, and for a numbered axis with a legend
_LETTER, _LINE = 6.5, 14  # pixels that a label takes
_MOST_POINTS, _CELLS = 2000, 70  # a scatter plot's points, and the cells a side that thin it


def shortened(name: str, most: int = 36) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    return name if len(name) <= most else f"{name[: most - 1 - most * 3 // 8]}…{name[-(most * 3 // 8) :]}"


def name_axis(names: Texts, noun: str = "", *, down: bool = True) -> Axis:
    """One place for each name. Where the names would not fit, it says how many there are."""
    if len(names) > MOST_NAMES:
        limits = (len(names) - 0.5, -0.5) if down else (-0.5, len(names) - 0.5)
        return Axis(f"{len(names):,} {noun}", limits, (), ())
    return Axis(names=[shortened(name) for name in names], upright=not down and max(map(len, names)) > 2)


def room_for(axis: Axis) -> float:
    """The pixels that an axis's names take, across it."""
    return 30 + _LETTER * max(map(len, () if axis.names is None else axis.names), default=2)


def rows_panel(names: Texts, marks: Sequence[Mark], x: Axis, title: str = "", noun: str = "") -> Panel:
    """A panel with a row for each name."""
    height = 400 if len(names) > MOST_NAMES else AXIS_ROOM + ROW * max(len(names), min(1.5 * len(names), 12))
    return Panel(marks, x, name_axis(names, noun), title, width=530, height=height)


def intervals_panel(rows: pd.DataFrame, items: int, kinds: Mapping[str, str], x: Axis) -> Panel:
    """For each item, the first rows that it owns as points, in the colour of their kind.

    `rows` has the columns owner, name, value and kind, and may have low, high and tip.
    """
    members = members_of(rows["owner"].to_numpy(), items, MOST_NAMES)
    place = each(rows.groupby("owner").cumcount().to_numpy(), members)
    extras = {"low": "low", "high": "high", "tips": "tip"}
    given = {field: each(rows[name].to_numpy(), members) for field, name in extras.items() if name in rows}
    counts = np.fromiter(map(len, members), int)
    marks: list[Mark] = [Line((0, 0), each(np.column_stack([0 * counts, counts]) - 0.5), GREY, dashed=True)]
    for kind, colour in kinds.items():
        values = each(rows["value"].where(rows["kind"] == kind).to_numpy(float), members)
        marks.append(Points(values, place, colour, 4, 1, kind, **given))
    names = Axis(names=each(rows["name"].map(lambda name: shortened(name, 28)).to_numpy(), members))
    return Panel(marks, x, names, width=500, height=each(AXIS_ROOM + ROW * counts))


def intervals_where_any(panel: Panel) -> Panel:
    """An `intervals_panel`, left out for the items that own no rows."""
    return only_where(cast(Each, panel.height).values > AXIS_ROOM, panel)


def heat_panel(heat: Heat, row_noun: str, column_noun: str) -> Panel:
    def extent(count: int, cell: float) -> float:
        return 540 if count > MOST_NAMES else count * cell

    x, y = name_axis(heat.columns, column_noun, down=False), name_axis(heat.rows, row_noun)
    columns, beside = len(heat.columns), room_for(y) + 90
    width = max(min(beside + extent(columns, 30), WIDE), 350)
    height = max(extent(len(heat.rows), ROW), 150) + room_for(x) + 20
    return Panel([heat], x, y, width=width, height=height, least=beside + min(extent(columns, _LINE), 850))


def segments(starts: Numbers, ends: Numbers) -> np.ndarray:
    """One coordinate of a `Line` of separate segments."""
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()


def diagonal(*values: Numbers) -> Line:
    """The line y = x, over the range of the values."""
    joined = np.concatenate(values)
    ends = np.array([np.fmin.reduce(joined), np.fmax.reduce(joined)])
    return Line(ends, ends, GREY, dashed=True)


def spread(count: int) -> np.ndarray:
    """Offsets within ±0.5 that part coinciding points evenly, and the same way each time."""
    return np.arange(1, count + 1) * 0.6180339887 % 1 - 0.5


def thinned(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The points to draw. Of very many: an even sample, which shows their density, and all that stand apart."""
    known = np.flatnonzero(np.isfinite(x + y))
    if len(known) <= _MOST_POINTS:
        return known
    cells = [np.rint(_CELLS * (each - each.min()) / (np.ptp(each) or 1)) for each in (x[known], y[known])]
    apart = np.unique(cells[0] * (_CELLS + 1) + cells[1], return_index=True)[1]
    return known[np.union1d(apart, evenly(len(known), _MOST_POINTS))]


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` places, spread over `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def largest(values: np.ndarray, most: int) -> np.ndarray:
    """The places of the largest positive values, in descending order."""
    return np.argsort(-values, kind="stable")[: min(most, np.count_nonzero(values > 0))]


def point_labels(panel: Panel, points: Iterable[tuple[float, float, str]]) -> list[Label]:
    """Labels beside the points of a panel with set limits. One that would cover another is left out."""
    assert panel.x.limits is not None and panel.y.limits is not None
    (left, right), (bottom, top) = panel.x.limits, panel.y.limits
    room = panel.width - AXIS_ROOM
    per_x, per_y = room / (right - left), (panel.height - AXIS_ROOM) / (top - bottom)
    labels: list[Label] = []
    taken: list[tuple[float, float, float]] = []
    for x, y, name in points:
        text, across, up = shortened(name), (x - left) * per_x, y * per_y
        width = _LETTER * len(text)
        for align, start in [("left", across + 7), ("right", across - 7 - width)]:
            end = start + width
            covers = any(start < last and first < end and abs(up - at) < _LINE for first, last, at in taken)
            if start >= 0 and end <= room and not covers:
                labels.append(Label(x, y, text, align))
                taken.append((min(start, across - 4), max(end, across + 4), up))
                break
    return labels
