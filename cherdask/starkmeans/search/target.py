"""What a search is after: which points to cluster, and into how many clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import pdist, squareform

from cherdask.errors import InputError
from cherdask.starkmeans.partitions import silhouettes
from cherdask.starkmeans.points import clustered_points, correlation_eigenvalues, distinct_rows, effective_rank

# Mean silhouettes of the loosest cluster. Real catalogues stay under 0.25, and planted clusters at exome depth reach
# about 0.5. From 0.7, Kaufman and Rousseeuw call a structure strong.
_PLAIN, _STRONG = 0.4, 0.7
_MOST_PLAIN = 48  # pairs of 96 channels
_FEWEST_GROUPS = 5  # With fewer, centred rows lie on a circle or sphere, any cut of which has a high silhouette.


@dataclass(frozen=True)
class Target:
    points: np.ndarray
    clusters: int
    plain: bool  # The points fall into exactly this many clusters that are plainly apart.


def target_in_counts(counts: np.ndarray, asked: int | None) -> Target:
    """Channels that plainly rise and fall together are clustered by that alone, whatever their abundance.

    Elsewhere the paper's matrix and effective rank stand.
    """
    if counts.shape[1] >= _FEWEST_GROUPS:
        centred = clustered_points(counts, centred=True)
        if (plain := plain_clusters(centred)) and asked in (None, plain):
            return Target(centred, plain, True)
    points = clustered_points(counts)
    return Target(points, _checked(points, asked) if asked else ranked_clusters(points), False)


def target_in_points(points: np.ndarray, asked: int | None) -> Target:
    if asked:
        return Target(points, _checked(points, asked), False)
    plain = plain_clusters(points)
    return Target(points, plain or ranked_clusters(points), plain is not None)


def ranked_clusters(points: np.ndarray) -> int:
    """The rounded effective rank, but at least 2."""
    return min(max(2, round(effective_rank(correlation_eigenvalues(points)))), distinct_rows(points))


def plain_clusters(points: np.ndarray) -> int | None:
    """The number at which the clusters are best apart, if plainly so; or a finer one, where strong clusters nest."""
    numbers = np.arange(1, min(len(points) // 2, _MOST_PLAIN) + 2)
    scores = _separations(points, numbers)
    peaks = numbers[1:-1][(scores[1:-1] >= np.maximum(scores[:-2], _STRONG)) & (scores[1:-1] > scores[2:])]
    return int(max([numbers[scores.argmax()], *peaks])) if scores.max() >= _PLAIN else None


def plainly_apart(points: np.ndarray, clusters: int) -> bool:
    """Whether the points fall into this many clusters, each well apart from the rest."""
    return bool(_separations(points, np.array([clusters]))[0] >= _PLAIN)


def _separations(points: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """For each number of clusters, the mean silhouette of the loosest.

    Ward's clustering stands in for k-means, so that the answer does not depend on a seed.
    """
    distances = pdist(points / max(np.abs(points).max(), 1e-300))
    tree, table, scores = ward(distances), squareform(distances), np.zeros(len(numbers))
    for place, clusters in enumerate(numbers):
        labels = fcluster(tree, clusters, "maxclust") - 1
        if 1 < labels.max() + 1 == clusters:
            scores[place] = (np.bincount(labels, silhouettes(table, labels)) / np.bincount(labels)).min()
    return scores


def _checked(points: np.ndarray, clusters: int) -> int:
    if clusters > (distinct := distinct_rows(points)):
        equal = f", of which only {distinct} differ from each other" if distinct < len(points) else ""
        raise InputError(
            f"{clusters} clusters were asked for, but there are {len(points)} channels (rows){equal}. "
            f"Ask for at most {distinct} clusters."
        )
    return clusters
