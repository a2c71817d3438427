"""Describing reported terms in the response's own units: where each acts, how much, and what could stand in.

Effects are least-squares estimates given the baseline and the drug's other reported terms. They are
descriptive: the same samples chose the terms, so effects lean away from zero.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from cherdask.cher.evidence import term_columns
from cherdask.cher.kernel_types import CARRIER, INSIDE, NON_CARRIER, OUTSIDE, SHARED
from cherdask.cher.preparation import columns
from cherdask.cher.settings import MIN_CARRIERS, MIN_SIDE
from cherdask.runtime.graph import concatenate
from cherdask.runtime.tasks import Arrays

_LEVEL = 0.05  # of the test that the sides differ
_CLEAR_Z = 2.5  # an effect this clear on the weaker side, in the same direction, is an effect everywhere


class _Estimates(NamedTuple):
    """Of one term. `effect` and `error` are (split, side); NaN where a side cannot show an effect."""

    overall: float
    overall_error: float
    effect: np.ndarray
    error: np.ndarray
    difference_z: np.ndarray


def describe(prepared: Arrays, span: range, reported: Arrays) -> Arrays:
    """For each reported term of the drugs in `span`: its context, and effects per standard deviation."""
    parts = [_describe_drug(prepared, drug, reported) for drug in span]
    return concatenate(*parts)


def _describe_drug(prepared: Arrays, drug: int, reported: Arrays) -> Arrays:
    feature, kind, split = (reported[name][reported["drug"] == drug] for name in ("feature", "kind", "split"))
    count = len(feature)
    described = {
        "kind": np.full(count, SHARED),
        "split": np.full(count, -1),
        "effect": np.full((count, 3), np.nan),
        "error": np.full((count, 3), np.nan),
        "carriers": np.full((count, 3), np.nan),
    }
    if not count:
        return described
    measured = ~np.isnan(prepared["response"][:, drug])
    sides = prepared["sides"][:, measured]
    adjusted = columns(prepared, feature)[measured]
    model = _Model(prepared, drug, measured, term_columns(adjusted, sides, kind, split))
    states = [_states(prepared, each, measured) for each in feature]
    estimates = [model.estimate(k, adjusted[:, k], _can_show(states[k], sides)) for k in range(count)]
    for k in range(count):
        described["kind"][k], described["split"][k] = _context(
            estimates[k], split[k], _carrier_freedom(states[k], sides)
        )
    specific = described["split"][described["kind"] != SHARED]
    for k, estimate in enumerate(estimates):
        if described["split"][k] < 0 and len(specific):
            described["split"][k] = np.bincount(specific).argmax()
        described["effect"][k, SHARED], described["error"][k, SHARED] = (estimate.overall, estimate.overall_error)
        acts = [np.ones(measured.sum(), bool)]
        if (shown := described["split"][k]) >= 0:
            described["effect"][k, 1:], described["error"][k, 1:] = (estimate.effect[shown], estimate.error[shown])
            acts += [sides[shown], ~sides[shown]]
        if (state := states[k]) is not None:
            described["carriers"][k, : len(acts)] = [np.sum(state[side] == CARRIER) for side in acts]
    return described


def _states(prepared: Arrays, feature: int, measured: np.ndarray) -> np.ndarray | None:
    row = prepared["carrier_row"][feature]
    return prepared["carriers"][row, measured] if row >= 0 else None


def _can_show(states: np.ndarray | None, sides: np.ndarray) -> np.ndarray:
    """(split, side) whether there are the samples and carriers to see an effect there."""
    both = np.stack([sides, ~sides], axis=1)
    enough = both.sum(axis=2) >= MIN_SIDE
    if states is not None:
        for state in (CARRIER, NON_CARRIER):
            enough &= (both & (states == state)).sum(axis=2) >= MIN_CARRIERS
    return enough


def _carrier_freedom(states: np.ndarray | None, sides: np.ndarray) -> np.ndarray:
    """(split,) degrees of freedom for comparing the sides. A few carriers say little about their own spread."""
    if states is None:
        return np.full(len(sides), np.inf)
    counts = [(side & (states == state)).sum(axis=1) for side in (sides, ~sides) for state in (CARRIER, NON_CARRIER)]
    return np.maximum(np.min(counts, axis=0) - 1, 1)


def _context(estimate: _Estimates, split: int, freedom: np.ndarray) -> tuple[int, int]:
    """The side where the effect is, or SHARED; and the split to show it by, or -1.

    The split that the search chose for the term is tested alone. Any other must stand out among all splits.
    """
    z = np.abs(estimate.effect / estimate.error)
    everywhere = (z.min(axis=1) > _CLEAR_Z) & (estimate.effect.prod(axis=1) > 0)
    own = np.arange(len(z)) == split
    differs = estimate.difference_z > -special.stdtrit(freedom, _LEVEL / 2 / np.where(own, 1, len(z)))
    specific = differs & ~everywhere
    if not specific.any():
        return SHARED, split
    best = split if (specific & own).any() else int(np.where(specific, estimate.difference_z, 0).argmax())
    inside, outside = np.abs(estimate.effect[best]) if z[best].min() <= _CLEAR_Z else z[best]
    stronger = INSIDE if inside >= outside else OUTSIDE
    # The larger estimate may be the noise of a small side, and then no side is shown to hold the effect.
    return (stronger, best) if z[best, stronger - INSIDE] > _CLEAR_Z else (SHARED, split)


class _Model:
    """One drug's regression on the baseline and its reported terms, from which one term at a time is freed."""

    def __init__(self, prepared: Arrays, drug: int, measured: np.ndarray, terms: np.ndarray) -> None:
        baseline = prepared["baseline"][measured]
        self.fixed = linalg.orth(baseline / np.maximum(np.linalg.norm(baseline, axis=0), 1e-300), 1e-7)
        self.terms = terms - self.fixed @ (self.fixed.T @ terms)
        self.duals = np.linalg.pinv(self.terms, 1e-7)
        self.response = prepared["response"][measured, drug][:, None]
        self.inside = prepared["sides"][:, measured].T.astype(float)
        self.freedom = max(len(terms) - self.fixed.shape[1] - terms.shape[1] - 1, 1)
        unit = np.unique(prepared["groups"][measured], return_inverse=True)[1]
        self.by_group = sparse.csr_array((np.ones(len(unit)), (unit, np.arange(len(unit)))))

    def estimate(self, term: int, values: np.ndarray, can_show: np.ndarray) -> _Estimates:
        splits = self.inside.shape[1]
        stacked = np.hstack([self.response, values[:, None], values[:, None] * self.inside, self.inside])
        y, whole, inside, shift = np.split(self._free(term, stacked), [1, 2, 2 + splits], axis=1)
        weight = _weights(whole)
        overall = np.sum(weight * y)
        overall_error = self._error(weight, y - whole * overall)[0]
        # Each side has a mean of its own, so that a shift between the sides is not taken for a difference.
        y, inside, outside = (_without(part, shift) for part in (y, inside, whole - inside))
        weights = [_weights(_without(inside, outside)), _weights(_without(outside, inside))]
        effect = np.stack([np.sum(weight * y, axis=0) for weight in weights], axis=1)
        residual = y - inside * effect[:, 0] - outside * effect[:, 1]
        error = np.stack([self._error(weight, residual) for weight in weights], axis=1)
        effect, error = (np.where(can_show & (error > 0), part, np.nan) for part in (effect, error))
        difference = np.abs(effect[:, 0] - effect[:, 1])
        spread = np.maximum(self._error(weights[0] - weights[1], residual), 1e-300)
        return _Estimates(overall, overall_error, effect, error, difference / spread)

    def _free(self, term: int, values: np.ndarray) -> np.ndarray:
        """What the baseline and all terms but this one leave of the values."""
        values = values - self.fixed @ (self.fixed.T @ values)
        slopes, dual = self.duals @ values, self.duals[term]
        return values - self.terms @ slopes + np.outer(dual / max(dual @ dual, 1e-300), slopes[term])

    def _error(self, weights: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The larger of the usual standard error and one that allows for unequal spread and related samples."""
        usual = np.sum(weights**2, axis=0) * np.mean(residual**2, axis=0)
        robust = np.sum((self.by_group @ (weights * residual)) ** 2, axis=0)
        return np.sqrt(np.maximum(usual, robust) * len(residual) / self.freedom)


def _weights(values: np.ndarray) -> np.ndarray:
    """What multiplies the response to give each column's slope; 0 for a column with nothing in it."""
    squares = np.sum(values**2, axis=0)
    return values / np.where(squares > 1e-6, squares, np.inf)


def _without(values: np.ndarray, other: np.ndarray) -> np.ndarray:
    return values - other * np.sum(_weights(other) * values, axis=0)
