"""Sharing evidence between drugs: their similarity, and the priors that it gives the next round."""

import numpy as np
from scipy import sparse, special

_LEAST_CORRELATION = 0.2
_LEAST_Z = 3.0
_MOST_PRIOR = 0.5
_COEFFICIENT_BITS = 2.0


def similarity(scores: np.ndarray, drugs: np.ndarray) -> np.ndarray:
    """(`drugs`, drug) correlations of centred (drug, sample) scores, over the samples that both have.

    NaN where they share too few samples for a correlation to mean anything.
    """
    return _compared(scores, drugs)[0]


def _compared(scores: np.ndarray, drugs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    missing = np.isnan(scores)
    known, filled = (~missing).astype(float), np.where(missing, 0, scores)
    squares, shared = filled**2, known[drugs] @ known.T
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = filled[drugs] @ filled.T / np.sqrt((squares[drugs] @ known.T) * (known[drugs] @ squares.T))
    # The last digits of a product depend on which other drugs are in it.
    return np.where(shared >= 10, correlation.round(10), np.nan), shared


def transfer_weights(scores: np.ndarray, drugs: np.ndarray) -> np.ndarray:
    """How much each of `drugs` listens to each other drug: not at all unless they are clearly alike."""
    correlation, shared = _compared(scores, drugs)
    alike = np.nan_to_num(correlation)
    clear = (alike >= _LEAST_CORRELATION) & (alike * np.sqrt(shared) >= _LEAST_Z)
    clear[np.arange(len(drugs)), drugs] = False
    return np.where(clear, special.expit(15 * (alike - 0.5)), 0)


def prior_bits(weights: np.ndarray, frequencies: sparse.csr_array) -> np.ndarray:
    """(drug, candidate) prices, where the neighbours chose the candidates with these frequencies."""
    uniform = 1 / max(frequencies.shape[1], 1)
    # A sparse product adds in one order, whichever other drugs are in the batch.
    votes = (sparse.csr_array(weights) @ frequencies).toarray()
    prior = (uniform + votes) / (1 + weights.sum(axis=1, keepdims=True))
    return _COEFFICIENT_BITS - np.log2(np.maximum(np.minimum(prior, _MOST_PRIOR), uniform))
