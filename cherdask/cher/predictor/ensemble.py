"""The average of a drug's resampled models."""

from dataclasses import dataclass

import numpy as np

from cherdask.cher.terms import Models, Terms

_LEAST_TRUST = 0.5  # Held-out R² is level from 0.3 to 0.6, and lower at either end.
_STABLE = 0.7  # frequency


@dataclass(frozen=True)
class Average:
    """The averaged terms, and those of them whose feature most models held."""

    terms: Terms
    stable: Terms

    def of_drugs(self, drugs: range) -> "Average":
        return Average(self.terms.of_drugs(drugs), self.stable.of_drugs(drugs))


def average(models: Models, count: int) -> Average:
    """Of `count` models for each drug, empty ones included.

    A term that few models chose owes more of its size to luck, so the average trusts it less.
    """
    pair = np.unique(models.drug * (models.feature.max(initial=0) + 1) + models.feature, return_inverse=True)[1]
    frequency = (np.bincount(np.unique(pair * count + models.resample) // count) / count)[pair]
    _, first, which = np.unique(pair * (models.set.max(initial=0) + 1) + models.set, True, True)
    trusted = models.coefficient * (_LEAST_TRUST + (1 - _LEAST_TRUST) * frequency)
    coefficient = np.bincount(which, trusted, len(first)) / count
    terms = Terms(models.drug[first], models.feature[first], models.set[first], coefficient)
    return Average(terms, terms.take(frequency[first] >= _STABLE))
