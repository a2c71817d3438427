"""The part of a term's log odds that is not believed, though no single rival accounts for it."""

from dataclasses import replace

import numpy as np

from cherdask.cher.search.kernel_likelihood import WEAK, log_bayes_factor, log_factor
from cherdask.cher.search.kernel_rating import z_scores
from cherdask.cher.search.kernel_types import Model, Residual
from cherdask.cher.search.problem import MARGIN, Problem

# The share of a term's gain from the other terms that is not believed. Chosen on GDSC's held-out lines, which bore out
# three in ten of the terms that it removes.
_FLATTERY = 0.5


def doubt(problem: Problem, bare: Residual, rest: Model, feature: int, where: np.ndarray, z: float) -> float:
    """For a term with this `z` beside the `rest` of the model. `bare` is the residual without any term."""
    shortlist, parts, share = problem.shortlist, problem.space.parts, problem.rules.strong_share
    column = shortlist.values[shortlist.row[feature]] * (where @ parts.member)

    def lost_against(residual: Residual, gain: float = 1.0) -> float:
        (own,) = z_scores(column[None], np.zeros(1, int), residual, parts.strata)
        own *= np.sign(z) * gain / np.sqrt(shortlist.dependence[feature])
        return max(log_bayes_factor(z * z, share) - log_bayes_factor(max(own, 0) ** 2, share), 0)

    doubted, beside = 0.0, bare
    if len(rest.feature):
        # Terms that are chosen together enlarge each other's effects. Only the noise that they remove is a true gain.
        beside = problem.residual(rest)
        gain = np.linalg.norm(column * bare.spread) / np.linalg.norm(column * beside.spread)
        doubted += _FLATTERY * lost_against(bare, float(gain))
    # A feature can stand for a mix of programmes, as of several batches. Its odds with and without them are averaged.
    rows, log_odds = _mix_of_programmes(problem, feature, beside)
    if log_odds > -MARGIN:
        target = problem.target._replace(fixed=np.vstack([problem.target.fixed, shortlist.values[rows]]))
        lost = lost_against(replace(problem, target=target).residual(rest))
        doubted += np.logaddexp(0, log_odds) - np.logaddexp(0, log_odds - lost)
    return doubted


def _mix_of_programmes(problem: Problem, feature: int, residual: Residual) -> tuple[np.ndarray, float]:
    """The rows of the programmes of this feature's layer, and the log odds that all have weak effects.

    The mix has the prior odds of one programme. A programme that the model holds already has a z of 0.
    """
    space, shortlist, number = problem.space, problem.shortlist, problem.features[feature]
    own = space.features + np.flatnonzero(space.programmes.layer == space.layer[number])
    places = np.searchsorted(problem.features, own)
    if len(places) < 2 or space.upstream[number]:
        return places, -np.inf
    z = z_scores(shortlist.values, shortlist.row[places], residual, space.parts.strata)
    factors = log_factor.py_func(z[z != 0] ** 2 / shortlist.dependence[places[0]], WEAK)
    return shortlist.row[places], float(shortlist.log_prior[places].min() + factors.sum())
