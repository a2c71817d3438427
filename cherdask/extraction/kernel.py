"""One sweep of expectation propagation over many small regressions with sparse, positive coefficients.

Each regression is one lane of a vector. Its likelihood is Gaussian, and the prior of each coefficient is a spike at 0
and a log-normal slab, laid out as Gaussians on the grid 1, 1/2, 1/4, ... A Gaussian *site* stands in for that prior.
Symmetric matrices are packed as their lower triangle, row by row.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from cherdask.runtime import simd
from cherdask.runtime.jit import entry, step

Lanes: TypeAlias = Any  # A `simd.Vector`, whose operators exist only in compiled code.

LANES = 8
# Passes over the matrix take most of the time, so this many outer products are owed to it and added in one pass.
SLOTS = 4
_PLAIN, _SCALED = range(2)
# The rows of a prior, of the sites, and of what a sweep reports on each coefficient.
LOG_ABSENT, LOG_PRESENT, CENTRE, CURVATURE = range(4)
PRECISION, SHIFT = range(2)
MEAN, PRESENT, LOG_SIZE, LOG_SIZE_SQUARED = range(4)
# Parts of log evidences, whose logarithms are taken only when needed: see `Regressions.cost` and `.support`.
MASS, MISFIT, GAIN, VOLUME, MEAN_AT_UPDATE = range(4, 9)
REPORTS = 9

LOG_STEP = math.log(2)
# A grid point's standard deviation over its mean: wide enough to be smooth, and narrow enough to stay positive.
_WIDTH = 0.35
# The Gaussians have tails below 0, which an estimate more than this many standard errors below 0 would reach for.
_LOWEST = -2.0
# Among similar signatures, plain updates cycle, and the evidence of one regression then jumps by hundreds. So each goes
# only part of the way, and a site has at least this precision, over its coefficient's mean square.
_STRIDE, _FIRMNESS = 0.7, 0.7
_RIDGE = 1 + 2e-6  # keeps a singular matrix positive, whatever float32 did to it


@step
def _at(row: int, column: int) -> int:
    return row * (row + 1) // 2 + column if column <= row else column * (column + 1) // 2 + row


@step
def _inverse(value: Lanes) -> Lanes:
    return simd.full(LANES, 1.0) / value


@step
def _exp(value: Lanes) -> Lanes:
    """For values up to 0, to five digits where it matters."""
    small = simd.maximum(value, -60.0) * (1 / 256)
    power = (small * 0.5 + 1.0) * small + 1.0
    for _ in range(8):
        power = power * power
    return power


@step
def _fetch(matrix: np.ndarray, owed: np.ndarray, pivot: int, slot: int) -> None:
    """Put the pivot's column in this slot, as it will be once the outer products of the earlier slots are added."""
    for row in range(len(owed)):
        value = simd.load(matrix, (_at(row, pivot), 0), LANES)
        for earlier in range(slot):
            factor = simd.load(owed, (pivot, _SCALED, earlier, 0), LANES)
            value = simd.multiply_add(factor, simd.load(owed, (row, _PLAIN, earlier, 0), LANES), value)
        simd.store(owed, (row, _PLAIN, slot, 0), value)


@step
def _subtract_outer(matrix: np.ndarray, owed: np.ndarray, slot: int, factor: Lanes, last: bool) -> None:
    """Take factor × the outer product of the slot's column from the matrix, once all slots are full or at the last."""
    for row in range(len(owed)):
        simd.store(owed, (row, _SCALED, slot, 0), simd.load(owed, (row, _PLAIN, slot, 0), LANES) * factor * -1.0)
    if slot < SLOTS - 1 and not last:
        return
    cell = 0
    for row in range(len(owed)):
        for unused in range(slot + 1, SLOTS):
            simd.store(owed, (row, _SCALED, unused, 0), simd.full(LANES, 0.0))
            simd.store(owed, (row, _PLAIN, unused, 0), simd.full(LANES, 0.0))
        scaled = (
            simd.load(owed, (row, _SCALED, 0, 0), LANES),
            simd.load(owed, (row, _SCALED, 1, 0), LANES),
            simd.load(owed, (row, _SCALED, 2, 0), LANES),
            simd.load(owed, (row, _SCALED, 3, 0), LANES),
        )
        for other in range(row + 1):
            value = simd.load(matrix, (cell, 0), LANES)
            for each in range(SLOTS):
                value = simd.multiply_add(scaled[each], simd.load(owed, (other, _PLAIN, each, 0), LANES), value)
            simd.store(matrix, (cell, 0), value)
            cell += 1


@step
def _invert(matrix: np.ndarray, owed: np.ndarray, report: np.ndarray, first: int) -> None:
    """By the sweep operator. The pivots' inverses, whose product is the determinant, go to the report."""
    zero = simd.full(LANES, 0.0)
    for pivot in range(len(owed)):
        slot = pivot % SLOTS
        _fetch(matrix, owed, pivot, slot)
        inverse = _inverse(simd.load(owed, (pivot, _PLAIN, slot, 0), LANES))
        simd.store(report, (VOLUME, pivot, first), inverse)
        # From zeros, and with -1 for the pivot, the outer product also writes the pivot's own row.
        for row in range(len(owed)):
            simd.store(matrix, (_at(row, pivot), 0), zero)
        for earlier in range(slot):
            simd.store(owed, (pivot, _PLAIN, earlier, 0), zero)
            simd.store(owed, (pivot, _SCALED, earlier, 0), zero)
        simd.store(owed, (pivot, _PLAIN, slot, 0), simd.full(LANES, -1.0))
        _subtract_outer(matrix, owed, slot, inverse, pivot == len(owed) - 1)
    for cell in range(len(matrix)):
        simd.store(matrix, (cell, 0), simd.load(matrix, (cell, 0), LANES) * -1.0)


@step
def _tilt(
    estimate: Lanes, variance: Lanes, prior: np.ndarray, grid: np.ndarray, report: np.ndarray, at: tuple
) -> tuple[Lanes, Lanes]:
    """The mean and variance of one coefficient, given its true prior and a Gaussian estimate."""
    which, first = at
    centre, curvature = simd.load(prior, (CENTRE, *at), LANES), simd.load(prior, (CURVATURE, *at), LANES)
    log_present, log_absent = simd.load(prior, (LOG_PRESENT, *at), LANES), simd.load(prior, (LOG_ABSENT, *at), LANES)
    points = len(grid)
    nothing = estimate * estimate / variance * -0.5
    top, size = nothing + log_absent, 1.0
    for point in range(points):
        inverse = _inverse(variance + (_WIDTH * size) ** 2)
        gap, log_gap = estimate - size, centre + point * LOG_STEP
        exponent = log_present - (gap * gap * inverse + log_gap * log_gap * curvature) * 0.5
        simd.store(grid, (point, 0, 0), inverse)
        simd.store(grid, (point, 1, 0), exponent)
        top, size = simd.maximum(top, exponent), size / 2

    zero = simd.full(LANES, 0.0)
    present, mean, square, log_size, log_square, size = zero, zero, zero, zero, zero, 1.0
    for point in range(points):
        inverse = simd.load(grid, (point, 0, 0), LANES)
        weight = _exp(simd.load(grid, (point, 1, 0), LANES) - top) * simd.sqrt(inverse * variance)
        trust = inverse * (_WIDTH * size) ** 2
        value = trust * (estimate - size) + size
        present, mean = present + weight, mean + weight * value
        square = square + weight * (value * value + trust * variance)
        log_size, log_square = log_size - weight * (point * LOG_STEP), log_square + weight * (point * LOG_STEP) ** 2
        size /= 2
    mass = present + _exp(nothing + log_absent - top)
    share = _inverse(mass)
    mean = simd.maximum(mean * share, 0.0)
    simd.store(report, (PRESENT, which, first), present * share)
    simd.store(report, (LOG_SIZE, which, first), log_size * share)
    simd.store(report, (LOG_SIZE_SQUARED, which, first), log_square * share)
    simd.store(report, (MASS, which, first), mass)
    simd.store(report, (MISFIT, which, first), top)
    simd.store(report, (GAIN, which, first), top - nothing)
    return mean, square * share - mean * mean


@entry
def sweep(
    moments: np.ndarray,
    linear: np.ndarray,
    prior: np.ndarray,
    sites: np.ndarray,
    held: int,
    report: np.ndarray,
    matrix: np.ndarray,
    owed: np.ndarray,
    grid: np.ndarray,
) -> None:
    """Update each site in turn, but for the first `held`, and fill in the report.

    The log likelihood is linear·b − b·moments·b / 2. On return, `moments` holds the posterior's E[b b].
    The last axis of the first five arrays is the regressions, and the last three arrays are for scratch.
    """
    count = len(linear)
    for first in range(0, linear.shape[1], LANES):
        for cell in range(len(matrix)):
            for lane in range(LANES):
                matrix[cell, lane] = moments[cell, np.uint64(first + lane)]
        for row in range(count):
            own = simd.load(matrix, (_at(row, row), 0), LANES)
            simd.store(matrix, (_at(row, row), 0), own * _RIDGE + simd.load(sites, (PRECISION, row, first), LANES))
        _invert(matrix, owed, report, first)
        for row in range(count):
            mean = simd.full(LANES, 0.0)
            for other in range(count):
                pull = simd.load(linear, (other, first), LANES) + simd.load(sites, (SHIFT, other, first), LANES)
                mean = simd.multiply_add(simd.load(matrix, (_at(row, other), 0), LANES), pull, mean)
            simd.store(report, (MEAN, row, first), mean)

        for which in range(held, count):
            slot = (which - held) % SLOTS
            _fetch(matrix, owed, which, slot)
            precision = _inverse(simd.load(owed, (which, _PLAIN, slot, 0), LANES))
            old = simd.load(report, (MEAN, which, first), LANES)
            # What the data and the other sites say, without this one.
            outer = simd.maximum(precision - simd.load(sites, (PRECISION, which, first), LANES), precision * 1e-9)
            pull = old * precision - simd.load(sites, (SHIFT, which, first), LANES)
            variance = _inverse(outer)
            estimate = simd.maximum(pull * variance, simd.sqrt(variance) * _LOWEST)
            mean, spread = _tilt(estimate, variance, prior, grid, report, (which, first))
            mean, spread = (mean - old) * _STRIDE + old, spread * _STRIDE + _inverse(precision) * (1 - _STRIDE)
            spread = simd.maximum(spread, variance * 1e-4)
            square = simd.minimum(mean * mean + spread, 1.0)  # No coefficient is far above 1.
            sharper = simd.maximum(_inverse(spread), outer + _inverse(square) * _FIRMNESS)
            gap = mean - estimate
            misfit = simd.load(report, (MISFIT, which, first), LANES) + gap * gap * outer * 0.5
            simd.store(report, (MISFIT, which, first), misfit)
            simd.store(report, (MEAN_AT_UPDATE, which, first), mean)
            simd.store(sites, (PRECISION, which, first), sharper - outer)
            simd.store(sites, (SHIFT, which, first), mean * sharper - pull)
            simd.store(report, (VOLUME, which, first), simd.load(report, (VOLUME, which, first), LANES) * precision)
            move = (mean - old) * precision
            for row in range(count):
                moved = move * simd.load(owed, (row, _PLAIN, slot, 0), LANES)
                simd.store(report, (MEAN, row, first), simd.load(report, (MEAN, row, first), LANES) + moved)
            _subtract_outer(matrix, owed, slot, precision - precision * precision / sharper, which == count - 1)

        cell = 0
        for row in range(count):
            mean = simd.load(report, (MEAN, row, first), LANES)
            for other in range(row + 1):
                product = mean * simd.load(report, (MEAN, other, first), LANES)
                simd.store(matrix, (cell, 0), simd.load(matrix, (cell, 0), LANES) + product)
                cell += 1
        for cell in range(len(matrix)):
            for lane in range(LANES):
                moments[cell, np.uint64(first + lane)] = matrix[cell, lane]
