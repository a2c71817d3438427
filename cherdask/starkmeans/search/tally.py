"""How often each partition came up, and which of them wins.

A run aligns its samplings with a single k-means, which often merges clusters that are far apart, and such a
merger can be the commonest outcome. So where K clusters are plainly apart, only partitions into K may win.
"""

from dataclasses import dataclass

import numpy as np

from cherdask.runtime import sequential
from cherdask.starkmeans.partitions import explained_share


@dataclass(frozen=True)
class Tally:
    partitions: np.ndarray  # distinct partitions × points
    counts: np.ndarray
    first: np.ndarray  # the run that first gave each partition
    capped: int  # samplings that an iteration cap ended
    fewest_clusters: int  # of a partition that may win

    @property
    def eligible(self) -> np.ndarray:
        return self.partitions.max(axis=1) >= self.fewest_clusters - 1

    @property
    def clear(self) -> bool:
        return sequential.is_clear(self.counts * self.eligible, self.first)

    @property
    def winner(self) -> np.ndarray:
        """Of a ranked tally."""
        return self.partitions[0].astype(np.int64)


def merged(*tallies: Tally) -> Tally:
    """One tally from tallies of consecutive runs, given in order."""
    partitions = np.concatenate([tally.partitions for tally in tallies])
    rows = np.ascontiguousarray(partitions).view(f"V{partitions[0].nbytes}").ravel()
    _, earliest, which = np.unique(rows, return_index=True, return_inverse=True)
    return Tally(
        partitions[earliest],
        np.bincount(which, np.concatenate([tally.counts for tally in tallies])).astype(np.int64),
        np.concatenate([tally.first for tally in tallies])[earliest],
        sum(tally.capped for tally in tallies),
        tallies[0].fewest_clusters,
    )


def ranked(tally: Tally, points: np.ndarray) -> Tally:
    """Eligible partitions first, then the commonest. Of those level at the top, the tightest leads."""
    standing = tally.counts + tally.eligible * tally.counts.sum()
    tightness = np.zeros(len(standing))
    (leaders,) = np.nonzero(standing == standing.max())
    if len(leaders) > 1:
        tightness[leaders] = [explained_share(points, tally.partitions[row]) for row in leaders]
    order = np.lexsort((tally.first, -tightness.round(9), -standing))
    return Tally(tally.partitions[order], tally.counts[order], tally.first[order], tally.capped, tally.fewest_clusters)
