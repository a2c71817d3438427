"""From draws of a tumour's posterior to what is reported: calls, mutations, intervals and doubts."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

# A tumour is unexplained if it is likely that more than this share of it comes from no given signature.
UNEXPLAINED_SHARE = 0.1

_INTERVAL = (0.05, 0.95)
_LEVELS = np.linspace(0, 1, 41)
# A called signature is given at least this quantile of its size where present, so that no call is a token one.
_LEAST_LEVEL = 0.05
# Leaving out a signature that is this likely never raises the expected score.
_CERTAIN = 0.9
# Two signatures are ambiguous if one of them is in doubt, and their mutations are this much opposed.
_IN_DOUBT, _OPPOSED = 0.1, -0.35
# What they trade must also matter to each: a deviation of this share of a signature gives an interval of half of it.
_TRADED = 0.15


@dataclass(frozen=True)
class Calls:
    """For one tumour, or with a leading axis for many. The first five are by signature."""

    exposure: np.ndarray
    probability: np.ndarray
    low: np.ndarray
    high: np.ndarray
    rivalry: np.ndarray  # signatures that cannot be told apart share a number above 0
    unexplained: np.ndarray


def calls_from(draws: np.ndarray, total: float) -> Calls:
    """`draws` is (draw, component), of the mutations caused."""
    probability = np.count_nonzero(draws[:, :-1], axis=0) / len(draws)
    ranked = np.argsort(-probability, kind="stable")
    likely = ranked[: max(1, np.count_nonzero(probability >= _INTERVAL[0]))]
    caused, unknown = (
        np.minimum(draws[:, likely], total).astype(float),
        min(float(np.median(draws[:, -1]).round()), total),
    )
    unexplained = unknown if unknown > UNEXPLAINED_SHARE * total else 0.0

    exposure, low, high = np.zeros((3, len(probability)))
    ordered = np.sort(caused, axis=0)
    if unexplained < total:
        present = np.count_nonzero(draws[:, :-1], axis=1)
        best = _best_call(caused, ordered, present, max(total - unknown, 1))
        if probability[likely[0]] >= 0.5 or not unexplained:
            exposure[likely[: len(best)]] = _whole(best, total - unexplained)
        else:
            unexplained = total
    low[likely], high[likely] = ordered[np.rint(np.multiply(_INTERVAL, len(draws) - 1)).astype(int)]
    low, high = np.minimum(low, exposure), np.maximum(high, exposure)
    rivalry = np.zeros(len(probability), np.int16)
    rivalry[likely] = _rivalries(caused, probability[likely])
    return Calls(exposure, probability, low, high, rivalry, np.array(unexplained))


def _best_call(caused: np.ndarray, ordered: np.ndarray, present: np.ndarray, total: float) -> np.ndarray:
    """The mutations of the first few signatures: as many as give the highest expected score.

    The score is precision + recall − the share of mutations that are misplaced. Among sizes with a given total, the
    expected absolute error is least when all stand at the same quantile.
    """
    draws, found = len(caused), np.count_nonzero(caused, axis=0)
    places = np.maximum(_LEVELS[:, None] * (draws - 1), draws - found * (1 - _LEAST_LEVEL))
    quantiles = np.take_along_axis(ordered, np.minimum(places, draws - 1).astype(int), axis=0).clip(1)
    sums, hits = quantiles.cumsum(axis=1), (caused > 0).cumsum(axis=1)
    missed = caused.mean(axis=0)
    scored = []
    for count in range(max(1, int(np.sum(found > _CERTAIN * draws))), len(found) + 1):
        level = np.interp(total, sums[:, count - 1], np.arange(len(_LEVELS)))
        below = min(int(level), len(_LEVELS) - 2)
        sizes = (quantiles[below] + (level - below) * (quantiles[below + 1] - quantiles[below]))[:count]
        sizes *= total / sizes.sum()
        error = np.abs(caused[:, :count] - sizes).sum() / draws + missed[count:].sum()
        score = np.mean(hits[:, count - 1] * (1 / count + 1 / np.maximum(present, 1))) - error / total
        scored.append((score, sizes))
    return max(scored, key=lambda each: each[0])[1]


def _whole(sizes: np.ndarray, total: float) -> np.ndarray:
    """Whole numbers in these proportions that add up to the total, by largest remainders."""
    exact = sizes * round(total) / sizes.sum()
    whole = np.floor(exact)
    whole[np.argsort(whole - exact, kind="stable")[: round(round(total) - whole.sum())]] += 1
    return whole


def _rivalries(caused: np.ndarray, probability: np.ndarray) -> np.ndarray:
    doubtful = (probability >= _IN_DOUBT) & (probability <= 1 - _IN_DOUBT)
    if not doubtful.any():
        return np.zeros(len(probability))
    centred = (caused - caused.mean(axis=0)) * (probability >= _IN_DOUBT)
    mean, deviation = caused.mean(axis=0), np.maximum(centred.std(axis=0), 1e-9)
    correlation = centred.T @ centred / len(caused) / np.outer(deviation, deviation)
    traded = -correlation * np.minimum.outer(deviation, deviation)
    matters = traded >= _TRADED * np.maximum.outer(mean, mean)
    rivals = (correlation < _OPPOSED) & matters & (doubtful | doubtful[:, None])
    return rivals.any(axis=0) * (1 + connected_components(rivals, directed=False)[1])
