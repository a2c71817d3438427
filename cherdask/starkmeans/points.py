"""From pooled counts to the points that are clustered."""

import numpy as np
from scipy.special import entr

# A spread of logarithms, or an eigenvalue, below this is rounding error.
NEGLIGIBLE = 1e-10


def centred_logs(counts: np.ndarray) -> np.ndarray:
    """R': ln(1 + counts) without the overall mode, which is each column's mean."""
    logs = np.log1p(counts)
    return logs - logs.mean(axis=0)


def varies(counts: np.ndarray) -> bool:
    """Whether there are groups that differ, without which there is nothing to cluster."""
    return bool(np.ptp(centred_logs(counts), axis=1).max() > 1e3 * NEGLIGIBLE)


def row_scales(values: np.ndarray) -> np.ndarray:
    """Each row's standard deviation. A constant row takes the median of the others', so it stays finite."""
    scales = values.std(axis=1, ddof=1) if values.shape[1] > 1 else np.zeros(len(values))
    usable = scales > NEGLIGIBLE
    return np.where(usable, scales, np.median(scales[usable]) if usable.any() else 1.0)


def clustered_points(counts: np.ndarray, *, centred: bool = False) -> np.ndarray:
    """X: the rows of R', each divided by its standard deviation, and if `centred`, without its mean."""
    logs = centred_logs(counts)
    points = logs / row_scales(logs)[:, None]
    return points - points.mean(axis=1, keepdims=True) if centred else points


def unit_rows(values: np.ndarray) -> np.ndarray:
    """The rows scaled to length 1. Rows of zeros stay zero."""
    lengths = np.linalg.norm(values, axis=-1, keepdims=True)
    return np.divide(values, lengths, out=np.zeros(values.shape), where=lengths > NEGLIGIBLE)


def correlation_eigenvalues(values: np.ndarray) -> np.ndarray:
    """The positive eigenvalues of the correlations between the rows that vary, largest first."""
    eigenvalues = np.linalg.svd(unit_rows(values - values.mean(axis=1, keepdims=True)), compute_uv=False) ** 2
    return eigenvalues[eigenvalues > NEGLIGIBLE]


def effective_rank(eigenvalues: np.ndarray) -> float:
    return float(np.exp(entr(eigenvalues / eigenvalues.sum()).sum()))


def distinct_rows(points: np.ndarray) -> int:
    return len(np.unique(points, axis=0))
