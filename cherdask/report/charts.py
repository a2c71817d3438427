"""What a figure shows, as plain data. The page draws it with Plotly, and `cherdask.plot` with matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, SKY, YELLOW = "#0072b2", "#d55e00", "#009e73", "#56b4e9", "#e69f00"
GREY, INK = "#98a2ad", "#222b35"
SEQUENTIAL = ("#eef4fa", "#b5d4e9", "#4a97c9", "#08306b")
DIVERGING = ("#134b87", "#6bacd1", "#f7f7f7", "#f09c5a", "#9c3a06")

Numbers = np.ndarray | Sequence[float]
Texts = np.ndarray | Sequence[str]


@dataclass
class Points:
    """`name` goes in the legend, and `tips` show under the pointer. A point with a NaN is left out.

    Points are drawn at x + `shift`, so a shift of NaN hides one. `low` and `high` are an interval along x. With a
    `link`, the key of a chooser, a click on a point opens the item that its tip names.
    """

    x: Numbers
    y: Numbers
    colour: str
    radius: float = 3
    opacity: float = 1
    name: str = ""
    tips: Texts = ()
    shift: Numbers | None = None
    low: Numbers | None = None
    high: Numbers | None = None
    link: str = ""


@dataclass
class Line:
    """A NaN breaks the line."""

    x: Numbers
    y: Numbers
    colour: str
    dashed: bool = False
    name: str = ""
    thin: bool = False


@dataclass
class Bars:
    """Bar n stands at n, or lies along row n. The bars of a panel stack."""

    sizes: Numbers
    colour: str | Texts
    name: str = ""
    tips: Texts = ()
    lying: bool = False
    width: float = 0.72


@dataclass
class Band:
    """A heading over a stretch of the x axis, in a row above the panel. Row 0 is the lowest, and is coloured."""

    start: float
    end: float
    text: str
    colour: str = ""
    row: int = 0


@dataclass
class Label:
    x: float
    y: float
    text: str
    align: str


@dataclass
class Heat:
    """Cell (row, column) is centred on x = column and y = row. The palette's colours span `limits` evenly."""

    values: np.ndarray
    rows: Texts
    columns: Texts
    limits: tuple[float, float]
    palette: Sequence[str]
    meaning: str
    tips: np.ndarray | None = None


Mark = Points | Line | Bars | Band | Label | Heat


@dataclass
class Axis:
    """Round numbers that span the marks; or `names`, which stand `at` given places or else at 0, 1, 2...

    Names without places run down the y axis. `crowded` names are left out where the panel is narrower than planned.
    """

    label: str = ""
    limits: Numbers | None = None
    names: Texts | None = None
    at: Numbers | None = None
    upright: bool = False
    crowded: bool = False
    log: bool = False


@dataclass
class Panel:
    """Sizes include the axes and the legend, in CSS pixels. On a screen narrower than `least`, the panel scrolls."""

    marks: Sequence[Mark]
    x: Axis
    y: Axis
    title: str = ""
    subtitle: str = ""
    width: float = 350
    height: float = 300
    least: float = 0


@dataclass
class Chart:
    """`otherwise` is said in place of the caption where there is no panel."""

    title: str
    caption: str = ""
    panels: Sequence[Panel] = ()
    otherwise: str = ""
