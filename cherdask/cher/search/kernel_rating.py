"""The odds of each shortlisted feature as a model's next term, and the contexts where it would act."""

import math
from typing import NamedTuple

import numpy as np

from cherdask.cher.search.kernel_likelihood import WEAK, log_bayes_factor, log_sum, z_of
from cherdask.cher.search.kernel_model import fill_column, residual_of, whiten
from cherdask.cher.search.kernel_types import BARRED, EVERYONE, Model, Parts, Residual, Rules, Shortlist, Target
from cherdask.runtime import simd
from cherdask.runtime.jit import entry, kernel, step

_MOMENT, _LENGTH = 0, 1
_LANES = 32
_WHOLE, _ONE_LEVEL, _SEVERAL, _SHAPES = range(4)
_OCCAM = math.log1p(WEAK) / 2


class Ratings(NamedTuple):
    """For each feature of a shortlist. One that could not come near the best is BARRED."""

    log_odds: np.ndarray  # over all sets
    where: np.ndarray  # (feature, part) its likeliest set
    z: np.ndarray  # signed, in that set


class _Guesses(NamedTuple):
    """For each feature and shape."""

    log_odds: np.ndarray
    sets: np.ndarray


class _Levels(NamedTuple):
    """By part. All but the sizes are for one feature at a time."""

    sizes: np.ndarray
    sums: np.ndarray
    is_open: np.ndarray
    order: np.ndarray
    keys: np.ndarray


class _Rating(NamedTuple):
    log_odds: float
    z: float


@kernel()
def rate(
    target: Target, shortlist: Shortlist, parts: Parts, rules: Rules, model: Model, terms: int, margin: float
) -> Ratings:
    """Rate each feature in all samples, its best level and its best several, in the order of a quick, generous guess.

    That goes on until the guess falls `margin` under the best, or under even odds.
    """
    residual = residual_of(target, shortlist, parts, rules, model, terms)
    count, width, samples = len(shortlist.row), len(parts.member), len(residual.root)
    rated = Ratings(np.full(count, BARRED), np.zeros((count, width), np.bool_), np.zeros(count))
    probes, sizes = np.empty((width, 2, samples), np.float32), np.zeros(width)
    _fill_probes(probes, sizes, residual, parts)
    guesses = _Guesses(np.full((count, _SHAPES), BARRED), np.zeros((count, _SHAPES, width), np.bool_))
    levels = _Levels(sizes, np.zeros((width, 2)), np.zeros(width, np.bool_), np.zeros(width, np.int64), np.zeros(width))
    _guess_all(guesses, levels, probes, shortlist, parts, rules, model, terms)
    scratch = np.zeros(samples), np.full(count, BARRED)
    _rate_best(rated, guesses.log_odds.ravel(), guesses.sets, scratch, shortlist, parts, rules, residual, margin)
    return rated


@kernel()
def z_scores(values: np.ndarray, rows: np.ndarray, residual: Residual, strata: np.ndarray) -> np.ndarray:
    """Of these rows of (column, sample) values, each as a further term."""
    z, column = np.zeros(len(rows)), np.zeros(values.shape[1])
    for place in range(len(rows)):
        for i in range(len(column)):
            column[i] = values[rows[place], i]
        if whiten(column, residual.root, strata, residual.basis):
            z[place] = z_of(column, residual, strata)
    return z


@entry
def strongest(values: np.ndarray) -> int:
    best = 0
    for place in range(len(values)):
        if values[place] > values[best]:
            best = place
    return best


@entry
def _fill_probes(probes: np.ndarray, sizes: np.ndarray, residual: Residual, parts: Parts) -> None:
    for part in range(len(sizes)):
        size = 0
        for i in range(np.uint64(parts.span[part, 0]), np.uint64(parts.span[part, 1])):
            root = residual.root[i] * residual.spread[i] * parts.member[part, i]
            probes[part, _MOMENT, i] = root * residual.score[i]
            probes[part, _LENGTH, i] = root * root
            size += root > 0
        sizes[part] = size


@entry
def _guess_all(
    guesses: _Guesses,
    levels: _Levels,
    probes: np.ndarray,
    shortlist: Shortlist,
    parts: Parts,
    rules: Rules,
    model: Model,
    terms: int,
) -> None:
    for feature in range(len(shortlist.row)):
        prior = shortlist.log_prior[feature]
        if prior[0] > BARRED:
            _open_parts(levels.is_open, feature, parts, model, terms)
            _sums(levels.sums, shortlist.values[shortlist.row[feature]], probes, parts.span)
            _guess_sets(guesses.log_odds[feature], guesses.sets[feature], levels, parts.axes, rules, prior)


@entry
def _rate_best(
    rated: Ratings,
    waiting: np.ndarray,
    sets: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    shortlist: Shortlist,
    parts: Parts,
    rules: Rules,
    residual: Residual,
    margin: float,
) -> None:
    (column, likeliest), best = scratch, 0.0
    for _ in range(len(waiting)):
        place = strongest(waiting)
        if waiting[place] < best - margin:
            break
        waiting[place], feature = BARRED, place // _SHAPES
        where = sets[feature, place % _SHAPES]
        rating = _rate_term(column, feature, where, shortlist, parts, rules, residual)
        if rating.log_odds > likeliest[feature]:
            likeliest[feature], rated.z[feature] = rating.log_odds, rating.z
            for part in range(len(where)):
                rated.where[feature, part] = where[part]
        rated.log_odds[feature] = log_sum(rated.log_odds[feature], rating.log_odds)
        best = max(best, rated.log_odds[feature])


@entry
def _open_parts(is_open: np.ndarray, feature: int, parts: Parts, model: Model, terms: int) -> None:
    """A feature's second term may only take other levels of the axis of its first."""
    for part in range(len(is_open)):
        is_open[part] = True
    for term in range(terms):
        if model.feature[term] == feature:
            is_open[EVERYONE] = False
            for axis in range(len(parts.axes) - 1):
                same_axis = False
                for part in range(parts.axes[axis], parts.axes[axis + 1]):
                    same_axis |= model.where[term, part]
                for part in range(parts.axes[axis], parts.axes[axis + 1]):
                    is_open[part] &= same_axis and not model.where[term, part]


@step
def _sums(sums: np.ndarray, values: np.ndarray, probes: np.ndarray, span: np.ndarray) -> None:
    for part in range(len(span)):
        moment = length = simd.full(_LANES, np.float32(0))
        stop = span[part, 1]
        for i in range(span[part, 0], stop, _LANES):
            own = simd.load_until(values, i, stop, _LANES)
            moment = simd.multiply_add(own, simd.load_until(probes[part, _MOMENT], i, stop, _LANES), moment)
            length = simd.multiply_add(own * own, simd.load_until(probes[part, _LENGTH], i, stop, _LANES), length)
        sums[part, _MOMENT], sums[part, _LENGTH] = simd.total(moment), simd.total(length) + 1e-12


@entry
def _guess_sets(
    guess: np.ndarray, sets: np.ndarray, by_part: _Levels, axes: np.ndarray, rules: Rules, log_prior: np.ndarray
) -> None:
    """Mark one feature's likeliest set of each shape, and guess its log odds.

    With an axis's levels in the order of their z, only the sets from either end are tried.
    """
    sizes, sums, is_open, order, keys = by_part
    if is_open[EVERYONE]:
        sets[_WHOLE, EVERYONE] = True
        guess[_WHOLE] = _guess(sums[EVERYONE, _MOMENT], sums[EVERYONE, _LENGTH], log_prior)
        guess[_WHOLE] += rules.part_log_prior[EVERYONE]
    for axis in range(len(axes) - 1):
        levels = 0
        for part in range(axes[axis], axes[axis + 1]):
            if is_open[part]:
                key = sums[part, _MOMENT] / math.sqrt(sums[part, _LENGTH])
                place = levels
                while place and keys[place - 1] < key:
                    keys[place], order[place] = keys[place - 1], order[place - 1]
                    place -= 1
                keys[place], order[place] = key, part
                levels += 1
        for from_top in range(2):
            moment = length = size = doubt = 0.0
            for taken in range(1, min(levels + 1, axes[axis + 1] - axes[axis])):
                part = order[taken - 1 if from_top else levels - taken]
                moment, length = moment + sums[part, _MOMENT], length + sums[part, _LENGTH]
                size += sizes[part]
                doubt += sums[part, _LENGTH] ** 2 / (sizes[part] + rules.spread_freedom)
                # As in `z_of`, a strong effect has swollen its own levels' spread. This is that correction, roughly.
                explained = min(moment * moment * doubt / length**3, 1.0)
                odds = _guess(moment, length * (1 - 0.6 * explained), log_prior)
                odds += rules.set_log_prior[axis, taken] if taken > 1 else rules.part_log_prior[part]
                shape = _SEVERAL if taken > 1 else _ONE_LEVEL
                if odds > guess[shape] and rules.least_side <= size <= sizes[EVERYONE] - rules.least_side:
                    guess[shape] = odds
                    for each in range(len(is_open)):
                        sets[shape, each] = False
                    for place in range(taken):
                        sets[shape, order[place if from_top else levels - 1 - place]] = True


@kernel(inline="always")
def _guess(moment: float, length: float, log_prior: np.ndarray) -> float:
    """The log odds for normal scores, where the model takes nothing from the feature; without the set's prior."""
    return moment * moment / (2 * length) + log_prior[int(moment > 0)] - _OCCAM


@entry
def _rate_term(
    column: np.ndarray,
    feature: int,
    where: np.ndarray,
    shortlist: Shortlist,
    parts: Parts,
    rules: Rules,
    residual: Residual,
) -> _Rating:
    carries, log_prior = shortlist.carries[shortlist.row[feature]], 0.0
    carriers = 0
    for part in range(len(where)):
        if where[part]:
            log_prior = rules.part_log_prior[part]
            for i in range(np.uint64(parts.span[part, 0]), np.uint64(parts.span[part, 1])):
                carriers += carries[i] & (residual.root[i] * parts.member[part, i] > 0)
    for axis in range(len(parts.axes) - 1):
        levels = 0
        for part in range(parts.axes[axis], parts.axes[axis + 1]):
            levels += where[part]
        if levels > 1:
            log_prior = rules.set_log_prior[axis, levels]
    if carriers < rules.least_carriers:
        return _Rating(BARRED, 0.0)
    fill_column(column, shortlist.values[shortlist.row[feature]], where, parts)
    if not whiten(column, residual.root, parts.strata, residual.basis):
        return _Rating(BARRED, 0.0)
    z = z_of(column, residual, parts.strata) / math.sqrt(shortlist.dependence[feature])
    log_prior += shortlist.log_prior[feature, int(z > 0)]
    return _Rating(log_prior + log_bayes_factor(z * z, rules.strong_share), z)
