"""A chart as a matplotlib figure, for `cherdask.plot`. No command imports this."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from cherdask.report.charts import Axis, Band, Bars, Chart, Heat, Label, Line, Mark, Panel, Points
from cherdask.report.panels import room_for

_PER_INCH, _POINTS = 96, 0.75  # CSS pixels in an inch, and points in a pixel
_PAGE_WIDTH, _LETTER = 1200, 6.3  # pixels; the letter is of 8-point text
_BAND = 15  # points for a row of headings
# These hold only while a figure is built, and keep a "$" or "_" in a name from being read as markup.
_TEXT = {"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False}


class _Figure(Figure):
    def savefig(self, *args: Any, **options: Any) -> None:
        """Text stays text, in fonts that journals accept and editors can change."""
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        """Jupyter shows a plain figure only after pyplot has chosen a backend."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def draw(chart: Chart, name: str = "") -> Figure:
    """`name` is that of the item that the chart was chosen for."""
    with matplotlib.rc_context(_TEXT):  # type: ignore[arg-type]
        if chart.panels:
            figure = _grid(chart.panels)
        else:
            figure = _Figure(figsize=(6, 1.2))
            figure.text(0.5, 0.4, textwrap.fill(chart.otherwise, 80), ha="center", va="center", fontsize=9)
        title = f"{name}: {chart.title}" if name else chart.title
        figure.suptitle(textwrap.fill(title, int(10 * figure.get_figwidth())), fontsize=11, fontweight="bold")
    return figure


def _grid(panels: Sequence[Panel]) -> Figure:
    width = max(max(panel.width, panel.least) for panel in panels)
    height = max(map(_outer_height, panels))
    rows = -(-len(panels) // max(1, int(_PAGE_WIDTH // width)))
    columns = -(-len(panels) // rows)
    size = max(columns * width, 400) / _PER_INCH, (rows * height + 50) / _PER_INCH
    figure = _Figure(figsize=size, layout="constrained")
    for number, panel in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(rows, columns, number), panel)
    return figure


def _outer_height(panel: Panel) -> float:
    names = [name for mark in panel.marks if (name := _legend_name(mark))]
    lines = bool(panel.title) + len(_subtitle_lines(panel)) + len(names) // _legend_columns(names, panel)
    return panel.height + 17 * lines


def _legend_columns(names: list[str], panel: Panel) -> int:
    return max(1, int(_inner_width(panel) // (30 + _LETTER * max(map(len, names), default=0))))


def _inner_width(panel: Panel) -> float:
    """Text that overhangs this would make the layout shrink the panel further."""
    return panel.width - room_for(panel.y) - 30


def _subtitle_lines(panel: Panel) -> list[str]:
    return textwrap.wrap(panel.subtitle, max(int(_inner_width(panel) / _LETTER), 20))


def _draw_panel(axes: Axes, panel: Panel) -> None:
    named, stacked = [], np.zeros(1)
    for mark in panel.marks:
        if isinstance(mark, Bars):
            artist: Artist = _draw_bars(axes, mark, stacked)
            stacked = stacked + np.nan_to_num(mark.sizes)
        else:
            artist = _draw_mark(axes, mark)
        if name := _legend_name(mark):
            named.append((artist, name))
    axes.set(xscale="log" if panel.x.log else "linear", yscale="log" if panel.y.log else "linear")
    axes.autoscale_view()
    axes.set_xlim(_draw_axis(axes.xaxis, panel.x, down=False))
    axes.set_ylim(_draw_axis(axes.yaxis, panel.y, down=True))
    if any(isinstance(mark, Bars) and not mark.lying for mark in panel.marks):
        axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    subtitle = _subtitle_lines(panel)
    above = 5 + 1.4 * _BAND * len({mark.row for mark in panel.marks if isinstance(mark, Band)})
    axes.set_title(panel.title, loc="left", fontsize=10, fontweight="bold", y=1, pad=above + 1 + 11 * len(subtitle))
    if subtitle:
        axes.annotate("\n".join(subtitle), (0, 1), (0, above), "axes fraction", "offset points", fontsize=8)
    if named:
        _draw_legend(axes, named, panel)


def _legend_name(mark: Mark) -> str:
    """None for a mark with nothing to show."""
    if not isinstance(mark, Points | Line | Bars):
        return ""
    values = mark.sizes if isinstance(mark, Bars) else _shifted(mark) if isinstance(mark, Points) else mark.x
    return "" if np.isnan(values).all() else mark.name


def _shifted(points: Points) -> np.ndarray:
    return np.add(points.x, 0 if points.shift is None else points.shift)


def _draw_axis(target: DrawnAxis, axis: Axis, *, down: bool) -> Any:
    """Gives its limits, if they are set."""
    target.set_label_text(axis.label, fontsize=9)
    target.set_tick_params(labelsize=7 if axis.crowded else 8, labelrotation=90 * axis.upright, length=2)
    if axis.log:
        target.set_major_formatter("{x:,.0f}")
        target.set_minor_formatter("")
    if axis.names is None:
        return axis.limits
    target.set_ticks(np.arange(len(axis.names)) if axis.at is None else axis.at, list(axis.names))
    if axis.limits is None and axis.at is None:
        return (-0.5, max(len(axis.names), 1) - 0.5)[:: -1 if down else 1]
    return axis.limits


def _draw_legend(axes: Axes, named: list[tuple[Artist, str]], panel: Panel) -> None:
    legend = axes.legend(
        [artist for artist, _ in named],
        [f" {name}" for _, name in named],  # Older matplotlib drops a label that starts with "_".
        loc="upper left",
        ncols=_legend_columns([name for _, name in named], panel),
        fontsize=8,
        frameon=False,
        handlelength=1.2,
        handletextpad=0.1,
        columnspacing=1,
        borderpad=0,
    )
    below = (room_for(panel.x) - 20 if panel.x.upright else 18) + 20 * bool(panel.x.label)
    legend.set_bbox_to_anchor(
        (0, 0), axes.transAxes + ScaledTranslation(0, -below / _PER_INCH, axes.figure.dpi_scale_trans)
    )


def _draw_bars(axes: Axes, bars: Bars, base: np.ndarray) -> Artist:
    """As one collection, which is far quicker than a patch for each."""
    at = np.arange(len(bars.sizes))[:, None] + bars.width * np.array([-0.5, 0.5, 0.5, -0.5])
    along = base[:, None] + np.nan_to_num(bars.sizes)[:, None] * np.array([0, 0, 1, 1])
    corners = np.dstack([along, at] if bars.lying else [at, along])
    return axes.add_collection(PolyCollection(list(corners), facecolors=bars.colour, linewidths=0))


def _draw_mark(axes: Axes, mark: Points | Line | Band | Label | Heat) -> Artist:
    match mark:
        case Points():
            x, area = _shifted(mark), (2 * _POINTS * mark.radius) ** 2
            if mark.low is not None and mark.high is not None:
                axes.hlines(np.where(np.isnan(x), np.nan, mark.y), mark.low, mark.high, mark.colour, lw=1.1)
            return axes.scatter(x, mark.y, area, color=mark.colour, alpha=mark.opacity, lw=0, zorder=2)
        case Line():
            style, width = "--" if mark.dashed else "-", 0.8 if mark.dashed or mark.thin else 1.5
            # Of equal zorder, lines and points keep the order in which they are listed.
            return axes.plot(mark.x, mark.y, style, color=mark.colour, lw=width, zorder=2)[0]
        case Band():
            top = axes.get_xaxis_transform()
            if mark.colour:
                line = {"color": mark.colour, "lw": 5, "solid_capstyle": "butt", "clip_on": False}
                axes.plot((mark.start, mark.end), (1.03, 1.03), transform=top, scaley=False, **line)  # type: ignore[arg-type]
            middle, raised = ((mark.start + mark.end) / 2, 1.03), (0, 6 + _BAND * mark.row)
            return axes.annotate(mark.text, middle, raised, top, "offset points", ha="center", fontsize=8)
        case Label():
            beside = (4 if mark.align == "left" else -4, 0)
            place = {"textcoords": "offset points", "ha": mark.align, "va": "center"}
            return axes.annotate(mark.text, (mark.x, mark.y), beside, fontsize=8, **place)  # type: ignore[arg-type]
        case Heat():
            palette = LinearSegmentedColormap.from_list("palette", list(mark.palette))
            image = axes.imshow(mark.values, palette, clim=mark.limits, aspect="auto", interpolation="none")
            bar = axes.figure.colorbar(image, ax=axes, shrink=0.6, pad=0.02)
            bar.set_label(mark.meaning, fontsize=9)
            bar.ax.tick_params(labelsize=8)
            return image
