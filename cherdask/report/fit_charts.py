"""The figures of a fit that span its drugs."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.report.charts import BLUE, DIVERGING, GREY, ORANGE, Axis, Chart, Heat, Line, Mark, Panel, Points
from cherdask.report.panels import MOST_NAMES, diagonal, heat_panel, point_labels, segments

_SHOWN_BIOMARKERS = 40
_SHOWN_PAIRS = 1500
# With no white in the middle, so that a term of low frequency still shows.
_SIGNED = ("#134b87", "#2f74ac", "#5a9ecb", "#a5cde4", "#f8c49a", "#ec9150", "#c9631f", "#9c3a06")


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
    shown = signed[np.ix_(rows, columns)]
    rows = rows[_clustered(shown @ shown.T / np.outer(*[np.linalg.norm(shown, axis=1) + 1e-9] * 2))]
    shown = signed[np.ix_(rows, columns)]
    names, drugs = _feature_names(fit, features[rows]), fit["drug"].values[columns].tolist()
    heat = Heat(np.where(shown == 0, np.nan, shown), names, drugs, (-1, 1), _SIGNED, "Signed frequency")
    panel = heat_panel(heat, "features", "drugs")
    panel.marks = [heat, _grid(*shown.shape)]
    higher = f"more {means} samples" if (means := fit.attrs["high_means"]) else "a higher response"
    caption = (
        f"Each coloured cell is a reported term. Orange: carriers, or higher values, go with {higher}; blue: "
        "the opposite. Deeper colours were chosen by more resampled models. Similar drugs share their "
        "priors, so a marker's repeats among them are not independent confirmations."
    )
    if (total := np.count_nonzero(signed)) > np.count_nonzero(shown):
        caption += (
            f" Shown are the {len(rows)} features with most evidence, of {len(features):,}, and the "
            f"{len(columns)} drugs that they bear on most: {np.count_nonzero(shown):,} of {total:,} terms."
        )
    return Chart(title, caption, [panel])


def similarity(fit: xr.Dataset) -> Chart:
    title = "Similarity of drugs"
    if fit.sizes["drug"] < 2:
        return Chart(title, "With one drug there is nothing to compare.")
    order = _clustered(fit["similarity"].values)
    drugs = fit["drug"].values[order].tolist()
    heat = Heat(
        fit["similarity"].values[np.ix_(order, order)], drugs, drugs, (-1, 1), DIVERGING, "Correlation"
    )
    caption = (
        "Correlation of the drugs' responses within any contexts, ordered by average-linkage clustering. "
        "Transfer passes priors only between drugs that are clearly alike. A blank pair shares too few "
        "samples."
    )
    return Chart(title, caption, [heat_panel(heat, "drugs", "drugs")])


def transfer(fit: xr.Dataset) -> Chart:
    title = "What transfer changed"
    if fit.sizes["round"] < 2 or fit.sizes["drug"] < 2:
        return Chart(title, "Nothing was transferred: that takes at least two drugs and two rounds.")
    if not fit.sizes["selection"]:
        return Chart(title, "No resampled model chose a feature, so there was nothing to transfer.")
    frequency = 100 * fit["selection_frequency"].values
    shown = _largest(frequency.max(axis=1), _SHOWN_PAIRS)
    drugs, features = fit["selection_drug"].values[shown], fit["selection_feature"].values[shown]
    reported = pd.MultiIndex.from_arrays([drugs, features]).isin(
        list(zip(fit["term_drug"].values, fit["term_feature"].values, strict=True))
    )
    names = fit["drug"].values[drugs] + ": " + fit["feature_name"].values[features]
    panels = [
        _round_panel(frequency[shown, later - 1], frequency[shown, later], later, names, reported)
        for later in range(1, fit.sizes["round"])
    ]
    caption = (
        "Each point is a pair of drug and feature. Above the diagonal, the feature was chosen more often "
        "once similar drugs had made it cheaper. The largest gains among reported terms are named."
    )
    if len(shown) < len(frequency):
        caption += f" Shown are the {len(shown):,} most frequent of {len(frequency):,} pairs."
    return Chart(title, caption, panels)


def _round_panel(x: np.ndarray, y: np.ndarray, done: int, names: np.ndarray, reported: np.ndarray) -> Panel:
    marks: list[Mark] = [
        diagonal([0, 100]),
        Points(x[~reported], y[~reported], GREY, 2.5, 0.5, "other", names[~reported].tolist()),
        Points(x[reported], y[reported], BLUE, 3, 0.6, "reported", names[reported].tolist()),
    ]
    across, up = (Axis(f"Frequency in round {number} (%)", (-3, 103)) for number in (done, done + 1))
    gained = _largest(np.where(reported, y - x, 0), 5)
    panel = Panel(marks, across, up, f"Round {done + 1}", width=400, height=360)
    marks.append(Points(x[gained], y[gained], ORANGE, 3.5, 1, "largest gains", names[gained].tolist()))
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
