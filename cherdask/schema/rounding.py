"""Numbers as tables and reports give them."""

import numpy as np

_EXACT = 22  # the highest power of ten that a float holds exactly


def significant(values: np.ndarray, digits: int = 6) -> np.ndarray:
    """Rounded so that each prints with at most that many digits."""
    values = np.array(values, float)
    usable = np.isfinite(values) & (values != 0)
    places = digits - 1 - np.floor(np.log10(np.abs(np.where(usable, values, 1))))
    quick = usable & (places >= 0) & (places <= _EXACT)
    scale = 10 ** places[quick]
    values[quick] = np.rint(values[quick] * scale) / scale
    values[usable & ~quick] = [float(f"{value:.{digits}g}") for value in values[usable & ~quick].tolist()]
    return values
