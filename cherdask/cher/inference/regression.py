"""Plain least squares, for describing effects in the response's own units."""

from typing import NamedTuple

import numpy as np
from scipy import special

Z95 = -special.ndtri(0.025)
FEWEST_FOR_EFFECT = 5  # samples in a context


class Slopes(NamedTuple):
    """NaN for a column that the fixed ones explain."""

    effect: np.ndarray
    error: np.ndarray


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis for (sample, column) values in any units, some of which may repeat others."""
    unit = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    values, vectors = np.linalg.eigh(unit.T @ unit)
    return unit @ (vectors[:, values > 1e-10] / np.sqrt(values[values > 1e-10]))


def without(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values)


def slopes(response: np.ndarray, columns: np.ndarray, fixed: np.ndarray) -> Slopes:
    """Of (sample, column) values together, given the fixed ones.

    The error is the largest of three: the usual one, the same with the spread of the samples that the column touches,
    and one that allows each sample its own spread.
    """
    basis = orthonormal(fixed)
    left, free = without(basis, response), without(basis, columns)
    shows = np.square(free).sum(axis=0) > 1e-6
    weights = np.linalg.pinv(free * shows, 1e-7)
    effect = weights @ left
    squares = np.square(left - free @ effect) * len(left) / max(len(left) - basis.shape[1] - shows.sum(), 1)
    touched = squares @ (columns != 0) / np.maximum(np.count_nonzero(columns, axis=0), 1)
    variance = np.maximum(np.square(weights).sum(axis=1) * np.maximum(touched, squares.mean()), weights**2 @ squares)
    return Slopes(np.where(shows, effect, np.nan), np.where(shows, np.sqrt(variance), np.nan))
