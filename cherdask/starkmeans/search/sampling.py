"""Runs of *K-means: many Hartigan-Wong samplings that vote on one partition."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist, squareform

from cherdask.errors import InputError
from cherdask.runtime import simd
from cherdask.runtime.seeds import generator
from cherdask.starkmeans.search import kernel_coordinates, kernel_distances, kernel_starts, kernel_votes

# The table of distances is used up to these limits, and coordinates beyond them.
TABLE_POINTS = 2048  # the table grows with the square of this
TABLE_CLUSTERS = 128  # a cluster's number displaces low bits of its cost
TABLE_RANGE = 1e5  # the largest squared distance over the smallest: float32 sums must resolve both
MEMORY_LIMIT = 4 * 2**30  # bytes that one run may need

Sampler = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Prepared:
    """What all runs on some points share. It is computed once, so that every worker has the same numbers."""

    rows: np.ndarray  # the distinct points
    row_of: np.ndarray  # per point
    examples: np.ndarray  # per row: a point that has it
    distances: np.ndarray | None = None  # points × points, squared, where the table can be used


@dataclass(frozen=True)
class Runs:
    labels: np.ndarray  # runs × points, numbered from 0 by first appearance
    capped: np.ndarray  # per run: its searches that a cap ended, that of its stack included


def prepare(points: np.ndarray) -> Prepared:
    points = np.asarray(points, dtype=np.float64)
    if points.size == 0 or not np.isfinite(points).all():
        raise InputError("K-means needs at least one row and one column, and no missing or infinite values.")
    rows, examples, row_of = np.unique(points, axis=0, return_index=True, return_inverse=True)
    rows = _rescaled(rows)
    rows = _rescaled(rows - np.median(rows, axis=0))
    if rows.shape[1] > len(rows):  # Turned into the space that they span, the rows keep their distances.
        rows = np.transpose(np.linalg.qr(rows.T, mode="r")).copy()
    row_of = row_of.ravel().astype(np.uint32)
    prepared = Prepared(rows, row_of, examples.astype(np.uint32))
    if len(rows) > 1 and len(points) <= TABLE_POINTS:
        squares = pdist(rows, "sqeuclidean")
        if squares.max() < TABLE_RANGE * squares.min():
            return replace(prepared, distances=squareform(squares.astype(np.float32))[np.ix_(row_of, row_of)])
    return prepared


def run_partitions(prepared: Prepared, clusters: int, tries: int, seed: int, runs: range) -> Runs:
    """Do the runs with these numbers. A run's result never depends on the others."""
    _check(prepared, clusters, tries)
    # Arrays can reach a worker read-only, and numba would compile again for those.
    prepared = replace(prepared, row_of=prepared.row_of.copy())
    row_of, rows = prepared.row_of, len(prepared.rows)
    key = generator(seed, "k-means starts").integers(2**64, dtype=np.uint64)
    labels, capped = np.zeros((len(runs), len(row_of)), np.uint16), np.zeros(len(runs), np.int64)
    if clusters > 1 and tries == 1:
        starts = draw_starts(key, runs, range(1), row_of, rows, clusters)
        labels, capped[:] = sampler(prepared, clusters)(starts)
    elif clusters > 1:
        sample = sampler(prepared, clusters)
        ballot = kernel_votes.ballot(_padded(prepared.rows[row_of]), clusters, tries)
        alignment = kernel_coordinates.search(ballot.rows, ballot.row_of, clusters)
        for place, run in enumerate(runs):
            draw = partial(draw_starts, key, range(run, run + 1), clusters=clusters)
            samplings, samplings_capped = sample(draw(range(tries), row_of, rows))
            distinct = kernel_votes.stack(ballot, samplings)
            search = alignment._replace(rows=ballot.rows[:distinct])
            starts = draw(range(tries, tries + 1), ballot.row_of, distinct)
            aligned, stack_capped = _settle(kernel_coordinates.settle, search, len(ballot.row_of), starts)
            kernel_votes.elect(ballot, samplings, aligned[0], labels[place])
            capped[place] = np.count_nonzero(samplings_capped) + stack_capped[0]
    kernel_votes.renumber(labels, np.empty(clusters, np.int64))
    return Runs(labels.view(np.int16), capped)


def run_cost(channels: int, dimensions: int, clusters: int, tries: int) -> float:
    """Rough seconds per run, for sizing batches."""
    dimensions = min(dimensions, channels)
    if channels <= TABLE_POINTS and clusters <= TABLE_CLUSTERS:
        sampling = channels * (4e-10 * channels + 1e-9 * clusters)
    else:
        sampling = _coordinate_cost(channels, dimensions, clusters)
    # About a twentieth of the stack's rows are distinct for 96 channels, and nearly all for 1,536.
    stack = 1e-4 + min(1.0, channels / 1536) * _coordinate_cost(tries * clusters, dimensions, clusters)
    return tries * sampling + (stack if tries > 1 else 0.0)


def draw_starts(
    key: np.uint64, runs: range, samplings: range, row_of: np.ndarray, rows: int, clusters: int
) -> np.ndarray:
    """The distinct rows that each of these samplings of each of these runs starts from."""
    starts = np.empty((len(runs), len(samplings), clusters), np.uint32)
    kernel_starts.draw(key, runs.start, samplings.start, row_of, rows, np.zeros(len(row_of), bool), starts)
    return starts.reshape(-1, clusters)


def sampler(prepared: Prepared, clusters: int) -> Sampler:
    """A function from starts (samplings × clusters) to each sampling's labels and whether a cap ended it."""
    points = len(prepared.row_of)
    if prepared.distances is None or clusters > TABLE_CLUSTERS:
        search = kernel_coordinates.search(_padded(prepared.rows), prepared.row_of, clusters)
        return partial(_settle, kernel_coordinates.settle, search, points)
    table = kernel_distances.search(prepared.distances, clusters)
    return lambda starts: _settle(kernel_distances.settle, table, points, prepared.examples.take(starts))


def _settle(settle: Callable, search: tuple, points: int, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels, capped = np.empty((len(starts), points), np.uint16), np.empty(len(starts), bool)
    settle(search, starts, labels, capped)
    return labels, capped


def _coordinate_cost(points: int, dimensions: int, clusters: int) -> float:
    return points * (2e-7 + 5e-10 * clusters * (dimensions + 30))


def _rescaled(values: np.ndarray) -> np.ndarray:
    """Bring the largest value near 1, by a power of two so that nothing is rounded."""
    return np.ldexp(values, -np.frexp(np.abs(values).max())[1])


def _padded(values: np.ndarray) -> np.ndarray:
    wider = simd.padded(values.shape, np.float64, kernel_coordinates.LANES)
    wider[:, : values.shape[1]] = values
    return wider


def _check(prepared: Prepared, clusters: int, tries: int) -> None:
    rows, dimensions = prepared.rows.shape
    if not 1 <= clusters <= rows:
        raise InputError(f"There are {rows:,} distinct rows: ask for 1 to {rows:,} clusters, not {clusters:,}.")
    if tries < 1:
        raise InputError(f"A run needs at least one try, not {tries}.")
    bounds = 16 * rows * clusters
    each_try = 2 * len(prepared.row_of) + clusters * (8 * dimensions + 16 * clusters + 100)
    needed = bounds + (tries * each_try if tries > 1 else 0)
    if needed > MEMORY_LIMIT:
        raise InputError(
            f"A run of {tries:,} tries with {clusters:,} clusters could need {needed / 2**30:,.1f} GiB, "
            f"and the limit is {MEMORY_LIMIT // 2**30} GiB. Ask for fewer tries or fewer clusters."
        )
