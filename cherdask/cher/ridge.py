"""Ridge regression on all features, for the diffuse signal that no sparse model holds.

One kernel of the samples serves all drugs, whichever samples each of them lacks.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from cherdask.cher.preparation import blocks, times_features, times_samples
from cherdask.runtime.tasks import Arrays

_STRATUM_VARIANCE = 0.1  # prior variances, where all features together have 1
_COVARIATE_VARIANCE = 1.0
_PENALTIES = np.logspace(-2, 2.5, 28)
_MOST_SPECTRAL_SAMPLES = 1200
_TOLERANCE = 1e-4


def sample_kernel(prepared: Arrays) -> Arrays:
    """The features' gains, the kernel's spectrum and, unless it would outweigh the features, the kernel itself.

    The best penalty does not depend on the number of samples, so the spectrum of a part of a large cohort will do.
    """
    samples, gain = len(prepared["strata"]), _feature_gains(prepared)
    used = np.unique(np.linspace(0, samples - 1, _MOST_SPECTRAL_SAMPLES).astype(int))
    held = np.arange(samples) if 2 * samples <= len(gain) else used
    baseline = (_centred_baseline(prepared)[held] * _baseline_gains(prepared)).astype(np.float32)
    matrix = baseline @ baseline.T
    for place, block in _uncentred_blocks(prepared):
        scaled = block[held] * gain[place]
        matrix += scaled @ scaled.T
    spectral = np.searchsorted(held, used)
    values, vectors = np.linalg.eigh(matrix[np.ix_(spectral, spectral)].astype(np.float64))
    kernel = {"gain": gain, "spectral_samples": used, "eigenvalues": values, "eigenvectors": vectors}
    return kernel | ({"matrix": matrix} if len(held) == samples else {})


def solve_ridge(
    prepared: Arrays, kernel: Arrays, penalty: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For (sample, drug) targets: (drug, baseline) intercepts and (drug, feature) weights."""
    baseline, between = _centred_baseline(prepared), _between(prepared)

    def primal(dual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moments = baseline.T @ dual
        weights = (times_samples(prepared, dual) + between.T @ moments) * kernel["gain"][:, None] ** 2
        return moments * _baseline_gains(prepared)[:, None] ** 2 + between @ weights, weights

    def times_kernel(dual: np.ndarray) -> np.ndarray:
        if "matrix" in kernel:
            return kernel["matrix"] @ dual.astype(np.float32)
        slopes, weights = primal(dual)
        return baseline @ slopes + times_features(prepared, weights)

    centred, mean, spread = _standardised(targets)
    slopes, weights = primal(_conjugate_gradients(times_kernel, ~np.isnan(targets), penalty, centred) * spread)
    level = mean - _centre(prepared) @ slopes
    return slopes.T + np.outer(level, prepared["is_stratum"]), weights.T.astype(np.float32, order="C")


def _centre(prepared: Arrays) -> np.ndarray:
    return prepared["baseline"].mean(axis=0)


def _centred_baseline(prepared: Arrays) -> np.ndarray:
    return prepared["baseline"] - _centre(prepared)


def _baseline_gains(prepared: Arrays) -> np.ndarray:
    spread = prepared["baseline"].std(axis=0)
    covariate = np.sqrt(_COVARIATE_VARIANCE) / np.where(spread > 0, spread, np.inf)
    return np.where(prepared["is_stratum"], np.sqrt(_STRATUM_VARIANCE), covariate)


def _between(prepared: Arrays) -> np.ndarray:
    """(baseline, feature) the part of each feature that the baseline explains, in units of its scale."""
    return prepared["feature_baseline"] / np.where(prepared["scale"] > 0, prepared["scale"], np.inf)


def _uncentred_blocks(prepared: Arrays) -> Iterator[tuple[slice, np.ndarray]]:
    """The features with their differences between contexts put back, which help to predict small contexts."""
    baseline, between = _centred_baseline(prepared), _between(prepared)
    for place, block in blocks(prepared):
        yield place, block + (baseline @ between[:, place]).astype(np.float32)


def _feature_gains(prepared: Arrays) -> np.ndarray:
    """Halfway between standardised and raw within each layer, since what varies more tends to matter more."""
    spread = np.concatenate([block.std(axis=0) for _, block in _uncentred_blocks(prepared)]).astype(float)
    raw, layers = spread * prepared["scale"], prepared["layers"]
    typical = np.bincount(layers, raw) / np.maximum(np.bincount(layers, raw > 0), 1)
    variance = raw / np.maximum(typical[layers], 1e-300)
    variance /= max(variance.sum(), 1e-300)
    return (np.sqrt(variance) / np.where(spread > 0, spread, np.inf)).astype(np.float32)


def _standardised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With 0 for what is missing; and the columns' means and spreads."""
    count = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    mean = np.nansum(values, axis=0) / count
    centred = np.nan_to_num(values - mean)
    spread = np.sqrt(np.sum(centred**2, axis=0) / count)
    return centred / np.where(spread > 0, spread, 1), mean, spread


def penalties(kernel: Arrays, response: np.ndarray) -> np.ndarray:
    """Each drug's ratio of noise to signal, by marginal likelihood, with the other drugs as its prior.

    Setting the missing share 1 − f of the responses to 0 turns a ratio λ into (λ + 1 − f) / f, so one spectrum
    serves all drugs.
    """
    used, values, vectors = kernel["spectral_samples"], kernel["eigenvalues"], kernel["eigenvectors"]
    energy = (vectors.T @ _standardised(response[used])[0]) ** 2 + 1e-300
    share = np.maximum((~np.isnan(response[used])).mean(axis=0), 1e-3)
    likelihood = np.empty((len(_PENALTIES), len(share)))
    for row, penalty in enumerate(_PENALTIES):
        variance = np.maximum(values, 0)[:, None] + (penalty + (1 - share) * values.mean()) / share
        likelihood[row] = -(len(used) * np.log(np.sum(energy / variance, axis=0)) + np.log(variance).sum(axis=0)) / 2
    prior = (special.softmax(likelihood, axis=0).sum(axis=1) + 1 / len(_PENALTIES))[:, None]
    posterior = special.softmax(likelihood + np.log(prior), axis=0)
    return 1 / (1 / (1 + _PENALTIES) @ posterior) - 1


def _conjugate_gradients(
    times_kernel: Callable[[np.ndarray], np.ndarray], known: np.ndarray, penalty: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Solve (kernel + penalty) dual = target on each column's known samples, all columns in one product."""
    dual, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    size = np.sum(residual**2, axis=0)
    goal = _TOLERANCE**2 * size
    for _ in range(len(targets)):
        if not (active := size > goal).any():
            break
        image = times_kernel(direction) * known + penalty * direction
        length = np.divide(size, np.sum(direction * image, axis=0), out=np.zeros_like(size), where=active)
        dual += length * direction
        residual -= length * image
        previous, size = size, np.sum(residual**2, axis=0)
        direction = residual + np.divide(size, previous, out=np.zeros_like(size), where=active) * direction
    return dual
