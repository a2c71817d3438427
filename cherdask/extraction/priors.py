"""The priors of exposures and signatures, learnt from their last posterior."""

import numpy as np

from cherdask.extraction.cohort import Cohort, padded
from cherdask.extraction.kernel import LOG_SIZE, LOG_SIZE_SQUARED, PRESENT
from cherdask.extraction.regressions import Regressions, prior_of

# Exposures are solved for in units of this many times a tumour's mutations, so that the grid reaches well above them.
UNIT = 4.0

_SURE = 0.999
# Of logs. Narrower than this, a signature could pass for a constant part of all tumours, or the grid would show.
_LEAST_EXPOSURE_VARIANCE, _LEAST_CHANNEL_VARIANCE = 0.5, 0.3
_EVEN_SIGNATURES = 3  # imagined beside the real ones, so that the peaks of a few are not expected of all


def first_exposure_prior(shape: tuple[int, ...]) -> np.ndarray:
    """A new signature is in a fifth of the tumours, with about a seventh of their mutations."""
    return prior_of(np.full(shape, 0.2), np.log(1 / 7 / UNIT), 1.5)


def first_channel_prior(shape: tuple[int, ...]) -> np.ndarray:
    return prior_of(np.full(shape, _SURE), -np.log(shape[1]) - 1, 2.0)


def exposure_prior(exposures: Regressions, cohort: Cohort) -> np.ndarray:
    """How often each signature is present in the *other* tumours of the group, and with how many mutations.

    The whole cohort counts as one more tumour of each group, and so stands in where a group is small.
    """
    present, size, square = exposures.report[[PRESENT, LOG_SIZE, LOG_SIZE_SQUARED]]
    scale = np.log(cohort.totals)
    own = np.array([present, size + present * scale, square + (2 * size + present * scale) * scale]) * cohort.real[0]
    by_group = cohort.group_sums(own)
    carriers, total, total_square = by_group.sum(axis=2, keepdims=True)
    carriers += 1e-3
    centre = total / carriers
    scatter = (by_group[2] - by_group[1] ** 2 / (by_group[0] + 1e-6)).sum(axis=1, keepdims=True)
    freedom = np.maximum(by_group[0] - 1, 0).sum(axis=1, keepdims=True)
    within = np.maximum((scatter + 3) / (freedom + 3), _LEAST_EXPOSURE_VARIANCE)
    overall = np.maximum(total_square / carriers - centre**2, within)

    others, their_total = by_group[:2, :, cohort.groups] - own[:2]
    others = np.maximum(others, 0)
    peers = np.bincount(cohort.groups, cohort.real[0])[cohort.groups] - cohort.real[0]
    rate = (others + (carriers + 0.5) / (cohort.tumours + 1) / 2) / (peers + 0.6)
    return prior_of(
        np.clip(rate, 1e-4, _SURE), (their_total + centre) / (others + 1) - scale, within + overall / (others + 1)
    )


def channel_prior(signatures: Regressions, channels: int) -> np.ndarray:
    """Each signature's channels are log-normal: narrowly if it is flat, and widely if it has peaks.

    A channel that is low in the *other* signatures, as those of rare contexts are, is expected to be low in this one.
    """
    present, size, square = signatures.report[[PRESENT, LOG_SIZE, LOG_SIZE_SQUARED], :, :channels]
    count = present.sum(axis=1, keepdims=True)
    level = size.sum(axis=1, keepdims=True) / (count + 1e-3)
    above = size - present * level
    centre = level + (above.sum(axis=0) - above) / (present.sum(axis=0) - present + _EVEN_SIGNATURES)
    scatter = (square - 2 * centre * size + present * centre**2).sum(axis=1, keepdims=True)
    variance = np.maximum((scatter + 4) / (count + 2), _LEAST_CHANNEL_VARIANCE)
    return prior_of(np.full(signatures.mean.shape, _SURE), padded(centre), variance)
