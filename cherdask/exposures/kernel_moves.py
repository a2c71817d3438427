"""Proposals that add, drop, swap or resize a component."""

# In a kernel, np.random is numba's own stream, one for each thread.
# ruff: noqa: NPY002

import math

import numpy as np

from cherdask.exposures.kernel_lines import EVERYBODY, NOBODY, aim, measure, seat, slide
from cherdask.exposures.kernel_types import LANES, SCALE, WIDE, ZERO, Chain, Prior
from cherdask.runtime import simd
from cherdask.runtime.jit import step

# These only affect how fast the chain mixes.
_ALL_HELP, _ONE_HELPS = 0.7, 0.2
_FROM_PRIOR, _WIDTH = 0.4, 0.85
_LINEAR_STEP, _LOG_STEP = 3.2, 1.1
# Its square must not vanish in float32.
_LEAST_SIZE = 1e-6


@step
def propose(chain: Chain, likeness: np.ndarray, prior: Prior) -> tuple[float, bool]:
    """Write the trial's sizes. Returns Hastings' ratio, 0 for an impossible trial, and whether the members change."""
    mix, trial, out, into = chain.mix, chain.trial, chain.lines[0], chain.lines[1]
    guest, scale = mix.length[0], chain.traits[SCALE]
    place, entering, ratio = _choose(chain, likeness, prior.effort)
    helper, resized = _choose_helper(guest, place), place != NOBODY and mix.members[place] == entering
    if entering != NOBODY and not resized:
        seat(chain, prior, guest, entering)
    if place != NOBODY:
        old = mix.sizes[place]
        aim(chain, place, helper, out)
        slide(chain, mix.sizes, out, -old, trial)
        best, curvature = measure(chain, place, out, trial)
        if resized:
            new, ratio = _resized(old, curvature + chain.quadratic.stiffness[place])
            slide(chain, mix.sizes, out, new - old, trial)
        else:
            ratio *= _density(old, best, curvature, prior, mix.members[place], scale)
    if entering != NOBODY and not resized:
        start = mix.sizes if place == NOBODY else trial
        aim(chain, guest, helper, into)
        if place != NOBODY:  # The one who has left cannot help, so the others do its part.
            slide(chain, into, out, -into[place], into)
        best, curvature = measure(chain, guest, into, start)
        new = _draw_size(best, curvature, prior, entering, scale)
        ratio /= _density(new, best, curvature, prior, entering, scale)
        slide(chain, start, into, new, trial)
    length = guest + (entering != NOBODY) - (place != NOBODY)
    present = simd.full(LANES, ZERO)
    for block in range(0, guest + 1, LANES):
        present = simd.where(simd.load(trial, block, LANES) >= _LEAST_SIZE, present + 1, present)
    return ratio if simd.total(present) == length > 0 else 0.0, not resized


@step
def _choose(chain: Chain, likeness: np.ndarray, effort: np.ndarray) -> tuple[int, int, float]:
    """The place that is left, who enters, and the ratio of the chances of the reverse choice and of this one."""
    mix, subject = chain.mix, _choose_subject(chain.choices)
    own, alike = NOBODY, 0.0
    for place in range(mix.length[0]):
        own = place if mix.members[place] == subject else own
        alike += likeness[subject, mix.members[place]]
    if np.random.random() < 0.5:
        return own, subject if own == NOBODY else NOBODY, 1.0
    if own != NOBODY:
        return own, subject, 1.0
    remaining = np.random.random() * alike
    for place in range(mix.length[0]):
        own = place if remaining >= 0 else own
        remaining -= likeness[subject, mix.members[place]]
    leaving = mix.members[own]
    alike_after = likeness[leaving, subject] - likeness[leaving, leaving]
    for place in range(mix.length[0]):
        alike_after += likeness[leaving, mix.members[place]]
    return own, subject, effort[leaving] * alike / (effort[subject] * alike_after)


@step
def _choose_subject(choices: np.ndarray) -> int:
    """The first whose running total reaches a random level. Counting is faster than bisection, which branches."""
    level, below = (1 - np.random.random()) * choices[-1], simd.full(WIDE, np.uint32(0))
    for block in range(0, len(choices), WIDE):
        below = simd.where(simd.load(choices, block, WIDE) < level, below + 1, below)
    return np.int64(simd.total(below))  # type: ignore[return-value]


@step
def _choose_helper(length: int, left: int) -> int:
    draw, others = np.random.random() - _ALL_HELP, length - (left != NOBODY)
    if draw < 0:
        return EVERYBODY
    if draw >= _ONE_HELPS or not others:
        return NOBODY
    helper = int(draw / _ONE_HELPS * others)
    return helper + (0 <= left <= helper)


@step
def _resized(old: float, curvature: float) -> tuple[float, float]:
    """A new size, and Hastings' ratio."""
    stride = 2 * np.random.random() - 1
    if np.random.random() < 0.5:
        return old + _LINEAR_STEP * stride / math.sqrt(curvature), 1.0
    factor = math.exp(_LOG_STEP * stride)
    return old * factor, factor


@step
def _draw_size(best: float, curvature: float, prior: Prior, subject: int, scale: float) -> float:
    """From about the prior, or else from about the likelihood, folded at 0."""
    level = np.random.random()
    distance = _WIDTH * (2 * level - 1) / math.sqrt(2 * level * (1 - level))
    if np.random.random() < _FROM_PRIOR:
        return math.exp(prior.centre[subject] + scale + prior.spread[subject] * distance)
    return abs(max(best, 0.0) + distance / math.sqrt(curvature))


@step
def _density(size: float, best: float, curvature: float, prior: Prior, subject: int, scale: float) -> float:
    """Of `_draw_size`."""
    spread, centre, sharpness = prior.spread[subject], max(best, 0.0), math.sqrt(curvature)
    from_prior = _distance_density((math.log(size) - prior.centre[subject] - scale) / spread) / (size * spread)
    folds = _distance_density((size - centre) * sharpness) + _distance_density((size + centre) * sharpness)
    return _FROM_PRIOR * from_prior + (1 - _FROM_PRIOR) * folds * sharpness


@step
def _distance_density(distance: float) -> float:
    """Student's t with 2 degrees of freedom, which takes no logarithm to draw or to weigh."""
    base = 2 * _WIDTH**2 + distance * distance
    return _WIDTH**2 / (base * math.sqrt(base))
