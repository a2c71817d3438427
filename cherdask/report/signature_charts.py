"""The figures of a *K-means result."""

import numpy as np
import xarray as xr

from cherdask.errors import InputError
from cherdask.report.charts import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    SEQUENTIAL,
    SKY,
    Axis,
    Boxes,
    Chart,
    Heat,
    Line,
    Mark,
    Panel,
    Points,
)
from cherdask.report.panels import heat_panel, rows_panel, spread
from cherdask.report.spectra import Spectrum
from cherdask.words import counted

_MOST_SPECTRA = 40
_MOST_CELLS = 500  # along a side of the co-clustering matrix
_SHOWN_MODES = 10
_REPLICATES = {"repeat": "same data", "resample": "resampled samples", "leave_out": "one group left out"}


def signatures(result: xr.Dataset) -> Chart:
    spectrum = Spectrum(result["channel"].values.tolist())
    doubtful = (result["certainty"].values < 0.5) | result["tied"].values
    shares, sizes = _shares(result["exposure"].values.sum(axis=0)), np.bincount(result["label"].values)
    shown = np.sort(np.argsort(-shares, kind="stable")[:_MOST_SPECTRA])
    panels = [
        spectrum.panel(
            result["signature"].values[:, cluster],
            result["cluster_name"].values[cluster],
            f"{counted(sizes[cluster], 'channel')} · {shares[cluster]:.1%} of all mutations",
            doubtful,
        )
        for cluster in shown
    ]
    caption = (
        "Each channel belongs to one cluster, and a cluster's weights sum to 100%. A dot marks a doubtful "
        "channel: under half of the runs put it here, or the tied top partitions disagree on it."
    )
    if len(shown) < len(shares):
        caption += f" Shown are the {len(shown)} clusters with most mutations, of {len(shares):,}."
    return Chart("Signatures" if result["structured"] else "Clusters, which are not signatures", caption, panels)


def coclustering(result: xr.Dataset) -> Chart:
    labels = result["label"].values
    step = -(-len(labels) // _MOST_CELLS)
    order = np.lexsort((-result["certainty"].values, labels))[::step]
    names = (result["channel"].values + " in " + result["cluster_name"].values[labels])[order].tolist()
    values = result["coclustering"].values[np.ix_(order, order)]
    panel = heat_panel(Heat(values, names, names, (0, 1), SEQUENTIAL, "Share of runs"), "", "")
    clusters, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    wide = sizes >= len(order) / 60
    ticks = list(zip((starts + sizes / 2 - 0.5)[wide], result["cluster_name"].values[clusters[wide]], strict=True))
    panel.x, panel.y = (Axis("Channels", axis.limits, ticks, axis is panel.x) for axis in (panel.x, panel.y))
    panel.width = panel.height = 480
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
    marks: list[Mark] = [
        Boxes(rows[at] - 0.38, rows[at] + 0.38, 0 * rows[at], shares[at], *style)
        for number, style in enumerate(styles)
        if (at := kind == number).any()
    ]
    interval = 100 * np.array([result["share_low"].item(), result["share_high"].item()])
    marks.append(Line((0, 0), interval, INK))
    across = Axis("Partition", (-0.6, max(len(rows), 5) - 0.4), [(row, str(row + 1)) for row in rows.tolist()])
    up = Axis("Share of runs (%)", (0, 1.05 * max(*shares, *interval)))
    caption = (
        f"The commonest of the {counted(len(counts), 'partition')} seen in {counted(counts.sum(), 'run')}, "
        "with a 99% interval for the reported one. A clear lead means that another seed should give the "
        "same clusters. It does not mean that other samples would."
    )
    if (kind == 3).any():
        caption += " Orange partitions merge clusters that are plainly apart, so they cannot win."
    return Chart("The winner's lead", caption, [Panel(marks, across, up, width=340, height=300)])


def rank(result: xr.Dataset) -> Chart:
    values, sought = result["eigenvalue"].values[:100], int(result["clusters_sought"])
    number = 1 + np.arange(len(values))
    marks: list[Mark] = [
        Line(number, values, GREY),
        Points(number, values, BLUE),
        Line((sought, sought), (0, values.max(initial=1)), INK, dashed=True, name=f"K = {sought}"),
    ]
    panels = [Panel(marks, Axis("Component"), Axis("Eigenvalue"), "Eigenvalues", width=380)]
    caption = (
        "The largest eigenvalues of the channels' correlations. Unless it is given, the number of clusters "
        f"sought, K, is their effective rank ({float(result['effective_rank']):.2f}), rounded."
    )
    if "scan_k" in result:
        k, marks = result["scan_k"].values, []
        for name, colour in {"explained": GREEN, "consistency": ORANGE, "silhouette": BLUE, "share": INK}.items():
            values = result[f"scan_{name}"].values
            marks += [Line(k, values, colour, name=name), Points(k, values, colour)]
        ticks = [(each, str(each)) for each in k[:: 1 + len(k) // 16].tolist()]
        panels.append(Panel(marks, Axis("K", ticks=ticks), Axis("Score"), "Other numbers of clusters", width=380))
        caption += " The scan gives the variance explained, the runs' agreement, the silhouette and the winner's share."
    return Chart("The number of clusters", caption, panels)


def exposures(result: xr.Dataset) -> Chart:
    shares = _shares(result["exposure"].values)
    order = np.lexsort((-shares.max(axis=1), shares.argmax(axis=1)))
    groups, clusters = result["group"].values[order].tolist(), result["cluster_name"].values.tolist()
    heat = Heat(100 * shares[order].T, clusters, groups, (0, 100 * shares.max()), SEQUENTIAL, "Mutations (%)")
    panel = heat_panel(heat, "clusters", "groups")
    panel.width = min(22 * len(groups), 860)
    caption = (
        "The share of each group's mutations in each cluster's channels, with groups ordered by main cluster. It "
        "counts mutations by channel, not by cause: a tumour that never saw sunlight still has many in the channels "
        "of a UV-like cluster."
    )
    return Chart("Exposures", caption, [panel])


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
    cosine = result["reference_cosine"].values
    closest = np.unique(np.argsort(-cosine, axis=1, kind="stable")[:, :3])
    closest = closest[np.argsort(cosine[:, closest].argmax(axis=0), kind="stable")]
    names = result["cluster_name"].values.tolist(), result["reference"].values[closest].tolist()
    caption = (
        "Cosine over all channels, for each cluster's three closest references. Clusters cannot overlap and "
        "reference signatures do, so a broad signature is spread over several clusters and matches none well. "
        "A match is a likeness of shape, and no evidence of that process in any group. A cluster of one or two "
        "channels matches any reference with a peak there."
    )
    heat = Heat(cosine[:, closest], *names, (0, 1), SEQUENTIAL, "Cosine")
    return Chart("Reference matches", caption, [heat_panel(heat, "clusters", "references")])


def stability(result: xr.Dataset) -> Chart:
    _require(result, "stability_ari", "stability")
    kinds = [kind for kind in _REPLICATES if kind in result["stability_kind"].values]
    row = np.array([kinds.index(kind) for kind in result["stability_kind"].values])
    index, left_out = result["stability_ari"].values, result["stability_left_out"].values
    tips = [f"{value:.2f}" + f" without {name}" * bool(name) for value, name in zip(index, left_out, strict=True)]
    points = Points(index, row + 0.6 * spread(len(row)), BLUE, 3, 0.6, tips=tips)
    across = Axis("Adjusted Rand index", (min(0, index.min()) - 0.03, 1.03))
    whole = rows_panel([_REPLICATES[kind] for kind in kinds], [points], across, "The whole partition")
    whole.height *= 2
    jaccard, names = result["stability_cluster"].values, result["cluster_name"].values.tolist()
    rows = np.arange(len(names))
    bars = Boxes(0 * rows, jaccard, rows - 0.35, rows + 0.35, BLUE, tips=[f"{each:.2f}" for each in jaccard])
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
            result["nmf_signature"].values[:, number],
            name,
            f"{mass[number].max():.0%} within {result['cluster_name'].values[mass[number].argmax()]} · "
            f"restarts agree at a cosine of {result['nmf_stability'].values[number]:.2f}",
            False,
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


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _require(result: xr.Dataset, variable: str, option: str) -> None:
    if variable not in result:
        raise InputError(f"This result lacks that analysis. Find the signatures again with --{option}.")
