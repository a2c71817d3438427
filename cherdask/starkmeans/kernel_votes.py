"""From the samplings of one run to its partition: the stack of their centres, and the vote.

Centre number c of the stack belongs to cluster c % K of sampling c // K. Most centres recur many times, so
the stack is kept as its distinct rows and each centre's row.
"""

import numpy as np

from cherdask.runtime.jit import entry


@entry
def identify(
    labels: np.ndarray, marks: np.ndarray, slots: np.ndarray, prints: np.ndarray, row_of: np.ndarray, firsts: np.ndarray
) -> int:
    """Give centres with the same members one row, and note each row's first centre. Returns the row count.

    A centre's fingerprint in `prints` is the sum of its members' random `marks`. `slots` is a hash table of
    the first centres plus one. Both start as zeros, and the length of `slots` is a power of two.
    """
    clusters = len(row_of) // len(labels)
    for sampling in range(len(labels)):
        sums = prints[sampling * clusters :]
        for point in range(labels.shape[1]):
            sums[labels[sampling, point]] += marks[point]
    rows = 0
    for centre in range(len(row_of)):
        slot = prints[centre] & len(slots) - 1
        while slots[slot] and prints[slots[slot] - 1] != prints[centre]:
            slot = slot + 1 & len(slots) - 1
        if slots[slot]:
            row_of[centre] = row_of[slots[slot] - 1]
        else:
            slots[slot], row_of[centre], firsts[rows] = centre + 1, rows, centre
            rows += 1
    return rows


@entry
def average(
    points: np.ndarray, labels: np.ndarray, clusters: int, firsts: np.ndarray, members: np.ndarray, rows: np.ndarray
) -> None:
    """Add to each row of zeros the mean of its first centre's members."""
    for row in range(len(rows)):
        sampling, cluster = divmod(firsts[row], clusters)
        size = 0
        for point in range(len(points)):  # without a branch, which would be unpredictable
            members[np.uint32(size)] = point
            size += labels[sampling, point] == cluster
        for member in members[:size]:
            for dimension in range(points.shape[1]):
                rows[row, dimension] += points[member, dimension]
        for dimension in range(points.shape[1]):
            rows[row, dimension] /= size


@entry
def vote(labels: np.ndarray, firsts: np.ndarray, landings: np.ndarray, votes: np.ndarray) -> None:
    """Add to `votes` (clusters × points) how often each point landed in each aligned cluster.

    `landings` (rows × clusters) counts the copies of each row of the stack in each aligned cluster.
    """
    for row in range(len(landings)):
        sampling, cluster = divmod(firsts[row], len(votes))
        for aligned in range(len(votes)):
            copies = landings[row, aligned]
            if copies:
                for point in range(labels.shape[1]):
                    votes[aligned, point] += copies * (labels[sampling, point] == cluster)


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
