"""The figures of a fit that span its drugs."""

import numpy as np
import xarray as xr

from cherdask.report.charts import DIVERGING, GREY, ORANGE, Axis, Chart, Heat, Line, Mark, Panel, Points
from cherdask.report.panels import MOST_NAMES, diagonal, heat_panel, point_labels, segments

_SHOWN_BIOMARKERS = 40
# With no white in the middle, so that a term of low frequency still shows.
_BLUES = ("#134b87", "#1f5c96", "#2c6fa7", "#3d83b8", "#5297c6", "#6ba9d2", "#88bbdb", "#a5cde4")
_ORANGES = ("#f8c49a", "#f3ae7a", "#ee985a", "#e08441", "#d06f2a", "#bf5c1a", "#ad4a0f", "#9c3a06")


def biomarkers(fit: xr.Dataset) -> Chart:
    title = "Biomarkers across drugs"
    if not fit.sizes["term"]:
        return Chart(title, "No term is reliable, so there is no biomarker to compare across drugs.")
    features, row = np.unique(fit["term_feature"].values, return_inverse=True)
    evidence, signed = np.zeros((2, len(features), fit.sizes["drug"]))
    cells, candidate = (row, fit["term_drug"].values), fit["term_candidate"].values
    evidence[cells] = np.maximum(fit["candidate_evidence"].values[candidate], 1)
    signed[cells] = np.sign(fit["term_coefficient"].values) * fit["candidate_frequency"].values[candidate]
    rows = _largest(evidence.sum(axis=1), _SHOWN_BIOMARKERS)
    columns = _largest(evidence[rows].sum(axis=0), MOST_NAMES)
    columns = columns[_clustered(fit["similarity"].values[np.ix_(columns, columns)])]
    rows = rows[signed[np.ix_(rows, columns)].any(axis=1)]
    directions = signed[np.ix_(rows, columns)]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    rows = rows[_clustered(directions @ directions.T)]
    shown = signed[np.ix_(rows, columns)]
    names, drugs = _feature_names(fit, features[rows]), fit["drug"].values[columns].tolist()
    means = fit.attrs["high_means"]
    meaning = f"Frequency (+: {means or 'higher'})"
    heat = Heat(np.where(shown == 0, np.nan, shown), names, drugs, (-1, 1), _BLUES + _ORANGES, meaning)
    panel = heat_panel(heat, "features", "drugs")
    panel.marks = [heat, _grid(*shown.shape)]
    higher = f"more {means} samples" if means else "a higher response"
    caption = (
        f"Each coloured cell is a reported term, of all contexts or of one. Orange: carriers, or higher values, go "
        f"with {higher}; blue: the opposite. Deeper colours were chosen by more resampled models. Similar drugs "
        "share their priors, so a marker's repeats among them are not independent confirmations."
    )
    if (total := np.count_nonzero(signed)) > np.count_nonzero(shown):
        title += f": {np.count_nonzero(shown):,} of {total:,} terms"
        caption += (
            f" Shown are {len(rows)} features with most evidence, of {len(features):,}, and the "
            f"{len(columns)} drugs that they bear on most."
        )
    return Chart(title, caption, [panel])


def similarity(fit: xr.Dataset) -> Chart:
    title = "Similarity of drugs"
    if fit.sizes["drug"] < 2:
        return Chart(title, "With one drug there is nothing to compare.")
    order = _clustered(fit["similarity"].values)
    drugs = fit["drug"].values[order].tolist()
    heat = Heat(fit["similarity"].values[np.ix_(order, order)], drugs, drugs, (-1, 1), DIVERGING, "Correlation")
    caption = (
        "Correlation of the drugs' responses within any contexts, ordered by average-linkage clustering. "
        "Transfer passes priors only between drugs that are clearly alike. A blank pair shares too few "
        "samples, or has a constant response."
    )
    return Chart(title, caption, [heat_panel(heat, "drugs", "drugs")])


def transfer(fit: xr.Dataset) -> Chart:
    title = "What transfer changed"
    if fit.sizes["round"] < 2 or fit.sizes["drug"] < 2:
        return Chart(title, "Nothing was transferred: that takes at least two drugs and two rounds.")
    if not fit.sizes["selection"]:
        return Chart(title, "No resampled model chose a feature, so there was nothing to transfer.")
    drugs, features = fit["selection_drug"].values, fit["selection_feature"].values
    pairs = [
        np.ravel_multi_index(each, (fit.sizes["drug"], fit.sizes["feature"]))
        for each in [(drugs, features), (fit["term_drug"].values, fit["term_feature"].values)]
    ]
    names = fit["drug"].values[drugs] + ": " + fit["feature_name"].values[features]
    percent = np.rint(100 * fit["selection_frequency"].values).T
    panels = [
        _round_panel(percent[done - 1], percent[done], done, names, np.isin(pairs[0], pairs[1]))
        for done in range(1, fit.sizes["round"])
    ]
    caption = (
        "Each point is a pair of drug and feature, or several with the same frequencies. Above the "
        "diagonal, the feature was chosen more often once similar drugs had raised its prior. The largest "
        "gains among reported terms are named."
    )
    return Chart(title, caption, panels)


def _round_panel(x: np.ndarray, y: np.ndarray, done: int, names: np.ndarray, reported: np.ndarray) -> Panel:
    marks: list[Mark] = [diagonal([0, 100])]
    for which, colour, name in [(~reported, GREY, "other"), (reported, ORANGE, "reported")]:
        _, first, counts = np.unique((101 * x + y)[which], return_index=True, return_counts=True)
        shown = np.flatnonzero(which)[first]
        tips = [
            f"{pair} and {count - 1:,} more" if count > 1 else pair
            for pair, count in zip(names[shown], counts, strict=True)
        ]
        marks.append(Points(x[shown], y[shown], colour, 2.8, 0.7, name, tips))
    across, up = (Axis(f"Frequency in round {number} (%)", (-3, 103)) for number in (done, done + 1))
    change = (y - x)[reported]
    tally = f"of the reported terms, {np.sum(change > 0):,} rose and {np.sum(change < 0):,} fell"
    panel = Panel(marks, across, up, f"Round {done + 1}", tally, 400, 360)
    gained = _largest(np.where(reported, y - x, 0), 5)
    marks += point_labels(panel, zip(x[gained], y[gained], names[gained], strict=True))
    return panel


def _grid(rows: int, columns: int) -> Line:
    across, down = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    x = segments(np.r_[across, np.full_like(down, -0.5)], np.r_[across, np.full_like(down, across[-1])])
    y = segments(np.r_[np.full_like(across, -0.5), down], np.r_[np.full_like(across, down[-1]), down])
    return Line(x, y, "#eef1f4")


def _feature_names(fit: xr.Dataset, features: np.ndarray) -> list[str]:
    return (fit["feature_name"].values[features] + " (" + fit["layer"].values[features] + ")").tolist()


def _largest(values: np.ndarray, most: int) -> np.ndarray:
    """The places of the largest positive values, in descending order."""
    return np.argsort(-values, kind="stable")[: min(most, np.count_nonzero(values > 0))]


def _clustered(likeness: np.ndarray) -> np.ndarray:
    if len(likeness) < 3:
        return np.arange(len(likeness))
    from scipy.cluster import hierarchy  # slow to import, and a fit of one drug may not need it

    distances = 1 - np.nan_to_num(likeness[np.triu_indices(len(likeness), 1)].astype(float))
    return hierarchy.leaves_list(hierarchy.linkage(distances.clip(0), "average"))
