"""Kinds of panel that several figures share."""

from collections.abc import Iterable, Sequence

import numpy as np

from cherdask.report.charts import GREY, Axis, Heat, Label, Line, Mark, Numbers, Panel

MOST_NAMES = 60  # along an axis
_LONGEST_NAME = 36
_LETTER, _LINE = 6.5, 13  # pixels that a label takes


def shortened(name: str) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 13]}…{name[-12:]}"


def name_axis(names: Sequence[str], *, down: bool, noun: str = "") -> Axis:
    """One place for each name, from 0. Where the names would not fit, it says how many there are."""
    limits = (len(names) - 0.5, -0.5) if down else (-0.5, len(names) - 0.5)
    if len(names) > MOST_NAMES:
        return Axis(f"{len(names):,} {noun}", limits, ())
    ticks = [(place, shortened(name)) for place, name in enumerate(names)]
    return Axis("", limits, ticks, upright=not down and max(map(len, names)) > 3)


def rows_panel(names: Sequence[str], marks: Sequence[Mark], x: Axis, title: str = "", noun: str = "") -> Panel:
    """A panel with a row for each name."""
    height = 300 if len(names) > MOST_NAMES else len(names) * (26 if len(names) <= 10 else 15)
    return Panel(marks, x, name_axis(names, down=True, noun=noun), title, height=height)


def heat_panel(heat: Heat, row_noun: str, column_noun: str) -> Panel:
    def extent(count: int) -> float:
        return 560 if count > MOST_NAMES else count * min(30, max(13, 560 / count))

    x = name_axis(heat.columns, down=False, noun=column_noun)
    y = name_axis(heat.rows, down=True, noun=row_noun)
    return Panel([heat], x, y, width=extent(len(heat.columns)), height=extent(len(heat.rows)))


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


def point_labels(panel: Panel, points: Iterable[tuple[float, float, str]]) -> list[Label]:
    """Labels beside the points of a panel with set limits. One that would cover another is left out."""
    assert panel.x.limits and panel.y.limits
    (left, right), (bottom, top) = panel.x.limits, panel.y.limits
    per_x, per_y = panel.width / (right - left), panel.height / (top - bottom)
    labels: list[Label] = []
    taken: list[tuple[float, float, float]] = []
    for x, y, name in points:
        text, across, up = shortened(name), (x - left) * per_x, y * per_y
        width = _LETTER * len(text)
        for align, start, gap in [("left", across + 7, 7), ("right", across - 7 - width, -7)]:
            end = start + width
            covers = any(start < last and first < end and abs(up - at) < _LINE for first, last, at in taken)
            if start >= 0 and end <= panel.width and not covers:
                labels.append(Label(x + gap / per_x, y, text, align))
                taken.append((min(start, across - 4), max(end, across + 4), up))
                break
    return labels


def response_label(high_means: str) -> str:
    return f"Response (higher: more {high_means})" if high_means else "Response"
