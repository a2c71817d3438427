"""From draws of tumours' posteriors to what is reported: calls, mutations, intervals and doubts.

A block of tumours is handled at once, but none affects another, even in the last bit.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

# A tumour is unexplained if it is likely that more than this share of it comes from no given signature.
UNEXPLAINED_SHARE = 0.1

# Of each end of an interval.
_TAIL = 0.05
# A less probable signature is in too few draws to show its size, and has an interval of 0 to 0.
_POSSIBLE = 0.02
# Leaving out a signature that is this likely never raises the expected score.
_CERTAIN = 0.9
# Two signatures are ambiguous if one of them is in doubt, their mutations are this much opposed, and the deviation
# that they trade is this share of the larger, at its size where it is present. Looser limits name few more wrong
# calls, and make long chains.
_IN_DOUBT, _OPPOSED, _TRADED = 0.1, -0.35, 0.12


@dataclass(frozen=True)
class Calls:
    """By tumour, and but for the last by signature."""

    exposure: np.ndarray
    probability: np.ndarray
    low: np.ndarray
    high: np.ndarray
    rivalry: np.ndarray  # a tumour's signatures that cannot be told apart share a number above 0
    unexplained: np.ndarray


def calls_from(draws: np.ndarray, totals: np.ndarray, widening: np.ndarray) -> Calls:
    """`draws` is (tumour, draw, component), of the mutations caused. `widening` stretches the calls' intervals."""
    present, tumours = draws[:, :, :-1] > 0, np.arange(len(draws))[:, None]
    probability = present.sum(axis=1, dtype=np.int16) / draws.shape[1]
    ranked = np.argsort(-probability, axis=1, kind="stable")[:, : _widest(probability, _POSSIBLE)]
    caused = np.minimum(draws[tumours, :, ranked], totals[:, None, None].round(), dtype=np.float32)
    ordered, chance = np.sort(caused), probability[tumours, ranked]

    unknown = np.minimum(np.median(draws[:, :, -1], axis=1).round(), totals)
    unexplained = np.where(unknown > UNEXPLAINED_SHARE * totals, np.where(chance[:, 0] < 0.5, totals, unknown), 0)
    sizes = _best_calls(caused, ordered, chance, present.sum(axis=2, dtype=np.int16), (totals - unknown).clip(1))
    exposure = _whole(sizes, np.rint(totals - unexplained))
    low, high = _intervals(ordered, chance, exposure, widening)

    def by_signature(values: np.ndarray, dtype: type) -> np.ndarray:
        every = np.zeros(probability.shape, dtype)
        every[tumours, ranked[:, : values.shape[1]]] = values
        return every

    return Calls(
        exposure=by_signature(exposure, np.float64),
        probability=probability.astype(np.float32),
        low=by_signature(low, np.float32),
        high=by_signature(np.minimum(high, np.rint(totals)[:, None]), np.float32),
        rivalry=by_signature(_rivalries(caused, chance), np.int16),
        unexplained=unexplained,
    )


def _widest(chance: np.ndarray, least: float) -> int:
    """The most signatures that are this probable in any one tumour."""
    return max(1, (chance >= least).sum(axis=1).max())


def _intervals(
    ordered: np.ndarray, chance: np.ndarray, exposure: np.ndarray, widening: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Here and below, draws are (tumour, signature, draw), with the most probable signature first."""
    low = np.minimum(ordered[:, :, round(_TAIL * (ordered.shape[2] - 1))], exposure)
    # Counting the draws that lack it would cut off the sizes that a doubtful signature has when it is there.
    high = np.maximum(_quantile_where_present(ordered, chance, 1 - _TAIL) * (chance >= _POSSIBLE), exposure)
    stretch = (widening[:, None] - 1) * (exposure > 0)
    return np.ceil(low * (low / exposure.clip(1)) ** stretch), np.rint(high + stretch * (high - exposure))


def _quantile_where_present(ordered: np.ndarray, chance: np.ndarray, level: float) -> np.ndarray:
    above = np.rint((1 - level) * np.maximum(chance * ordered.shape[2] - 1, 0)).astype(int)
    return np.take_along_axis(ordered, -1 - above[:, :, None], axis=2)[:, :, 0]


def _best_calls(
    caused: np.ndarray, ordered: np.ndarray, chance: np.ndarray, present: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """The mutations of each tumour's first few signatures: as many as give the highest expected score.

    The score is precision + recall − the share of mutations that are misplaced. Among sizes with a given total, the
    expected absolute error is least when all stand at the same quantile.
    """
    fewest, most = ((chance > level).sum(axis=1).clip(1) for level in (_CERTAIN, _TAIL))
    least = _quantile_where_present(ordered, chance, _TAIL).clip(1)  # No call is a token one.
    best, scores = np.zeros(chance.shape), np.full(len(chance), -np.inf)
    for count in range(fewest.min(), most.max() + 1):
        (rows,) = np.nonzero((fewest <= count) & (count <= most))
        own, total = caused[rows, :count], totals[rows, None].astype(np.float32)
        levels = np.maximum(ordered[rows, :count], least[rows, :count, None])
        level = (levels.sum(axis=1)[:, :-1] < total).sum(axis=1)
        sizes = levels[np.arange(len(rows)), :, level]
        sizes *= total / sizes.sum(axis=1, keepdims=True)
        # Against calling nothing, which misplaces all.
        error = (np.abs(own - sizes[:, :, None]) - own).sum(axis=1) / total
        score = ((own > 0).sum(axis=1) * (1 / count + 1 / present[rows].clip(1)) - error).mean(axis=1)
        better = score > scores[rows]
        best[rows[better], :count], scores[rows[better]] = sizes[better], score[better]
    return best


def _whole(sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Whole numbers in these proportions that add up to the totals, by largest remainders."""
    exact = sizes * totals[:, None] / sizes.cumsum(axis=1)[:, -1:]
    whole = np.floor(exact)
    ranks = np.argsort(whole - exact, axis=1, kind="stable").argsort(axis=1)
    return whole + (ranks < (totals - whole.sum(axis=1))[:, None])


def _rivalries(caused: np.ndarray, chance: np.ndarray) -> np.ndarray:
    def pairs(operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return operation(values[:, :, None], values[:, None])

    width = _widest(chance, _IN_DOUBT)
    caused, chance = caused[:, :width].astype(float), chance[:, :width]
    mean = caused.mean(axis=2)
    centred = (caused - mean.round()[:, :, None]) * (chance >= _IN_DOUBT)[:, :, None]  # Whole, so sums are exact.
    covariance = centred @ centred.transpose(0, 2, 1) / caused.shape[2] - pairs(np.multiply, centred.mean(axis=2))
    deviation = np.sqrt(covariance.diagonal(axis1=1, axis2=2).clip(1e-9))
    correlation = covariance / pairs(np.multiply, deviation)
    where_present = mean / chance.clip(_IN_DOUBT)
    matters = -correlation * pairs(np.minimum, deviation) >= _TRADED * pairs(np.maximum, where_present)
    rivals = (correlation < _OPPOSED) & matters & pairs(np.logical_or, chance <= 1 - _IN_DOUBT)

    tumour, *ends = np.nonzero(rivals)
    links = sparse.coo_array((tumour >= 0, tumour * chance.shape[1] + np.array(ends)), (chance.size,) * 2)
    sets = connected_components(links, directed=False)[1].reshape(chance.shape)
    return rivals.any(axis=2) * (1 + sets - sets[:, :1])
