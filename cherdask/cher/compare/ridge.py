"""Ridge regression with the penalty that leave-one-out chooses: `RidgeCV`'s answers, for many drugs at once."""

import numpy as np
from scipy import linalg
from sklearn import config_context
from sklearn.linear_model import RidgeCV

from cherdask.cher.cohort.responses import FITTED, Responses
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.compare.inputs import Matrices, Part

_PENALTIES_PER_COLUMN = np.logspace(-4, 2.5, 27)
_LEAST_TO_SHARE = 8  # patterns of missing responses, for one inverse at each penalty to beat a decomposition for each
_MOST_MISSING = 0.3  # of the samples, for the same
_FEW_SAMPLES = 1200  # Up to here, such inverses pay even where the columns are only a quarter as many.


def is_wide(samples: int, columns: int) -> bool:
    """Whether to work from the samples' products with each other, and not from the columns."""
    return columns > (samples / 4 if samples <= _FEW_SAMPLES else samples)


def products(part: Part, train: Samples) -> np.ndarray:
    """(training and then held-out sample, training sample), over the part's columns."""
    own, others = np.split(part.read().astype(np.float64), [len(train)], axis=1)
    return np.vstack([own.T @ own, others.T @ own])


def factored(products: np.ndarray) -> Matrices:
    """Orthogonal columns that have these products, one for each training sample."""
    gram, across = np.split(products, [products.shape[1]])
    values, vectors = np.linalg.eigh(gram)
    # Empty directions stay, as zeros: with fewer columns than samples, RidgeCV takes a far slower way.
    root = np.sqrt(np.where(values > 1e-9 * values.max(), values, 0))
    return Matrices(vectors * root, across @ vectors / np.where(root > 0, root, np.inf))


def ridge(span: range, responses: Responses, x: Matrices, columns: int, is_factored: bool) -> np.ndarray:
    """(drug, held-out sample). `columns` is their number before any factoring."""
    penalties, values = _PENALTIES_PER_COLUMN * columns, responses.values[span]
    fitted, missing = responses.status[span] == FITTED, np.isnan(values)
    shared = fitted & (missing.mean(axis=1) <= _MOST_MISSING)
    shared &= is_factored and len(_by_pattern(missing, shared)) >= _LEAST_TO_SHARE
    predicted = library_ridge(x, values, fitted & ~shared, penalties)
    if shared.any():
        duals, intercepts = _tuned_duals(x.train, values[shared], penalties)
        predicted[shared] = duals @ x.train @ x.test.T + intercepts[:, None]
    return predicted


@config_context(skip_parameter_validation=True, assume_finite=True)  # On few columns, the checks take most of the time.
def library_ridge(x: Matrices, responses: np.ndarray, wanted: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """(drug, held-out sample) for the `wanted` rows of `responses`. Those that lack the same samples share a fit."""
    predicted = np.full((len(responses), len(x.test)), np.nan)
    for drugs in _by_pattern(np.isnan(responses), wanted):
        known = ~np.isnan(responses[drugs[0]])
        mode = "eigen" if known.sum() <= x.train.shape[1] else "svd"
        model = RidgeCV(penalties, gcv_mode=mode, alpha_per_target=True)
        model.fit(x.train[known].astype(np.float64), responses[drugs][:, known].T)
        predicted[drugs] = model.predict(x.test).T
    return predicted


def _by_pattern(missing: np.ndarray, wanted: np.ndarray) -> list[list[int]]:
    drugs: dict[bytes, list[int]] = {}
    for drug in np.flatnonzero(wanted):
        drugs.setdefault(missing[drug].tobytes(), []).append(int(drug))
    return list(drugs.values())


def _tuned_duals(train: np.ndarray, responses: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(drug, sample) duals and (drug,) intercepts, for centred and orthogonal columns.

    With G the inverse of the penalised kernel among all samples, that among the known ones k is
    G[k, k] - G[k, m] G[m, m]⁻¹ G[m, k], where m are the missing. Leave-one-out errors are G y over G's diagonal.
    """
    values = np.sum(train**2, axis=0)
    missing, filled = np.isnan(responses), np.nan_to_num(responses - np.nanmean(responses, axis=1)[:, None])
    duals, least = np.zeros(responses.shape), np.full(len(responses), np.inf)
    centring = np.eye(len(train)) - 1 / len(train)  # The intercept is not penalised.
    for penalty in penalties:
        half = train / np.sqrt(values + penalty)
        inverse = (centring - half @ half.T) / penalty
        for drug, (lacks, dual) in enumerate(zip(missing, filled @ inverse, strict=True)):
            diagonal = inverse.diagonal()
            if lacks.any():
                rows = inverse[lacks]
                root = linalg.lapack.dtrtri(np.linalg.cholesky(rows[:, lacks]), lower=1)[0]
                rows = linalg.blas.dtrmm(1, root, rows.T, side=1, lower=1, trans_a=1, overwrite_b=1).T
                dual, diagonal = dual - root @ dual[lacks] @ rows, diagonal - np.einsum("ij,ij->j", rows, rows)
            if (error := np.sum((dual[~lacks] / diagonal[~lacks]) ** 2)) < least[drug]:
                least[drug], duals[drug] = error, np.where(lacks, 0, dual)
    return duals, np.nanmean(responses - duals @ train @ train.T, axis=1)
