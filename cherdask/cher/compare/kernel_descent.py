"""Coordinate descent for the elastic net (Friedman, Hastie and Tibshirani 2010), on a shortlist of columns."""

import numpy as np

from cherdask.runtime.jit import kernel

L1_RATIO = 0.5
MOST_SWEEPS = 20_000

_TOLERANCE = 1e-7  # glmnet's, for the largest squared change in a sweep, where the response has a variance of 1


@kernel(_nrt=False, fastmath=True)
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
    count, lasso, ridge = inside.sum(), penalty * L1_RATIO, penalty * (1 - L1_RATIO)
    all_columns = False
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for number in range(len(columns)):
            old, column = weights[number], columns[number]
            if old == 0 and not all_columns:
                continue
            product = np.float32(0)
            for sample in range(len(misses)):
                product += column[sample] * misses[sample]
            if old == 0 and abs(product) <= lasso * count:
                continue
            if moments[number, 1] == 0:
                total = squares = np.float32(0)
                for sample in range(len(misses)):
                    total += column[sample] * inside[sample]
                    squares += column[sample] * column[sample] * inside[sample]
                moments[number, 0], moments[number, 1] = total / count, squares / count - (total / count) ** 2
            mean, variance = moments[number, 0], moments[number, 1]
            pull = product / count + variance * old
            weights[number] = (pull - min(max(pull, -lasso), lasso)) / (variance + ridge)
            change = weights[number] - old
            for sample in range(len(misses)):
                misses[sample] -= change * (column[sample] - mean) * inside[sample]
            largest = max(largest, variance * change * change)
        if largest < _TOLERANCE and all_columns:
            return
        all_columns = largest < _TOLERANCE
