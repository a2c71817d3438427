"""Describing reported terms in the response's own units: overall, on each side, and in each context.

Effects are least-squares estimates given the baseline and the drug's other reported terms, except those that
track it: a mutation keeps the part of its effect that passes through expression. They are descriptive: the same samples
chose the terms, so effects lean away from zero.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from cherdask.cher.cohort.features import Learnt, carried
from cherdask.cher.cohort.sets import Sides, sides_of
from cherdask.cher.inference.candidates import Candidates
from cherdask.cher.inference.regression import FEWEST_FOR_EFFECT, Z95, Slopes, slopes
from cherdask.cher.rows import distinct_rows, taken
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.kernel_types import EVERYONE
from cherdask.cher.settings import MIN_CARRIERS, MIN_SIDE
from cherdask.cher.terms import Terms
from cherdask.runtime.graph import concatenate

_TRACKING, _TRACKING_Z = 0.2, 4.0  # the least correlation at which one feature tracks another, and its least z


@dataclass(frozen=True)
class Described:
    """For each reported term. Effects are per scale of the feature; NaN where a side cannot show one."""

    coefficient: np.ndarray  # given all other terms, for prediction
    split: np.ndarray  # (term, part) the inside of the split that shows its sides; all false without one
    side: np.ndarray  # where it acts: 0 in all samples, 1 inside, 2 outside
    rests_on: np.ndarray  # for a term of all samples, the side on which alone it shows; else 0
    effect: np.ndarray  # (term, side), like the next two
    error: np.ndarray
    carriers: np.ndarray  # NaN for a continuous feature
    tracks: np.ndarray  # the drug's mutation, fusion or copy number that its feature follows; -1 for none
    reined: np.ndarray  # whether wild responses had to be reined in


@dataclass(frozen=True)
class ByContext:
    """Each reported pair of drug and feature, in each part."""

    drug: np.ndarray
    feature: np.ndarray
    part: np.ndarray
    effect: np.ndarray
    half_width: np.ndarray  # of its 95% interval
    samples: np.ndarray
    carriers: np.ndarray


@dataclass(frozen=True)
class Effects:
    terms: Described
    by_context: ByContext


def describe(span: range, bench: Bench, reported: Candidates, learnt: Learnt, shown: np.ndarray) -> Effects:
    """`shown` has the (feature, sample of the cohort) values of all reported features, as they were imported."""
    features, parts = np.unique(reported.feature), len(bench.space.parts.member)
    numbers, sides = np.empty(0, int), np.empty((0, 3))
    none = Described(
        np.empty(0), np.empty((0, parts), bool), numbers, numbers, sides, sides, sides, numbers, np.empty(0, bool)
    )
    found = [Effects(none, ByContext(numbers, numbers, numbers, *np.empty((4, 0))))]
    reported = taken(reported, slice(*np.searchsorted(reported.drug, [span.start, span.stop])))
    for drug in np.unique(reported.drug):
        terms = taken(reported, reported.drug == drug)
        raw = bench.samples.pooled(shown[np.searchsorted(features, terms.feature)].T[bench.samples.places])
        found.append(_DrugEffects(bench, terms, taken(learnt, terms.feature), raw).described())
    return concatenate(*found)


def predictor_terms(bench: Bench, reported: Candidates, effects: Effects) -> Terms:
    """A row for each part that a term is made of."""
    sets, which = distinct_rows(reported.where)
    signs = np.array([sides_of(where, bench.space.parts.axes).acting for where in sets]).reshape(sets.shape)[which]
    term, part = np.nonzero(signs)
    return Terms(reported.drug[term], reported.feature[term], part, effects.terms.coefficient[term] * signs[term, part])


class _DrugEffects:
    """One drug's regression on the baseline and its reported terms, among its measured samples."""

    def __init__(self, bench: Bench, terms: Candidates, learnt: Learnt, raw: np.ndarray) -> None:
        self.terms, self.drug, self.axes = terms, terms.drug[0], bench.space.parts.axes
        own, self.upstream = bench.responses.of(self.drug), bench.space.upstream[terms.feature]
        used = own.weights > 0
        self.baseline, self.member = bench.samples.baseline[used], bench.samples.members[:, used].astype(float)
        self.values = learnt.scaling.adjust(raw, bench.samples.baseline)[used].astype(float)
        self.known, self.discrete = ~np.isnan(raw[used]), learnt.discrete
        self.carried = carried(raw[used], learnt.usual)
        self.sides = [sides_of(where, self.axes) for where in terms.where]
        self.columns = self.values * (np.array([each.acting for each in self.sides]) @ self.member).T
        self.response, self.tracks = own.values[used], self._tracks()
        self.reined = bool(
            (self._whole_model().effect * terms.z < 0).any() and self._is_turned(own.scores[used] * own.typical)
        )

    def described(self) -> Effects:
        pairs = np.sort(np.unique(self.terms.feature, return_index=True)[1])
        by_context = {self.terms.feature[term]: self._by_context(term) for term in pairs}
        sides = [
            self._resting(term, by_context[feature]) if each.side == 0 else each
            for term, (each, feature) in enumerate(zip(self.sides, self.terms.feature, strict=True))
        ]
        effect, error, carriers = np.stack([self._by_side(term, each) for term, each in enumerate(sides)], axis=1)
        acting, whole = (np.arange(len(sides)), [each.side for each in self.sides]), self._whole_model()
        unshown = np.isnan(effect[acting])
        effect[acting] = np.where(unshown, whole.effect, effect[acting])
        error[acting] = np.where(unshown, whole.error, error[acting])
        is_tracked = np.isin(self.terms.feature, self.tracks)
        split, reined = np.array([each.inside > 0 for each in sides]), np.full(len(sides), self.reined)
        coefficient = np.nan_to_num(np.where(is_tracked, whole.effect, effect[acting]))
        side = np.array(acting[1])
        rests_on = np.array([each.side for each in sides]) - side
        terms = Described(coefficient, split, side, rests_on, effect, error, carriers, self.tracks, reined)
        return Effects(terms, concatenate(*by_context.values()))

    def _beside(self, term: int) -> np.ndarray:
        """The terms that its effect is adjusted for."""
        return (np.arange(len(self.sides)) != term) & (self.tracks != self.terms.feature[term])

    def _whole_model(self) -> Slopes:
        return slopes(self.response, self.columns, self.baseline)

    def _is_turned(self, reined: np.ndarray) -> bool:
        """Whether wild responses are why an effect runs against its evidence. If so, they are reined in from now on."""
        measured, before = self.response, self._whole_model().effect
        self.response = reined.astype(float)
        if not (turned := bool((before * self._whole_model().effect < 0).any())):
            self.response = measured
        return turned

    def _slopes(self, term: int, members: np.ndarray, others: np.ndarray) -> Slopes:
        """In each of the (set, sample) members, which have means of their own, so that a shift is no difference."""
        fixed = np.hstack([self.baseline, self.columns[:, others], members.T])
        return slopes(self.response, self.values[:, term, None] * members.T, fixed)

    def _counts(self, term: int, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The samples with a value in each set, and the carriers among them."""
        return members @ self.known[:, term], members @ self.carried[:, term] * (1 if self.discrete[term] else np.nan)

    def _by_context(self, term: int) -> ByContext:
        others = self._beside(term) & (self.terms.feature != self.terms.feature[term])
        bounds = np.append(EVERYONE, self.axes)
        fitted = [self._slopes(term, self.member[a:b], others) for a, b in pairwise(bounds)]
        effect, error = map(np.concatenate, zip(*fitted, strict=True))
        samples, carriers = self._counts(term, self.member)
        effect[(samples < FEWEST_FOR_EFFECT) | (carriers == 0) | (carriers == samples)] = np.nan
        half_width = error * -special.stdtrit(np.maximum(samples - 2, 1), 0.025)
        pair = np.full(len(effect), self.drug), np.full(len(effect), self.terms.feature[term])
        return ByContext(*pair, np.arange(len(effect)), effect, half_width, samples, carriers)

    def _resting(self, term: int, found: ByContext) -> Sides:
        """For a term of all samples: the smaller side, if the effect shows only there; else no split."""
        clear = np.nan_to_num(np.abs(found.effect / found.half_width)) * (2 * found.samples <= found.samples[EVERYONE])
        clear[found.carriers < MIN_CARRIERS] = 0
        if clear.max() > 1:
            sides = sides_of(np.arange(len(clear)) == clear.argmax(), self.axes)
            effect, error = self._slopes(term, self._both(sides), self._beside(term))
            own, rest = np.nan_to_num(np.abs(effect / error))[:: 1 if sides.side == 1 else -1]
            if rest < Z95 and 2 * special.ndtr(-own) * (len(clear) - 1) < 0.05:  # It is the best of many levels.
                return sides
        return self.sides[term]

    def _both(self, sides: Sides) -> np.ndarray:
        return np.array([sides.inside, sides.outside]) @ self.member

    def _by_side(self, term: int, sides: Sides) -> np.ndarray:
        """(3, side) effects, errors and carriers."""
        found, others = np.full((3, 3), np.nan), self._beside(term)
        for place, members in [(slice(1), self.member[:1]), (slice(1, 3), self._both(sides))][: 1 + (sides.side > 0)]:
            samples, carriers = self._counts(term, members)
            shows = (samples >= MIN_SIDE) & ~(np.minimum(carriers, samples - carriers) < MIN_CARRIERS)
            found[:2, place], found[2, place] = np.where(shows, self._slopes(term, members, others), np.nan), carriers
        return found

    def _tracks(self) -> np.ndarray:
        unit = self.values / np.maximum(np.linalg.norm(self.values, axis=0), 1e-300)
        alike = np.abs(unit.T @ unit) * np.outer(~self.upstream, self.upstream)
        clear = alike.max(axis=1) >= max(_TRACKING, _TRACKING_Z / np.sqrt(len(unit)))
        return np.where(clear, self.terms.feature[alike.argmax(axis=1)], -1)
