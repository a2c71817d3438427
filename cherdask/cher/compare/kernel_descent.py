"""Coordinate descent for the elastic net (Friedman, Hastie and Tibshirani 2010), on a shortlist of columns."""

import numpy as np

from cherdask.runtime import simd
from cherdask.runtime.jit import entry, step

L1_RATIO = 0.5
MOST_SWEEPS = 20_000

_TOLERANCE = 1e-7  # glmnet's, for the largest squared change in a sweep, where the response has a variance of 1
_LANES = 32


@step
def _product(a: np.ndarray, b: np.ndarray, count: int) -> float:
    sums = simd.full(_LANES, np.float32(0))
    for i in range(0, count, _LANES):
        sums = simd.multiply_add(simd.load_until(a, i, count, _LANES), simd.load_until(b, i, count, _LANES), sums)
    return simd.total(sums)


@step
def _mean_and_variance(column: np.ndarray, inside: np.ndarray, count: float) -> tuple[float, float]:
    sums = simd.full(_LANES, np.float32(0))
    for i in range(0, len(inside), _LANES):
        own = simd.load_until(column, i, len(inside), _LANES) * simd.load_until(inside, i, len(inside), _LANES)
        sums = simd.multiply_add(own, own, sums)
    mean = _product(column, inside, len(inside)) / count
    return mean, simd.total(sums) / count - mean * mean


@entry
def descend(
    columns: np.ndarray,
    inside: np.ndarray,
    misses: np.ndarray,
    weights: np.ndarray,
    moments: np.ndarray,
    penalty: float,
) -> None:
    """Move the `weights` of the (column, sample) values to their optimum, and the `misses` with them.

    `inside` is 1 for the samples that are fitted. Their misses have a mean of 0, and the others' are 0.
    `moments` keeps each column's mean and variance among them, which are 0 until it is first needed.
    """
    count, lasso, ridge = _product(inside, inside, len(inside)), penalty * L1_RATIO, penalty * (1 - L1_RATIO)
    all_columns = True
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for number in range(len(columns)):
            old, column = weights[number], columns[number]
            if old == 0 and not all_columns:
                continue
            pull = _product(column, misses, len(misses)) / count
            if old == 0 and abs(pull) <= lasso:
                continue
            if moments[number, 1] == 0:
                moments[number, 0], moments[number, 1] = _mean_and_variance(column, inside, count)
            mean, variance = moments[number, 0], moments[number, 1]
            pull += variance * old
            weights[number] = (pull - min(max(pull, -lasso), lasso)) / (variance + ridge)
            change = weights[number] - old
            for sample in range(len(misses)):
                misses[sample] -= change * (column[sample] - mean) * inside[sample]
            largest = max(largest, variance * change * change)
        if largest < _TOLERANCE and all_columns:
            return
        all_columns = largest < _TOLERANCE
