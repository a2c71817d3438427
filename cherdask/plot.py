"""The report's figures, as matplotlib figures.

They belong to no pyplot window. Save one with `figure.savefig("name.pdf")`, or end a notebook's cell with it.
"""

import io
import textwrap
from typing import Any

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from cherdask.cher.labels import find
from cherdask.report import evaluation_charts, fit_charts, signature_charts
from cherdask.report.charts import Axis, Boxes, Chart, Heat, Label, Line, Mark, Panel, Points
from cherdask.report.drug_charts import DrugCharts
from cherdask.schema.fits import EVALUATION, FIT
from cherdask.schema.signatures import SIGNATURES

_PER_INCH, _POINTS = 96, 0.75  # CSS pixels in an inch, and points in a pixel
_PAGE_WIDTH, _LETTER = 1200, 6.3  # pixels; the letter is of 8-point text
# These hold only while a figure is built, and keep a "$" or "_" in a name from being read as markup.
_TEXT = {"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False}


def terms(fit: xr.Dataset, drug: str) -> Figure:
    """One drug's response against each of its reported terms, by context."""
    return _draw(DrugCharts(FIT.check(fit)).terms(_drug(fit, drug)))


def evidence(fit: xr.Dataset, drug: str) -> Figure:
    """One drug's candidates against the permutation null, and the frequencies of its splits."""
    return _draw(DrugCharts(FIT.check(fit)).support(_drug(fit, drug)))


def biomarkers(fit: xr.Dataset) -> Figure:
    """The strongest biomarkers × their drugs."""
    return _draw(fit_charts.biomarkers(FIT.check(fit)))


def similarity(fit: xr.Dataset) -> Figure:
    """The drugs' correlations, clustered."""
    return _draw(fit_charts.similarity(FIT.check(fit)))


def transfer(fit: xr.Dataset) -> Figure:
    """Frequencies before and after each round of transfer."""
    return _draw(fit_charts.transfer(FIT.check(fit)))


def scores(evaluation: xr.Dataset) -> Figure:
    """Each model's mean scores, with intervals."""
    return _draw(evaluation_charts.scores(EVALUATION.check(evaluation)))


def comparison(evaluation: xr.Dataset) -> Figure:
    """CHER against each baseline, drug by drug, overall and within contexts."""
    return _draw(evaluation_charts.comparison(EVALUATION.check(evaluation)))


def predictions(evaluation: xr.Dataset, drug: str) -> Figure:
    """One drug's observed response against CHER's held-out prediction."""
    charts = evaluation_charts.PredictionCharts(EVALUATION.check(evaluation))
    return _draw(charts.predictions(_drug(evaluation, drug)))


def signatures(result: xr.Dataset) -> Figure:
    """Each cluster's weights over the channels."""
    return _draw(signature_charts.signatures(SIGNATURES.check(result)))


def modes(result: xr.Dataset) -> Figure:
    """The commonest partitions, and the winner's lead."""
    return _draw(signature_charts.modes(SIGNATURES.check(result)))


def coclustering(result: xr.Dataset) -> Figure:
    """How often each two channels fell in one cluster."""
    return _draw(signature_charts.coclustering(SIGNATURES.check(result)))


def rank(result: xr.Dataset) -> Figure:
    """The eigenvalues behind the number of clusters, and the scan if there was one."""
    return _draw(signature_charts.rank(SIGNATURES.check(result)))


def exposures(result: xr.Dataset) -> Figure:
    """The share of each group's mutations in each cluster."""
    return _draw(signature_charts.exposures(SIGNATURES.check(result)))


def group_fit(result: xr.Dataset) -> Figure:
    """Each group's cosine beside that of random clusters, in the other catalogue too if there was one."""
    return _draw(signature_charts.group_fit(SIGNATURES.check(result)))


def matches(result: xr.Dataset) -> Figure:
    """Cosines with the closest reference signatures. Needs `compare`."""
    return _draw(signature_charts.matches(SIGNATURES.check(result)))


def stability(result: xr.Dataset) -> Figure:
    """Agreement with clusterings of resampled data. Needs `stability`."""
    return _draw(signature_charts.stability(SIGNATURES.check(result)))


def nmf(result: xr.Dataset) -> Figure:
    """NMF's signatures over the channels. Needs `nmf`."""
    return _draw(signature_charts.nmf(SIGNATURES.check(result)))


def _drug(result: xr.Dataset, name: str) -> int:
    return find(name, result["drug"].values, "drug")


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


def _draw(chart: Chart) -> Figure:
    with matplotlib.rc_context(_TEXT):  # type: ignore[arg-type]
        if chart.panels:
            figure = _grid(list(chart.panels))
        else:
            figure = _Figure(figsize=(6, 1.2))
            figure.text(0.5, 0.4, textwrap.fill(chart.caption, 80), ha="center", va="center", fontsize=9)
        width = int(10 * figure.get_figwidth())
        figure.suptitle(textwrap.fill(chart.title, width), fontsize=11, fontweight="bold")
    return figure


def _grid(panels: list[Panel]) -> Figure:
    width, height = np.max([_outer_size(panel) for panel in panels], axis=0)
    rows = -(-len(panels) // max(1, int(_PAGE_WIDTH // width)))
    columns = -(-len(panels) // rows)
    size = max(columns * width, 400) / _PER_INCH, (rows * height + 40) / _PER_INCH
    figure = _Figure(figsize=size, layout="constrained")
    for number, panel in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(rows, columns, number), panel)
    return figure


def _outer_size(panel: Panel) -> tuple[float, float]:
    """With room for the labels, in pixels."""

    def longest(axis: Axis) -> float:
        return 0.6 * axis.font_size * max((len(text) for _, text in axis.ticks or ()), default=4)

    colour_bar = 90 * any(isinstance(mark, Heat) for mark in panel.marks)
    names = [name for mark in panel.marks if (name := getattr(mark, "name", ""))]
    legend = 10 + 15 * len(names) / _legend_columns(names, panel.width) if names else 0
    below = (longest(panel.x) if panel.x.upright else 15) + 20 * bool(panel.x.label) + legend
    above = 20 * bool(panel.title) + 16 * len(_subtitle_lines(panel))
    return panel.width + longest(panel.y) + colour_bar + 45, panel.height + below + above + 15


def _subtitle_lines(panel: Panel) -> list[str]:
    """Text that overhangs its panel would make the layout shrink the panel further."""
    return textwrap.wrap(panel.subtitle, max(int(panel.width / _LETTER), 20))


def _legend_columns(names: list[str], width: float) -> int:
    return len(names) if sum(_LETTER * len(name) + 30 for name in names) < width else 1


def _draw_panel(axes: Axes, panel: Panel) -> None:
    drawn = [(_draw_mark(axes, mark), getattr(mark, "name", "")) for mark in panel.marks]
    for axis, target in [(panel.x, axes.xaxis), (panel.y, axes.yaxis)]:
        target.set_label_text(axis.label, fontsize=9)
        if axis.ticks is not None:
            target.set_ticks([at for at, _ in axis.ticks], [text for _, text in axis.ticks])
        target.set_tick_params(labelsize=_POINTS * axis.font_size, labelrotation=90 * axis.upright, length=2)
    if panel.x.limits:
        axes.set_xlim(panel.x.limits)
    if panel.y.limits:
        axes.set_ylim(panel.y.limits)
    axes.spines[["top", "right"]].set_visible(False)
    subtitle = _subtitle_lines(panel)
    axes.set_title(panel.title, loc="left", fontsize=10, fontweight="bold", pad=6 + 11 * len(subtitle))
    if subtitle:
        axes.annotate("\n".join(subtitle), (0, 1), (0, 5), "axes fraction", "offset points", fontsize=8)
    if named := [(artist, name) for artist, name in drawn if name]:
        _draw_legend(axes, named, panel.width)


def _draw_legend(axes: Axes, named: list[tuple[Artist, str]], width: float) -> None:
    legend = axes.legend(
        [artist for artist, _ in named],
        [f" {name}" for _, name in named],  # Older matplotlib drops a label that starts with "_".
        loc="upper left",
        ncols=_legend_columns([name for _, name in named], width),
        fontsize=8,
        frameon=False,
        handlelength=1.2,
        handletextpad=0.1,
        columnspacing=1,
        borderpad=0,
    )
    under_label = ScaledTranslation(0, -0.4, axes.figure.dpi_scale_trans)
    legend.set_bbox_to_anchor((0, 0), axes.transAxes + under_label)


def _draw_mark(axes: Axes, mark: Mark) -> Artist:
    match mark:
        case Points():
            area = (2 * _POINTS * mark.radius) ** 2
            return axes.scatter(mark.x, mark.y, area, color=mark.colour, alpha=mark.opacity, lw=0, zorder=2)
        case Line():
            style, width = ("--", 0.8) if mark.dashed else ("-", 1.5)
            # Of equal zorder, lines and points keep the order in which they are listed.
            return axes.plot(mark.x, mark.y, style, color=mark.colour, lw=width, zorder=2)[0]
        case Boxes():
            across = np.column_stack([mark.left, mark.right, mark.right, mark.left])
            up = np.column_stack([mark.bottom, mark.bottom, mark.top, mark.top])
            boxes = PolyCollection(list(np.dstack([across, up])), facecolors=mark.colour, linewidths=0)
            return axes.add_collection(boxes)
        case Label():
            return axes.text(mark.x, mark.y, mark.text, ha=mark.align, va="center", fontsize=8)
        case Heat():
            palette = LinearSegmentedColormap.from_list("palette", list(mark.palette))
            image = axes.imshow(mark.values, palette, clim=mark.limits, aspect="auto", interpolation="none")
            bar = axes.figure.colorbar(image, ax=axes, shrink=0.6, pad=0.02)
            bar.set_label(mark.meaning, fontsize=9)
            bar.ax.tick_params(labelsize=8)
            return image
