"""Runs of *K-means: many k-means samplings that vote on one partition."""

import numpy as np

from cherdask.errors import InputError
from cherdask.runtime.seeds import generator
from cherdask.starkmeans import kernel


def prepare(points: np.ndarray) -> dict[str, np.ndarray]:
    """What all runs on these points share."""
    points = np.ascontiguousarray(points, dtype=np.float64)
    return {"points": points, "distinct": np.array(len(np.unique(points, axis=0)))}


def run_partitions(
    prepared: dict[str, np.ndarray], clusters: int, tries: int, seed: int, first: int, count: int
) -> dict[str, np.ndarray]:
    """The partitions of runs `first` to `first + count`, and how many samplings of each hit a cap."""
    points = prepared["points"]
    if not 1 <= clusters <= prepared["distinct"]:
        raise InputError(f"Ask for 1 to {prepared['distinct']} clusters, the number of distinct rows.")
    labels, capped = np.empty((count, len(points)), np.int16), np.empty(count, np.int64)
    for run in range(count):
        state = generator(seed, "k-means", first + run).integers(2**64, size=1, dtype=np.uint64)
        votes = np.zeros((len(points), clusters))
        capped[run] = kernel.run(points, clusters, tries, state, votes)
        winners = (votes + votes.sum(0) / (votes.sum() + 1)).argmax(1)
        _, firsts, inverse = np.unique(winners, return_index=True, return_inverse=True)
        labels[run] = firsts.argsort().argsort()[inverse]
    return {"labels": labels, "capped": capped}


def run_cost(channels: int, dimensions: int, clusters: int, tries: int) -> float:
    """Rough seconds per run, for sizing batches."""
    return 5e-9 * channels * clusters * tries
