"""How the clustering changes when the samples are drawn again, or a group is left out."""

from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed

from cherdask.runtime.graph import compute, share, step
from cherdask.runtime.seeds import generator
from cherdask.starkmeans.cohort import Cohort, pooled
from cherdask.starkmeans.partitions import adjusted_rand_index, kept_in_place, overlaps
from cherdask.starkmeans.points import clustered_points
from cherdask.starkmeans.search.modes import Search, brief_modes
from cherdask.starkmeans.search.tally import Tally

_REPEATS, _RESAMPLES, _MOST_LEFT_OUT = 10, 50, 50


@dataclass(frozen=True)
class Stability:
    kind: np.ndarray
    left_out: list[str]
    ari: list[float]
    channel: np.ndarray
    cluster: np.ndarray


@dataclass(frozen=True)
class _Replicate:
    kind: str
    counts: Delayed
    left_out: str = ""


def stability_of(cohort: Cohort, labels: np.ndarray, search: Search, *, centred: bool) -> Stability:
    replicates, winners = _replicates(cohort, search.seed), []
    for index, replicate in enumerate(replicates):
        points = step("points", _points, replicate.counts, centred)
        tally = brief_modes(points, cohort.counts.shape, search.reseeded("stability", index))
        winners.append(step("winner", _winner, tally))
    partitions = np.array(compute("Stability", *winners))
    kinds = np.array([replicate.kind for replicate in replicates], object)
    resampled = partitions[kinds == "resample"]
    return Stability(
        kind=kinds,
        left_out=[replicate.left_out for replicate in replicates],
        ari=[adjusted_rand_index(labels, other) for other in partitions],
        channel=np.mean([kept_in_place(labels, other) for other in resampled], axis=0),
        cluster=np.mean([_best_jaccard(labels, other) for other in resampled], axis=0),
    )


def _replicates(cohort: Cohort, seed: int) -> list[_Replicate]:
    """The repeats change nothing but the seed: they show how much of any difference is the short search's."""
    samples, membership = share("samples", cohort.sample_counts), share("membership", cohort.membership)
    groups = share("groups", cohort.counts)
    largest = np.argsort(-cohort.counts.sum(axis=0), kind="stable")[:_MOST_LEFT_OUT]
    left_out = sorted(largest.tolist()) if len(largest) > 2 else []
    return [
        *[_Replicate("repeat", groups)] * _REPEATS,
        *(_Replicate("resample", step("resample", _resample, samples, membership, seed, n)) for n in range(_RESAMPLES)),
        *(_Replicate("leave_out", step("leave-out", _without, groups, g), cohort.groups[g]) for g in left_out),
    ]


def _resample(samples: np.ndarray, membership: np.ndarray, seed: int, index: int) -> np.ndarray:
    """Draw samples with replacement: within their groups, or as whole columns where none are pooled."""
    random = generator(seed, "resample", index)
    (kept,) = np.nonzero(membership >= 0)
    kept = kept[np.argsort(membership[kept], kind="stable")]
    membership = membership[kept]
    sizes = np.bincount(membership)
    if sizes.max() == 1:
        return samples[:, random.choice(kept, len(kept))]
    drawn = kept[(np.cumsum(sizes) - sizes)[membership] + random.integers(sizes[membership])]
    counts = pooled(samples[:, drawn], membership)
    # A group of one sample would otherwise never change.
    counts[:, sizes == 1] = random.poisson(counts[:, sizes == 1])
    return counts


def _without(counts: np.ndarray, group: int) -> np.ndarray:
    return np.delete(counts, group, axis=1)


def _points(counts: np.ndarray, centred: bool) -> np.ndarray:
    return clustered_points(counts, centred=centred)


def _winner(tally: Tally) -> np.ndarray:
    return tally.winner


def _best_jaccard(labels: np.ndarray, other: np.ndarray) -> np.ndarray:
    shared = overlaps(labels, other)
    return (shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)).max(axis=1)
