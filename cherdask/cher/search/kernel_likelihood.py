"""The evidence for one more term. This is the only place that knows the likelihood.

A term with column d tilts the distribution of each sample's score s by exp(t d s). The untilted distribution is the
scores' own, so the likelihood ratio has mean 1 under the null however skewed the response and however few the carriers.
For normal scores it is that of least squares.
"""

import math

import numpy as np

from cherdask.cher.search.kernel_types import Residual
from cherdask.runtime import simd
from cherdask.runtime.jit import entry, kernel

# The prior variances of a term's z: of effects that a screen shows only with luck, and of those that it shows plainly.
WEAK, STRONG = 6.0, 40.0

_STEP, _REACH = 0.25, 24  # the cumulants are tabled at multiples of the step, up to 6 either way
_BIN, _BINS = 0.125, 96  # and the scores counted in bins, up to 12 deviations
_SCORES = _BIN * np.arange(-_BINS, _BINS + 1)
_GROWTH = np.exp(np.outer(_STEP * np.arange(-_REACH, _REACH + 1), _SCORES))
_LANES, _DOT_LANES = 8, 32
_MOST_EXPLAINED = 0.99
_NEWTON_STEPS, _CLOSE_ENOUGH = 12, 0.05


@kernel()
def cumulants_of(score: np.ndarray, root: np.ndarray) -> np.ndarray:
    """(3, node) the log of the mean of exp(u × score) over the measured samples, and its two derivatives in u."""
    table = np.zeros((3, len(_GROWTH)))
    _tabulate(table, np.zeros((3, len(_SCORES))), score, root)
    return table


@entry
def _tabulate(table: np.ndarray, by_bin: np.ndarray, score: np.ndarray, root: np.ndarray) -> None:
    counts, once, twice, measured = by_bin[0], by_bin[1], by_bin[2], 0
    for i in range(len(score)):
        measured += root[i] > 0
    per_bin = math.sqrt(measured / max(dot(score, score), 1e-300)) / _BIN  # The fit has made residuals too small.
    for i in range(len(score)):
        if root[i] > 0:
            place = min(max(score[i] * per_bin + _BINS, 0.0), 2 * _BINS - 1e-9)
            below = int(place)
            counts[below] += below + 1 - place
            counts[below + 1] += place - below
    for each in range(len(counts)):
        once[each] = counts[each] * _SCORES[each]
        twice[each] = once[each] * _SCORES[each]
    for node in range(len(_GROWTH)):
        total = dot(counts, _GROWTH[node])
        table[0, node] = math.log(total / measured)
        table[1, node] = dot(once, _GROWTH[node]) / total
        table[2, node] = max(dot(twice, _GROWTH[node]) / total - table[1, node] ** 2, 1e-9)


@entry
def deviance(column: np.ndarray, z: float, cumulants: np.ndarray) -> float:
    """Twice the log likelihood ratio of a unit column whose product with the scores is z. It is near z²."""
    tilt, low, high, best = abs(z), 0.0, 1e6, 0.0
    sign = 1.0 if z > 0 else -1.0
    for _ in range(_NEWTON_STEPS):
        values = slopes = curves = simd.full(_LANES, 0.0)
        for i in range(0, len(column), _LANES):
            d = simd.load_until(column, i, len(column), _LANES) * sign
            u = d * tilt
            node = simd.floor(simd.minimum(simd.maximum(u / _STEP + (_REACH + 0.5), 0.0), 2.0 * _REACH))
            off, second = u - (node - _REACH) * _STEP, simd.look_up(cumulants[2], node)
            first, bend = simd.look_up(cumulants[1], node), off * second
            values = values + (simd.look_up(cumulants[0], node) + off * (first + bend / 2))
            slopes = slopes + d * (first + bend)
            curves = curves + d * d * second
        value, slope = tilt * abs(z) - simd.total(values), abs(z) - simd.total(slopes)
        curve = simd.total(curves) + 1e-12
        best = max(best, value)
        if slope * slope < 2 * curve * _CLOSE_ENOUGH:
            return 2 * max(best, value + slope * slope / (2 * curve))
        low, high = (tilt, high) if slope > 0 else (low, tilt)
        step = min(tilt + slope / curve, 3 * tilt)
        tilt = step if low < step < high else (low + high) / 2
    return 2 * best


@kernel(inline="always")
def log_factor(z_squared: np.ndarray | float, variance: np.ndarray | float) -> np.ndarray | float:
    """The log Bayes factor of an effect whose z has this prior variance."""
    return (z_squared * variance / (1 + variance) - np.log1p(variance)) / 2


@kernel()
def log_bayes_factor(z_squared: float, strong_share: float) -> float:
    weak = math.log(1 - strong_share) + log_factor(z_squared, WEAK)
    strong = math.log(strong_share) + log_factor(z_squared, STRONG)
    return log_sum(weak, strong)


@kernel()
def log_sum(one: float, other: float) -> float:
    return max(one, other) + math.log1p(math.exp(-abs(one - other)))


@entry
def z_of(column: np.ndarray, residual: Residual, strata: np.ndarray) -> float:
    """The signed root of the likelihood ratio statistic of a whitened column, which it overwrites.

    The spreads were measured with the term's effect still in them, which matters where it rests on few samples.
    """
    for i in range(len(column)):
        column[i] *= residual.spread[i]
    length, inverse = dot(column, column), 0.0
    for stratum in range(len(residual.counts)):
        own = column[strata[stratum] : strata[stratum + 1]]
        inverse += (dot(own, own) / length) ** 2 / residual.counts[stratum]
    scale = 1 / math.sqrt(length)
    for i in range(len(column)):
        column[i] *= scale
    freedom, z = min(1 / inverse, residual.freedom), dot(column, residual.score)
    explained = min(deviance(column, z, residual.cumulants) / freedom, _MOST_EXPLAINED)
    return math.copysign(math.sqrt(-freedom * math.log1p(-explained)), z)


@entry
def dot(a: np.ndarray, b: np.ndarray) -> float:
    sums = simd.full(_DOT_LANES, 0.0)
    for i in range(0, len(a), _DOT_LANES):
        left, right = simd.load_until(a, i, len(a), _DOT_LANES), simd.load_until(b, i, len(a), _DOT_LANES)
        sums = simd.multiply_add(left, right, sums)
    return simd.total(sums)
