"""Ridge regression on all features, for the diffuse signal that no sparse model holds.

One kernel of the samples, summed over the blocks, serves all drugs, whichever samples each of them lacks.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from cherdask.cher.cohort.features import Learnt, PreparedBlock, Scaling, row_parts
from cherdask.cher.cohort.samples import Observations, Samples

_STRATUM_VARIANCE = 0.1  # prior variances, where all features together have 1
_COVARIATE_VARIANCE = 1.0
_PENALTIES = np.logspace(-2, 2.5, 28)
_MOST_SPECTRAL_SAMPLES = 1200
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Kernel:
    """The samples' likeness, over some features or all: `matrix`, or else `factor.T @ factor`."""

    matrix: np.ndarray | None  # (sample, sample)
    factor: np.ndarray | None  # (feature, sample), where the matrix would outweigh it
    slopes: np.ndarray  # (baseline column, sample) what a dual solution gives each column

    def times(self, dual: np.ndarray) -> np.ndarray:
        dual = dual.astype(np.float32)
        return self.matrix @ dual if self.factor is None else self.factor.T @ (self.factor @ dual)


@dataclass(frozen=True)
class Spectrum:
    """Of the kernel among some samples. The best penalty does not depend on their number, so a part will do."""

    samples: np.ndarray
    values: np.ndarray
    vectors: np.ndarray


@dataclass(frozen=True)
class Solution:
    """Ridge regressions of some drugs. `feature_weights` turns the duals into one block's weights."""

    intercept: np.ndarray  # (drug, baseline column)
    dual: np.ndarray  # (drug, sample)


def holds_matrix(samples: int, features: int) -> bool:
    return 2 * samples <= features or samples <= _MOST_SPECTRAL_SAMPLES


def feature_gains(learnt: Learnt, cohort: Observations) -> np.ndarray:
    """Halfway between standardised and raw within each layer, since what varies more tends to matter more."""
    spread, layers = learnt.total_spread, cohort.layers
    raw = spread * learnt.scaling.scale
    typical = np.bincount(layers, raw) / np.maximum(np.bincount(layers, raw > 0), 1)
    variance = raw / np.maximum(typical[layers], 1e-300)
    variance /= max(variance.sum(), 1e-300)
    return (np.sqrt(variance) / np.where(spread > 0, spread, np.inf)).astype(np.float32)


def block_kernel(block: PreparedBlock, samples: Samples, gains: np.ndarray) -> Kernel:
    scaling, gain = block.learnt.scaling, gains[block.place]
    factor = _factor(block.adjusted(samples), scaling, samples, gain)
    return _kernel(factor, scaling.between().T * gain, holds_matrix(len(samples), len(gains)))


def baseline_kernel(samples: Samples, features: int) -> Kernel:
    centred = _centred_baseline(samples)
    spread = np.sqrt(samples.mean(centred**2))
    covariate = np.sqrt(_COVARIATE_VARIANCE) / np.where(spread > 0, spread, np.inf)
    gain = np.where(samples.is_stratum, np.sqrt(_STRATUM_VARIANCE), covariate)
    factor = (centred * gain).T.astype(np.float32)
    return _kernel(factor, np.diag(gain), holds_matrix(len(samples), features))


def add_kernels(*parts: Kernel) -> Kernel:
    slopes = np.asarray(sum(part.slopes for part in parts))
    if factors := [part.factor for part in parts if part.factor is not None]:
        return Kernel(None, np.concatenate(factors), slopes)
    return Kernel(np.asarray(sum(part.matrix for part in parts if part.matrix is not None)), None, slopes)


def spectrum(kernel: Kernel) -> Spectrum:
    used = np.unique(np.linspace(0, kernel.slopes.shape[1] - 1, _MOST_SPECTRAL_SAMPLES).astype(int))
    if kernel.matrix is not None:
        matrix = kernel.matrix[np.ix_(used, used)]
    else:
        factor = np.take(kernel.factor, used, axis=1)  # type: ignore[arg-type]
        matrix = factor.T @ factor
    return Spectrum(used, *np.linalg.eigh(matrix.astype(np.float64)))


def solve_ridge(samples: Samples, kernel: Kernel, penalty: np.ndarray, targets: np.ndarray) -> Solution:
    """For (sample, drug) targets."""
    centred, mean, spread = _standardised(targets)
    dual = _conjugate_gradients(kernel.times, ~np.isnan(targets), penalty, centred) * spread
    slopes = kernel.slopes @ dual
    level = mean - samples.mean(samples.baseline) @ slopes
    return Solution(slopes.T + np.outer(level, samples.is_stratum), dual.T)


def feature_weights(block: PreparedBlock, samples: Samples, gains: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """(drug, feature) float32 response per scale of the block's features."""
    gain = gains[block.place]
    return dual.astype(np.float32) @ _factor(block.adjusted(samples), block.learnt.scaling, samples, gain).T * gain


def penalties(spectrum: Spectrum, response: np.ndarray) -> np.ndarray:
    """Each drug's ratio of noise to signal, by marginal likelihood, with the other drugs as its prior.

    Setting the missing share 1 − f of the responses to 0 turns a ratio λ into (λ + 1 − f) / f, so one spectrum
    serves all drugs.
    """
    used, values = spectrum.samples, spectrum.values
    energy = (spectrum.vectors.T @ _standardised(response[used])[0]) ** 2 + 1e-300
    share = np.maximum((~np.isnan(response[used])).mean(axis=0), 1e-3)
    likelihood = np.empty((len(_PENALTIES), len(share)))
    for row, penalty in enumerate(_PENALTIES):
        variance = np.maximum(values, 0)[:, None] + (penalty + (1 - share) * values.mean()) / share
        likelihood[row] = -(len(used) * np.log(np.sum(energy / variance, axis=0)) + np.log(variance).sum(axis=0)) / 2
    prior = (special.softmax(likelihood, axis=0).sum(axis=1) + 1 / len(_PENALTIES))[:, None]
    posterior = special.softmax(likelihood + np.log(prior), axis=0)
    return 1 / (1 / (1 + _PENALTIES) @ posterior) - 1


def _centred_baseline(samples: Samples) -> np.ndarray:
    return samples.baseline - samples.mean(samples.baseline)


def _factor(adjusted: np.ndarray, scaling: Scaling, samples: Samples, gain: np.ndarray) -> np.ndarray:
    """(feature, sample) values with their differences between contexts put back, which help in small contexts."""
    baseline, between = _centred_baseline(samples), np.ascontiguousarray(scaling.between().T)
    for rows in row_parts(adjusted):
        adjusted[rows] += np.dot(baseline[rows], between)
    adjusted *= gain
    return adjusted.T


def _kernel(factor: np.ndarray, on_baseline: np.ndarray, as_matrix: bool) -> Kernel:
    slopes = on_baseline @ factor
    return Kernel(factor.T @ factor, None, slopes) if as_matrix else Kernel(None, factor, slopes)


def _standardised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With 0 for what is missing; and the columns' means and spreads."""
    count = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    mean = np.nansum(values, axis=0) / count
    centred = np.nan_to_num(values - mean)
    spread = np.sqrt(np.sum(centred**2, axis=0) / count)
    return centred / np.where(spread > 0, spread, 1), mean, spread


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
