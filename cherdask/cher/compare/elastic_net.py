"""Cross-validated elastic nets for a batch of drugs, with `ElasticNetCV`'s answers, in a few passes over the features.

A weight stays at 0 while its column's pull on the residual is under the penalty. So each drug takes a few steps down
its penalties on a shortlist, and one pass checks all drugs' steps against all columns and draws up the next shortlists.
A step counts only if no other column would have entered. This is BASIL (Qian et al. 2020).
"""

import numpy as np

from cherdask.cher.compare.inputs import Part, chosen_columns
from cherdask.cher.compare.kernel_descent import L1_RATIO, descend

PENALTIES, LEAST_PENALTY = 30, 0.05  # as a share of the one at which the first feature enters

_PATIENCE = 6  # penalties past the best one; overfitting only gets worse, and slower
_STEPS = 6  # between passes. From 2 to 6 cost the same in memory, and a pass over a store is dear.
_SPARE, _FOR_EACH_IN_USE = 512, 3  # columns on a shortlist
_MOST_DRUGS, _SAMPLES_IN_A_BATCH = 32, 32_000  # summed over its drugs, whose shortlists then take up to about 400 MB


def drugs_in_a_batch(samples: int) -> int:
    return min(max(_SAMPLES_IN_A_BATCH // samples, 1), _MOST_DRUGS)


def tuned_elastic_nets(parts: list[Part], responses: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """(drug, sample) predictions, at the penalty that predicts each drug's inner folds best.

    The (drug, training sample) `responses` have a variance of 1. `folds` is -1 where one is missing.
    """
    nets = [_Net(*each) for each in zip(responses, folds, strict=True)]
    _check_steps(parts, nets)
    while unfinished := [net for net in nets if net.next_steps()]:
        _try_steps(parts, unfinished)
        _check_steps(parts, unfinished)
    return np.array([net.predicted for net in nets])


def _try_steps(parts: list[Part], nets: list["_Net"]) -> None:
    wanted = np.unique(np.concatenate([net.shortlist for net in nets]))
    columns = chosen_columns(parts, wanted)
    for net in nets:
        net.try_steps(columns[np.searchsorted(wanted, net.shortlist)])


def _check_steps(parts: list[Part], nets: list["_Net"]) -> None:
    checks = [net.check() for net in nets]
    rows, ends = np.vstack([check.rows for check in checks]), np.cumsum([len(check.rows) for check in checks])
    for part in parts:
        products = rows @ part.read()[:, : rows.shape[1]].T
        for check, own in zip(checks, np.split(products, ends[:-1]), strict=True):
            check.see(part.start, own)
    for net, check in zip(nets, checks, strict=True):
        net.accept(check)


class _Check:
    """One drug's `strongest` columns, and each step's and path's `largest` pull from outside its shortlist."""

    def __init__(self, rows: np.ndarray, shortlist: np.ndarray, room: int) -> None:
        """The products of the (step, path, sample) `rows` with a column are its pulls, over 1 if it would enter."""
        self.rows, self._shortlist, self._room = rows.reshape(-1, rows.shape[2]).astype(np.float32), shortlist, room
        self.largest = np.zeros(rows.shape[:2])
        self.strongest, self._pulls = np.empty(0, int), np.empty(0, np.float32)

    def see(self, start: int, products: np.ndarray) -> None:
        pulls, stop = np.abs(products, out=products), start + products.shape[1]
        numbers, best = np.append(self.strongest, np.arange(start, stop)), np.append(self._pulls, pulls.max(axis=0))
        kept = np.argpartition(best, -min(self._room, len(best)))[-self._room :]
        self.strongest, self._pulls = numbers[kept], best[kept]
        pulls[:, self._shortlist[slice(*np.searchsorted(self._shortlist, [start, stop]))] - start] = 0
        self.largest = np.maximum(self.largest, pulls.max(axis=1).reshape(self.largest.shape))


class _Net:
    """One drug's paths down the penalties: one for each inner fold, and a last one on all its samples."""

    def __init__(self, response: np.ndarray, fold: np.ndarray) -> None:
        known, self._response = fold >= 0, np.nan_to_num(response).astype(np.float32)
        outside = fold == np.unique(fold[known])[:, None]
        self._inside = np.vstack([known & ~outside, known]).astype(np.float32)
        self._shares, self._test_shares = (each / each.sum(axis=1, keepdims=True) for each in (self._inside, outside))
        self._errors: list[float] = []  # at each accepted step
        self._penalties = self.predicted = np.empty(0)
        self.shortlist, self._failures = np.empty(0, int), 0
        # The steps that await their check. The first has no columns, and only finds the scale of the penalties.
        self._tried, self._weights = np.ones(1), np.empty((1, len(self._inside), 0), np.float32)  # (step, path, column)
        self._fitted = self._fit(self._weights, np.empty((0, len(response)), np.float32))

    def next_steps(self) -> range:
        last = min(PENALTIES, int(np.argmin(self._errors or [0])) + _PATIENCE + 1)
        return range(len(self._errors), last)[:_STEPS]

    def try_steps(self, columns: np.ndarray) -> None:
        """On the shortlist's (column, sample) values."""
        weights, self._tried = self._weights[-1], self._penalties[self.next_steps()]
        misses = self._misses(self._fit(weights, columns)) * self._inside
        self._weights = np.empty((len(self._tried), *weights.shape), np.float32)
        for path, inside in enumerate(self._inside):
            moments = np.zeros((len(columns), 2), np.float32)
            for step, penalty in enumerate(self._tried):
                descend(columns, inside, misses[path], weights[path], moments, penalty)
                self._weights[step, path] = weights[path]
        self._fitted = self._fit(self._weights, columns)

    def check(self) -> _Check:
        rows = self._misses(self._fitted) * self._shares / (L1_RATIO * self._tried[:, None, None])
        in_use = int(self._weights[-1].any(axis=0).sum())
        return _Check(rows, self.shortlist, (_SPARE + _FOR_EACH_IN_USE * in_use) << self._failures)

    def accept(self, check: _Check) -> None:
        """The steps before the first that another column would have entered; and the next shortlist."""
        passed = 0
        if not len(self._penalties):
            self._penalties = max(check.largest[0, -1], 1e-12) * np.geomspace(1, LEAST_PENALTY, PENALTIES)
        else:
            passed = int(np.append(check.largest.max(axis=1) > 1, True).argmax())
            self._failures = 0 if passed else self._failures + 1
        for fitted in self._fitted[:passed]:
            self._errors.append(float(np.sum(self._test_shares * self._misses(fitted[:-1]) ** 2)))
            if np.argmin(self._errors) == len(self._errors) - 1:
                self.predicted = fitted[-1]
        # Without progress no column leaves, and shortlists grow, so that some try is sure to get further.
        start = self._weights[: passed + 1][-1]
        kept = start.any(axis=0) | (not passed)
        shortlist = np.union1d(self.shortlist[kept], check.strongest)
        weights = np.zeros((1, len(self._inside), len(shortlist)), np.float32)
        weights[0][:, np.searchsorted(shortlist, self.shortlist[kept])] = start[:, kept]
        self.shortlist, self._weights = shortlist, weights

    def _fit(self, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(..., path, sample) predictions, with each path's intercept."""
        used = weights.any(axis=tuple(range(weights.ndim - 1)))
        fitted = weights[..., used] @ columns[used]
        return fitted + np.sum(self._shares * self._misses(fitted), axis=-1, keepdims=True)

    def _misses(self, fitted: np.ndarray) -> np.ndarray:
        return self._response - fitted[..., : len(self._response)]
