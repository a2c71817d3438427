"""A cross-validated elastic net on scikit-learn's solver, which is shown only the features that can matter.

That gives `ElasticNetCV`'s answers several times sooner where features far outnumber the chosen ones.
"""

import numpy as np
from sklearn import config_context
from sklearn.linear_model import enet_path

L1_RATIO = 0.5
PENALTIES, LEAST_PENALTY = 30, 0.05  # as a share of the one at which the first feature enters
MOST_ITERATIONS = 20_000

_PATIENCE = 6  # penalties past the best one; overfitting only gets worse, and slower


@config_context(skip_parameter_validation=True)  # on few features, the checks take longer than the solver
def tuned_elastic_net(x: np.ndarray, y: np.ndarray, fold: np.ndarray) -> tuple[np.ndarray, float]:
    """The coefficients and intercept at the penalty that predicts the folds best."""
    largest = max(np.abs((y - y.mean()).astype(x.dtype) @ x).max() / (len(y) * L1_RATIO), 1e-12)
    penalties = largest * np.geomspace(1, LEAST_PENALTY, PENALTIES)
    paths = [_Path(x, y, fold != each) for each in np.unique(fold)]
    errors: list[float] = []
    for penalty in penalties:
        _advance(x, paths, penalty)
        errors.append(sum(np.mean(path.misses[~path.train] ** 2) for path in paths))
        if len(errors) - np.argmin(errors) > _PATIENCE:
            break
    whole = _Path(x, y, np.ones(len(y), bool))
    for penalty in penalties[: np.argmin(errors) + 1]:
        _advance(x, [whole], penalty)
    return whole.weights, whole.intercept


class _Path:
    """One training set's model, as the penalty falls."""

    def __init__(self, x: np.ndarray, y: np.ndarray, train: np.ndarray) -> None:
        self._x, self._mean, self.train = x, y[train].mean(), train
        self._target = self.misses = (y - self._mean).astype(x.dtype)
        self.weights, self.intercept = np.zeros(x.shape[1], x.dtype), self._mean
        (self.pull,) = _pulls(x, [self])

    def solve(self, chosen: np.ndarray, penalty: float) -> None:
        columns = self._x.T[chosen].T
        means = (self.train / self.train.sum()).astype(columns.dtype) @ columns
        columns -= means
        own, target = columns.T.compress(self.train, axis=1).T, self._target[self.train]
        options = {"l1_ratio": L1_RATIO, "max_iter": MOST_ITERATIONS, "check_input": False, "copy_X": False}
        given = {"coef_init": self.weights[chosen], "precompute": own.T @ own, "Xy": target @ own}
        self.weights[chosen] = solved = enet_path(own, target, alphas=[penalty], **given, **options)[1][:, 0]
        self.intercept, self.misses = self._mean - means @ solved, self._target - columns @ solved


def _advance(x: np.ndarray, paths: list[_Path], penalty: float) -> None:
    """A feature stays at 0 while its pull on the residual is under the penalty. The rest are solved for."""
    chosen = {path: (path.weights != 0) | (path.pull > penalty) for path in paths}
    paths = [path for path in paths if chosen[path].any()]
    while paths:
        for path in paths:
            path.solve(chosen[path], penalty)
        for path, pull in zip(paths, _pulls(x, paths), strict=True):
            path.pull = pull
        paths = [path for path in paths if (path.pull[~chosen[path]] > penalty).any()]
        for path in paths:
            chosen[path] |= path.pull > penalty


def _pulls(x: np.ndarray, paths: list[_Path]) -> np.ndarray:
    """(path, feature), in one pass over the features."""
    return np.abs(np.array([path.misses * path.train / (path.train.sum() * L1_RATIO) for path in paths], x.dtype) @ x)
