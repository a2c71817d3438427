"""What a figure shows, as plain data. assets/charts.js draws it in the page, and so does `cherdask.plot`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, SKY = "#0072b2", "#d55e00", "#009e73", "#56b4e9"
GREY, INK = "#98a2ad", "#222b35"
SEQUENTIAL = ("#f7fafd", "#b5d4e9", "#4a97c9", "#08306b")
DIVERGING = ("#134b87", "#6bacd1", "#f7f7f7", "#f09c5a", "#9c3a06")

Numbers = np.ndarray | Sequence[float]


@dataclass
class Points:
    """`name` goes in the legend, and `tips` show under the pointer. A point with a NaN is left out."""

    x: np.ndarray
    y: np.ndarray
    colour: str
    radius: float = 3
    opacity: float = 1
    name: str = ""
    tips: Sequence[str] = ()


@dataclass
class Line:
    """A NaN breaks the line."""

    x: Numbers
    y: Numbers
    colour: str
    dashed: bool = False
    name: str = ""


@dataclass
class Boxes:
    left: Numbers
    right: Numbers
    bottom: Numbers
    top: Numbers
    colour: str
    name: str = ""
    tips: Sequence[str] = ()


@dataclass
class Label:
    x: float
    y: float
    text: str
    align: str = "center"


@dataclass
class Heat:
    """Cell (row, column) is centred on x = column and y = row. The palette's colours span `limits` evenly."""

    values: np.ndarray
    rows: Sequence[str]
    columns: Sequence[str]
    limits: tuple[float, float]
    palette: Sequence[str]
    meaning: str


Mark = Points | Line | Boxes | Label | Heat


@dataclass
class Axis:
    """Without `limits` it spans the points and lines, and without `ticks` it has round numbers."""

    label: str = ""
    limits: tuple[float, float] | None = None
    ticks: Sequence[tuple[float, str]] | None = None
    upright: bool = False
    font_size: float = 11


@dataclass
class Panel:
    """Sizes are those of the area inside the axes, in CSS pixels."""

    marks: Sequence[Mark]
    x: Axis
    y: Axis
    title: str = ""
    subtitle: str = ""
    width: float = 270
    height: float = 220


@dataclass
class Chart:
    """With no panels, the caption says why there is nothing to show."""

    title: str
    caption: str
    panels: Sequence[Panel] = ()
