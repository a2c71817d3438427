"""What a tumour is expected to hold, from the other tumours of its group, then other groups, then general knowledge.

Everything is learnt from moments: sums over tumours of the 0th, 1st and 2nd powers of each log size and trait.
A tumour's own moments are taken out of its prior, so that it cannot confirm its own guess.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cherdask.exposures.kernel_model import FREEDOM
from cherdask.exposures.kernel_types import DISPERSION, SCALE, TRAITS, Prior

# By COSMIC's names: the clock-like signatures, which nearly all tumours have, and those of many cancer types.
_CLOCK_LIKE, _CLOCK_LIKE_RATE = {"SBS1", "SBS5", "ID1", "ID2"}, 0.9
_WIDESPREAD = {"SBS2", "SBS3", "SBS13", "SBS17a", "SBS17b", "SBS18", "SBS40", "SBS40a", "DBS2", "DBS4", "ID5", "ID8"}
_WIDESPREAD_RATE = 0.2
# How many of the other signatures a tumour is expected to have, however many are offered.
_OTHERS_PRESENT, _MOST_RATE = 1.5, 0.4
_UNKNOWN_RATE = 0.01
# A signature's usual share runs from the first, if it has one peak, to the second, if it is flat. A small part of a
# flat one could not be detected, so to expect it would make "present" meaningless.
_PEAKED_SHARE, _FLAT_SHARE = 0.06, 0.45
_UNKNOWN_SHARE = 0.15
_DISPERSION = 0.02
# Standard deviations within a group, on the log scale.
_SIZE_SPREAD, _SCALE_SPREAD, _DISPERSION_SPREAD = 0.7, 0.3, 1.0
# What is expected from outside a group weighs as much as this many of its tumours.
_RATE_WEIGHT, _CENTRE_WEIGHT, _SPREAD_WEIGHT = 2.0, 0.7, 3.0
# And general knowledge weighs as much as this many other groups.
_KNOWLEDGE_WEIGHT = 1.0
_LEAST_EFFORT = 0.02


@dataclass(frozen=True)
class Knowledge:
    """What is expected before any tumour is seen."""

    rates: np.ndarray  # (group, component): the chance of being present; 0 where it is not allowed
    centres: np.ndarray  # (component + trait)


@dataclass(frozen=True)
class Experience:
    """For each group: its tumours' moments, and what is expected from outside it."""

    moments: np.ndarray  # (group, power, component + trait)
    rates: np.ndarray
    centres: np.ndarray


def general_knowledge(names: Sequence[str], profiles: np.ndarray, allowed: np.ndarray) -> Knowledge:
    """`profiles` is (signature, channel), and `allowed` is (group, signature)."""
    named = np.array([_CLOCK_LIKE_RATE * (n in _CLOCK_LIKE) + _WIDESPREAD_RATE * (n in _WIDESPREAD) for n in names])
    others = (allowed & (named == 0)).sum(axis=1, keepdims=True)
    expected = _OTHERS_PRESENT + (not named.any())
    rates = allowed * np.maximum(named, np.minimum(_MOST_RATE, expected / np.maximum(others, 1)))
    evenness = 1 / (profiles.shape[1] * (profiles**2).sum(axis=1))
    shares = _PEAKED_SHARE + (_FLAT_SHARE - _PEAKED_SHARE) * evenness
    centres = np.log([*shares, _UNKNOWN_SHARE, 1, _DISPERSION])
    return Knowledge(np.column_stack([rates, np.full(len(rates), _UNKNOWN_RATE)]), centres)


def experience_from(knowledge: Knowledge, moments: np.ndarray) -> Experience:
    """However large another group is, it counts as one example of what groups are like."""

    def from_outside(expected: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        means, weights = sums / (counts + 1), counts / (counts + 1)
        total = _KNOWLEDGE_WEIGHT * expected + means.sum(axis=0) - means
        return total / (_KNOWLEDGE_WEIGHT + weights.sum(axis=0) - weights)

    present, tumours = moments[:, 0, :-TRAITS], moments[:, 0, [SCALE]]
    rates = from_outside(knowledge.rates, present, tumours) * (knowledge.rates > 0)
    return Experience(moments, rates, from_outside(knowledge.centres, moments[:, 1], moments[:, 0]))


def priors_for(experience: Experience, groups: np.ndarray, totals: np.ndarray, own: np.ndarray) -> Prior:
    """The priors of tumours in these `groups`, with these mutations, whose `own` moments are in the experience."""
    count, total, squares = np.moveaxis(experience.moments[groups] - own, 1, 0)
    count = np.maximum(count, 0)
    outside = experience.rates[groups]
    rates = (outside > 0) * (_RATE_WEIGHT * outside + count[:, :-TRAITS]) / (_RATE_WEIGHT + count[:, [SCALE]])

    expected, spreads = experience.centres[groups], np.full(count.shape[1], _SIZE_SPREAD)
    expected[:, SCALE] = np.log(totals)
    spreads[[SCALE, DISPERSION]] = _SCALE_SPREAD, _DISPERSION_SPREAD
    # The predictions of a normal distribution with unknown mean and variance, under the conjugate prior.
    weight = _CENTRE_WEIGHT + count
    centres = (_CENTRE_WEIGHT * expected + total) / weight
    scatter = np.maximum(squares + _CENTRE_WEIGHT * expected**2 - weight * centres**2, 0)
    variances = (_SPREAD_WEIGHT * spreads**2 + scatter) / (_SPREAD_WEIGHT + count) * (1 + 1 / weight)
    variances[:, :-TRAITS] *= (FREEDOM - 2) / FREEDOM
    variances[:, SCALE] *= _SCALE_SHRINK

    effort = (outside > 0) * (np.sqrt(np.maximum(rates, own[:, 0, :-TRAITS])) + _LEAST_EFFORT)
    with np.errstate(divide="ignore"):
        odds = np.log(rates) - np.log1p(-rates)
    return Prior(*map(np.ascontiguousarray, (odds, centres, np.sqrt(variances), effort)))


_SCALE_SHRINK = 0.5
