"""How the clustering changes when the samples are drawn again, or a group is left out."""

from typing import Any

import numpy as np
from dask.delayed import Delayed
from sklearn.metrics import adjusted_rand_score

from cherdask.runtime.graph import compute, share, step
from cherdask.runtime.seeds import generator
from cherdask.runtime.tasks import Arrays
from cherdask.starkmeans.matrix import Cohort, clustered_points, pooled
from cherdask.starkmeans.modes import Search, brief_modes
from cherdask.starkmeans.partitions import kept_in_place, overlaps

_REPEATS, _RESAMPLES, _MOST_LEFT_OUT = 10, 50, 50


def stability_of(cohort: Cohort, labels: np.ndarray, search: Search) -> dict[str, Any]:
    replicates = _replicates(cohort, search.seed)
    winners = [
        step("winner", _winner, brief_modes(data, cohort.counts.shape, search.reseeded("stability", index)))
        for index, (_, _, data) in enumerate(replicates)
    ]
    partitions = np.array(compute("Stability", *winners))
    kinds = np.array([kind for kind, _, _ in replicates], object)
    resampled = partitions[kinds == "resample"]
    return {
        "stability_kind": kinds,
        "stability_left_out": [group for _, group, _ in replicates],
        "stability_ari": [adjusted_rand_score(labels, other) for other in partitions],
        "stability_channel": np.mean([kept_in_place(labels, other) for other in resampled], axis=0),
        "stability_cluster": np.mean([_best_jaccard(labels, other) for other in resampled], axis=0),
    }


def _replicates(cohort: Cohort, seed: int) -> list[tuple[str, str, Delayed]]:
    """Each replicate's kind, the group that it leaves out, and a task that gives its points.

    The repeats change nothing but the seed: they show how much of any difference is the short search's.
    """
    samples = share("samples", {"counts": cohort.sample_counts, "membership": cohort.membership})
    groups = share("groups", {"counts": cohort.counts})
    largest = np.argsort(-cohort.counts.sum(axis=0), kind="stable")[:_MOST_LEFT_OUT]
    left_out = sorted(largest.tolist()) if len(largest) > 2 else []
    return [
        *[("repeat", "", share("points", {"points": clustered_points(cohort.counts)}))] * _REPEATS,
        *(("resample", "", step("resample", _resample, samples, seed, index)) for index in range(_RESAMPLES)),
        *(("leave_out", cohort.groups[g], step("leave-out", _leave_out, groups, g)) for g in left_out),
    ]


def _resample(samples: Arrays, seed: int, index: int) -> Arrays:
    """Draw samples with replacement: within their groups, or as whole columns where none are pooled."""
    random = generator(seed, "resample", index)
    (kept,) = np.nonzero(samples["membership"] >= 0)
    kept = kept[np.argsort(samples["membership"][kept], kind="stable")]
    membership = samples["membership"][kept]
    sizes = np.bincount(membership)
    if sizes.max() == 1:
        return {"points": clustered_points(samples["counts"][:, random.choice(kept, len(kept))])}
    drawn = kept[(np.cumsum(sizes) - sizes)[membership] + random.integers(sizes[membership])]
    counts = pooled(samples["counts"][:, drawn], membership)
    # A group of one sample would otherwise never change.
    counts[:, sizes == 1] = random.poisson(counts[:, sizes == 1])
    return {"points": clustered_points(counts)}


def _leave_out(groups: Arrays, group: int) -> Arrays:
    return {"points": clustered_points(np.delete(groups["counts"], group, axis=1))}


def _winner(tally: Arrays) -> np.ndarray:
    return tally["partitions"][0]


def _best_jaccard(labels: np.ndarray, other: np.ndarray) -> np.ndarray:
    shared = overlaps(labels, other)
    return (shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)).max(axis=1)
