"""The two predictors of a fit, as arrays: one on the resampled models, and one on the reported terms."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import sparse

from cherdask.cher.evidence import term_columns
from cherdask.cher.kernel_types import KINDS, SHARED
from cherdask.cher.preparation import FITTED, adjust, baseline_columns, columns, regress
from cherdask.cher.ridge import penalties, solve_ridge
from cherdask.runtime.graph import concatenate
from cherdask.runtime.tasks import Arrays

DRUGS_PER_BATCH = 48
TERM_FIELDS = ("drug", "feature", "kind", "split", "coefficient")

_LEAST_TRUST = 0.1
_STABLE = 0.7  # frequency
_CHUNK = 512  # features or terms at a time


def train_predictor(prepared: Arrays, span: range, kernel: Arrays, resamples: int, *rounds: Arrays) -> Arrays:
    """The average of all rounds' resampled models, then ridge regression on what that leaves.

    A term that few models chose owes more of its size to luck, so the average trusts it less.
    """
    drugs = slice(span.start, span.stop)
    terms = _average(concatenate(*rounds), span, resamples * len(rounds))
    response = prepared["response"][:, drugs]
    # Ridge's share of the signal is judged without the stable terms only: the others have fitted some noise too.
    stable = terms | {"coefficient": terms["coefficient"] * (terms["frequency"] >= _STABLE)}
    penalty = penalties(kernel, response - _fitted(prepared, stable, span))
    intercept, weights = solve_ridge(prepared, kernel, penalty, response - _fitted(prepared, terms, span))
    shared = terms["kind"] == SHARED
    weights[terms["drug"][shared] - span.start, terms["feature"][shared]] += terms["coefficient"][shared]
    intercept[prepared["status"][drugs] != FITTED] = np.nan
    sided = {f"sided_{field}": terms[field][~shared] for field in TERM_FIELDS}
    return {"intercept": intercept, "weights": weights, **sided}


def term_intercepts(prepared: Arrays, terms: Arrays) -> np.ndarray:
    """(drug, baseline) the least-squares baseline under the reported terms."""
    left = prepared["response"] - _fitted(prepared, terms, range(len(prepared["status"])))
    return np.where(prepared["status"][:, None] == FITTED, regress(prepared, left).T, np.nan)


def apply_predictor(model: Mapping[str, np.ndarray], inputs: Arrays, *, terms_only: bool) -> np.ndarray:
    """(sample, drug) predictions for the `rows` of `inputs`."""
    baseline = baseline_columns(inputs["strata"], inputs["covariates"], model["baseline_mean"])

    def adjusted(features: np.ndarray) -> np.ndarray:
        values = inputs["features"][np.ix_(inputs["rows"], features)]
        return adjust(values, baseline, model["feature_baseline"][:, features], model["scale"][features])

    predicted = baseline @ model["term_intercept" if terms_only else "intercept"].T
    listed = {field: model[("term_" if terms_only else "sided_") + field] for field in TERM_FIELDS}
    predicted += _sum_terms(adjusted, inputs["sides"], listed, range(predicted.shape[1]))
    if not terms_only:
        for features in _chunks(len(model["scale"])):
            predicted += adjusted(features) @ model["weights"][:, features].T.astype(np.float64)
    return predicted


def _average(entries: Arrays, span: range, resamples: int) -> Arrays:
    mine = (entries["drug"] >= span.start) & (entries["drug"] < span.stop)
    drug, term, split = (entries[name][mine].astype(np.int64) for name in ("drug", "term", "split"))
    keys = np.column_stack([drug, *np.divmod(term, KINDS), np.where(term % KINDS == SHARED, -1, split)])
    distinct, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    same_feature = np.unique(keys[:, :2], axis=0, return_inverse=True)[1].ravel()
    frequency = np.minimum(np.bincount(same_feature)[same_feature] / resamples, 1)
    trusted = entries["coefficient"][mine] * (_LEAST_TRUST + (1 - _LEAST_TRUST) * frequency)
    coefficient = np.bincount(which.ravel(), trusted, len(distinct)) / resamples
    return dict(zip(TERM_FIELDS, [*distinct.T, coefficient], strict=True)) | {"frequency": frequency[first]}


def _fitted(prepared: Arrays, terms: Arrays, span: range) -> np.ndarray:
    return _sum_terms(lambda features: columns(prepared, features), prepared["sides"], terms, span)


def _sum_terms(
    adjusted: Callable[[np.ndarray], np.ndarray], sides: np.ndarray, terms: Arrays, span: range
) -> np.ndarray:
    total = np.zeros((sides.shape[1], len(span)))
    for chunk in _chunks(len(terms["drug"])):
        drug, feature, kind, split, coefficient = (terms[field][chunk] for field in TERM_FIELDS)
        by_drug = sparse.csr_array((coefficient, (drug - span.start, chunk - chunk[0])), (len(span), len(chunk)))
        total += (by_drug @ term_columns(adjusted(feature), sides, kind, split).T).T
    return total


def _chunks(count: int) -> list[np.ndarray]:
    return [np.arange(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK)]
