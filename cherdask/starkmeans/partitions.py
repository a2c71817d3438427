"""Partitions as arrays of labels, and how two of them overlap."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def indicator(labels: np.ndarray) -> np.ndarray:
    """Rows × clusters: 1 where the row is in the cluster."""
    return np.eye(int(labels.max()) + 1)[labels]


def by_first_appearance(labels: np.ndarray) -> np.ndarray:
    _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[inverse]


def overlaps(labels: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How many rows each cluster of `labels` shares with each cluster of `other`."""
    height, width = int(labels.max()) + 1, int(other.max()) + 1
    return np.bincount(labels.astype(np.int64) * width + other, minlength=height * width).reshape(height, width)


def kept_in_place(labels: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Which rows stay in their cluster, once clusters are paired one to one so that most rows do.

    The two partitions are equal on the rows that stay.
    """
    shared = overlaps(labels, other)
    ours, theirs = linear_sum_assignment(shared, maximize=True)
    partner = np.full(len(shared), -1)
    partner[ours] = theirs
    return partner[labels] == other


def adjusted_rand_index(labels: np.ndarray, other: np.ndarray) -> float:
    from sklearn.metrics import adjusted_rand_score  # Its import takes longer than many a search.

    return adjusted_rand_score(labels, other)


def explained_share(points: np.ndarray, labels: np.ndarray) -> float:
    """The share of the points' variance that lies between the clusters."""
    centred, members = points - points.mean(axis=0), indicator(labels)
    between = (((members.T @ centred) ** 2).sum(axis=1) / members.sum(axis=0)).sum()
    return float(between / (centred**2).sum())


def silhouettes(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How much nearer each row is to its own cluster than to the next, from -1 to 1; 0 if it is alone."""
    members = indicator(labels)
    sizes, sums = members.sum(axis=0), distances @ members
    own = (sums * members).sum(axis=1) / np.maximum(sizes - 1, 1)[labels]
    nearest = np.where(members, np.inf, sums / sizes).min(axis=1)
    return np.where(sizes[labels] > 1, (nearest - own) / np.maximum(np.maximum(nearest, own), 1e-300), 0)
