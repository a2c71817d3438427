"""The priors of exposures and signatures, learnt from the report of their last sweep."""

import math
from typing import Any

import numpy as np

from cherdask.extraction.kernel import (
    CENTRE,
    CURVATURE,
    LOG_ABSENT,
    LOG_PRESENT,
    LOG_SIZE,
    LOG_SIZE_SQUARED,
    LOG_STEP,
    PRESENT,
)
from cherdask.runtime.jit import kernel

SURE = 0.999

# Of logs. Narrower than this, a signature could pass for a constant part of all tumours, or the grid would show.
_LEAST_EXPOSURE_VARIANCE, _LEAST_CHANNEL_VARIANCE = 0.5, 0.3
_EVEN_SIGNATURES = 3  # imagined beside the real ones, so that the peaks of a few are not expected of all


@kernel(inline="always")
def set_prior(prior: np.ndarray, s: Any, regression: Any, rate: float, centre: float, variance: float) -> None:
    """A coefficient is present at this rate, and its log then has this centre and variance."""
    prior[LOG_ABSENT, s, regression] = math.log(1 - rate)
    prior[LOG_PRESENT, s, regression] = math.log(rate * LOG_STEP / math.sqrt(2 * math.pi * variance))
    prior[CENTRE, s, regression], prior[CURVATURE, s, regression] = centre, 1 / variance


@kernel()
def learn_exposure_prior(
    prior: np.ndarray, report: np.ndarray, totals: np.ndarray, groups: np.ndarray, tumours: int
) -> None:
    """How often each signature is present in the *other* tumours of the group, and with how many mutations.

    The whole cohort counts as one more tumour of each group, and so stands in where a group is small.
    """
    members, log_totals = np.zeros(groups[-1] + 1), np.zeros(len(groups))
    for t in range(tumours):
        members[groups[t]] += 1
        log_totals[t] = math.log(totals[t])
    for s in range(prior.shape[1]):
        present, size = np.zeros(len(groups)), np.zeros(len(groups))
        carriers, sizes, squares = np.zeros(len(members)), np.zeros(len(members)), np.zeros(len(members))
        for t in range(tumours):
            present[t], size[t] = report[PRESENT, s, t], report[LOG_SIZE, s, t] + report[PRESENT, s, t] * log_totals[t]
            carriers[groups[t]] += present[t]
            sizes[groups[t]] += size[t]
            squares[groups[t]] += report[LOG_SIZE_SQUARED, s, t] + (report[LOG_SIZE, s, t] + size[t]) * log_totals[t]
        all_carriers, middle, within, overall = _pooled(carriers, sizes, squares)
        usual_rate = (all_carriers + 0.5) / (tumours + 1)
        for t in range(len(groups)):
            others, peers = max(carriers[groups[t]] - present[t], 0.0), members[groups[t]] - (t < tumours)
            rate = min(max((others + usual_rate / 2) / (peers + 0.6), 1e-4), SURE)
            centre = (sizes[groups[t]] - size[t] + middle) / (others + 1) - log_totals[t]
            set_prior(prior, s, t, rate, centre, within + overall / (others + 1))


@kernel()
def _pooled(carriers: np.ndarray, sizes: np.ndarray, squares: np.ndarray) -> tuple[float, float, float, float]:
    """From each group's sums: all carriers, the mean of their log sizes, and its variance within groups and overall."""
    count, total, total_square, scatter, freedom = 1e-3, 0.0, 0.0, 0.0, 0.0
    for group in range(len(carriers)):
        count, total, total_square = count + carriers[group], total + sizes[group], total_square + squares[group]
        scatter += squares[group] - sizes[group] ** 2 / (carriers[group] + 1e-6)
        freedom += max(carriers[group] - 1, 0.0)
    within = max((scatter + 3) / (freedom + 3), _LEAST_EXPOSURE_VARIANCE)
    return count, total / count, within, max(total_square / count - (total / count) ** 2, within)


@kernel()
def learn_channel_prior(prior: np.ndarray, report: np.ndarray, channels: int) -> None:
    """Each signature's channels are log-normal: narrowly if it is flat, and widely if it has peaks.

    A channel that is low in the *other* signatures, as those of rare contexts are, is expected to be low in this one.
    """
    present, size, square = report[PRESENT], report[LOG_SIZE], report[LOG_SIZE_SQUARED]
    counts, levels = np.zeros(len(size)), np.zeros(len(size))
    above, holders = np.zeros(channels), np.zeros(channels)
    for s in range(len(size)):
        for c in range(channels):
            counts[s] += present[s, c]
            levels[s] += size[s, c]
        levels[s] /= counts[s] + 1e-3
        for c in range(channels):
            above[c] += size[s, c] - present[s, c] * levels[s]
            holders[c] += present[s, c]
    for s in range(len(size)):
        centre, scatter = np.zeros(size.shape[1]), 0.0
        for c in range(channels):
            in_others = above[c] - (size[s, c] - present[s, c] * levels[s])
            centre[c] = levels[s] + in_others / (holders[c] - present[s, c] + _EVEN_SIGNATURES)
            scatter += square[s, c] - 2 * centre[c] * size[s, c] + present[s, c] * centre[c] ** 2
        variance = max((scatter + 4) / (counts[s] + 2), _LEAST_CHANNEL_VARIANCE)
        for c in range(len(centre)):
            set_prior(prior, s, c, SURE, centre[c], variance)
