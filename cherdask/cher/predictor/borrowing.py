"""What other drugs say of a response that was not measured.

A sample that is more sensitive to related drugs than its features suggest would likely have been so to this one too.
Ridge learns from such guesses as well, which helps most the drugs that were tried on few samples.
"""

import numpy as np

_DAMPING = 0.5  # added to the errors' variance of 1, since their correlations come from different samples


def likely_errors(errors: np.ndarray) -> np.ndarray:
    """(sample, drug) guesses for the errors that are NaN, and 0 for the others. Unrelated drugs lend nothing."""
    known, plain = ~np.isnan(errors), np.nan_to_num(errors)
    spread = np.sqrt(np.sum(plain**2, axis=0) / np.maximum(known.sum(axis=0), 1))
    scores, pairs = plain / np.where(spread > 0, spread, 1), np.maximum(known.T.astype(float) @ known, 1)
    correlation = np.clip(scores.T @ scores / pairs, -1, 1)
    correlation *= 1 - 1 / np.maximum(pairs * correlation**2, 1)  # the part that chance does not explain
    values, vectors = np.linalg.eigh(correlation)
    correlation = vectors * np.maximum(values, 0) @ vectors.T
    damped, likely = correlation + _DAMPING * np.eye(len(values)), np.zeros(errors.shape)
    for row in np.flatnonzero(~known.all(axis=1)):
        has = known[row]
        likely[row, ~has] = correlation[~has][:, has] @ np.linalg.solve(damped[has][:, has], scores[row, has])
    return likely * spread
