"""Describing reported terms in the response's own units: where each acts, how much, and what could stand in.

Effects are least-squares estimates given the baseline and the drug's other reported terms. They are
descriptive: the same samples chose the terms, so effects lean away from zero.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from cherdask.cher.cohort.features import CARRIER, NON_CARRIER
from cherdask.cher.inference.evidence import Arrays
from cherdask.cher.search.gathered import Gathered
from cherdask.cher.search.kernel_types import INSIDE, OUTSIDE, SHARED
from cherdask.cher.settings import MIN_CARRIERS, MIN_SIDE
from cherdask.runtime.graph import concatenate

_LEVEL = 0.05  # of the test that the sides differ
_CLEAR_Z = 2.5  # an effect this clear on the weaker side, in the same direction, is an effect everywhere


class _Estimates(NamedTuple):
    """Of one term. `effect` and `error` are (split, side); NaN where a side cannot show an effect."""

    overall: float
    overall_error: float
    effect: np.ndarray
    error: np.ndarray
    difference_z: np.ndarray


def describe(span: range, prepared: Gathered, reported: Arrays) -> Arrays:
    """For each reported term of the drugs in `span`: its context, and effects per standard deviation."""
    parts = [_describe_drug(prepared, drug, reported) for drug in span]
    return concatenate(*parts)


def _describe_drug(prepared: Gathered, drug: int, reported: Arrays) -> Arrays:
    """The ranks hold the evidence. If a few extreme values turn an effect against them, the ranks describe it too."""
    terms = {name: reported[name][reported["drug"] == drug] for name in ("feature", "kind", "split")}
    described = _effects(prepared, terms, prepared.responses.values[drug])
    on_ranks = False
    if len(terms["feature"]):
        ranked = _effects(prepared, terms, _rescaled_scores(prepared, drug))
        if on_ranks := bool((coefficients(described) * coefficients(ranked) < 0).any()):
            described = ranked
    return described | {"on_ranks": np.full(len(terms["feature"]), on_ranks)}


def coefficients(described: Arrays) -> np.ndarray:
    """Each term's effect where it acts."""
    return described["effect"][np.arange(len(described["kind"])), described["kind"]]


def _rescaled_scores(prepared: Gathered, drug: int) -> np.ndarray:
    """The normal scores, with the spread that the response has within contexts once its tails are cut back."""
    response, scores = prepared.responses.values[drug, :, None], prepared.responses.scores[drug]
    cut_back = np.clip(response, *np.nanquantile(np.unique(response), [0.05, 0.95], method="nearest"))
    residual = cut_back - prepared.samples.baseline @ prepared.samples.regress(cut_back)
    return scores * np.nanmean(np.abs(residual)) / np.nanmean(np.abs(scores))


def _effects(prepared: Gathered, terms: Arrays, response: np.ndarray) -> Arrays:
    count = len(terms["feature"])
    kind, split = np.full(count, SHARED), np.full(count, -1)
    effect, error, carriers = np.full((3, count, 3), np.nan)
    described = {"kind": kind, "split": split, "effect": effect, "error": error, "carriers": carriers}
    if not count:
        return described
    measured = ~np.isnan(response)
    sides = np.stack([prepared.sides, prepared.rests], axis=1)[:, :, measured]
    adjusted = prepared.columns(terms["feature"])[measured]
    model = _Model(prepared, response, prepared.term_columns(terms["feature"], terms["kind"], terms["split"])[measured])
    states = [_states(prepared, feature, measured) for feature in terms["feature"]]
    estimates = [model.estimate(k, adjusted[:, k], _can_show(states[k], sides)) for k in range(count)]
    for k, estimate in enumerate(estimates):
        kind[k], split[k] = _context(estimate, terms["split"][k], _carrier_freedom(states[k], sides))
    if (kind != SHARED).any():
        split[split < 0] = np.bincount(split[kind != SHARED]).argmax()
    for k, estimate in enumerate(estimates):
        effect[k, SHARED], error[k, SHARED] = estimate.overall, estimate.overall_error
        acts = [np.ones(measured.sum(), bool)]
        if split[k] >= 0:
            effect[k, 1:], error[k, 1:] = estimate.effect[split[k]], estimate.error[split[k]]
            acts += list(sides[split[k]])
        if (state := states[k]) is not None:
            carriers[k, : len(acts)] = [np.sum(state[side] == CARRIER) for side in acts]
    return described


def _states(prepared: Gathered, feature: int, measured: np.ndarray) -> np.ndarray | None:
    row = prepared.carrier_row[feature]
    return prepared.carriers[row, measured] if row >= 0 else None


def _can_show(states: np.ndarray | None, sides: np.ndarray) -> np.ndarray:
    """(split, side) whether there are the samples and carriers to see an effect there."""
    enough = sides.sum(axis=2) >= MIN_SIDE
    if states is not None:
        for state in (CARRIER, NON_CARRIER):
            enough &= (sides & (states == state)).sum(axis=2) >= MIN_CARRIERS
    return enough


def _carrier_freedom(states: np.ndarray | None, sides: np.ndarray) -> np.ndarray:
    """(split,) degrees of freedom for comparing the sides. A few carriers say little about their own spread."""
    if states is None:
        return np.full(len(sides), np.inf)
    counts = [
        (side & (states == state)).sum(axis=1) for side in sides.swapaxes(0, 1) for state in (CARRIER, NON_CARRIER)
    ]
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

    def __init__(self, prepared: Gathered, response: np.ndarray, terms: np.ndarray) -> None:
        measured = ~np.isnan(response)
        baseline = prepared.samples.baseline[measured]
        self.fixed = linalg.orth(baseline / np.maximum(np.linalg.norm(baseline, axis=0), 1e-300), 1e-7)
        self.terms = terms - self.fixed @ (self.fixed.T @ terms)
        self.duals = np.linalg.pinv(self.terms, 1e-7)
        self.response = response[measured, None]
        self.inside = prepared.sides[:, measured].T.astype(float)
        self.outside = prepared.rests[:, measured].T.astype(float)
        self.freedom = max(len(terms) - self.fixed.shape[1] - terms.shape[1] - 1, 1)
        unit = np.unique(prepared.samples.groups[measured], return_inverse=True)[1]
        self.by_group = sparse.csr_array((np.ones(len(unit)), (unit, np.arange(len(unit)))))

    def estimate(self, term: int, values: np.ndarray, can_show: np.ndarray) -> _Estimates:
        splits = self.inside.shape[1]
        stacked = np.hstack(
            [self.response, values[:, None], values[:, None] * self.inside, values[:, None] * self.outside, self.inside]
        )
        y, whole, inside, outside, shift = np.split(
            self._free(term, stacked), [1, 2, 2 + splits, 2 + 2 * splits], axis=1
        )
        weight = _weights(whole)
        overall = np.sum(weight * y)
        overall_error = self._error(weight, y - whole * overall)[0]
        # Each side has a mean of its own, so that a shift between the sides is not taken for a difference.
        y, inside, outside = (_without(part, shift) for part in (y, inside, outside))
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
