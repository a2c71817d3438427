"""Resamples, permutations and folds. Each keeps related samples together and respects the strata."""

import numpy as np

from cherdask.runtime.seeds import generator


def _units(strata: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's group, numbered from 0, and each group's stratum: that of its first sample."""
    _, first, unit = np.unique(groups, return_index=True, return_inverse=True)
    return unit, strata[first]


def _deal(unit_strata: np.ndarray, hands: int, random: np.random.Generator) -> np.ndarray:
    """Shuffle within strata and deal in turn, so that every hand gets its share of every stratum."""
    stratum_order = random.permutation(unit_strata.max() + 1)
    order = np.lexsort((random.random(len(unit_strata)), stratum_order[unit_strata]))
    return (np.argsort(order) + random.integers(hands)) % hands


def resample_weights(strata: np.ndarray, groups: np.ndarray, resampling: str, count: int, seed: int) -> np.ndarray:
    """(resample, sample) times drawn. Subsamples are halves, in complementary pairs."""
    unit, unit_strata = _units(strata, groups)
    weights = np.empty((count, len(unit_strata)), np.uint8)
    members = np.argsort(unit_strata, kind="stable")
    sizes = np.bincount(unit_strata)
    for resample in range(count):
        if resampling == "subsample":
            weights[resample] = _deal(unit_strata, 2, generator(seed, "halves", resample // 2)) == resample % 2
        else:
            places = generator(seed, "bootstrap", resample).integers(sizes[unit_strata])
            drawn = members[(sizes.cumsum() - sizes)[unit_strata] + places]
            weights[resample] = np.bincount(drawn, minlength=len(unit_strata))
    return np.ascontiguousarray(weights[:, unit])


def permutation(strata: np.ndarray, groups: np.ndarray, run: int, seed: int) -> np.ndarray:
    """Whose responses each sample gets in a run. Run 0 is the real one.

    Whole groups trade places, with groups that have the same number of samples in the same strata.
    """
    source = np.arange(len(strata))
    if run == 0:
        return source
    random = generator(seed, "permutation", run)
    if len(np.unique(groups)) == len(groups):
        source[np.argsort(strata, kind="stable")] = np.lexsort((random.random(len(strata)), strata))
        return source
    order = np.lexsort((strata, groups))
    alike: dict[bytes, list[np.ndarray]] = {}
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        alike.setdefault(strata[members].tobytes(), []).append(members)
    for exchangeable in map(np.array, alike.values()):
        source[exchangeable] = random.permutation(exchangeable)
    return source


def folds(strata: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each sample's fold."""
    unit, unit_strata = _units(strata, groups)
    return _deal(unit_strata, count, generator(seed, "folds"))[unit]
