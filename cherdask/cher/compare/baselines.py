"""The usual models that CHER is compared with, from scikit-learn, each tuned inside the training fold.

Each gives (drug, held-out sample) predictions.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import MultiTaskLassoCV, RidgeCV
from sklearn.model_selection import PredefinedSplit

from cherdask.cher.cohort.blocks import Block
from cherdask.cher.cohort.resampling import folds
from cherdask.cher.cohort.responses import FITTED, Responses
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.compare import elastic_net as net
from cherdask.cher.compare.ridge import tuned_duals

_INNER_FOLDS = 5
_PENALTIES_PER_FEATURE = np.logspace(-4, 2.5, 27)
_MEAN_PENALTIES = np.logspace(-1, 5, 19)
_COLUMNS_AT_ONCE = 2048
_LEAST_TO_SHARE = 8  # drugs, for one inverse at each penalty to cost less than a decomposition for each drug
_MOST_MISSING = 0.3  # of the samples, for the same


@dataclass(frozen=True)
class Matrices:
    """A fold's (sample, column) inputs of a library's model."""

    train: np.ndarray
    test: np.ndarray
    orthogonal: bool = False  # The training columns are, and there is one for each sample.


def context_means(responses: Responses, train: Samples, test: Samples) -> np.ndarray:
    """Each context's mean, adjusted for any covariates."""
    return np.where(responses.status == FITTED, test.baseline @ train.regress(responses.values.T), np.nan).T


def shrunk_means(span: range, responses: Responses, train: Samples, test: Samples) -> np.ndarray:
    """The same, drawn towards the overall mean as far as leave-one-out advises: the mark for features to beat."""
    spread = np.where(train.is_stratum, 1, train.baseline.std(axis=0))
    x = Matrices(*(part.baseline / np.where(spread > 0, spread, 1) for part in (train, test)))
    return _ridge(span, responses, x, _MEAN_PENALTIES, np.zeros(len(span), bool))


def standardise(blocks: list[Block], train: Samples, test: Samples) -> Matrices:
    """All features, the contexts and the covariates in one matrix, which is how scikit-learn takes them."""
    features = blocks[-1].stop
    x = np.empty((len(train) + len(test), features + train.baseline.shape[1]), np.float32)
    for block in blocks:
        values = block.read()
        both = np.vstack([train.pooled(values[train.rows]), values[test.rows]])
        x[:, block.start : block.stop] = _standardised(both, len(train))
    x[:, features:] = _standardised(np.vstack([train.baseline, test.baseline], dtype=np.float32), len(train))
    return Matrices(x[: len(train)], x[len(train) :])


def _standardised(x: np.ndarray, count: int) -> np.ndarray:
    """In place, by the first `count` rows, with their mean for what is missing."""
    missing, seen = np.isnan(x), x[:count]
    x[missing] = 0
    x -= seen.sum(axis=0, dtype=float) / np.maximum((~missing[:count]).sum(axis=0), 1)
    x[missing] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", seen, seen) / count)
    x /= np.where((np.ptp(seen, axis=0) > 0) & (spread > 0), spread, np.inf)
    return x


def rotate(x: Matrices) -> Matrices:
    """The same data in the span of the training samples, where ridge gives the same answers sooner."""
    samples, columns = x.train.shape
    if columns <= samples:
        return Matrices(x.train.astype(np.float64), x.test.astype(np.float64))
    gram, across = np.zeros((samples, samples)), np.zeros((len(x.test), samples))
    for start in range(0, columns, _COLUMNS_AT_ONCE):
        train, test = (part[:, start : start + _COLUMNS_AT_ONCE].astype(np.float64) for part in (x.train, x.test))
        gram += train @ train.T
        across += test @ train.T
    return factored(gram, across)


def factored(gram: np.ndarray, across: np.ndarray) -> Matrices:
    """Orthogonal columns that have these products among the training samples, and with the held-out ones."""
    values, vectors = np.linalg.eigh(gram)
    # Empty directions stay, as zeros: with fewer columns than samples, RidgeCV takes a far slower way.
    root = np.sqrt(np.where(values > 1e-9 * values.max(), values, 0))
    return Matrices(vectors * root, across @ vectors / np.where(root > 0, root, np.inf), orthogonal=True)


def ridge(span: range, responses: Responses, rotated: Matrices, columns: int) -> np.ndarray:
    """With the penalty that leave-one-out chooses. `columns` is their number before the rotation."""
    penalties, values = _PENALTIES_PER_FEATURE * columns, responses.values[span]
    shared = (responses.status[span] == FITTED) & (np.isnan(values).mean(axis=1) <= _MOST_MISSING)
    shared &= rotated.orthogonal and shared.sum() >= _LEAST_TO_SHARE
    predicted = _ridge(span, responses, rotated, penalties, shared)
    if shared.any():
        duals, intercepts = tuned_duals(rotated.train, values[shared], penalties)
        predicted[shared] = duals @ rotated.train @ rotated.test.T + intercepts[:, None]
    return predicted


def _ridge(span: range, responses: Responses, x: Matrices, penalties: np.ndarray, skipped: np.ndarray) -> np.ndarray:
    predicted = np.full((len(span), len(x.test)), np.nan)
    for row, known, y in _fitted_drugs(responses, span):
        if not skipped[row]:
            model = RidgeCV(penalties, gcv_mode="eigen" if known.sum() <= x.train.shape[1] else "svd")
            predicted[row] = model.fit(x.train[known], y).predict(x.test)
    return predicted


def regressor(span: range, responses: Responses, x: Matrices, model: BaseEstimator, seed: int) -> np.ndarray:
    """A fresh copy of the user's model for each drug. A random state that it leaves open gets the seed."""
    predicted = np.full((len(span), len(x.test)), np.nan)
    states = {
        name: seed for name, value in model.get_params().items() if name.endswith("random_state") and value is None
    }
    for row, known, y in _fitted_drugs(responses, span):
        predicted[row] = np.ravel(clone(model).set_params(**states).fit(x.train[known], y).predict(x.test.copy()))
    return predicted


def elastic_net(span: range, responses: Responses, train: Samples, x: Matrices, seed: int) -> np.ndarray:
    """Half lasso and half ridge, with the penalty that inner folds choose."""
    predicted = np.full((len(span), len(x.test)), np.nan)
    for row, known, y in _fitted_drugs(responses, span):
        # On the standardised response, as glmnet does, so that the mix of penalties does not depend on its unit.
        own, fold = np.asfortranarray(x.train[known]), _inner_folds(train, known, seed)
        weights, intercept = net.tuned_elastic_net(own, y / y.std(), fold)
        predicted[row] = y.std() * (x.test @ weights + intercept)
    return predicted


def multitask_lasso(responses: Responses, train: Samples, x: Matrices, seed: int) -> np.ndarray:
    """One set of features for all drugs. It cannot skip a response, so a missing one is its context's mean."""
    fitted = responses.status == FITTED
    response = responses.values[fitted].T
    filled = np.where(np.isnan(response), train.baseline @ train.regress(response), response)
    predicted = np.full((len(fitted), len(x.test)), np.nan)
    if fitted.any():
        inner = PredefinedSplit(_inner_folds(train, np.ones(len(filled), bool), seed))
        model = MultiTaskLassoCV(cv=inner, alphas=net.PENALTIES, eps=net.LEAST_PENALTY, max_iter=net.MOST_ITERATIONS)
        model.fit(x.train.astype(np.float64), filled / filled.std(axis=0))
        predicted[fitted] = (filled.std(axis=0) * model.predict(x.test)).T
    return predicted


def _fitted_drugs(responses: Responses, span: range) -> list[tuple[int, np.ndarray, np.ndarray]]:
    fitted = [(drug - span.start, responses.values[drug]) for drug in span if responses.status[drug] == FITTED]
    return [(row, ~np.isnan(values), values[~np.isnan(values)]) for row, values in fitted]


def _inner_folds(train: Samples, known: np.ndarray, seed: int) -> np.ndarray:
    groups = train.groups[known]
    if len(np.unique(groups)) < _INNER_FOLDS:
        groups = np.arange(len(groups))
    return folds(train.strata[known], groups, _INNER_FOLDS, seed)
