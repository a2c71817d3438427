"""The result in a few plain sentences."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from cherdask.starkmeans.assess.matches import FEWEST_CHANNELS, alike, counted_channels
from cherdask.starkmeans.checks import ELSEWHERE
from cherdask.words import counted, listed

_CLOSE_MATCH = 0.8


def summary_of(result: xr.Dataset) -> list[str]:
    return [*_clusters(result), *_analyses(result)]


def _clusters(result: xr.Dataset) -> Iterator[str]:
    why = "as given; " if result.attrs["parameters"]["clusters"] else "plainly apart; " if result["plain"] else ""
    yield (
        f"{counted(result.sizes['cluster'], 'cluster')} of {result.sizes['channel']:,} channels in "
        f"{result.sizes['group']:,} groups, from k-means with K = {int(result['clusters_sought'])} "
        f"({why}effective rank {float(result['effective_rank']):.2f})."
    )
    if not result["structured"]:
        yield "The counts show no evidence of cluster structure: these clusters are not signatures."
    verdict = "a clear winner" if result["clear"] else f"not a clear winner ({int(result['tied'].sum())} channels tied)"
    lead = f"{100 * float(result['lead']):.1f} points ahead of" if result["lead"] else "level with"
    yield (
        f"This partition took {float(result['share']):.1%} of {counted(int(result['runs']), 'run')} (99% interval "
        f"{float(result['share_low']):.1%} to {float(result['share_high']):.1%}), "
        f"{lead} the runner-up: {verdict}."
    )
    if merged := int(result["mode_count"][~result["mode_eligible"]].sum()):
        yield (
            f"The {int(result['clusters_sought'])} clusters are plainly apart, so the {merged:,} runs that "
            "merged some of them could not win. Those runs still lower the share and the certainties."
        )
    yield f"The clusters reconstruct the groups with {_fit(result, '')}."
    yield (
        "The numbers by cluster are mutations in a set of channels, whatever caused them, and not exposures. "
        f"{ELSEWHERE}."
    )


def _analyses(result: xr.Dataset) -> Iterator[str]:
    if "scan_k" in result and result["scan_silhouette"].notnull().any():
        best = int(result["scan_silhouette"].idxmax())
        fewest = best == result["scan_k"][0].item()
        caveat = " That measure often favours the fewest clusters, so read the whole scan." if fewest else ""
        yield f"Of the numbers of clusters scanned, K = {best} has the highest silhouette.{caveat}"
    if "stability_ari" in result:
        kinds, agreement = result["stability_kind"].to_numpy(), result["stability_ari"].to_numpy()
        words = {"resample": "with resampled samples", "leave_out": "without one group", "repeat": "on the same data"}
        parts = [f"{np.median(agreement[kinds == kind]):.2f} {text}" for kind, text in words.items() if kind in kinds]
        yield f"Short searches agree with the reported clusters at a median adjusted Rand index of {', '.join(parts)}."
    if "validation_ari" in result:
        yield f"The clusters reconstruct the other catalogue's groups with {_fit(result, 'validation_')}."
        if not np.isnan(index := float(result["validation_ari"])):
            yield f"That catalogue's own clustering agrees at an adjusted Rand index of {index:.2f}."
    if "reference" in result:
        yield from _matches(result)
    if "nmf" in result:
        cosine = float(result["nmf_cosine"].median())
        yield (
            f"NMF, whose signatures may overlap, reaches a median cosine of {cosine:.3f}. "
            f"Its restarts agree at a mean cosine of {float(result['nmf_stability'].mean()):.2f}."
        )


def _matches(result: xr.Dataset) -> Iterator[str]:
    cosines, sizes = result["reference_cosine"].to_numpy(), counted_channels(result)
    names, references = result["cluster_name"].to_numpy(), result["reference"].to_numpy()
    close, tiny = cosines.max(axis=1) >= _CLOSE_MATCH, sizes < FEWEST_CHANNELS
    kept = np.where(alike(result), cosines, 0)
    pairs = (
        f"{names[k]} and {references[kept[k].argmax()]} ({kept[k].max():.2f})"
        for k in np.flatnonzero(kept.max(axis=1) >= _CLOSE_MATCH)
    )
    yield (
        f"Alike in shape, at a cosine of {_CLOSE_MATCH} or more: {listed(pairs, 12) or 'no cluster and reference'}. "
        "A likeness does not show that the reference's process caused the mutations."
    )
    if (close & tiny).any():
        yield (
            f"Not counted as matches: {listed(names[close & tiny])}. Under {FEWEST_CHANNELS} channels, a cluster "
            "resembles any reference with a peak there, whatever the data."
        )


def _fit(result: xr.Dataset, prefix: str) -> str:
    cosine, chance = (float(result[prefix + name].median()) for name in ("cosine", "chance_cosine"))
    return f"a median cosine of {cosine:.3f}, where random clusters reach {chance:.3f}"
