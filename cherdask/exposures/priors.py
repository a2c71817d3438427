"""What a tumour is expected to hold, from the other tumours of its group, then other groups, then general knowledge.

Everything is learnt from sums over tumours. A tumour's own part is taken out of its prior, so that it cannot confirm
its own guess.
"""

import math
from dataclasses import dataclass

import numpy as np

from cherdask.exposures.kernel_model import FREEDOM, SCALE_FREEDOM, SKEW
from cherdask.exposures.kernel_types import DISPERSION, SCALE, TRAITS, Prior
from cherdask.exposures.knowledge import Knowledge
from cherdask.exposures.misfit import least_shares, misfit_of
from cherdask.exposures.replicas import by_replica

# Standard deviations within a group, on the log scale, until it shows its own.
_SIZE_SPREAD, _SCALE_SPREAD, _DISPERSION_SPREAD = 0.75, 0.25, 1.0
# What is expected from outside a group weighs as much as this many of its tumours.
_RATE_WEIGHT, _CENTRE_WEIGHT, _SPREAD_WEIGHT = 2.0, 0.7, 3.0
# And general knowledge weighs as much as this many other groups.
_KNOWLEDGE_WEIGHT = 1.0
# This share of tumours is unlike its group, so however large that is, it cannot rule a signature out.
_ATYPICAL = 0.03
# However rare a signature is, the chain must try it often enough to find it in the one tumour that has it.
_LEAST_EFFORT = 0.02
# How often a signature that could patch a misfit does so. A rarer one of such a size is more likely a patch than real.
_PATCH_RATE = 0.02
# Of the skewed t with a centre of 0 and a spread of 1.
_T_MEAN = -2 * SKEW * math.sqrt(FREEDOM / math.pi) * math.gamma((FREEDOM - 1) / 2) / math.gamma(FREEDOM / 2)
_T_VARIANCE = (1 + 3 * SKEW**2) * FREEDOM / (FREEDOM - 2) - _T_MEAN**2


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
    knowledge: Knowledge
    misfit: float


def experience_from(knowledge: Knowledge, lessons: Lessons) -> Experience:
    """However large another group is, it counts as one example of what groups are like."""

    def of_others(values: np.ndarray) -> np.ndarray:
        return (by_replica(values).sum(axis=0) - by_replica(values)).reshape(values.shape)

    def from_outside(expected: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        total = _KNOWLEDGE_WEIGHT * expected + of_others(sums / (counts + 1))
        return total / (_KNOWLEDGE_WEIGHT + of_others(counts / (counts + 1)))

    count, total = lessons.moments[:, 0], lessons.moments[:, 1]
    rates = from_outside(knowledge.rates, count[:, :-TRAITS], count[:, [SCALE]]) * (knowledge.rates > 0)
    centres = from_outside(knowledge.centres, total, count)
    return Experience(lessons, rates, centres, knowledge, misfit_of(by_replica(lessons.tallies).mean(axis=1)))


def priors_for(
    experience: Experience,
    groups: np.ndarray,
    counts: np.ndarray,
    profiles: np.ndarray,
    own: np.ndarray,
    misfit: np.ndarray,
) -> Prior:
    """The priors of tumours in these `groups`, with these `counts`, whose `own` moments are in the experience."""
    moments, log_totals = experience.lessons.moments[groups] - own, np.log(counts.sum(axis=1))
    present, tumours = np.maximum(moments[:, 0, :-TRAITS], 0), moments[:, 0, [SCALE]]
    outside = experience.rates[groups]
    rates = (outside > 0) * (_RATE_WEIGHT * outside + present) / (_RATE_WEIGHT + tumours)
    rates += _ATYPICAL * (outside - rates)
    with np.errstate(divide="ignore"):
        odds = np.log(rates) - np.log1p(-rates)

    expected = experience.centres[groups]
    expected[:, SCALE] = log_totals
    centres, variances = _predicted(moments, expected)
    variances[:, SCALE] *= (SCALE_FREEDOM - 2) / SCALE_FREEDOM
    # Without a floor, a group could learn that all its tumours have a signature, in amounts that none can show.
    detectable = least_shares(counts, profiles, np.exp(centres[:, DISPERSION]), misfit)
    # Nor can it learn that a size hardly varies, where its tumours cannot measure that.
    share = np.exp(centres[:, :-TRAITS] + (centres[:, SCALE] - log_totals)[:, None])
    unmeasured = _SIZE_SPREAD**2 * np.minimum(detectable / share, 1) ** 2
    variances[:, :-TRAITS] = np.maximum(variances[:, :-TRAITS], unmeasured) / _T_VARIANCE
    floor = np.minimum(np.log(detectable), experience.knowledge.centres[:-TRAITS])
    floor += (log_totals - centres[:, SCALE])[:, None]
    centres[:, :-TRAITS] = np.maximum(centres[:, :-TRAITS] - _T_MEAN * np.sqrt(variances[:, :-TRAITS]), floor)

    effort = (outside > 0) * (np.sqrt(np.maximum(rates, own[:, 0, :-TRAITS])) + _LEAST_EFFORT)
    patching = _PATCH_RATE / (_PATCH_RATE + rates) * ~experience.knowledge.clock_like
    return Prior(*map(np.ascontiguousarray, (odds, centres, np.sqrt(variances), effort, patching)))


def _predicted(moments: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of a further draw from a normal distribution, under the conjugate prior."""
    count, total, squares = np.moveaxis(moments, 1, 0)
    spreads = np.full(count.shape[1], _SIZE_SPREAD)
    spreads[[SCALE, DISPERSION]] = _SCALE_SPREAD, _DISPERSION_SPREAD
    weight = _CENTRE_WEIGHT + count
    centres = (_CENTRE_WEIGHT * expected + total) / weight
    scatter = np.maximum(squares + _CENTRE_WEIGHT * expected**2 - weight * centres**2, 0)
    return centres, (_SPREAD_WEIGHT * spreads**2 + scatter) / (_SPREAD_WEIGHT + count) * (1 + 1 / weight)
