"""How far the given signatures are from a cohort's own.

A tissue's version of a signature is never quite the reference's, and each sequencing pipeline has its bias. The tumours
of a group all share that error, so they would all vote for whichever further signatures happen to patch it. Instead,
each channel has a bias in each group: a gamma factor whose variance, the misfit, is learnt. It is about 0 where the
signatures are exact.
"""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from cherdask.exposures.kernel_model import UNKNOWN_DISPERSION
from cherdask.exposures.kernel_types import DISPERSION, TRAITS, Fit
from cherdask.exposures.replicas import by_replica, replicated

_LOG_MISFITS = (math.log(1e-6), math.log(0.5))
# Twice the log likelihood ratio by which a misfit must beat none: a test at about 1 in 1,000.
_EVIDENCE = 10
# A bias of more standard deviations than this would take the place of a signature's peak.
_MOST_BIAS = 2.5
# A tumour's own misfit is this many times what its residuals show, since signatures have patched the rest. It is
# at most that of the worst cancer types among real genomes.
_PATCHED, _PATCHED_ALONE, _MOST_OWN_MISFIT = 2.0, 8.0, 0.1
# So many tumours with others in their group halve the doubt that signatures are exact; such a misfit restores it.
_PEERS, _PLAIN_MISFIT = 5, 0.01
# A share is detectable at this many standard errors of the noise, and of the misfit. The second is larger, since the
# misfit follows the sequence context as signatures do, and so mimics them better than independent errors would.
_NOISE_ERRORS, _MISFIT_ERRORS = 3.0, 8.0
# For the same reason, a group's misfit moves its exposures more than the chain's draws show: by this many times the
# variance that is put down to it.
_UNSEEN_VARIANCE = 1.5
# A spectrum is unexplained if its cosine is below this, after allowing for its noise and for so many errors of that.
LEAST_COSINE, _WOBBLES = 0.95, 3


def channel_tallies(counts: np.ndarray, profiles: np.ndarray, states: np.ndarray, fit: Fit) -> np.ndarray:
    """(tumour, 2, channel): mutations seen, and expected without bias, as Poisson counts that would tell as much."""
    sizes, bias = states[:, :-TRAITS].astype(float), fit.bias
    noise = np.exp(states[:, [DISPERSION]]).repeat(sizes.shape[1], axis=1)
    noise[:, -1] = UNKNOWN_DISPERSION
    plain, excess = sizes @ profiles, (noise * sizes**2) @ profiles**2
    weights = 1 / (1 / (plain * bias) + excess / plain**2 + fit.misfit[:, None])
    seen = weights * counts / (plain * bias)
    return np.stack([seen * (weights.sum(axis=1) / seen.sum(axis=1))[:, None], weights / bias], axis=1)


def misfit_of(tallies: np.ndarray) -> float:
    """The likeliest variance of the biases, from each group's summed tallies."""
    seen, expected = (tallies[:, row][tallies[:, 1] > 0] for row in range(2))

    def surprise(log_misfit: float) -> float:
        shape = math.exp(-log_misfit)
        spread = gammaln(shape + seen) - gammaln(shape) - seen * np.log(shape + expected)
        return float(np.sum(shape * np.log1p(expected / shape) - spread))

    best = minimize_scalar(surprise, bounds=_LOG_MISFITS, options={"xatol": 0.02})
    return math.exp(best.x) if 2 * (surprise(_LOG_MISFITS[0]) - best.fun) > _EVIDENCE else 0.0


def inexactness(misfit: float) -> float:
    """From 0, where the signatures are exact, to 1, where they plainly are not."""
    return min(misfit / _PLAIN_MISFIT, 1)


def fit_of(counts: np.ndarray, plain: np.ndarray | None, tallies: np.ndarray, misfit: float, peers: int) -> Fit:
    """From the `tallies` of each tumour's peers, and its expected counts without bias, if it has been fitted before.

    What a tumour's residuals show could be noise, or a misfit that it shares with no other. It is taken for misfit
    unless many peers show that the signatures are exact.
    """
    seen, expected = np.moveaxis(np.maximum(tallies, 0), 1, 0)
    most = np.exp(_MOST_BIAS * np.sqrt(misfit))
    bias = np.clip((1 + misfit * seen) / (1 + misfit * expected), 1 / most, most)
    residual = np.zeros(len(counts)) if plain is None else _residual_variance(counts, plain * bias)
    residual = replicated(by_replica(residual).min(axis=1))  # What any replica fits is no misfit.
    alone = _PEERS / (_PEERS + peers)
    own, doubt = residual * (_PATCHED + alone * (_PATCHED_ALONE - _PATCHED)), max(alone, inexactness(misfit))
    return Fit(np.ascontiguousarray(bias), np.maximum(misfit, doubt * np.minimum(own, _MOST_OWN_MISFIT)))


def _residual_variance(counts: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """A lower bound, at two standard errors, for the squared relative residuals beyond Poisson's."""
    weights = (1 / mean + _MOST_OWN_MISFIT) ** -2
    beyond = (weights * ((counts - mean) ** 2 - counts) / mean**2).sum(axis=1)
    return (beyond - 2 * np.sqrt(2 * ((weights / mean) ** 2).sum(axis=1))) / weights.sum(axis=1)


def least_shares(counts: np.ndarray, profiles: np.ndarray, dispersion: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    """(tumour, component): the smallest share that could be detected, against that tumour's spectrum."""
    smooth = counts + 0.5
    inverse = smooth.sum(axis=1, keepdims=True) / smooth
    noise = inverse / counts.sum(axis=1, keepdims=True) + dispersion[:, None]
    weights = 1 / (_NOISE_ERRORS**2 * noise + _MISFIT_ERRORS**2 * misfit[:, None])
    sums, squares = ((weights * inverse**power) @ profiles.T**power for power in (1, 2))
    return np.maximum(squares - sums**2 / weights.sum(axis=1, keepdims=True), 1e-9) ** -0.5


def widening(counts: np.ndarray, shared: float, misfit: np.ndarray) -> np.ndarray:
    """The factor on each tumour's intervals, which grows with the part of its noise that is the `shared` misfit."""
    depth = counts.mean(axis=1)
    return np.sqrt(1 + _UNSEEN_VARIANCE * shared * depth / (1 + misfit * depth))


def far_from_fit(
    counts: np.ndarray, signatures: np.ndarray, exposure: np.ndarray, dispersion: np.ndarray
) -> np.ndarray:
    """Whether each spectrum is far from its reconstruction, beyond the noise that is usual in its group."""
    mean = exposure @ signatures
    excess = dispersion[:, None] * (exposure**2 @ signatures**2)
    variance = mean + excess
    # The variance of a negative binomial's squared deviation is about variance + variance² (2 + 6 / shape).
    wobble = np.sqrt((variance + variance**2 * (2 + 6 * excess / np.maximum(mean, 1e-9) ** 2)).sum(axis=1))
    beyond = ((counts - mean) ** 2 - variance).sum(axis=1) - _WOBBLES * wobble
    return beyond > (1 - LEAST_COSINE**2) * (counts**2).sum(axis=1)
