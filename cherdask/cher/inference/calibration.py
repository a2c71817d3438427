"""Error control: the real run's evidence against that of the permuted runs."""

import numpy as np

from cherdask.cher.inference.evidence import SEARCH_DISCOUNT

_NEGLIGIBLE = 0.01


def chance_levels(evidence: np.ndarray, drug: np.ndarray, run: np.ndarray, drugs: int, runs: int) -> np.ndarray:
    """Each drug's best evidence in a typical run, which is what chance alone gives it.

    Transfer lifts noise most in drugs with near twins. Measuring every drug from its own level keeps those from
    raising the bar for the rest. The real run counts as one of the runs, so that all are treated alike.
    """
    best = np.full((runs, drugs), -SEARCH_DISCOUNT)
    np.maximum.at(best, (run, drug), evidence)
    return np.median(best, axis=0)


def q_values(
    real: np.ndarray, odds: np.ndarray, null: np.ndarray, null_run: np.ndarray, permutations: int
) -> np.ndarray:
    """For each real term, the least estimated false discovery rate of any cut that keeps it.

    A cut's false terms are those that permuted runs give, plus the real effects credited to the wrong feature,
    which `odds` measures. Terms are ranked by both risks together.

    Similar drugs make false terms come in clumps, which counting alone would take for many findings. So if a
    permuted run matches the best real term, no q-value is below the chance of such a match.
    """
    if not len(real):
        return np.empty(0)
    # Rounding keeps a permutation that changes nothing tied with the real run.
    real, null = real.round(8), np.sort(null_in_run := null.round(8))
    with np.errstate(divide="ignore"):
        merit = -np.logaddexp2(-real, np.log2(odds))
    order = np.argsort(-merit, kind="stable")
    by_chance = len(null) - np.searchsorted(null, np.minimum.accumulate(real[order]))
    mistaken = np.where(odds < _NEGLIGIBLE, 0, odds / (1 + odds))[order].cumsum()
    rates = (1 + by_chance + permutations * mistaken) / (permutations * np.arange(1, len(real) + 1))
    matching = len(np.unique(null_run[null_in_run >= real.max()]))
    floor = (1 + matching) / (1 + permutations) if matching else 0
    q_value = np.empty(len(real))
    q_value[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return np.clip(q_value, floor, 1).round(7)
