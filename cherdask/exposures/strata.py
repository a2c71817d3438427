"""A group's hypermutated tumours, which have other signatures than the rest, learn their priors among themselves."""

import numpy as np
import pandas as pd

LOADS = ("usual", "hypermutated")

# A tumour is hypermutated at this many times its group's median. Fewer such tumours learn more from the whole group.
_TIMES_THE_MEDIAN, _FEWEST = 3, 5


def ceilings_of(groups: np.ndarray, totals: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` groups: the most mutations of a usual tumour. Infinite where the group is left whole."""
    ceilings = _TIMES_THE_MEDIAN * pd.Series(totals).groupby(groups).median().reindex(range(count)).to_numpy()
    return np.where(np.bincount(groups, totals > ceilings[groups], count) >= _FEWEST, ceilings, np.inf)


def strata_of(groups: np.ndarray, totals: np.ndarray, ceilings: np.ndarray) -> np.ndarray:
    """Each tumour's row among the lessons, which have one for each group and load."""
    return len(LOADS) * groups + (totals > ceilings[groups])
