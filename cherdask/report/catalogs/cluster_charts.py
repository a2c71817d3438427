"""The figures of a *K-means result."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.report.catalogs.methods import how_many
from cherdask.report.catalogs.spectra import Spectrum
from cherdask.report.charts import (
    BLUE,
    DIVERGING,
    GREEN,
    GREY,
    INK,
    ORANGE,
    SEQUENTIAL,
    SKY,
    YELLOW,
    Axis,
    Bars,
    Chart,
    Heat,
    Line,
    Mark,
    Panel,
    Points,
)
from cherdask.report.panels import heat_panel, largest, rows_panel, spread
from cherdask.starkmeans.assess.matches import alike, correlated
from cherdask.starkmeans.tables import signature_tables
from cherdask.words import counted

_MOST_SPECTRA = 40
_MOST_CELLS = 300  # along a side of the co-clustering matrix
_SHOWN_MODES = 10
_REPLICATES = {"repeat": "same data", "resample": "resampled samples", "leave_out": "one group left out"}


def signatures(result: xr.Dataset) -> Chart:
    spectrum = Spectrum(result["channel"].values.tolist())
    pairs = meaningful_matches(result)
    doubtful = (result["certainty"].values < 0.5) | result["tied"].values
    shares, sizes = _shares(result["exposure"].values.sum(axis=0)), np.bincount(result["label"].values)
    shown, panels = np.sort(largest(shares + 1, _MOST_SPECTRA)), []
    for cluster in shown:
        heights = 100 * spectrum.ordered(result["signature"].values[:, cluster])
        facts = f"{counted(int(sizes[cluster]), 'channel')}, which hold {shares[cluster]:.1%} of all mutations"
        over = [spectrum.dots(np.where(spectrum.ordered(doubtful) & (heights > 0), heights, np.nan), "doubtful")]
        if len(closest := pairs[pairs["cluster"] == cluster]):
            names = closest["reference"].to_numpy()
            facts += " · alike in shape: " + ", ".join(names + closest["cosine"].map(" (cosine {:.2f})".format))
            shape = spectrum.ordered(result["reference_signature"].sel(reference=names[0]).values)
            over.insert(0, spectrum.dots(100 * shape, names[0], YELLOW))
        panels.append(spectrum.panel(heights, "Weight (%)", result["cluster_name"].values[cluster], facts, over))
    caption = (
        "Each channel belongs to one cluster, and a cluster's weights sum to 100%. A black dot marks a doubtful "
        "channel: under half of the runs put it here, or the tied top partitions disagree on it."
    )
    if len(shown) < len(shares):
        caption += f" Shown are the {len(shown)} clusters with most mutations, of {len(shares):,}."
    return Chart(
        "Clusters of channels" + ", with no evidence of structure" * (not result["structured"]), caption, panels
    )


def coclustering(result: xr.Dataset) -> Chart:
    labels = result["label"].values
    step = -(-len(labels) // _MOST_CELLS)
    order = np.lexsort((-result["certainty"].values, labels))[::step]
    names = (result["channel"].values + " in " + result["cluster_name"].values[labels])[order].tolist()
    values = result["coclustering"].values[np.ix_(order, order)]
    heat = Heat(values, names, names, (0, 1), SEQUENTIAL, "Share of runs")
    clusters, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    wide = sizes >= len(order) / 30
    at, named = (starts + sizes / 2 - 0.5)[wide], result["cluster_name"].values[clusters[wide]]
    limits = (-0.5, len(order) - 0.5)
    panel = Panel([heat], Axis("Channels", limits, named, at, upright=True), Axis("Channels", limits[::-1], named, at))
    panel.width, panel.height, panel.least = 530, 450, 440
    caption = (
        "How often two channels fell in one cluster, over all runs. Dark blocks on the diagonal are firm "
        "clusters; colour elsewhere shows which clusters merge or trade channels."
    )
    return Chart("Co-clustering", caption + f" One channel in {step} is shown." * (step > 1), [panel])


def modes(result: xr.Dataset) -> Chart:
    counts = result["mode_count"].values
    shown = np.union1d(0, np.argsort(-counts, kind="stable")[:_SHOWN_MODES])
    shares, rows = 100 * counts[shown] / counts.sum(), np.arange(len(shown))
    kind = np.select(
        [shown == 0, result["mode_tied"].values[shown], result["mode_eligible"].values[shown]], [0, 1, 2], 3
    )
    styles = [(BLUE, "reported"), (SKY, "tied"), (GREY, "behind"), (ORANGE, "merges distinct clusters")]
    marks: list[Mark] = [Bars(np.where(kind == number, shares, np.nan), *style) for number, style in enumerate(styles)]
    interval = 100 * np.array([result["share_low"].item(), result["share_high"].item()])
    marks.append(Line((0, 0), interval, INK))
    across = Axis("Partition", (-0.6, max(len(rows), 5) - 0.4), [str(row + 1) for row in rows])
    up = Axis("Share of runs (%)", (0, 1.05 * max(*shares, *interval)))
    caption = (
        f"The commonest of the {counted(len(counts), 'partition')} seen in {counted(counts.sum(), 'run')}, "
        "with a 99% interval for the reported one. A clear lead means that another seed should give the "
        "same clusters. It does not mean that other samples would."
    )
    if (kind == 3).any():
        caption += " Orange partitions merge clusters that are plainly apart, so they cannot win."
    return Chart("The winner's lead", caption, [Panel(marks, across, up, width=530, height=400)])


def rank(result: xr.Dataset) -> Chart:
    values, sought = result["eigenvalue"].values[:100], int(result["clusters_sought"])
    number = 1 + np.arange(len(values))
    marks: list[Mark] = [
        Line(number, values, GREY),
        Points(number, values, BLUE),
        Line((sought, sought), (0, values.max(initial=1)), INK, dashed=True, name=f"K = {sought}"),
    ]
    panels = [Panel(marks, Axis("Component"), Axis("Eigenvalue"), "Eigenvalues", width=530)]
    caption = (
        f"The largest eigenvalues of the channels' correlations, whose effective rank is "
        f"{float(result['effective_rank']):.2f}. K, the number of clusters sought, was {how_many(result)}."
    )
    if "scan_k" in result:
        k, marks = result["scan_k"].values, []
        for name, colour in {"explained": GREEN, "consistency": ORANGE, "silhouette": BLUE, "share": INK}.items():
            values = result[f"scan_{name}"].values
            marks += [
                Line(k, values, colour, name=name),
                Points(k, values, colour, tips=[f"{name} at K = {each}" for each in k]),
            ]
        ticks = k[:: 1 + len(k) // 16]
        panels.append(
            Panel(
                marks, Axis("K", None, ticks.astype(str), ticks), Axis("Score"), "Other numbers of clusters", width=530
            )
        )
        caption += " The scan gives the variance explained, the runs' agreement, the silhouette and the winner's share."
    return Chart("The number of clusters", caption, panels)


def exposures(result: xr.Dataset) -> Chart:
    shares = _shares(result["exposure"].values)
    leading = shares / np.maximum(shares.mean(axis=0), 1e-6)
    order = np.lexsort((-leading.max(axis=1), leading.argmax(axis=1)))
    groups, clusters = result["group"].values[order].tolist(), result["cluster_name"].values.tolist()
    ratios = np.log2(np.maximum(leading, 1e-3))
    tips = np.char.mod("%.1f%% of the group's mutations", 100 * shares[order])
    heat = Heat(ratios[order], groups, clusters, (-2, 2), DIVERGING, "log₂(share / mean)", tips)
    caption = (
        "The share of each group's mutations that lie in each cluster's channels, over that cluster's mean share. "
        "These are counts in a set of channels, and not exposures: a tumour that never saw sunlight still has many "
        "in the channels of a UV-like cluster. For exposures, use cherdask assign or cherdask extract."
    )
    return Chart("Mutations in each cluster's channels", caption, [heat_panel(heat, "groups", "clusters")])


def group_fit(result: xr.Dataset) -> Chart:
    caption = (
        "Cosine of each group's counts with their reconstruction from the clusters. Random clusters of the "
        "same sizes show what a cosine is worth. Beating them is needed, but is no proof: unrelated clusters can too."
    )
    panels = [_fit_panel(result, "", "This catalogue")]
    if "validation_ari" in result:
        panels.append(_fit_panel(result, "validation_", "The other catalogue, with the same clusters"))
    return Chart("Fit per group", caption, panels)


def matches(result: xr.Dataset) -> Chart:
    _require(result, "reference", "compare")
    title, kept = "Reference matches", alike(result) | correlated(result)
    if not kept.any():
        return Chart(title, otherwise="No cluster resembles any of the references.")
    cosine, closest = np.where(kept, result["reference_cosine"].values, np.nan), np.flatnonzero(kept.any(axis=0))
    closest = closest[np.argsort(np.nanargmax(cosine[:, closest], axis=0), kind="stable")]
    names = result["cluster_name"].values, result["reference"].values[closest]
    caption = (
        "Cosine over all channels, where a likeness means something. Clusters cannot overlap and reference signatures "
        "do, so a broad signature is spread over several clusters and matches none. A match is a likeness of shape, "
        "and no evidence of that process in any group."
    )
    heat = Heat(cosine[:, closest], *names, (0.5, 1), SEQUENTIAL[1:], "Cosine")
    return Chart(title, caption, [heat_panel(heat, "clusters", "references")])


def stability(result: xr.Dataset) -> Chart:
    _require(result, "stability_ari", "stability")
    kinds = [kind for kind in _REPLICATES if kind in result["stability_kind"].values]
    row = np.array([kinds.index(kind) for kind in result["stability_kind"].values])
    index, left_out = result["stability_ari"].values, result["stability_left_out"].values
    tips = [f"{value:.2f}" + f" without {name}" * bool(name) for value, name in zip(index, left_out, strict=True)]
    points = Points(index, row + 0.6 * spread(len(row)), BLUE, 3, 0.6, tips=tips)
    across = Axis("Adjusted Rand index", (min(0, index.min()) - 0.03, 1.03))
    whole = rows_panel([_REPLICATES[kind] for kind in kinds], [points], across, "The whole partition")
    whole.height += 60
    jaccard, names = result["stability_cluster"].values, result["cluster_name"].values.tolist()
    bars = Bars(jaccard, BLUE, tips=names, lying=True)
    each = rows_panel(names, [bars], Axis("Mean Jaccard index", (0, 1)), "Each cluster, resampled", "clusters")
    caption = (
        "Agreement of short searches with the reported clusters; 1 is identical. Searches on the same data "
        "show how much of the disagreement comes from the short search alone."
    )
    return Chart("Stability", caption, [whole, each])


def nmf(result: xr.Dataset) -> Chart:
    _require(result, "nmf", "nmf")
    spectrum, mass = Spectrum(result["channel"].values.tolist()), result["nmf_mass"].values
    panels = [
        spectrum.panel(
            100 * spectrum.ordered(result["nmf_signature"].values[:, number]),
            "Share (%)",
            name,
            f"{mass[number].max():.0%} within {result['cluster_name'].values[mass[number].argmax()]} · "
            f"restarts agree at a cosine of {result['nmf_stability'].values[number]:.2f}",
        )
        for number, name in enumerate(result["nmf"].values[:_MOST_SPECTRA])
    ]
    caption = (
        f"The first {counted(len(panels), 'signature')}, by mutations, of a non-negative factorisation of "
        "the same counts. These may share channels. One that lies within a single cluster is found by both "
        "methods."
    )
    return Chart("NMF, for comparison", caption, panels)


def _fit_panel(result: xr.Dataset, prefix: str, title: str) -> Panel:
    order = np.argsort(-result[prefix + "cosine"].values, kind="stable")
    groups, rows = result[prefix + "group"].values[order].tolist(), np.arange(len(order))
    series = [("chance_cosine", GREY, "random"), ("nmf_cosine", ORANGE, "NMF"), ("cosine", BLUE, "clusters")]
    marks = [
        Points(result[prefix + variable].values[order], rows, colour, 3.5, 0.9, name, groups)
        for variable, colour, name in series
        if prefix + variable in result
    ]
    return rows_panel(groups, marks, Axis("Cosine"), title, "groups")


def meaningful_matches(result: xr.Dataset) -> pd.DataFrame:
    """Each pair of matches.csv once, the closest first."""
    if "reference" not in result:
        return pd.DataFrame(columns=["cluster", "reference", "cosine"])
    pairs = signature_tables(result)["matches.csv"].drop_duplicates(["cluster", "reference"])
    return pairs.sort_values(["cluster", "cosine"], ascending=[True, False])


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _require(result: xr.Dataset, variable: str, option: str) -> None:
    if variable not in result:
        raise InputError(f"This result lacks that analysis. Find the signatures again with --{option}.")
