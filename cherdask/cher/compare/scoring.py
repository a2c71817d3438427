"""Scores of held-out predictions, with bootstrap intervals. Resample 0 is the samples as they are."""

import numpy as np
from scipy import sparse

from cherdask.cher.cohort.resampling import resample_weights
from cherdask.cher.cohort.samples import Observations

METRICS = ("pearson", "spearman", "pearson_within", "r2")

_RESAMPLES = 400
_LEAST_SCORED = 10


def score_weights(cohort: Observations, seed: int) -> np.ndarray:
    """The same draws serve all drugs and models, so that means and differences get honest intervals too."""
    anywhere = np.zeros_like(cohort.groups)
    draws = resample_weights(anywhere, cohort.groups, "bootstrap", _RESAMPLES, seed)
    return np.vstack([np.ones(draws.shape[1], draws.dtype), draws])


def comparable(strata: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """One number for the samples of each context and fold.

    A fold of high responses leaves a low training mean, so comparing across folds would make chance look negative.
    """
    return np.unique(np.column_stack([strata, fold]), axis=0, return_inverse=True)[1].ravel()


def score_drugs(
    cohort: Observations, span: range, response: np.ndarray, draws: np.ndarray, fold: np.ndarray, held_out: np.ndarray
) -> np.ndarray:
    """(drug, model, metric, resample) scores of (model, sample, drug) predictions, where every model has one."""
    scores = np.full((len(span), len(held_out), len(METRICS), 1 + _RESAMPLES), np.nan)
    cells = comparable(cohort.placement.strata, fold)
    for row, drug in enumerate(span):
        observed, predicted = response[:, row], held_out[:, :, drug]
        used = ~np.isnan(observed) & ~np.isnan(predicted).any(axis=0)
        if used.sum() >= _LEAST_SCORED:
            weights = draws[:, used].T.astype(float)
            scores[row] = _scores(observed[used], predicted[:, used], cells[used], weights)
    return scores


def _scores(observed: np.ndarray, predictions: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(model, metric, resample), for (sample, resample) weights."""

    def views(values: np.ndarray) -> list[np.ndarray]:
        together = np.zeros_like(cells)
        column = values[:, None]
        return [
            _centred(column, together, weights),
            _centred(_ranks(values, weights), together, weights),
            _centred(column, cells, weights),
        ]

    def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij,ij->j", weights, left, right)

    truths = views(observed)
    squares = [np.where((total := product(truth, truth)) > 0, total, np.nan) for truth in truths]
    scores = []
    for predicted in predictions:
        correlations = [
            product(truth, guess) / np.sqrt(square * np.where((spread := product(guess, guess)) > 0, spread, np.nan))
            for truth, square, guess in zip(truths, squares, views(predicted), strict=True)
        ]
        scores.append([*correlations, 1 - (observed - predicted) ** 2 @ weights / squares[0]])
    return np.array(scores)


def _sums(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ values


def _centred(values: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return values - (_sums(codes, weights * values) / np.maximum(_sums(codes, weights), 1))[codes]


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mid-ranks in each resample."""
    codes = np.unique(values, return_inverse=True)[1]
    counts = _sums(codes, weights)
    return (counts.cumsum(axis=0) - counts / 2)[codes]
