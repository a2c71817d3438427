"""Inference on a tally of partitions that holds whenever the runs stop, and whichever partition won.

Each partition is tested only on the runs after the one that first gave it, and the error rate is shared out
by that run's number. The test statistics are martingales, so Ville's inequality covers every look at once.
docs/signature-method.md has the argument.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc, betaln, xlog1py, xlogy

ERROR_RATE = 0.01


def beats(count: int, first_run: int, rivals: np.ndarray) -> np.ndarray:
    """Whether a partition is commoner than each rival, given their counts and the run that first gave it."""
    wins, losses = count - 1, np.minimum(rivals, count)
    # The likelihood ratio against a fair coin, averaged over all coins that favour the partition.
    log_evidence = (
        (wins + losses + 1) * np.log(2) + betaln(wins + 1, losses + 1) + np.log(betainc(losses + 1, wins + 1, 0.5))
    )
    return log_evidence >= _log_threshold(first_run)


def is_clear(counts: np.ndarray, first_runs: np.ndarray) -> bool:
    """Whether the commonest partition beats all others, including those not yet seen."""
    leader = counts.argmax()
    runner_up = np.delete(counts, leader).max(initial=0)
    return bool(counts[leader] and beats(counts[leader], first_runs[leader], runner_up))


def share_interval(count: int, first_run: int, runs: int) -> tuple[float, float]:
    """The shares that a partition's count does not rule out."""
    hits, misses = count - 1, runs - first_run - count

    def excess(share: float) -> float:
        log_evidence = betaln(hits + 1, misses + 1) - xlogy(hits, share) - xlog1py(misses, -share)
        return log_evidence - _log_threshold(first_run)

    estimate = hits / max(hits + misses, 1)
    low = brentq(excess, 1e-300, estimate) if hits else 0.0
    high = brentq(excess, estimate, 1 - 1e-15) if misses else 1.0
    return min(low, count / runs), max(high, count / runs)


def _log_threshold(first_run: int) -> float:
    # The parts 1 / ((r + 1)(r + 2)) of runs r = 0, 1, ... add up to 1.
    return np.log(first_run + 1.0) + np.log(first_run + 2.0) - np.log(ERROR_RATE)
