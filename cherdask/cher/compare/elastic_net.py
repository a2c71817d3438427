"""A cross-validated elastic net on scikit-learn's solver, which is shown only the features that can matter.

That gives `ElasticNetCV`'s answers several times sooner where features far outnumber the chosen ones.
"""

from collections.abc import Iterator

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
    tests = [fold == each for each in np.unique(fold)]
    errors: list[float] = []
    for models in zip(*(_path(x, y, ~test, penalties) for test in tests), strict=True):
        misses = [y[test] - x[np.ix_(test, w != 0)] @ w[w != 0] - b for test, (w, b) in zip(tests, models, strict=True)]
        errors.append(sum(np.mean(miss**2) for miss in misses))
        if len(errors) - np.argmin(errors) > _PATIENCE:
            break
    *_, best = _path(x, y, np.ones(len(y), bool), penalties[: np.argmin(errors) + 1])
    return best


def _path(x: np.ndarray, y: np.ndarray, train: np.ndarray, penalties: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """A feature stays at 0 while its pull on the residual is under the penalty. The rest are solved for."""
    target, weights = y[train] - y[train].mean(), np.zeros(x.shape[1])
    residual, intercept = np.zeros(len(y), x.dtype), y[train].mean()
    residual[train] = target
    pull = np.abs(residual @ x) / (len(target) * L1_RATIO)
    for penalty in penalties:
        chosen, missed = weights != 0, pull > 0.9 * penalty
        while missed.any():
            chosen |= missed
            columns = np.asfortranarray(x[:, chosen][train], np.float64)
            means = columns.mean(axis=0)
            columns -= means
            options = {"l1_ratio": L1_RATIO, "max_iter": MOST_ITERATIONS, "check_input": False, "copy_X": False}
            gram = columns.T @ columns
            solved = enet_path(
                columns,
                target,
                alphas=[penalty],
                coef_init=weights[chosen],
                precompute=gram,
                Xy=target @ columns,
                **options,
            )
            weights[chosen] = solved[1][:, 0]
            residual[train], intercept = target - columns @ weights[chosen], y[train].mean() - means @ weights[chosen]
            pull = np.abs(residual @ x) / (len(target) * L1_RATIO)
            missed = (pull > penalty) & ~chosen
        yield weights.copy(), intercept
