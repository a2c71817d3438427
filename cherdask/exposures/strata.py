"""A group's tumours with far more mutations than usual, or far fewer, learn their priors among themselves.

They have other signatures than the rest: think of hypermutated bowel cancers, or of melanomas that had no sun.
"""

import numpy as np
import pandas as pd

LOADS = ("usual", "low", "high")

# A load is unusual at this factor from the group's median. Fewer such tumours learn more from the whole group.
_FACTOR, _FEWEST = 3, 5
# A later patient who is this far beyond all of them was more likely sequenced in another way, and counts as usual.
_REACH = 2


def ranges_of(groups: np.ndarray, totals: np.ndarray, count: int) -> np.ndarray:
    """(group, load, 2): the mutations between which a tumour has each unusual load. NaN where too few do."""
    by_group = pd.Series(totals).groupby(groups).agg(["min", "median", "max"]).reindex(range(count))
    least, median, most = by_group.to_numpy().T
    ends = [np.full((2, count), np.nan), [least / _REACH, median / _FACTOR], [median * _FACTOR, most * _REACH]]
    ranges = np.moveaxis(np.array(ends), -1, 0)
    members = np.bincount(strata_of(groups, totals, ranges), minlength=count * len(LOADS))
    ranges[members.reshape(count, -1) < _FEWEST] = np.nan
    return ranges


def strata_of(groups: np.ndarray, totals: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Each tumour's row among the lessons, which have one for each group and load."""
    within = (ranges[groups, :, 0] < totals[:, None]) & (totals[:, None] < ranges[groups, :, 1])
    return len(LOADS) * groups + within.argmax(axis=1)
