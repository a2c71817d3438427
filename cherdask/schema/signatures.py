"""The result of *K-means.

Attributes: `parameters` (the options, with `seed`), `fingerprints` (of each input), `record` (sentences on
what was understood of the input), `summary` (sentences that state the result) and `notes` (findings and
warnings). Clusters are numbered from 0 by first appearance, and shown under `cluster_name`.
Each optional analysis brings all the variables with its prefix, or none.

The variables named `exposure` count mutations in a set of channels, whatever caused them.
"""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from cherdask.schema.core import Schema, Variable, in_order

# Each row is a name, its dimensions, its type and its meaning.
_Rows = list[tuple[str, str, str, str]]

_CLUSTERS: _Rows = [
    ("channel", "channel", "str", "canonical channel label, in alphabetical order"),
    ("cluster", "cluster", "int64", "cluster number; a run can end with fewer clusters than it sought"),
    ("cluster_name", "cluster", "str", "the cluster's name in tables and figures: C0, C1, ..."),
    ("label", "channel", "int64", "the channel's cluster in the winner, the commonest eligible partition"),
    ("weight", "channel", "float64", "weight under the chosen weighting; sums to 1 within each cluster"),
    ("signature", "channel cluster", "float64", "the weights, with 0 outside the cluster"),
    ("empty", "channel", "bool", "the channel has no mutations, so its cluster and weight mean nothing"),
    ("weighting", "weighting", "str", "name of one of the four ways to find weights"),
    ("weights", "weighting channel", "float64", "the channel's weight under each weighting"),
]

_CERTAINTY: _Rows = [
    ("runs", "", "int64", "runs tallied"),
    ("capped", "", "int64", "k-means samplings that hit an iteration cap"),
    ("clear", "", "bool", "the winner is commoner than any other eligible partition (99% sure)"),
    ("share", "", "float64", "share of runs that gave the winner"),
    ("share_low", "", "float64", "lower end of the share's 99% interval"),
    ("share_high", "", "float64", "upper end of the share's 99% interval"),
    ("lead", "", "float64", "the winner's share minus the eligible runner-up's"),
    ("mode", "mode", "int64", "rank of a partition; 0 is the winner"),
    ("mode_count", "mode", "int64", "runs that gave each partition: eligible ones first, by count"),
    ("mode_partition", "mode channel", "int16", "each partition's labels, numbered by first appearance"),
    ("mode_eligible", "mode", "bool", "false if it merges clusters that are plainly apart, so cannot win"),
    ("mode_tied", "mode", "bool", "the partition may be the true mode; always true of the first"),
    ("certainty", "channel", "float64", "share of runs that put the channel in its reported cluster"),
    ("tied", "channel", "bool", "the tied top partitions disagree on the channel"),
    ("partner", "partner", "str", "the other channel of a pair"),
    ("coclustering", "channel partner", "float32", "share of runs with both in one cluster"),
]

_EVIDENCE: _Rows = [
    ("component", "component", "int64", "rank of an eigenvalue, from 1"),
    ("eigenvalue", "component", "float64", "positive eigenvalues of the channels' correlations, descending"),
    ("effective_rank", "", "float64", "exponential of the entropy of the eigenvalues"),
    ("clusters_sought", "", "int64", "K of each k-means: as given, the plain clusters' number, or the effective rank"),
    ("plain", "", "bool", "K clusters of channels are plainly apart, so each channel's mean was taken away"),
    ("noise_share", "", "float64", "share of a channel's variance that is counting noise, on average"),
    ("unpooled", "", "bool", "the columns look like single samples, so the rank mostly counts noise"),
    ("structure_p", "", "float64", "p-value against channels that vary independently; NaN with two groups"),
    ("structured", "", "bool", "structure_p is at most 0.01; if not, the clusters are not signatures"),
]

_FIT: _Rows = [
    ("exposure", "group cluster", "float64", "the group's mutations in the cluster's channels, whatever their cause"),
    ("cosine", "group", "float64", "cosine of the group's counts with weights times exposures"),
    ("chance_cosine", "group", "float64", "that cosine, on average, for random clusters of the same sizes"),
    ("unstructured", "group", "bool", "the group shows no cluster structure"),
    ("group_samples", "group", "int64", "samples pooled into the group"),
    ("counts", "channel group", "float64", "pooled counts"),
    ("group", "group", "str", "group name; groups with no mutations are left out"),
    ("within_correlation", "weighting group cluster", "float64", "of G' and weights; NaN under 3 channels"),
    ("overall_correlation", "weighting group", "float64", "correlation of G' with its fit"),
    ("r2", "weighting group", "float64", "R squared of G' on the weights, without intercept"),
    ("adjusted_r2", "weighting group", "float64", "R squared adjusted for the number of clusters"),
    ("f_statistic", "weighting group", "float64", "F statistic of that regression"),
]

_SAMPLES: _Rows = [
    ("sample", "sample", "str", "sample id"),
    ("sample_group", "sample", "str", "the sample's group"),
    (
        "sample_exposure",
        "sample cluster",
        "float64",
        "the sample's mutations in the cluster's channels, whatever their cause",
    ),
    ("sample_cosine", "sample", "float64", "cosine of counts and reconstruction; NaN with no mutations"),
    ("duplicate_of", "sample", "str", "the first sample with exactly the same counts; otherwise empty"),
    ("top_sample", "group", "str", "the group's sample with most mutations"),
    ("top_sample_share", "group", "float64", "that sample's share of the group's mutations"),
    ("dominated", "group", "bool", "one hypermutated sample holds most of the group's mutations"),
]

_SCAN: _Rows = [
    ("scan_k", "scan_k", "int64", "number of clusters sought"),
    ("scan_found", "scan_k", "int64", "clusters in the winner"),
    ("scan_share", "scan_k", "float64", "share of runs that gave it"),
    ("scan_consistency", "scan_k", "float64", "mean adjusted Rand index of the runs with it"),
    ("scan_explained", "scan_k", "float64", "share of the clustered matrix's variance between clusters"),
    ("scan_silhouette", "scan_k", "float64", "mean silhouette of the channels"),
    ("scan_ari", "scan_k", "float64", "adjusted Rand index with the reported partition"),
]

_STABILITY: _Rows = [
    ("replicate", "replicate", "int64", "number of a replicate, from 0"),
    ("stability_kind", "replicate", "str", "'repeat' (same data), 'resample' (samples) or 'leave_out'"),
    ("stability_left_out", "replicate", "str", "the group left out; otherwise empty"),
    ("stability_ari", "replicate", "float64", "adjusted Rand index with the reported partition"),
    ("stability_channel", "channel", "float64", "share of resamples that keep the channel in its cluster"),
    ("stability_cluster", "cluster", "float64", "mean Jaccard index with the closest resampled cluster"),
]

_VALIDATION: _Rows = [
    *(
        (f"validation_{name}", dims.replace("group", "validation_group"), dtype, f"other catalogue: {meaning}")
        for name, dims, dtype, meaning in _FIT
    ),
    ("validation_label", "channel", "int64", "the other catalogue's own clustering; -1 with a single group"),
    ("validation_clear", "", "bool", "that clustering beats every other, with 99% confidence"),
    ("validation_ari", "", "float64", "adjusted Rand index of the two clusterings; NaN with a single group"),
]

_COMPARISON: _Rows = [
    ("reference", "reference", "str", "name of a reference signature"),
    ("reference_signature", "channel reference", "float64", "the reference signature, summing to 1"),
    ("reference_cosine", "cluster reference", "float64", "cosine with the cluster, over all channels"),
    ("reference_correlation", "cluster reference", "float64", "within the cluster; NaN under 3 channels"),
]

_NMF: _Rows = [
    ("nmf", "nmf", "str", "name of an overlapping signature, as `extract` finds them: N0, N1, ..."),
    ("nmf_signature", "channel nmf", "float64", "the NMF signature, summing to 1"),
    ("nmf_exposure", "group nmf", "float64", "the group's mutations that NMF gives to the signature"),
    ("nmf_cosine", "group", "float64", "cosine of the group's counts with NMF's reconstruction"),
    ("nmf_stability", "nmf", "float64", "mean cosine with its matches in the restarts"),
    ("nmf_share", "nmf", "float64", "share of restarts that found it; absent from results of 0.2.0"),
    ("nmf_ari", "", "float64", "only in results of 0.2.0: restarts' agreement on each channel's main signature"),
    ("nmf_mass", "nmf cluster", "float64", "share of the signature in the cluster; 1 if it is a cluster"),
    ("nmf_cluster_cosine", "nmf cluster", "float64", "cosine of the NMF signature with the cluster"),
]


def _declare(rows: _Rows, *, optional: bool) -> dict[str, Variable]:
    return {name: Variable(tuple(dims.split()), dtype, text, optional) for name, dims, dtype, text in rows}


_WHOLE = ("channel", "partner", "cluster", "weighting", "mode", "component")

SIGNATURES = Schema(
    "signatures",
    _declare(_CLUSTERS + _CERTAINTY + _EVIDENCE + _FIT + _SAMPLES, optional=False)
    | _declare(_SCAN + _STABILITY + _VALIDATION + _COMPARISON + _NMF, optional=True),
    sized=(*_WHOLE, "group", "sample", "reference"),
)


def numbering(variables: Mapping[str, Any]) -> dict[str, range]:
    """The labels of the dimensions that are simply counted."""
    counted = {"mode": ("mode_count", 0), "component": ("eigenvalue", 1), "replicate": ("stability_ari", 0)}
    return {
        dim: range(first, first + len(variables[name])) for dim, (name, first) in counted.items() if name in variables
    }


def arranged(result: object) -> xr.Dataset:
    """The result with the partition's own dimensions whole and in order, so that a cluster's number is its place.

    Groups, samples and references stay as the user has selected and sorted them.
    """
    checked = SIGNATURES.check(result, whole=_WHOLE)
    return in_order(checked, *(dim for dim in (*_WHOLE, "scan_k") if dim in checked.dims))
