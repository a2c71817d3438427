"""The average of a drug's resampled models."""

from dataclasses import dataclass

import numpy as np

from cherdask.cher.terms import Models, Terms
from cherdask.runtime.graph import concatenate

_LEAST_TRUST = 0.1
_STABLE = 0.7  # frequency


@dataclass(frozen=True)
class Average:
    """The averaged terms, and those of them whose feature most models held."""

    terms: Terms
    stable: Terms


def average(drugs: range, count: int, *parts: Models) -> Average:
    """Of `count` models for each drug, empty ones included.

    A term that few models chose owes more of its size to luck, so the average trusts it less.
    """
    models = concatenate(*(part.of_drugs(drugs) for part in parts))
    keys = np.column_stack([models.drug, models.feature, models.set]).astype(np.int64)
    distinct, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    same_feature = np.unique(keys[:, :2], axis=0, return_inverse=True)[1].ravel()
    frequency = np.minimum(np.bincount(same_feature)[same_feature] / count, 1)
    trusted = models.coefficient * (_LEAST_TRUST + (1 - _LEAST_TRUST) * frequency)
    drug, feature, sets = distinct.T
    terms = Terms(drug, feature, sets, np.bincount(which.ravel(), trusted, len(distinct)) / count)
    return Average(terms, terms.take(frequency[first] >= _STABLE))
