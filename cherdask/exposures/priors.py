"""What a tumour is expected to hold, from the other tumours of its group, then other groups, then general knowledge.

Everything is learnt from sums over tumours. A tumour's own part is taken out of its prior, so that it cannot confirm
its own guess.
"""

from dataclasses import dataclass

import numpy as np

from cherdask.exposures.kernel_model import FREEDOM
from cherdask.exposures.kernel_types import DISPERSION, SCALE, TRAITS, Prior
from cherdask.exposures.knowledge import Knowledge
from cherdask.exposures.misfit import bias_from, least_shares, misfit_of

# Standard deviations within a group, on the log scale, until it shows its own.
_SIZE_SPREAD, _SCALE_SPREAD, _DISPERSION_SPREAD = 0.7, 0.3, 1.0
# What is expected from outside a group weighs as much as this many of its tumours.
_RATE_WEIGHT, _CENTRE_WEIGHT, _SPREAD_WEIGHT = 2.0, 0.7, 3.0
# And general knowledge weighs as much as this many other groups.
_KNOWLEDGE_WEIGHT = 1.0
_LEAST_EFFORT = 0.02
_SCALE_SHRINK = 0.5
_PEN = 3
_CREDIBLE = 1.0


@dataclass(frozen=True)
class Lessons:
    """What tumours teach: a row for each, or summed into a row for each group."""

    moments: np.ndarray  # (row, power, component + trait): the 0th, 1st and 2nd of each log size and trait
    tallies: np.ndarray  # (row, seen or expected, channel)

    @staticmethod
    def none(rows: int, components: int, channels: int) -> "Lessons":
        return Lessons(np.zeros((rows, 3, components + TRAITS)), np.zeros((rows, 2, channels)))


@dataclass(frozen=True)
class Experience:
    """For each group: its lessons, and the rates and centres that are expected from outside it."""

    lessons: Lessons
    rates: np.ndarray
    centres: np.ndarray
    usual: np.ndarray  # the centres of general knowledge
    misfit: float
    clock: np.ndarray


def experience_from(knowledge: Knowledge, lessons: Lessons) -> Experience:
    """However large another group is, it counts as one example of what groups are like."""

    def from_outside(expected: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        means, weights = sums / (counts + 1), counts / (counts + 1)
        total = _KNOWLEDGE_WEIGHT * expected + means.sum(axis=0) - means
        return total / (_KNOWLEDGE_WEIGHT + weights.sum(axis=0) - weights)

    count, total = lessons.moments[:, 0], lessons.moments[:, 1]
    rates = from_outside(knowledge.rates, count[:, :-TRAITS], count[:, [SCALE]]) * (knowledge.rates > 0)
    centres = from_outside(knowledge.centres, total, count)
    return Experience(
        lessons, rates, centres, knowledge.centres, misfit_of(lessons.tallies), knowledge.rates.max(axis=0) > 0.5
    )


def credible(moments: np.ndarray, totals: np.ndarray, experience: Experience) -> np.ndarray:
    """These tumours' moments, without the components that are so small that they may only patch the misfit."""
    count, total = moments[:, 0, :-TRAITS], moments[:, 1, :-TRAITS]
    shares = np.exp(total / np.maximum(count, 1e-9) + moments[:, 1, [SCALE]]) / totals[:, None]
    kept = np.ones(moments[:, 0].shape)
    kept[:, :-TRAITS] = shares >= _CREDIBLE * np.sqrt(experience.misfit) * np.exp(experience.usual[:-TRAITS])
    kept[:, :-TRAITS] = np.maximum(kept[:, :-TRAITS], experience.clock)
    return moments * kept[:, None]


def priors_for(
    experience: Experience, groups: np.ndarray, counts: np.ndarray, profiles: np.ndarray, own: Lessons
) -> Prior:
    """The priors of tumours in these `groups`, with these `counts`, whose `own` lessons are in the experience."""
    count, total, squares = np.moveaxis(experience.lessons.moments[groups] - own.moments, 1, 0)
    count = np.maximum(count, 0)
    outside = experience.rates[groups]
    rates = (outside > 0) * (_RATE_WEIGHT * outside + count[:, :-TRAITS]) / (_RATE_WEIGHT + count[:, [SCALE]])

    expected, spreads = experience.centres[groups], np.full(count.shape[1], _SIZE_SPREAD)
    expected[:, SCALE] = np.log(counts.sum(axis=1))
    spreads[[SCALE, DISPERSION]] = _SCALE_SPREAD, _DISPERSION_SPREAD
    # The predictions of a normal distribution with unknown mean and variance, under the conjugate prior.
    weight = _CENTRE_WEIGHT + count
    centres = (_CENTRE_WEIGHT * expected + total) / weight
    scatter = np.maximum(squares + _CENTRE_WEIGHT * expected**2 - weight * centres**2, 0)
    variances = (_SPREAD_WEIGHT * spreads**2 + scatter) / (_SPREAD_WEIGHT + count) * (1 + 1 / weight)
    variances[:, :-TRAITS] *= (FREEDOM - 2) / FREEDOM
    variances[:, SCALE] *= _SCALE_SHRINK

    with np.errstate(divide="ignore"):
        odds = np.log(rates) - np.log1p(-rates)
    # Or a group could learn that all its tumours have a signature, in amounts that none of them can show.
    shares = least_shares(counts, profiles, np.exp(centres[:, DISPERSION]), experience.misfit)
    least = np.minimum(np.log(shares), experience.usual[:-TRAITS]) + (expected - centres)[:, [SCALE]]
    centres[:, :-TRAITS] = np.maximum(centres[:, :-TRAITS], least)
    odds -= _PEN * ((count[:, [SCALE]] == 0) & (rates < 0.5))
    effort = (outside > 0) * (np.sqrt(np.maximum(rates, own.moments[:, 0, :-TRAITS])) + _LEAST_EFFORT)
    bias = bias_from(experience.lessons.tallies[groups] - own.tallies, experience.misfit)
    return Prior(*map(np.ascontiguousarray, (odds, centres, np.sqrt(variances), effort, bias)))
