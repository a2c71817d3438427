"""Telling values whose bulk is skewed, such as counts, and taking their logarithms.

Only the middle 80% is looked at. A few extreme values on a logarithmic scale are what marks a driver, and must stay.
"""

import numpy as np

# Log-normal values pass this from a spread of about 0.75, where a linear fit to them has lost a quarter of its power.
SKEWED = 0.45

_FLOOR = 0.01  # of the shift, for new values that lie under all training values


def quantiles(values: np.ndarray, *shares: float) -> np.ndarray:
    """(share, column) among each column's known values. It is many times faster than `np.nanquantile`."""
    ordered = np.sort(values.T, axis=1)
    last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    return np.array([ordered[np.arange(len(ordered)), (last * share).astype(int)] for share in shares])


def bulk_skew(low: np.ndarray, middle: np.ndarray, high: np.ndarray) -> np.ndarray:
    """From the 10%, 50% and 90% quantiles: 0 where they are even, 1 at the most, and NaN where two are equal."""
    return (high + low - 2 * middle) / np.where((low < middle) & (middle < high), high - low, np.nan)


def shifts(values: np.ndarray) -> np.ndarray:
    """What to add to each column before the logarithm, so that its lowest values are not spread out. Two digits."""
    lowest = np.fmin.reduce(values, axis=0)
    (gap,) = quantiles(np.where(values > lowest, values - lowest, np.nan), 0.1)
    shift = np.maximum(-lowest, 0) + gap.astype(float)
    unit = 10.0 ** (np.floor(np.log10(shift)) - 1)
    return np.ceil(shift / unit) * unit


def logged(values: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The values, with log2(value + shift) in the columns whose shift is not NaN."""
    if not (chosen := ~np.isnan(shift)).any():
        return values
    values, shift = values.copy(), shift[chosen].astype(values.dtype)
    values[:, chosen] = np.log2(np.maximum(values[:, chosen] + shift, _FLOOR * shift))
    return values
