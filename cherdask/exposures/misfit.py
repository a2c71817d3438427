"""How far the given signatures are from a cohort's own.

A tissue's version of a signature is never quite the reference's, and each sequencing pipeline has its bias. The tumours
of a group all share that error, so they would all vote for whichever further signatures happen to patch it. Instead,
each channel has a bias in each group: a gamma factor whose variance, the misfit, is learnt. It is about 0 where the
signatures are exact.
"""

import numpy as np
from scipy.special import gammaln

from cherdask.exposures.kernel_model import UNKNOWN_DISPERSION
from cherdask.exposures.kernel_types import DISPERSION, TRAITS

_MISFITS = np.geomspace(1e-6, 0.5, 100)
# Twice the log likelihood ratio by which a misfit must beat none: a test at about 1 in 1,000.
_EVIDENCE = 10
# A signature's usual share must stand this many standard errors above what the misfit alone could mimic.
_NOISE_ERRORS, _MISFIT_ERRORS = 3.0, 6.0
# A spectrum is unexplained if its cosine is below this, after allowing for its noise and for so many errors of that.
LEAST_COSINE, _WOBBLES = 0.95, 3


def channel_tallies(
    counts: np.ndarray, profiles: np.ndarray, states: np.ndarray, bias: np.ndarray, misfit: float
) -> np.ndarray:
    """(tumour, 2, channel): mutations seen, and expected without bias, as Poisson counts that would tell as much."""
    sizes = states[:, :-TRAITS]
    noise = np.exp(states[:, [DISPERSION]]).repeat(sizes.shape[1], axis=1)
    noise[:, -1] = UNKNOWN_DISPERSION
    plain, excess = np.einsum("tk,kc->tc", sizes, profiles), np.einsum("tk,kc->tc", noise * sizes**2, profiles**2)
    weights = 1 / (1 / (plain * bias) + excess / plain**2 + misfit)
    seen = weights * counts / (plain * bias)
    return np.stack([seen * (weights.sum(axis=1) / seen.sum(axis=1))[:, None], weights / bias], axis=1)


def misfit_of(tallies: np.ndarray) -> float:
    """The likeliest variance of the biases, from each group's summed tallies."""
    seen, expected = (tallies[:, row][tallies[:, 1] > 0] for row in range(2))

    def evidence(shape: float) -> float:
        spread = gammaln(shape + seen) - gammaln(shape) - seen * np.log(shape + expected)
        return float(np.sum(spread - shape * np.log1p(expected / shape)))

    evidences = np.array([evidence(1 / misfit) for misfit in _MISFITS])
    return float(_MISFITS[evidences.argmax()]) if 2 * (evidences.max() - evidences[0]) > _EVIDENCE else 0.0


def bias_from(tallies: np.ndarray, misfit: float) -> np.ndarray:
    """The posterior mean of each channel's bias."""
    seen, expected = np.moveaxis(np.maximum(tallies, 0), -2, 0)
    return (1 + misfit * seen) / (1 + misfit * expected)


def least_shares(counts: np.ndarray, profiles: np.ndarray, dispersion: np.ndarray, misfit: float) -> np.ndarray:
    """(tumour, component): the smallest share that could be detected, against that tumour's spectrum."""
    smooth = counts + 0.5
    inverse = smooth.sum(axis=1, keepdims=True) / smooth
    noise = inverse / counts.sum(axis=1, keepdims=True) + dispersion[:, None]
    weights = 1 / (_NOISE_ERRORS**2 * noise + _MISFIT_ERRORS**2 * misfit)
    sums, squares = (np.einsum("tc,kc->tk", weights * inverse**power, profiles**power) for power in (1, 2))
    return np.maximum(squares - sums**2 / weights.sum(axis=1, keepdims=True), 1e-9) ** -0.5


def misfits(counts: np.ndarray, signatures: np.ndarray, exposure: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    """Whether each spectrum is far from its reconstruction, beyond the noise that is usual in its group."""
    mean = np.einsum("tk,kc->tc", exposure, signatures)
    excess = dispersion[:, None] * np.einsum("tk,kc->tc", exposure**2, signatures**2)
    variance = mean + excess
    # The variance of a negative binomial's squared deviation is about variance + variance² (2 + 6 / shape).
    wobble = np.sqrt((variance + variance**2 * (2 + 6 * excess / np.maximum(mean, 1e-9) ** 2)).sum(axis=1))
    beyond = ((counts - mean) ** 2 - variance).sum(axis=1) - _WOBBLES * wobble
    return beyond > (1 - LEAST_COSINE**2) * (counts**2).sum(axis=1)
