"""The two sides of a factorisation take turns. As many small NumPy calls, this would make threads wait for the GIL."""

from typing import NamedTuple

import numpy as np

from cherdask.extraction.kernel import MEAN, sweep
from cherdask.extraction.kernel_priors import learn_channel_prior, learn_exposure_prior
from cherdask.runtime.jit import kernel

# Exposures are solved for in units of this many times a tumour's mutations, so that the grid reaches well above them.
UNIT = 4.0
LEAST_EXPECTED = 0.02  # mutations in a channel, so that a stray one has a finite pull

_NOTHING, _ONE, _HALF, _UNIT, _OVERSHOOTS_FROM = np.array([0, 1, 0.5, UNIT, 1.3], np.float32)


class Side(NamedTuple):
    """The last two axes of `prior`, `sites` and `report` are signatures and regressions."""

    prior: np.ndarray
    sites: np.ndarray
    report: np.ndarray
    mean: np.ndarray
    moments: np.ndarray  # the packed E[b b]
    held: int  # the first coefficients are known


class Cells(NamedTuple):
    """A `Cohort`, its `Noise`, and the spectra about which the likelihood is taken to be Gaussian."""

    channels: int
    tumours: int
    spectra: np.ndarray
    totals: np.ndarray
    real: np.ndarray
    groups: np.ndarray
    grain: np.ndarray
    dispersion: np.ndarray
    expected: np.ndarray


class Scratch(NamedTuple):
    """For `sweep`."""

    matrix: np.ndarray
    owed: np.ndarray
    grid: np.ndarray


@kernel()
def refine(
    cells: Cells, signatures: Side, exposures: Side, scratch: tuple[Scratch, Scratch], steps: int, momentum: float
) -> None:
    """In place. Signatures move slowly where exposures can make up for them, so a step looks ahead along the last."""
    mean, last, aim = signatures.mean, np.zeros_like(signatures.mean), np.zeros_like(signatures.mean)
    for step in range(-1, steps + 1):  # The first and the last give only exposures.
        for s in range(len(mean)):
            for c in range(mean.shape[1]):
                aim[s, c] = max(mean[s, c] + momentum * (mean[s, c] - last[s, c]), mean[s, c] / 3)
                last[s, c] = mean[s, c]
        if 2 <= step < steps - 2:
            _move(signatures, aim, cells.channels)
        _new_exposures(cells, signatures, exposures, scratch[1])
        if 0 <= step < steps:
            _new_signatures(cells, signatures, exposures, scratch[0])
            if step % 2:
                learn_channel_prior(signatures.prior, signatures.report, cells.channels)
                learn_exposure_prior(exposures.prior, exposures.report, cells.totals, cells.groups, cells.tumours)


@kernel(inline="always")
def sweep_side(side: Side, gram: np.ndarray, linear: np.ndarray, scratch: Scratch) -> None:
    """One step nearer the posterior, for this likelihood. It uses up `gram`."""
    sweep(gram, linear, side.prior, side.sites, side.held, side.report, scratch.matrix, scratch.owed, scratch.grid)
    _fill(side.mean, side.report[MEAN])
    _fill(side.moments, gram)


@kernel(inline="always")
def per_share(grain: np.ndarray, dispersion: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The variance of these shares of a tumour's mutations, divided by them."""
    return grain + dispersion * shares


@kernel(inline="always")
def _new_exposures(cells: Cells, signatures: Side, exposures: Side, scratch: Scratch) -> None:
    (curvature, linear), profiles = _likelihood(cells), _singles(signatures.mean)
    sweep_side(exposures, np.dot(signatures.moments, curvature), _doubles(np.dot(profiles, linear)), scratch)
    _expect(cells, profiles, exposures.mean)


@kernel(inline="always")
def _new_signatures(cells: Cells, signatures: Side, exposures: Side, scratch: Scratch) -> None:
    (curvature, linear), sizes = _likelihood(cells), _singles(exposures.mean)
    sweep_side(signatures, np.dot(exposures.moments, curvature.T), _doubles(np.dot(sizes, linear.T)), scratch)
    _move(signatures, np.maximum(signatures.mean, 1e-8), cells.channels)


@kernel()
def _likelihood(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Its curvature and linear term, in `UNIT`s. Fisher scoring overshoots where a count is far above its mean."""
    spectra, expected, grain, dispersion = cells.spectra, cells.expected, cells.grain, cells.dispersion
    curvature, linear = np.empty_like(spectra), np.empty_like(spectra)
    for c in range(len(spectra)):
        for t in range(len(grain)):
            usual = per_share(grain[t], dispersion[c, t], expected[c, t])
            precision = cells.real[c, t] / (expected[c, t] * usual)
            caution = max(per_share(grain[t], dispersion[c, t], spectra[c, t]) / usual - _OVERSHOOTS_FROM, _NOTHING)
            curvature[c, t] = _UNIT * _UNIT * precision * (_ONE + caution)
            linear[c, t] = _UNIT * precision * (spectra[c, t] + caution * expected[c, t])
    return curvature, linear


@kernel()
def _expect(cells: Cells, profiles: np.ndarray, exposures: np.ndarray) -> None:
    """A mean that fell to nothing in one step would get a precision that no later step could overcome."""
    expected, totals, shares = cells.expected, cells.totals, np.empty(exposures.shape, np.float32)
    for s in range(len(shares)):
        for t in range(len(totals)):
            shares[s, t] = UNIT * max(exposures[s, t], 0.0)
    fitted = np.dot(profiles.T, shares)
    for c in range(len(expected)):
        for t in range(len(totals)):
            expected[c, t] = max(fitted[c, t], expected[c, t] * _HALF, np.float32(LEAST_EXPECTED) / totals[t])


@kernel()
def _move(signatures: Side, profiles: np.ndarray, channels: int) -> None:
    """Leave them as uncertain as before, but about these profiles, scaled to sum to 1. The padding becomes 0."""
    before, after, moments = _singles(signatures.mean), signatures.mean, signatures.moments
    sums, cell = np.zeros(len(after)), 0
    for row in range(len(after)):
        for c in range(channels):
            sums[row] += profiles[row, c]
        for c in range(after.shape[1]):
            after[row, c] = profiles[row, c] / sums[row] * (c < channels)
        for other in range(row + 1):
            scale = np.float32(sums[row]) * np.float32(sums[other])
            for c in range(after.shape[1]):
                covariance = (moments[cell, c] - before[row, c] * before[other, c]) * np.float32(c < channels)
                moments[cell, c] = covariance / scale + np.float32(after[row, c]) * np.float32(after[other, c])
            cell += 1


@kernel()
def _singles(values: np.ndarray) -> np.ndarray:
    return _fill(np.empty(values.shape, np.float32), values)


@kernel()
def _doubles(values: np.ndarray) -> np.ndarray:
    return _fill(np.empty(values.shape), values)


@kernel()
def _fill(matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    """numba takes seconds to compile `matrix[:] = values`."""
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            matrix[row, column] = values[row, column]
    return matrix
