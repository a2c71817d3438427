"""What a reader of the result should beware of, in plain sentences."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr

from cherdask.channels.counts import is_whole
from cherdask.starkmeans.assess.samples import distinctive
from cherdask.starkmeans.assess.structure import NOISY
from cherdask.starkmeans.checks import ELSEWHERE
from cherdask.starkmeans.cohort import Cohort
from cherdask.starkmeans.settings import MOST_RUNS
from cherdask.starkmeans.tables import worse_than_chance
from cherdask.words import listed

_FEW_GROUPS = 6
_POOR_COSINE, _COSINE_MARGIN = 0.8, 0.01
_WEAK_AGREEMENT = 0.5
_MOST_NAMED = 24

_named = partial(listed, most=_MOST_NAMED)


def notes_on(result: xr.Dataset) -> list[str]:
    """The gravest first."""
    return [note for part in (_structure, _ties, _rank, _groups, _samples, _validation) for note in part(result)]


def overlap_notes(cohort: Cohort, other: Cohort) -> list[str]:
    """A validation on the same samples is no validation."""
    seen = set(distinctive(cohort).values())
    repeats = [sample for sample, counts in distinctive(other).items() if counts in seen]
    if not repeats:
        return []
    return [f"The validation is not independent. Samples whose counts are in both catalogues: {_named(repeats)}."]


def _structure(result: xr.Dataset) -> Iterator[str]:
    groups, p_value = result.sizes["group"], float(result["structure_p"])
    if np.isnan(p_value):
        yield (
            "Cluster structure cannot be tested with under 3 groups or under 3 channels with mutations, "
            "so these clusters may be noise."
        )
    elif not result["structured"]:
        yield (
            f"No cluster structure was found (p = {p_value:.2f}): the channels do not vary together more "
            "than in groups that share one spectrum. The clusters reflect noise or the channels' abundance. "
            "Do not read them as signatures."
        )
    if groups < _FEW_GROUPS:
        yield f"With only {groups} groups, clusters are hard to tell apart and the effective rank runs low."
    if not is_whole(result["counts"].to_numpy()):
        yield "Some counts are not whole numbers. The logarithm and the tests of noise assume raw counts."
    if empty := _where(result, "channel", result["empty"]):
        yield f"Channels with no mutations, whose cluster and weight mean nothing: {_named(empty)}."
    if hollow := _where(result, "cluster_name", result["exposure"].sum("group") == 0):
        yield f"Clusters that hold only such channels, and are not signatures: {_named(hollow)}."


def _ties(result: xr.Dataset) -> Iterator[str]:
    if result["clear"]:
        return
    runs, rivals = int(result["runs"]), int(result["mode_tied"].sum())
    if not result["mode_eligible"].any():
        yield "Every run merged clusters that are plainly apart. Use more runs, or --tries 1."
    if rivals == 1:
        yield f"Too few runs ({runs:,}) to be sure of the winner, though it has no rival. Leave out --runs."
        return
    if result["mode_count"].max() == 1:
        yield (
            f"No partition occurred twice in {runs:,} runs, so there is no winner: the one shown is only the "
            "tightest, and another seed will give another. Read the channels' certainty, or seek fewer --clusters."
        )
        return
    tied = _where(result, "channel", result["tied"])
    channels = _named(tied) if len(tied) <= _MOST_NAMED else f"{len(tied):,} channels, marked as tied in clusters.csv"
    remedy = " Leave out --runs to search until one is clear." if runs < MOST_RUNS else ""
    yield (
        f"No clear winner after {runs:,} runs: the top {rivals:,} partitions are statistically tied, and "
        f"another seed may pick another. They differ in {channels}.{remedy}"
    )


def _rank(result: xr.Dataset) -> Iterator[str]:
    if result["plain"]:
        return
    noise, rank = float(result["noise_share"]), float(result["effective_rank"])
    remedy = "" if result.attrs["parameters"]["clusters"] else ", or set --clusters with the help of --scan"
    if result["unpooled"]:
        yield (
            f"The {result.sizes['group']:,} groups look like unpooled samples, whose noise inflates the effective "
            f"rank ({rank:.1f}): {noise:.0%} of a channel's variance is counting noise. Pool them with "
            f"--groups{remedy}. {ELSEWHERE} in single tumours."
        )
    elif noise > NOISY and result["structured"]:
        yield (
            f"Counting noise is {noise:.0%} of a channel's variance, which inflates the effective rank "
            f"({rank:.1f}). Pool into larger groups{remedy}."
        )


def _groups(result: xr.Dataset) -> Iterator[str]:
    if worse := _where(result, "group", worse_than_chance(result)):
        yield f"Groups that random clusters reconstruct better than these do: {_named(worse)}."
    if not result["structured"] and result["unstructured"].all():
        return
    gain = _gain_over_chance(result, "")
    if gain < -_COSINE_MARGIN:
        yield (
            "Random clusters reconstruct the typical group better than these do, so these weights do not describe "
            "it. Another --weighting gives extreme groups less say; if none beats chance, use `cherdask extract`."
        )
    elif gain < _COSINE_MARGIN:
        yield "Random clusters reconstruct the typical group about as well, so the cosine is no evidence for these."
    if flagged := _where(result, "group", result["unstructured"]):
        yield f"Groups with no cluster structure, or too few mutations to show it: {_named(flagged)}."
    if poor := _where(result, "group", (result["cosine"] < _POOR_COSINE) & ~result["unstructured"]):
        yield f"Groups that the clusters reconstruct poorly (cosine under {_POOR_COSINE}): {_named(poor)}."


def _samples(result: xr.Dataset) -> Iterator[str]:
    columns = (_where(result, name, result["dominated"]) for name in ("group", "top_sample", "top_sample_share"))
    if dominated := [f"{group} ({sample}, {share:.0%})" for group, sample, share in zip(*columns, strict=True)]:
        yield f"Groups in which one hypermutated sample has most of the mutations: {_named(dominated)}."
    pairs = zip(result["sample"].to_numpy(), result["duplicate_of"].to_numpy(), strict=True)
    if copies := [f"{sample} = {original}" for sample, original in pairs if original]:
        yield f"Exact duplicate samples, each of which was counted: {_named(copies)}."
    if empty := _where(result, "sample", result["sample_exposure"].sum("cluster") == 0):
        yield f"Samples with no mutations: {_named(empty)}."
    if left_out := sorted(set(result["sample_group"].to_numpy()) - set(result["group"].to_numpy())):
        yield f"Groups left out because they have no mutations: {_named(left_out)}."


def _validation(result: xr.Dataset) -> Iterator[str]:
    if "validation_ari" not in result:
        return
    if _gain_over_chance(result, "validation_") < _COSINE_MARGIN:
        yield (
            "The validation does not support the clusters: random ones reconstruct the other catalogue's "
            "typical group about as well, or better."
        )
    if result["validation_ari"] < _WEAK_AGREEMENT:
        yield (
            "Much of the partition does not carry over: the other catalogue's own clustering agrees with it at an "
            f"adjusted Rand index under {_WEAK_AGREEMENT}."
        )
    if result["validation_ari"].isnull():
        yield "The other catalogue has no groups that differ, so it has no clustering of its own."
    elif not result["validation_clear"]:
        yield "The other catalogue's own clustering has no clear winner, so it may vary with the seed."
    if worse := _where(result, "validation_group", worse_than_chance(result, "validation_")):
        yield f"Groups of the other catalogue that random clusters reconstruct better: {_named(worse)}."
    if flagged := _where(result, "validation_group", result["validation_unstructured"]):
        yield f"Groups of the other catalogue that do not follow the clusters: {_named(flagged)}."


def _gain_over_chance(result: xr.Dataset, prefix: str) -> float:
    return float(result[f"{prefix}cosine"].median() - result[f"{prefix}chance_cosine"].median())


def _where(result: xr.Dataset, name: str, chosen: xr.DataArray) -> list:
    return list(result[name].to_numpy()[chosen.to_numpy()])
