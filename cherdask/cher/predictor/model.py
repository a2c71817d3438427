"""A predictor, and what one block of features adds to its predictions.

A prediction is the baseline times an intercept, plus a weight on every feature, plus terms that act in some samples.
"""

from dataclasses import dataclass, replace

import numpy as np

from cherdask.cher.cohort.features import PreparedBlock
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.predictor.ridge import feature_weights
from cherdask.cher.search.columns import Source, wanted_columns
from cherdask.cher.search.kernel_types import EVERYONE
from cherdask.cher.terms import Terms
from cherdask.runtime.graph import concatenate


@dataclass(frozen=True)
class Predictor:
    """The models of the drugs from `first` on. Ridge is kept as duals, since drugs × features may not fit in memory."""

    first: int
    intercept: np.ndarray  # (drug, baseline column); NaN for a drug that was not fitted
    margin: np.ndarray  # (drug, baseline column, bound) from a prediction to the ends of its interval
    terms: Terms
    dual: np.ndarray | None = None  # (drug, training sample) float32; None if the terms are all there is

    @property
    def drugs(self) -> range:
        return range(self.first, self.first + len(self.intercept))

    @property
    def sided(self) -> Terms:
        """The terms that are no part of the weights."""
        return self.terms if self.dual is None else self.terms.take(self.terms.set != EVERYONE)


def block_weights(block: PreparedBlock, train: Samples, gains: np.ndarray, predictor: Predictor) -> np.ndarray:
    """(drug, feature) float32: ridge's weights, and the terms that act in all samples."""
    assert predictor.dual is not None
    weights = feature_weights(block, train, gains, predictor.dual)
    shared = predictor.terms.take(predictor.terms.set == EVERYONE).in_block(block.place)
    weights[shared.drug - predictor.first, shared.feature - block.place.start] += shared.coefficient
    return weights


def contribution(
    drugs: range, place: slice, adjusted: np.ndarray, members: np.ndarray, weights: np.ndarray | None, terms: Terms
) -> np.ndarray:
    """(drug, sample) what the (sample, feature) block at `place` adds to the predictions."""
    total = terms.in_block(place).sum(drugs, place, adjusted, members)
    return total if weights is None else total + weights.astype(np.float64) @ adjusted.T


def term_sums(sources: list[Source], samples: Samples, drugs: range, *lists: Terms) -> np.ndarray:
    """(list, drug, sample) what each list's terms in these blocks add up to. A block without any is not read."""
    own = [terms.of_drugs(drugs) for terms in lists]
    columns = concatenate(*wanted_columns(sources, samples, concatenate(*own).feature))
    own = [terms.take(np.isin(terms.feature, columns.feature)) for terms in own]
    given = drugs, slice(0, len(columns.feature)), columns.values.T, samples.members
    return np.array([replace(terms, feature=columns.rows(terms.feature)).sum(*given) for terms in own])


def added(*parts: np.ndarray) -> np.ndarray:
    return np.asarray(sum(parts))
