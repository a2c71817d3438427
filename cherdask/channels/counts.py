"""Whether a catalogue's numbers are counts, or shares as in a table of signatures."""

import numpy as np


def is_whole(counts: np.ndarray) -> bool:
    return bool((counts == np.rint(counts)).all())


def proportion_total(counts: np.ndarray) -> int | None:
    """1 or 100, where every column is a set of fractions that add up to that, and so holds no counts."""
    totals = counts.sum(axis=0)
    matching = (whole for whole in (1, 100) if np.allclose(totals[totals > 0], whole, rtol=0.02))
    return None if is_whole(counts) else next(matching, None)
