"""Proposals that add, drop, swap or resize a component.

Signatures overlap, so one can seldom change alone. In each move some of the others, the helpers, make room for it,
by the amounts that least squares suggests. That is a shear, whose Jacobian is 1.
"""

# In a kernel, np.random is numba's own stream, one for each thread.
# ruff: noqa: NPY002

import math

import numpy as np

from cherdask.exposures.kernel_model import expect, part, routine
from cherdask.exposures.kernel_types import SCALE, Chain, Components, Mix, Prior, Quadratic

NOBODY = -1

# These only affect how fast the chain mixes.
_ALL_HELP, _ONE_HELPS = 0.7, 0.2
_FROM_PRIOR, _WIDENING = 0.4, 1.3
_LINEAR_STEP, _LOG_STEP = 2.0, 0.7
_LEAST_VARIANCE = 0.1


@routine
def tune(counts: np.ndarray, components: Components, prior: Prior, chain: Chain) -> None:
    """Fit the quadratic to where the chain stands."""
    mean, excess, quadratic, mix = chain.by_channel[0], chain.by_channel[1], chain.quadratic, chain.mix
    profiles = components.profiles
    expect(components, mix, chain.traits, mean, excess)
    for channel in range(len(counts)):
        quadratic.weights[channel] = 1 / (mean[channel] + excess[channel] + _LEAST_VARIANCE)
    for component in range(len(profiles)):
        quadratic.targets[component] = _weighted(quadratic.weights, profiles[component], counts)
        typical = math.exp(prior.centre[component] + chain.traits[SCALE])
        quadratic.stiffness[component] = 1 / (typical * prior.spread[component]) ** 2
        for other in range(len(profiles)):
            quadratic.products[component, other] = -1.0
    for place in range(mix.length[0]):
        member = mix.members[place]
        quadratic.stiffness[member] = min(quadratic.stiffness[member], (mix.sizes[place] * prior.spread[member]) ** -2)


@part
def propose(components: Components, prior: Prior, chain: Chain) -> float:
    """Write a trial mix. Returns the log of Hastings' ratio, or -inf for an impossible trial."""
    leaving, entering, ratio = _choose(components.likeness, prior.effort, chain)
    profiles, mix, trial, quadratic = components.profiles, chain.mix, chain.trial, chain.quadratic
    others, old = 0, 0.0
    for place in range(mix.length[0]):
        if mix.members[place] == leaving:
            old = mix.sizes[place]
        else:
            trial.members[others], trial.sizes[others] = mix.members[place], mix.sizes[place]
            others += 1
    trial.length[0] = others
    first, helpers = _choose_helpers(others)
    _factorise(profiles, quadratic, trial.members[first:], helpers)

    new = 0.0
    if leaving == entering:
        curvature = _regress(profiles, quadratic, trial.members[first:], helpers, entering)
        if np.random.random() < 0.5:
            new = old + _LINEAR_STEP * np.random.randn() / math.sqrt(curvature + quadratic.stiffness[entering])
        else:
            ratio = _LOG_STEP * np.random.randn()
            new = old * math.exp(ratio)
        _shift(quadratic, trial.sizes[first:], helpers, old - new)
    else:
        if leaving != NOBODY:
            curvature = _regress(profiles, quadratic, trial.members[first:], helpers, leaving)
            _shift(quadratic, trial.sizes[first:], helpers, old)
            best = _slope(profiles, quadratic, trial, first, helpers, leaving) / curvature
            ratio += _log_density(old, best, curvature, prior, leaving, chain.traits[SCALE])
        if entering != NOBODY:
            curvature = _regress(profiles, quadratic, trial.members[first:], helpers, entering)
            best = _slope(profiles, quadratic, trial, first, helpers, entering) / curvature
            new = _draw_size(best, curvature, prior, entering, chain.traits[SCALE])
            ratio -= _log_density(new, best, curvature, prior, entering, chain.traits[SCALE])
            _shift(quadratic, trial.sizes[first:], helpers, -new)
    if entering != NOBODY:
        trial.members[others], trial.sizes[others] = entering, new
        trial.length[0] += 1
    for place in range(trial.length[0]):
        if not trial.sizes[place] > 0:
            return -math.inf
    return ratio if trial.length[0] else -math.inf


@part
def _choose(likeness: np.ndarray, effort: np.ndarray, chain: Chain) -> tuple[int, int, float]:
    """Who leaves, who enters, and the log ratio of the chances of the reverse choice and of this one."""
    mix = chain.mix
    subject = np.searchsorted(chain.choices, np.random.random() * chain.choices[-1])
    present, alike = False, 0.0
    for place in range(mix.length[0]):
        present |= mix.members[place] == subject
        alike += likeness[subject, mix.members[place]]
    if np.random.random() < 0.5:
        return (subject, NOBODY, 0.0) if present else (NOBODY, subject, 0.0)
    if present:
        return subject, subject, 0.0
    remaining, leaving = np.random.random() * alike, mix.members[0]
    for place in range(mix.length[0]):
        if remaining >= 0:
            leaving = mix.members[place]
        remaining -= likeness[subject, mix.members[place]]
    alike_after = likeness[leaving, subject] - likeness[leaving, leaving]
    for place in range(mix.length[0]):
        alike_after += likeness[leaving, mix.members[place]]
    return leaving, subject, math.log(effort[leaving] * alike / (effort[subject] * alike_after))


@part
def _choose_helpers(others: int) -> tuple[int, int]:
    """The first helper's place, and their number."""
    draw = np.random.random()
    if draw < _ALL_HELP or not others:
        return 0, others
    return (int(np.random.random() * others), 1) if draw < _ALL_HELP + _ONE_HELPS else (0, 0)


@part
def _weighted(weights: np.ndarray, left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for channel in range(len(weights)):
        total += weights[channel] * left[channel] * right[channel]
    return total


@part
def _product(profiles: np.ndarray, quadratic: Quadratic, one: int, other: int) -> float:
    if quadratic.products[one, other] < 0:
        product = _weighted(quadratic.weights, profiles[one], profiles[other])
        quadratic.products[one, other] = quadratic.products[other, one] = product
    return quadratic.products[one, other]


@part
def _factorise(profiles: np.ndarray, quadratic: Quadratic, members: np.ndarray, helpers: int) -> None:
    """The diagonal holds reciprocals."""
    factor = quadratic.factor
    for row in range(helpers):
        for column in range(row + 1):
            value = _product(profiles, quadratic, members[row], members[column])
            for inner in range(column):
                value -= factor[row, inner] * factor[column, inner]
            if column < row:
                factor[row, column] = value * factor[column, column]
            else:
                factor[row, row] = 1 / math.sqrt(value + quadratic.stiffness[members[row]])


@part
def _regress(profiles: np.ndarray, quadratic: Quadratic, members: np.ndarray, helpers: int, subject: int) -> float:
    """Set the shifts for `subject`, and return the curvature that is left along that line."""
    factor, shifts = quadratic.factor, quadratic.shifts
    curvature = _product(profiles, quadratic, subject, subject)
    for row in range(helpers):
        value = _product(profiles, quadratic, subject, members[row])
        for inner in range(row):
            value -= factor[row, inner] * shifts[inner]
        shifts[row] = value * factor[row, row]
        curvature -= shifts[row] ** 2
    for row in range(helpers - 1, -1, -1):
        shifts[row] *= factor[row, row]
        for inner in range(row):
            shifts[inner] -= factor[row, inner] * shifts[row]
    return curvature


@part
def _shift(quadratic: Quadratic, sizes: np.ndarray, helpers: int, freed: float) -> None:
    for helper in range(helpers):
        sizes[helper] += freed * quadratic.shifts[helper]


@part
def _slope(profiles: np.ndarray, quadratic: Quadratic, trial: Mix, first: int, helpers: int, subject: int) -> float:
    """Of the quadratic along the line, where `subject` is absent."""
    total = 0.0
    for helper in range(-1, helpers):
        component = subject if helper < 0 else trial.members[first + helper]
        slope = quadratic.targets[component]
        for place in range(trial.length[0]):
            slope -= _product(profiles, quadratic, component, trial.members[place]) * trial.sizes[place]
        total += slope if helper < 0 else -slope * quadratic.shifts[helper]
    return total


@part
def _draw_size(best: float, curvature: float, prior: Prior, subject: int, scale: float) -> float:
    """From about the prior, or else from about the likelihood, folded at 0."""
    if np.random.random() < _FROM_PRIOR:
        return math.exp(prior.centre[subject] + scale + prior.spread[subject] * np.random.randn())
    return abs(max(best, 0.0) + _WIDENING * np.random.randn() / math.sqrt(curvature))


@part
def _log_density(size: float, best: float, curvature: float, prior: Prior, subject: int, scale: float) -> float:
    """Of `_draw_size`."""
    distance = (math.log(size) - prior.centre[subject] - scale) / prior.spread[subject]
    from_prior = math.exp(-(distance**2) / 2) / (size * prior.spread[subject])
    centre, sharpness = max(best, 0.0), math.sqrt(curvature) / _WIDENING
    folds = math.exp(-(((size - centre) * sharpness) ** 2) / 2) + math.exp(-(((size + centre) * sharpness) ** 2) / 2)
    return math.log((_FROM_PRIOR * from_prior + (1 - _FROM_PRIOR) * folds * sharpness) / math.sqrt(2 * math.pi))
