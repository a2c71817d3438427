"""Numbers such as -999, which statistics programs and older data sets write for a missing value."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from cherdask.errors import InputError

_NINES = [*(10**digits - 1 for digits in range(3, 8)), 999.9, 999.99, 9999.9, 9999.99]
_CODES = [-99, -99.9, -99.99, *_NINES, *(-each for each in _NINES)]  # 99 is too common as an age or a percentage.
_APART = 3  # A code lies so many times further from 0 than any true value on its side.


def missing_codes(blocks: Iterable[np.ndarray], name: str) -> list[float]:
    """The negative codes among these values. A repeated positive one is refused, since it could be a limit."""
    counts: Counter[float] = Counter()
    lowest = highest = 0.0
    for values in blocks:
        large = values[np.abs(values) >= -_CODES[0] / _APART]
        is_code = np.isin(large, np.array(_CODES, large.dtype))
        counts.update(large[is_code].tolist())
        others = large[~is_code & np.isfinite(large)]
        lowest, highest = others.min(initial=lowest), others.max(initial=highest)
    if high := [code for code, count in counts.items() if code > _APART * highest and count > 1]:
        raise InputError(
            f"{name} holds {high[0]:.7g} {counts[high[0]]:,} times, far above all other values. If it stands for a "
            "missing value, leave those cells empty. If it stands for one too high to measure, write the limit."
        )
    # Once, -99 may well be a percentage.
    return sorted(code for code, count in counts.items() if code < _APART * lowest and (count > 1 or code < -100))
