"""Ridge regression on all features, for the diffuse signal that no sparse model holds.

One kernel of the samples, summed over the blocks, serves all drugs, whichever samples each of them lacks.
The features' weight is judged within contexts, so that a large difference between contexts cannot pass for theirs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg, special

from cherdask.cher.cohort.features import Learnt, PreparedBlock, Scaling, row_parts
from cherdask.cher.cohort.samples import Observations, Samples
from cherdask.cher.predictor.borrowing import likely_errors

_STRATUM_VARIANCE = 0.1  # least prior variances, where all features together have 1
_COVARIATE_VARIANCE = 1.0
_PENALTIES = np.logspace(-2, 2.5, 28)
# Many unrelated features look just like noise to the likelihood, so even odds are put on their telling nothing.
_FIRST_PRIOR = np.append(np.ones(len(_PENALTIES) - 1), len(_PENALTIES) - 1)[:, None]
_MOST_SPECTRAL_SAMPLES = 1200
_BY_CHANCE = 3  # Contexts differ along few directions, so features may part them by this multiple of the expected.
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Kernel:
    """The samples' likeness, over some features or all: `matrix`, or else the sum of each `factor.T @ factor`."""

    matrix: np.ndarray | None  # (sample, sample)
    factors: list[np.ndarray]  # (feature, sample) by block, where the matrix would outweigh them
    slopes: np.ndarray  # (baseline column, sample) what a dual solution gives each column

    def times(self, dual: np.ndarray) -> np.ndarray:
        dual = dual.astype(np.float32)
        if self.matrix is not None:
            return self.matrix @ dual
        return np.asarray(sum(factor.T @ (factor @ dual) for factor in self.factors))


@dataclass(frozen=True)
class Spectrum:
    """Of the kernel within contexts. The best penalty does not depend on the number of samples, so a part will do."""

    samples: np.ndarray
    values: np.ndarray
    vectors: np.ndarray  # (sample, direction), without the baseline's directions
    between: float  # the kernel's mean variance along those


@dataclass(frozen=True)
class Variances:
    """Each drug's, where all features together have 1."""

    noise: np.ndarray  # ridge's penalty
    baseline: np.ndarray  # of contexts and covariates, beyond what the kernel gives them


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
    unit, gain = _unit_baseline(samples)
    root = np.sqrt(np.where(samples.is_stratum, _STRATUM_VARIANCE, _COVARIATE_VARIANCE))
    return _kernel((unit * root).T.astype(np.float32), np.diag(gain * root), holds_matrix(len(samples), features))


def add_kernels(*parts: Kernel) -> Kernel:
    slopes = np.asarray(sum(part.slopes for part in parts))
    if factors := [factor for part in parts for factor in part.factors]:
        return Kernel(None, factors, slopes)
    return Kernel(np.asarray(sum(part.matrix for part in parts if part.matrix is not None)), [], slopes)


def spectrum(kernel: Kernel, samples: Samples) -> Spectrum:
    used = np.unique(np.linspace(0, len(samples) - 1, _MOST_SPECTRAL_SAMPLES).astype(int))
    if kernel.matrix is not None:
        matrix = kernel.matrix[np.ix_(used, used)].astype(np.float64)
    else:
        factor = np.vstack([each[:, used] for each in kernel.factors])
        matrix = (factor.T @ factor).astype(np.float64)
    basis = linalg.orth(np.column_stack([np.ones(len(used)), _unit_baseline(samples)[0][used]]), 1e-7)
    along = matrix @ basis
    between = np.sum(basis * along) / len(used)
    # The baseline's directions get the eigenvalue -1, which sorts them first.
    matrix += basis @ (basis.T @ along - np.eye(basis.shape[1])) @ basis.T - along @ basis.T - basis @ along.T
    values, vectors = np.linalg.eigh(matrix)
    return Spectrum(used, np.maximum(values[basis.shape[1] :], 0), vectors[:, basis.shape[1] :], between)


def solve_ridge(samples: Samples, kernel: Kernel, variances: Variances, targets: np.ndarray) -> Solution:
    """For (sample, drug) targets."""
    centred, mean, spread = _standardised(targets)
    unit, gain = _unit_baseline(samples)
    times = partial(_covariance_times, kernel, unit, variances)
    dual = _conjugate_gradients(times, ~np.isnan(targets), variances.noise, centred) * spread
    slopes = kernel.slopes @ dual + gain[:, None] * (unit.T @ dual) * variances.baseline
    level = mean - samples.mean(samples.baseline) @ slopes
    return Solution(slopes.T + np.outer(level, samples.is_stratum), dual.T)


def completed(
    samples: Samples, kernel: Kernel, variances: Variances, targets: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """The targets, with each gap filled by ridge's own prediction and the error that is likely there.

    The predictions alone would leave ridge's solution as it is.
    """
    if not (missing := np.isnan(targets)).any():
        return targets
    dual = solve_ridge(samples, kernel, variances, targets).dual.T
    fitted = _covariance_times(kernel, _unit_baseline(samples)[0], variances, dual) + samples.mean(targets)
    return np.where(missing, fitted + likely_errors(errors), targets)


def left_out_errors(
    samples: Samples, kernel: Kernel, spectrum: Spectrum, variances: Variances, targets: np.ndarray
) -> np.ndarray:
    """(sample, drug) nearly what ridge would miss each target by, had it not seen it. NaN outside the spectrum.

    Lacking some of the samples is taken to act like a larger penalty, so that one spectrum serves all drugs.
    """
    used, known = spectrum.samples, ~np.isnan(targets)
    dual = solve_ridge(samples, kernel, variances, targets).dual.T
    penalty = variances.noise * len(used) / np.maximum(known.sum(axis=0), 1)
    squares = spectrum.vectors**2
    precision = squares @ (1 / (spectrum.values[:, None] + penalty)) / np.maximum(squares.sum(axis=1), 1e-9)[:, None]
    variance = np.maximum(1 / np.maximum(precision, 1e-9) - penalty, 0) + variances.noise
    # A context's mean leans on each of its samples, as far as it is not shrunk.
    peers = np.maximum((samples.baseline * samples.is_stratum).T @ known - 1, 0)[samples.strata[used]]
    leaning = 1 / (peers + variance / (variances.baseline + spectrum.between))
    errors = np.full(targets.shape, np.nan)
    errors[used] = np.where(known[used] & (precision > 1e-9), dual[used] * variance * (1 + leaning), np.nan)
    return errors


def feature_weights(block: PreparedBlock, samples: Samples, gains: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """(drug, feature) float32 response per scale of the block's features."""
    return dual.astype(np.float32, copy=False) @ weight_factor(block, samples, gains)


def weight_factor(block: PreparedBlock, samples: Samples, gains: np.ndarray) -> np.ndarray:
    """(sample, feature) what turns duals into weights."""
    gain = gains[block.place]
    return _factor(block.adjusted(samples), block.learnt.scaling, samples, gain).T * gain


def learn_variances(samples: Samples, spectrum: Spectrum, response: np.ndarray) -> Variances:
    """For (sample, drug) responses. The baseline gets whatever more it explains than the kernel expects."""
    within = samples.residuals(response)
    noise, unit = _penalties(spectrum, within), _unit_baseline(samples)[0]
    count, columns = (~np.isnan(response)).sum(axis=0), len(spectrum.samples) - len(spectrum.values)
    left = np.nansum(within**2, axis=0)
    explained = _standardised(response)[2] ** 2 * count - left
    ratio = explained / np.maximum(left, 1e-9 * explained + 1e-300) * np.maximum(count - columns, 1) - (columns - 1)
    between = ratio / np.maximum(count, 1) * (noise + spectrum.values.mean())
    size = np.sum(unit**2) / len(unit)
    return Variances(
        noise, np.clip(between - _BY_CHANCE * spectrum.between, 0, 1e4 * noise) / (size if size > 1e-9 else np.inf)
    )


def _penalties(spectrum: Spectrum, within: np.ndarray) -> np.ndarray:
    """Each drug's ratio of noise to signal, by marginal likelihood, with the other drugs as its prior.

    Setting the missing share 1 − f of the responses to 0 turns a ratio λ into (λ + 1 − f) / f, so one spectrum
    serves all drugs.
    """
    used, values = spectrum.samples, spectrum.values
    energy = (spectrum.vectors.T @ _standardised(within[used])[0]) ** 2 + 1e-300
    share = np.maximum((~np.isnan(within[used])).mean(axis=0), 1e-3)
    likelihood = np.empty((len(_PENALTIES), len(share)))
    for row, penalty in enumerate(_PENALTIES):
        variance = values[:, None] + (penalty + (1 - share) * values.mean()) / share
        likelihood[row] = -(len(values) * np.log(np.sum(energy / variance, axis=0)) + np.log(variance).sum(axis=0)) / 2
    alone = special.softmax(likelihood + np.log(_FIRST_PRIOR), axis=0)
    prior = alone.sum(axis=1, keepdims=True) - alone + _FIRST_PRIOR / _FIRST_PRIOR.sum()
    posterior = special.softmax(likelihood + np.log(prior), axis=0)
    return 1 / (1 / (1 + _PENALTIES) @ posterior) - 1


def _covariance_times(kernel: Kernel, unit: np.ndarray, variances: Variances, dual: np.ndarray) -> np.ndarray:
    return kernel.times(dual) + unit @ (unit.T @ dual * variances.baseline)


def _unit_baseline(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Centred, with standardised covariates; and what each column was multiplied by."""
    centred = _centred_baseline(samples)
    spread = np.sqrt(samples.mean(centred**2))
    gain = np.where(samples.is_stratum, 1, 1 / np.where(spread > 0, spread, np.inf))
    return centred * gain, gain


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
    return Kernel(factor.T @ factor, [], slopes) if as_matrix else Kernel(None, [factor], slopes)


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
