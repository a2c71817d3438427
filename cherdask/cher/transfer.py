"""Sharing evidence between drugs: their similarity, and the priors that it gives the next round."""

import numpy as np
from scipy import sparse, special

_LEAST_CORRELATION = 0.2
_LEAST_Z = 3.0
_MOST_PRIOR = 0.5
_COEFFICIENT_BITS = 2.0


def similarity(scores: np.ndarray) -> np.ndarray:
    """(drug, drug) correlations of centred (sample, drug) scores, over the samples that both have.

    NaN where they share too few samples for a correlation to mean anything.
    """
    known = (~np.isnan(scores)).astype(float)
    filled = np.nan_to_num(scores)
    squares = (filled**2).T @ known
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = filled.T @ filled / np.sqrt(squares * squares.T)
    return np.where(known.T @ known >= 10, correlation, np.nan)


def transfer_weights(correlation: np.ndarray, scores: np.ndarray, drugs: np.ndarray) -> np.ndarray:
    """How much each of `drugs` listens to each other drug: not at all unless they are clearly alike."""
    known = (~np.isnan(scores)).astype(np.float32)
    alike = np.nan_to_num(correlation[drugs])
    clear = (alike >= _LEAST_CORRELATION) & (alike * np.sqrt(known[drugs] @ known.T) >= _LEAST_Z)
    clear[np.arange(len(drugs)), drugs] = False
    return np.where(clear, special.expit(15 * (alike - 0.5)), 0)


def prior_bits(weights: np.ndarray, frequencies: sparse.csr_array) -> np.ndarray:
    """(drug, candidate) prices, where the neighbours chose the candidates with these frequencies."""
    uniform = 1 / max(frequencies.shape[1], 1)
    # A sparse product adds in one order, whichever other drugs are in the batch.
    votes = (sparse.csr_array(weights) @ frequencies).toarray()
    prior = (uniform + votes) / (1 + weights.sum(axis=1, keepdims=True))
    return _COEFFICIENT_BITS - np.log2(np.maximum(np.minimum(prior, _MOST_PRIOR), uniform))
