"""The usual models that CHER is compared with, each tuned inside the training fold.

Each gives (drug, held-out sample) predictions.
"""

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import MultiTaskLassoCV
from sklearn.model_selection import PredefinedSplit

from cherdask.cher.cohort.resampling import folds
from cherdask.cher.cohort.responses import FITTED, Responses
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.compare.elastic_net import LEAST_PENALTY, PENALTIES, tuned_elastic_nets
from cherdask.cher.compare.inputs import Matrices, Part
from cherdask.cher.compare.kernel_descent import MOST_SWEEPS
from cherdask.cher.compare.ridge import library_ridge

_INNER_FOLDS = 5
_MEAN_PENALTIES = np.logspace(-1, 5, 19)


def context_means(responses: Responses, train: Samples, test: Samples) -> np.ndarray:
    """Each context's mean, adjusted for any covariates."""
    return np.where(responses.status == FITTED, test.baseline @ train.regress(responses.values.T), np.nan).T


def shrunk_means(span: range, responses: Responses, train: Samples, test: Samples) -> np.ndarray:
    """The same, drawn towards the overall mean as far as leave-one-out advises: the mark for features to beat."""
    spread = np.where(train.is_stratum, 1, train.baseline.std(axis=0))
    x = Matrices(*(part.baseline / np.where(spread > 0, spread, 1) for part in (train, test)))
    return library_ridge(x, responses.values[span], responses.status[span] == FITTED, _MEAN_PENALTIES)


def regressor(span: range, responses: Responses, x: Matrices, model: BaseEstimator, seed: int) -> np.ndarray:
    """A fresh copy of the user's model for each drug. A random state that it leaves open gets the seed."""
    predicted = np.full((len(span), len(x.test)), np.nan)
    states = {
        name: seed for name, value in model.get_params().items() if name.endswith("random_state") and value is None
    }
    for row in np.flatnonzero(responses.status[span] == FITTED):
        known = ~np.isnan(y := responses.values[span[row]])
        fitted = clone(model).set_params(**states).fit(x.train[known], y[known])
        predicted[row] = np.ravel(fitted.predict(x.test.copy()))
    return predicted


def elastic_net(
    span: range, responses: Responses, train: Samples, test: Samples, parts: list[Part], seed: int
) -> np.ndarray:
    """Half lasso and half ridge, with the penalty that inner folds choose."""
    predicted, fitted = np.full((len(span), len(test)), np.nan), responses.status[span] == FITTED
    if fitted.any():
        # On the standardised response, as glmnet does, so that the mix of penalties does not depend on its unit.
        values = responses.values[span][fitted]
        mean, spread = np.nanmean(values, axis=1)[:, None], np.nanstd(values, axis=1)[:, None]
        inner = np.array([_inner_folds(train, known, seed) for known in ~np.isnan(values)])
        predicted[fitted] = mean + spread * tuned_elastic_nets(parts, (values - mean) / spread, inner)[:, len(train) :]
    return predicted


def multitask_lasso(responses: Responses, train: Samples, x: Matrices, seed: int) -> np.ndarray:
    """One set of features for all drugs. It cannot skip a response, so a missing one is its context's mean."""
    fitted = responses.status == FITTED
    response = responses.values[fitted].T
    filled = np.where(np.isnan(response), train.baseline @ train.regress(response), response)
    predicted = np.full((len(fitted), len(x.test)), np.nan)
    if fitted.any():
        inner = PredefinedSplit(_inner_folds(train, np.ones(len(filled), bool), seed))
        model = MultiTaskLassoCV(cv=inner, alphas=PENALTIES, eps=LEAST_PENALTY, max_iter=MOST_SWEEPS)
        model.fit(x.train.astype(np.float64), filled / filled.std(axis=0))
        predicted[fitted] = (filled.std(axis=0) * model.predict(x.test)).T
    return predicted


def _inner_folds(train: Samples, known: np.ndarray, seed: int) -> np.ndarray:
    """Each training sample's, and -1 where it is not known."""
    groups, fold = train.groups[known], np.full(len(known), -1)
    if len(np.unique(groups)) < _INNER_FOLDS:
        groups = np.arange(len(groups))
    fold[known] = folds(train.strata[known], groups, _INNER_FOLDS, seed)
    return fold
