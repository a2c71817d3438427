"""From the samplings of one run to its partition: the stack of their centres, and the vote.

Centre number c of the stack belongs to cluster c % K of sampling c // K. Most centres recur many times, so
the stack is kept as its distinct rows and each centre's row.
"""

from typing import NamedTuple

import numpy as np

from cherdask.runtime import simd
from cherdask.runtime.jit import entry, step
from cherdask.runtime.seeds import generator
from cherdask.starkmeans.search.kernel_coordinates import LANES


class Ballot(NamedTuple):
    """Working memory for any number of runs, one after another."""

    points: np.ndarray  # points × dimensions, padded
    marks: np.ndarray  # per point: a random number. A centre's fingerprint is the sum of its members' marks
    prints: np.ndarray  # per centre: its fingerprint
    slots: np.ndarray  # a hash table of each row's first centre plus one, a power of two long
    row_of: np.ndarray  # per centre
    rows: np.ndarray  # distinct centres × dimensions, with room for all to be distinct
    members: np.ndarray  # per cluster of one sampling: its size
    votes: np.ndarray  # clusters × points
    totals: np.ndarray  # per cluster: its votes from all points


def ballot(points: np.ndarray, clusters: int, tries: int) -> Ballot:
    centres = tries * clusters
    return Ballot(
        points,
        marks=generator(0, "fingerprints").integers(2**63, size=len(points)),
        prints=np.empty(centres, np.int64),
        slots=np.empty(2 << centres.bit_length(), np.uint32),
        row_of=np.empty(centres, np.uint32),
        rows=simd.padded((centres, points.shape[1]), np.float64, LANES),
        members=np.empty(clusters),
        votes=np.empty((clusters, len(points)), np.int64),
        totals=np.empty(clusters, np.int64),
    )


@entry
def stack(b: Ballot, labels: np.ndarray) -> int:
    """Give centres with the same members one row, which holds their mean. Returns the number of rows."""
    b.slots[:] = b.prints[:] = 0
    rows, clusters = 0, len(b.members)
    for sampling in range(len(labels)):
        prints = b.prints[sampling * clusters :]
        for point in range(labels.shape[1]):
            prints[labels[sampling, point]] += b.marks[point]
    for sampling in range(len(labels)):
        known = rows
        for centre in range(sampling * clusters, (sampling + 1) * clusters):
            slot = b.prints[centre] & len(b.slots) - 1
            while b.slots[slot] and b.prints[b.slots[slot] - 1] != b.prints[centre]:
                slot = slot + 1 & len(b.slots) - 1
            if b.slots[slot]:
                b.row_of[centre] = b.row_of[b.slots[slot] - 1]
            else:
                b.slots[slot], b.row_of[centre] = centre + 1, rows
                rows += 1
        if rows > known:
            _average(b, labels[sampling], b.row_of[sampling * clusters :], known, rows)
    return rows


@step
def _average(b: Ballot, labels: np.ndarray, row_of: np.ndarray, first: int, end: int) -> None:
    """Fill the rows from `first` to `end`, which are centres of this one sampling."""
    b.rows[first:end] = b.members[:] = 0
    for point in range(len(labels)):
        row = row_of[labels[point]]
        if row >= first:
            b.members[row - first] += 1
            for block in range(0, b.rows.shape[1], LANES):
                total = simd.load(b.rows, (row, block), LANES) + simd.load(b.points, (point, block), LANES)
                simd.store(b.rows, (row, block), total)
    for row in range(first, end):
        for block in range(0, b.rows.shape[1], LANES):
            simd.store(b.rows, (row, block), simd.load(b.rows, (row, block), LANES) / b.members[row - first])


@entry
def elect(b: Ballot, labels: np.ndarray, aligned: np.ndarray, partition: np.ndarray) -> None:
    """Give each point the cluster that it landed in most, where `aligned` names each centre's.

    A tie goes to the cluster with the most votes in all, and then to the first.
    """
    b.votes[:] = 0
    for sampling in range(len(labels)):
        names = aligned[sampling * len(b.votes) :]
        for point in range(labels.shape[1]):
            b.votes[names[labels[sampling, point]], point] += 1
    for cluster in range(len(b.votes)):
        b.totals[cluster] = b.votes[cluster].sum()
    for point in range(len(partition)):
        best = 0
        for cluster in range(1, len(b.votes)):
            if (b.votes[cluster, point], b.totals[cluster]) > (b.votes[best, point], b.totals[best]):
                best = cluster
        partition[point] = best


@entry
def renumber(labels: np.ndarray, numbers: np.ndarray) -> None:
    """Number each partition's clusters by first appearance. `numbers` is scratch, one for each cluster."""
    for partition in labels:
        for cluster in range(len(numbers)):
            numbers[cluster] = -1
        seen = 0
        for point in range(len(partition)):
            if numbers[partition[point]] < 0:
                numbers[partition[point]] = seen
                seen += 1
            partition[point] = numbers[partition[point]]
