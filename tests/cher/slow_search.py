"""The evidence for a term, from its definition: dense least squares, every set of levels, and a general optimiser."""

from itertools import combinations

import numpy as np
from scipy import optimize, special, stats


def leftover(design, values):
    return values - design @ np.linalg.lstsq(design, values)[0]


def slow_z(column, response, weight, strata, fixed, spread_freedom):
    """Of `column` as a further term, beside the strata's means and the (column, sample) `fixed` ones."""
    used = weight > 0
    root, strata = np.sqrt(weight[used]), strata[used]
    member = strata[:, None] == np.unique(strata)
    design = np.hstack([member, fixed.T[used]]) * root[:, None]
    residual, direction = (leftover(design, values[used] * root) for values in (response, column))
    freedom, counts = used.sum() - design.shape[1], member.sum(axis=0) - 1
    shares = residual**2 @ member / (residual @ residual)
    spread = member @ np.sqrt((spread_freedom + counts.sum() * shares) / (spread_freedom + counts))
    scores = residual / spread * np.sqrt(freedom / (residual @ residual))
    direction = direction * spread / np.linalg.norm(direction * spread)
    null, z = scores / np.sqrt(np.mean(scores**2)), direction @ scores

    def loss(tilt):
        return np.sum(special.logsumexp(np.outer(tilt * direction, null), axis=1) - np.log(len(null))) - tilt * z

    explained = -2 * optimize.minimize_scalar(loss, bracket=(0, z)).fun
    freedom = min(freedom, 1 / np.sum((direction**2 @ member) ** 2 / (spread_freedom + counts)))
    return np.sign(z) * np.sqrt(-freedom * np.log1p(-explained / freedom))


def slow_log_factor(z, strong_share):
    weak, strong = (stats.norm.pdf(z, scale=np.sqrt(1 + variance)) for variance in (6, 40))
    return np.log((1 - strong_share) * weak + strong_share * strong) - stats.norm.logpdf(z)


def every_set(levels):
    """As marks among the parts, where part 0 is everyone."""
    some = (chosen for size in range(1, levels) for chosen in combinations(range(1, levels + 1), size))
    return [np.isin(np.arange(levels + 1), chosen) for chosen in [(0,), *some]]
