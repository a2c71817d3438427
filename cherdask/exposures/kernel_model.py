"""The model of one tumour: its likelihood, its prior, and who caused the mutations that were seen.

Each component's part of each channel is a Poisson count whose mean varies by a gamma factor. A channel's total is
taken to be negative binomial, with the mean and variance of that sum.
"""

# In a kernel, np.random is numba's own stream, one for each thread.
# ruff: noqa: NPY002

import math
from typing import Any

import numpy as np

from cherdask.exposures.kernel_types import DISPERSION, LANES, ONE, SCALE, WIDE, ZERO, Chain, Prior
from cherdask.runtime import simd
from cherdask.runtime.jit import entry, step

# An unknown signature is a random spectrum. COSMIC's are about as uneven as gamma draws of this variance.
UNKNOWN_DISPERSION = 3.0
# Of the Student's t for log sizes. Its tails let one tumour be far from the rest of its group.
FREEDOM = 8
# Its left half is this much wider and its right half this much narrower, as with the log of a gamma variable.
SKEW = 0.35
# The scale's tails are heavier still, since a patient's panel may borrow the priors of genomes.
SCALE_FREEDOM = 3

_NEWTON_STEPS = 4
_NO_COUNT = 1e-6
_LOG_T_PEAK = math.lgamma((FREEDOM + 1) / 2) - math.lgamma(FREEDOM / 2) - math.log(FREEDOM * math.pi) / 2
_FRACTION_BITS = 23


@step
def _log_ratio(top: Any, bottom: Any, difference: Any) -> Any:
    """log(top / bottom) in each lane. Their `difference` keeps its 7 digits where the two are nearly equal."""
    bits = simd.reinterpret(bottom)
    power = (simd.reinterpret(top) - bits + (1 << _FRACTION_BITS - 1)) & (-1 << _FRACTION_BITS)
    near = simd.reinterpret(bits + power)
    odd = simd.where(power == 0, difference, top - near) / (top + near)
    even, whole = odd * odd, simd.signed(power) * (math.log(2) / 2**_FRACTION_BITS)
    series = simd.multiply_add(even * even, even * (2 / 7) + 2 / 5, even * (2 / 3) + 2)
    return simd.multiply_add(series, odd, whole)


@step
def _log(values: Any) -> Any:
    return _log_ratio(values, simd.full(LANES, ONE), values - 1)


@step
def _stirling_error(x: Any) -> Any:
    """What Stirling's formula lacks of lgamma(x), to 0.005 from x = 1/3 up."""
    return (x + 0.2) / simd.multiply_add(x + 0.2, x * 12, simd.full(WIDE, np.float32(0.4)))


@step
def _dispersion_of(member: int, chain: Chain) -> np.float32:
    return np.float32(UNKNOWN_DISPERSION if member == len(chain.profiles) - 1 else chain.noise[0])


@step
def expect(chain: Chain, sizes: np.ndarray, places: int) -> None:
    """Set each channel's mean and excess, for these sizes of the first `places`."""
    for block in range(0, len(chain.counts), WIDE):
        mean = excess = simd.full(WIDE, ZERO)
        for place in range(places):
            member = chain.mix.members[place]
            part = simd.load(chain.profiles, (member, block), WIDE) * sizes[place]
            mean, excess = mean + part, simd.multiply_add(part * part, _dispersion_of(member, chain), excess)
        simd.store(chain.mean, block, mean)
        simd.store(chain.excess, block, simd.multiply_add(mean * mean, chain.noise[1], excess))


@entry
def log_likelihood(counts: np.ndarray, mean: np.ndarray, excess: np.ndarray) -> float:
    """Of negative binomials, up to terms in the counts alone."""
    total = simd.full(WIDE, ZERO)
    for block in range(0, len(counts), WIDE):
        seen, expected = simd.load(counts, block, WIDE), simd.load(mean, block, WIDE)
        shape = expected * expected / simd.load(excess, block, WIDE)
        both, pooled, surplus = seen + shape, expected + shape, expected - seen
        terms = seen * _log_ratio(expected * both, simd.maximum(seen, _NO_COUNT) * pooled, shape * surplus)
        terms = terms - shape * _log_ratio(pooled, both, surplus) - _log_ratio(both, shape, seen) * 0.5
        total = total + simd.where(expected == 0, 0, terms + _stirling_error(both) - _stirling_error(shape))
    return np.float64(simd.total(total))


@step
def log_prior_of_sizes(chain: Chain, sizes: np.ndarray) -> float:
    """The density of those with a size above 0 being present, and of their sizes, up to a constant."""
    mix, total = chain.mix, simd.full(LANES, ZERO)
    for block in range(0, mix.length[0] + 1, LANES):
        size, spread = simd.load(sizes, block, LANES), simd.load(mix.spread, block, LANES)
        distance = _log(size) - chain.traits[SCALE] - simd.load(mix.centre, block, LANES)
        distance = distance / simd.where(distance < 0, spread * (1 + SKEW), spread * (1 - SKEW))
        tail = _log(distance * distance * (1 / FREEDOM) + 1) * ((FREEDOM + 1) / 2)
        density = simd.load(mix.odds, block, LANES) + _LOG_T_PEAK - _log(size * spread) - tail
        total = total + simd.where(size == 0, 0, density)
    return np.float64(simd.total(total))


@step
def log_prior_of_traits(prior: Prior, traits: np.ndarray) -> float:
    scale = (traits[SCALE] - prior.centre[SCALE]) / prior.spread[SCALE]
    dispersion = (traits[DISPERSION] - prior.centre[DISPERSION]) / prior.spread[DISPERSION]
    return -(SCALE_FREEDOM + 1) / 2 * math.log(1 + scale * scale / SCALE_FREEDOM) - dispersion * dispersion / 2


@step
def share_out(chain: Chain, caused: np.ndarray) -> None:
    """Draw how many of the tumour's own mutations each member caused."""
    mix, means, spreads = chain.mix, chain.shares[1], chain.shares[2]
    for place in range(mix.length[0]):
        simd.store(means, (place, 0), simd.full(WIDE, ZERO))
        simd.store(spreads, (place, 0), simd.full(WIDE, ZERO))
    for block in range(0, len(chain.counts), WIDE):
        seen = simd.load(chain.counts, block, WIDE)
        pole, root, total, variance = _tilt(chain, block, seen)
        for place in range(mix.length[0]):
            noise, _, tilted = _tilted(chain, place, pole, root)
            own = tilted * (tilted * noise + 1)
            for sums, part in ((means, tilted * (seen / total)), (spreads, own - own * own / variance)):
                simd.store(sums, (place, 0), simd.load(sums, (place, 0), WIDE) + simd.where(seen < _NO_COUNT, 0, part))
    for place in range(mix.length[0]):
        mean = np.float64(simd.total(simd.load(means, (place, 0), WIDE)))
        spread = np.float64(simd.total(simd.load(spreads, (place, 0), WIDE)))
        drawn = np.random.gamma(mean * mean / spread, spread / mean) if mix.length[0] > 1 and spread > 0 else mean
        caused[mix.members[place]] = np.rint(drawn)


@step
def _tilt(chain: Chain, block: int, seen: Any) -> tuple[Any, Any, Any, Any]:
    """Tilt the members' parts of each channel exponentially, until their means add up to the count.

    A part then has the mean `weight / (root - noise * weight)`, and Newton's method on the reciprocal of their sum
    climbs steadily to the root. Returns the last pole, the root's distance from it, and the sum's mean and variance.
    """
    mix, weights = chain.mix, chain.shares[0]
    pole = root = total = variance = simd.full(WIDE, ZERO)
    for place in range(mix.length[0]):
        noise = _dispersion_of(mix.members[place], chain)
        part = simd.load(chain.profiles, (mix.members[place], block), WIDE) * mix.sizes[place]
        weight = part / (part * noise + 1)
        simd.store(weights, (place, 0), weight)
        pole = simd.maximum(pole, weight * noise)
    for place in range(mix.length[0]):
        weight = simd.load(weights, (place, 0), WIDE)
        root = simd.maximum(root, weight * _dispersion_of(mix.members[place], chain) - pole + weight / seen)
    for newton_step in range(_NEWTON_STEPS + 1):
        total = slope = variance = simd.full(WIDE, ZERO)
        for place in range(mix.length[0]):
            noise, gain, tilted = _tilted(chain, place, pole, root)
            total, slope, variance = total + tilted, slope + tilted * gain, variance + tilted * (tilted * noise + 1)
        if newton_step < _NEWTON_STEPS:
            root = root + total * (total / seen - 1) / slope
    return pole, root, total, variance


@step
def _tilted(chain: Chain, place: int, pole: Any, root: Any) -> tuple[np.float32, Any, Any]:
    """A member's dispersion, the factor on its weight, and its tilted mean."""
    noise, weight = _dispersion_of(chain.mix.members[place], chain), simd.load(chain.shares, (0, place, 0), WIDE)
    gain = simd.full(WIDE, ONE) / (pole - weight * noise + root)
    return noise, gain, weight * gain
