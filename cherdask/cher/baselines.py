"""The usual models that CHER is compared with, from scikit-learn, each tuned inside the training fold."""

import numpy as np
from sklearn.linear_model import MultiTaskLassoCV, RidgeCV
from sklearn.model_selection import PredefinedSplit

from cherdask.cher import elastic_net as net
from cherdask.cher.preparation import FITTED, baseline_columns, regress
from cherdask.cher.resampling import folds
from cherdask.runtime.tasks import Arrays

_INNER_FOLDS = 5
_PENALTIES_PER_FEATURE = np.logspace(-4, 2.5, 27)
_MEAN_PENALTIES = np.logspace(-1, 5, 19)


def context_means(prepared: Arrays, span: range, inputs: Arrays, test: np.ndarray) -> Arrays:
    """Each context's mean, adjusted for any covariates."""
    drugs = slice(span.start, span.stop)
    predicted = _test_baseline(prepared, inputs, test) @ regress(prepared, prepared["response"][:, drugs])
    return {"predicted": np.where(prepared["status"][drugs] == FITTED, predicted, np.nan).T}


def shrunk_means(prepared: Arrays, span: range, inputs: Arrays, test: np.ndarray) -> Arrays:
    """The same, drawn towards the overall mean as far as leave-one-out advises: the mark for features to beat."""
    spread = np.where(prepared["is_stratum"], 1, prepared["baseline"].std(axis=0))
    train, held = (
        part / np.where(spread > 0, spread, 1)
        for part in (prepared["baseline"], _test_baseline(prepared, inputs, test))
    )
    return _ridge(prepared, span, train, held, _MEAN_PENALTIES)


def standardise(prepared: Arrays, inputs: Arrays, train: np.ndarray, test: np.ndarray) -> Arrays:
    """All features, the contexts and the covariates, with the training mean for what is missing."""
    baseline = np.vstack([prepared["baseline"], _test_baseline(prepared, inputs, test)])
    x = np.hstack([inputs["features"][inputs["rows"][np.append(train, test)]], baseline], dtype=np.float32)
    missing, seen = np.isnan(x), x[: len(train)]
    x[missing] = 0
    x -= seen.sum(axis=0, dtype=float) / np.maximum((~missing[: len(train)]).sum(axis=0), 1)
    x[missing] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", seen, seen) / len(train))
    x /= np.where((np.ptp(seen, axis=0) > 0) & (spread > 0), spread, np.inf)
    return {"train": x[: len(train)], "test": x[len(train) :]}


def rotate(standard: Arrays) -> Arrays:
    """The same data in the span of the training samples, where ridge gives the same answers sooner."""
    train, test = standard["train"].astype(np.float64), standard["test"].astype(np.float64)
    rotated = {"train": train, "test": test, "features": np.array(train.shape[1])}
    if train.shape[1] <= len(train):
        return rotated
    values, vectors = np.linalg.eigh(train @ train.T)
    # Empty directions stay, as zeros: with fewer columns than samples, RidgeCV takes a far slower way.
    root = np.sqrt(np.where(values > 1e-9 * values.max(), values, 0))
    return rotated | {"train": vectors * root, "test": test @ train.T @ vectors / np.where(root > 0, root, np.inf)}


def ridge(prepared: Arrays, span: range, rotated: Arrays) -> Arrays:
    """With the penalty that leave-one-out chooses."""
    return _ridge(prepared, span, rotated["train"], rotated["test"], _PENALTIES_PER_FEATURE * rotated["features"])


def _ridge(prepared: Arrays, span: range, train: np.ndarray, test: np.ndarray, penalties: np.ndarray) -> Arrays:
    predicted = np.full((len(span), len(test)), np.nan)
    for row, known, y in _fitted_drugs(prepared, span):
        model = RidgeCV(penalties, gcv_mode="eigen" if known.sum() <= train.shape[1] else "svd")
        predicted[row] = model.fit(train[known], y).predict(test)
    return {"predicted": predicted}


def elastic_net(prepared: Arrays, span: range, standard: Arrays, seed: int) -> Arrays:
    """Half lasso and half ridge, with the penalty that inner folds choose."""
    predicted = np.full((len(span), len(standard["test"])), np.nan)
    for row, known, y in _fitted_drugs(prepared, span):
        # On the standardised response, as glmnet does, so that the mix of penalties does not depend on its unit.
        x, fold = np.asfortranarray(standard["train"][known]), _inner_folds(prepared, known, seed)
        weights, intercept = net.tuned_elastic_net(x, y / y.std(), fold)
        predicted[row] = y.std() * (standard["test"] @ weights + intercept)
    return {"predicted": predicted}


def multitask_lasso(prepared: Arrays, standard: Arrays, seed: int) -> Arrays:
    """One set of features for all drugs. It cannot skip a response, so a missing one is its context's mean."""
    fitted = prepared["status"] == FITTED
    response = prepared["response"][:, fitted]
    filled = np.where(np.isnan(response), prepared["baseline"] @ regress(prepared, response), response)
    predicted = np.full((len(fitted), len(standard["test"])), np.nan)
    if fitted.any():
        inner = PredefinedSplit(_inner_folds(prepared, np.ones(len(filled), bool), seed))
        model = MultiTaskLassoCV(cv=inner, alphas=net.PENALTIES, eps=net.LEAST_PENALTY, max_iter=net.MOST_ITERATIONS)
        model.fit(standard["train"].astype(np.float64), filled / filled.std(axis=0))
        predicted[fitted] = (filled.std(axis=0) * model.predict(standard["test"])).T
    return {"predicted": predicted}


def _test_baseline(prepared: Arrays, inputs: Arrays, test: np.ndarray) -> np.ndarray:
    return baseline_columns(inputs["strata"][test], inputs["covariates"][test], prepared["baseline_mean"])


def _fitted_drugs(prepared: Arrays, span: range) -> list[tuple[int, np.ndarray, np.ndarray]]:
    known = ~np.isnan(prepared["response"])
    fitted = [drug for drug in span if prepared["status"][drug] == FITTED]
    return [(drug - span.start, known[:, drug], prepared["response"][known[:, drug], drug]) for drug in fitted]


def _inner_folds(prepared: Arrays, known: np.ndarray, seed: int) -> np.ndarray:
    groups = prepared["groups"][known]
    if len(np.unique(groups)) < _INNER_FOLDS:
        groups = np.arange(len(groups))
    return folds(prepared["strata"][known], groups, _INNER_FOLDS, seed)
