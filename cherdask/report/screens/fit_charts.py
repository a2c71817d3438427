"""The figures of a fit that span its drugs."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.wording import term_q
from cherdask.report.charts import DIVERGING, GREY, ORANGE, Axis, Chart, Heat, Mark, Panel, Points
from cherdask.report.panels import MOST_NAMES, diagonal, heat_panel, largest, point_labels
from cherdask.report.screens.findings import PAIR, Findings

_SHOWN_BIOMARKERS, _MOST_COMPARED = 40, 300
# With no white in the middle, so that a term of low frequency still shows.
_BLUES = ("#134b87", "#1f5c96", "#2c6fa7", "#3d83b8", "#5297c6", "#6ba9d2", "#88bbdb", "#a5cde4")
_ORANGES = ("#f8c49a", "#f3ae7a", "#ee985a", "#e08441", "#d06f2a", "#bf5c1a", "#ad4a0f", "#9c3a06")


def biomarkers(found: Findings) -> Chart:
    title, terms = "Biomarkers across drugs", found.terms.drop_duplicates(PAIR)
    if terms.empty:
        return Chart(title, otherwise="No term is reliable, so there is no biomarker to compare across drugs.")
    shown = terms.assign(weight=terms["evidence_bits"].clip(1))
    for column, most in [("label", _SHOWN_BIOMARKERS), ("drug", MOST_NAMES)]:
        shown = shown[shown[column].isin(shown.groupby(column)["weight"].sum().nlargest(most).index)]
    shown = shown.assign(
        signed=np.sign(shown["coefficient"]) * shown["frequency"].clip(0.01),
        tip=shown["direction"] + " in " + shown["acts_in"] + shown["q_value"].map(lambda q: f", {term_q(q)}"),
    )
    cells, tips = (shown.pivot(index="title", columns="drug", values=values) for values in ("signed", "tip"))
    cells = cells.iloc[:, _clustered(_correlations(found.fit.sel(drug=cells.columns.to_list())))]
    # Features follow their drugs, so that each class of drugs makes a block.
    cells = cells.iloc[np.argsort((cells.abs() * np.arange(cells.shape[1])).sum(axis=1) / cells.abs().sum(axis=1))]
    means = found.fit.attrs["high_means"]
    heat = Heat(
        cells.to_numpy(),
        cells.index.to_numpy(),
        cells.columns.to_numpy(),
        (-1, 1),
        _BLUES + _ORANGES,
        f"Frequency (+: {means or 'higher'})",
        tips.reindex_like(cells).fillna("").to_numpy(),
    )
    higher = f"more {means} samples" if means else "a higher response"
    caption = (
        f"Each coloured cell is a term. Orange: carriers, or higher values, go with {higher}; blue: the opposite. "
        "Deeper colours were chosen by more resampled models. Similar drugs share their priors, so a marker's repeats "
        "among them are not independent confirmations."
    )
    if len(shown) < len(terms):
        title += f": {len(shown):,} of {len(terms):,} terms"
        caption += (
            f" Shown are the {cells.shape[0]} features with most evidence, of {terms['label'].nunique():,}, and the "
            f"{cells.shape[1]} drugs that they bear on most."
        )
    return Chart(title, caption, [heat_panel(heat, "features", "drugs")])


def similarity(found: Findings) -> Chart:
    title, fitted = "Similarity of drugs", found.drugs[~found.drugs["status"].str.startswith("skipped")]
    if len(fitted) < 2:
        return Chart(title, otherwise="With one drug there is nothing to compare.")
    drugs = fitted.nlargest(_MOST_COMPARED, "terms")["drug"].to_numpy()
    correlations = _correlations(found.fit.sel(drug=drugs))
    order = _clustered(correlations)
    heat = Heat(correlations[np.ix_(order, order)], drugs[order], drugs[order], (-1, 1), DIVERGING, "Correlation")
    caption = (
        "Correlation of the drugs' responses within any contexts, ordered by average-linkage clustering. A blank pair "
        "shares too few samples."
    )
    if len(drugs) < len(fitted):
        caption += f" Shown are the {len(drugs)} drugs with most terms."
    return Chart(title, caption, [heat_panel(heat, "drugs", "drugs")])


def transfer(found: Findings) -> Chart:
    title, fit = "What transfer changed", found.fit
    if fit.sizes["round"] < 2:
        return Chart(title, otherwise="Nothing was transferred: that takes at least two drugs and two rounds.")
    if not fit.sizes["selection"]:
        return Chart(title, otherwise="No resampled model chose a feature, so there was nothing to transfer.")
    pairs = pd.MultiIndex.from_arrays([fit["selection_drug"].values, fit["selection_feature"].values])
    reported = pairs.isin(pd.MultiIndex.from_frame(found.terms[PAIR]))
    percent = np.rint(100 * fit["selection_frequency"].values).T
    rounds = fit["round"].values
    panels = [
        _round_panel(percent[n - 1], percent[n], rounds[n - 1 : n + 1], pairs, reported) for n in range(1, len(rounds))
    ]
    caption = (
        "Each point is a pair of drug and feature, or several with the same frequencies. Above the "
        "diagonal, the feature was chosen more often once similar drugs had raised its prior. The largest "
        "gains among reported terms are named."
    )
    return Chart(title, caption, panels)


def _round_panel(x: np.ndarray, y: np.ndarray, rounds: np.ndarray, pairs: pd.MultiIndex, reported: np.ndarray) -> Panel:
    def names(rows: np.ndarray) -> list[str]:
        return [f"{drug}: {label.partition(':')[2]}" for drug, label in pairs[rows]]

    marks: list[Mark] = [diagonal([0, 100])]
    for which, colour, name in [(~reported, GREY, "not a term"), (reported, ORANGE, "term")]:
        _, first, counts = np.unique((101 * x + y)[which], return_index=True, return_counts=True)
        shown = np.flatnonzero(which)[first]
        tips = [pair + f" and {n - 1:,} more" * int(n > 1) for pair, n in zip(names(shown), counts, strict=True)]
        marks.append(Points(x[shown], y[shown], colour, 2.8, 0.7, name, tips))
    across, up = (Axis(f"Frequency in round {number} (%)", (-3, 103)) for number in rounds)
    change = (y - x)[reported]
    tally = f"of the terms, {np.sum(change > 0):,} rose and {np.sum(change < 0):,} fell"
    panel = Panel(marks, across, up, f"Round {rounds[1]}", tally, 480, 440)
    gained = largest(np.where(reported, y - x, 0), 5)
    marks += point_labels(panel, zip(x[gained], y[gained], names(gained), strict=True))
    return panel


def _correlations(fit: xr.Dataset) -> np.ndarray:
    response = pd.DataFrame(fit["response"].values)
    return (response - response.groupby(fit["stratum"].values).transform("mean")).corr(min_periods=10).to_numpy()


def _clustered(likeness: np.ndarray) -> np.ndarray:
    if len(likeness) < 3:
        return np.arange(len(likeness))
    from scipy.cluster import hierarchy  # slow to import, and a fit of one drug may not need it

    distances = 1 - np.nan_to_num(likeness[np.triu_indices(len(likeness), 1)])
    return hierarchy.leaves_list(hierarchy.linkage(distances.clip(0), "average"))
