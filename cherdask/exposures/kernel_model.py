"""The model of one tumour: its likelihood, its prior, and who caused the mutations that were seen.

Each component's part of each channel is a Poisson count whose mean varies by a gamma factor. A channel's total is
taken to be negative binomial, with the mean and variance of that sum.
"""

# In a kernel, np.random is numba's own stream, one for each thread.
# ruff: noqa: NPY002

import math

import numpy as np

from cherdask.exposures.kernel_types import DISPERSION, SCALE, Components, Mix, Prior
from cherdask.runtime.jit import kernel

# An unknown signature is a random spectrum. COSMIC's are about as uneven as gamma draws of this variance.
UNKNOWN_DISPERSION = 3.0
# Of the Student's t for log sizes. Its tails let one tumour be far from the rest of its group.
FREEDOM = 8
# Its left half is this much wider and its right half this much narrower, as with the log of a gamma variable.
SKEW = 0.35
# The scale's tails are heavier still, since a patient's panel may borrow the priors of genomes.
SCALE_FREEDOM = 3

# Sums may be reordered, so that loops over the channels use vector instructions.
part = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, fastmath={"reassoc", "contract", "nsz"})
routine = kernel(_nrt=False, fastmath={"reassoc", "contract", "nsz"})

_NEWTON_STEPS = 4
_LOG_T_PEAK = math.lgamma((FREEDOM + 1) / 2) - math.lgamma(FREEDOM / 2) - math.log(FREEDOM * math.pi) / 2


@part
def _log_ratio(top: float, bottom: float) -> float:
    """log(top / bottom) to 9 digits, in arithmetic that can be vectorised, which the C library's cannot."""
    bits = np.float64(bottom).view(np.int64)
    power = (np.float64(top).view(np.int64) - bits + (1 << 51)) >> 52
    near = np.int64(bits + (power << 52)).view(np.float64)
    odd = (top - near) / (top + near)
    even = odd * odd
    return power * math.log(2) + odd * (2 + even * (2 / 3 + even * (2 / 5 + even * (2 / 7 + even * (2 / 9)))))


@part
def _stirling_error(x: float) -> float:
    """What Stirling's formula lacks of lgamma(x), to 0.005 from x = 1/3 up."""
    return (x + 0.2) / (12 * x * (x + 0.2) + 0.4)


@part
def _dispersion_of(member: int, profiles: np.ndarray, traits: np.ndarray) -> float:
    return UNKNOWN_DISPERSION if member == len(profiles) - 1 else math.exp(traits[DISPERSION])


@part
def expect(components: Components, mix: Mix, traits: np.ndarray, mean: np.ndarray, excess: np.ndarray) -> None:
    """Each channel's mean, and its variance beyond Poisson's."""
    for channel in range(len(mean)):
        mean[channel] = excess[channel] = 0.0
    profiles, dispersion = components.profiles, math.exp(traits[DISPERSION])
    for place in range(mix.length[0]):
        member, size = mix.members[place], mix.sizes[place]
        profile, noise = profiles[member], UNKNOWN_DISPERSION if member == len(profiles) - 1 else dispersion
        for channel in range(len(mean)):
            expected = size * profile[channel]
            mean[channel] += expected
            excess[channel] += noise * expected * expected
    for channel in range(len(mean)):
        excess[channel] += components.misfit * mean[channel] * mean[channel]


@routine
def log_likelihood(counts: np.ndarray, mean: np.ndarray, excess: np.ndarray) -> float:
    """Of negative binomials, up to terms in the counts alone."""
    total = 0.0
    for channel in range(len(counts)):
        seen, expected = counts[channel], mean[channel]
        shape = expected * expected / excess[channel]
        both, pooled = seen + shape, expected + shape
        total += seen * _log_ratio(expected * both, max(seen, 1e-9) * pooled) + shape * _log_ratio(both, pooled)
        total += _stirling_error(both) - _stirling_error(shape) - 0.5 * _log_ratio(both, shape)
    return total


@part
def log_prior(prior: Prior, mix: Mix, traits: np.ndarray) -> float:
    """The density of the members, their sizes and the traits, up to a constant."""
    scale = (traits[SCALE] - prior.centre[SCALE]) / prior.spread[SCALE]
    dispersion = (traits[DISPERSION] - prior.centre[DISPERSION]) / prior.spread[DISPERSION]
    total = -(SCALE_FREEDOM + 1) / 2 * math.log(1 + scale * scale / SCALE_FREEDOM) - dispersion * dispersion / 2
    tails = spreads = 1.0
    for place in range(mix.length[0]):
        member, log_size = mix.members[place], math.log(mix.sizes[place])
        distance = (log_size - traits[SCALE] - prior.centre[member]) / prior.spread[member]
        distance /= 1 + SKEW if distance < 0 else 1 - SKEW
        tails *= 1 + distance * distance / FREEDOM
        spreads *= prior.spread[member]
        total += prior.odds[member] + _LOG_T_PEAK - log_size
    return total - (FREEDOM + 1) / 2 * math.log(tails) - math.log(spreads)


@routine
def share_out(
    counts: np.ndarray, profiles: np.ndarray, mix: Mix, traits: np.ndarray, scratch: np.ndarray, caused: np.ndarray
) -> None:
    """Draw how many of the tumour's own mutations each member caused.

    In each channel the parts are tilted exponentially until their means add up to the count. A part then has the
    mean `weight / (root - pole)`, and Newton's method on the reciprocal of their sum climbs steadily to the root.
    """
    root, total, slope, variance = scratch[0], scratch[1], scratch[2], scratch[3]
    channels, members = range(len(counts)), range(mix.length[0])
    for channel in channels:
        root[channel] = 0.0
    for place in members:
        profile, noise = profiles[mix.members[place]], _dispersion_of(mix.members[place], profiles, traits)
        for channel in channels:
            weight = _weight(mix.sizes[place] * profile[channel], noise)
            root[channel] = max(root[channel], weight * (noise + 1 / max(counts[channel], 1e-9)))
    for newton_step in range(_NEWTON_STEPS + 1):
        for channel in channels:
            if newton_step:
                root[channel] += total[channel] * (total[channel] / max(counts[channel], 1e-9) - 1) / slope[channel]
            total[channel] = slope[channel] = variance[channel] = 0.0
        for place in members:
            profile, noise = profiles[mix.members[place]], _dispersion_of(mix.members[place], profiles, traits)
            for channel in channels:
                weight = _weight(mix.sizes[place] * profile[channel], noise)
                gain = 1 / (root[channel] - noise * weight)
                total[channel] += weight * gain
                slope[channel] += weight * gain * gain
                variance[channel] += weight * gain * (1 + noise * weight * gain)
    for place in members:
        profile, noise = profiles[mix.members[place]], _dispersion_of(mix.members[place], profiles, traits)
        mean = spread = 0.0
        for channel in channels:
            weight = _weight(mix.sizes[place] * profile[channel], noise)
            tilted = weight / (root[channel] - noise * weight)
            own = tilted * (1 + noise * tilted)
            mean += tilted * counts[channel] / total[channel]
            spread += own * (1 - own / variance[channel])
        drawn = np.random.gamma(mean * mean / spread, spread / mean) if spread > 1e-6 else mean
        caused[mix.members[place]] = np.rint(drawn)


@part
def _weight(expected: float, noise: float) -> float:
    return expected / (1 + noise * expected)
