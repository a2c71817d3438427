"""Each prediction as a sum: its baseline, its largest features, and the rest."""

from dataclasses import dataclass

import numpy as np

from cherdask.cher.cohort.blocks import Block
from cherdask.cher.predictor.applying import Application, NewBlock
from cherdask.cher.terms import Terms
from cherdask.runtime.graph import concatenate
from cherdask.schema.core import looked_up
from cherdask.schema.predictions import BASELINE, OTHER_FEATURES

_NAMED = 10


@dataclass(frozen=True)
class _Largest:
    feature: np.ndarray  # (drug, sample, rank)
    value: np.ndarray


def contributions(application: Application, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """A prediction's variables, for (sample, drug) predictions. A feature counts from its mean in the context."""
    largest = concatenate(*application.passes("cher-largest", _largest, _merged))
    order = np.argsort(-np.abs(largest.value), axis=2, kind="stable")
    feature, value = (np.take_along_axis(each, order, 2).swapaxes(0, 1) for each in (largest.feature, largest.value))
    baseline = application.baseline_response().T
    values = np.dstack([baseline, value, predicted - baseline - value.sum(axis=2, dtype=float)])
    labels = [BASELINE, OTHER_FEATURES, *application.fit["feature"].values]
    places = np.dstack(
        [np.zeros(predicted.shape, int), np.where(value != 0, feature + 2, -1), np.ones(predicted.shape, int)]
    )
    values[np.isnan(predicted)], places[np.isnan(predicted)] = np.nan, -1
    return {
        "rank": np.arange(values.shape[2]),
        "part": looked_up(np.array(labels, object), places),
        "contribution": values,
    }


def _largest(
    block: NewBlock, dense: Block | None, terms: Terms, drugs: range, baseline: np.ndarray, members: np.ndarray
) -> _Largest:
    deviations, start = np.nan_to_num(block.deviations(baseline)[1], copy=False), block.values.start
    weights = np.zeros((len(drugs), deviations.shape[1]), np.float32) if dense is None else dense.read()
    found = []
    for drug, own in zip(drugs, weights, strict=True):
        values, sided = deviations * own, terms.take(terms.drug == drug)
        for column, acting, coefficient in zip(sided.feature - start, sided.set, sided.coefficient, strict=True):
            values[:, column] += coefficient * members[acting] * deviations[:, column]
        features = np.broadcast_to(start + np.arange(values.shape[1]), values.shape)
        found.append(_kept(features[None], values[None]))
    return concatenate(*found)


def _merged(*parts: _Largest) -> _Largest:
    return _kept(np.dstack([part.feature for part in parts]), np.dstack([part.value for part in parts]))


def _kept(feature: np.ndarray, value: np.ndarray) -> _Largest:
    count = min(_NAMED, value.shape[2])
    places = np.argpartition(np.abs(value), -count, axis=2)[:, :, -count:]
    return _Largest(np.take_along_axis(feature, places, 2), np.take_along_axis(value, places, 2))
