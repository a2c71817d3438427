"""One response's likeliest model, and for each of its terms the chance that it is real and rightly named.

Mutations, fusions and copy numbers are searched first, and all features given those, so that expression cannot hide
its own cause. A term's probability compares the model that holds it with those that lack it, or hold a rival instead.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cherdask.cher.search.doubts import doubt
from cherdask.cher.search.kernel_rating import Ratings
from cherdask.cher.search.kernel_search import search
from cherdask.cher.search.kernel_types import Model, Residual, Shortlist
from cherdask.cher.search.problem import MARGIN, Problem

STAND_INS = 10
CLOSE = 0.7  # a feature this well correlated with a term's is no rival: the term claims one or the other

_SWEEPS = 3
_SURE = 200.0  # log odds that still fit in a float
_NEAR_MISSES, _NEAR = 2, -2.5  # candidates past the model's end, and their least log odds
_LEAST_RELATED, _LEAST_ODDS = 0.3, np.log(1 / 50)  # of a stand-in: its correlation, and its odds against the term
# On few samples, effects that were missed can favour any feature, so rivals' log odds count by n / (n + this).
# It was chosen on planted screens other than those whose error rates are reported.
_DOUBT = 30


@dataclass(frozen=True)
class Judged:
    """A term. Features are places in the shortlist."""

    feature: int
    where: np.ndarray
    z: float
    log_odds: float  # against no term at all
    probability: float
    rival_odds: float  # that an unlike feature is the true one
    stand_ins: np.ndarray
    correlations: np.ndarray  # of those with it
    in_model: bool


@dataclass(frozen=True)
class Posterior:
    model: Model  # of just its length
    terms: list[Judged]
    inclusion: np.ndarray  # (feature, 2) the chance of a negative and of a positive effect


def posterior(problem: Problem) -> Posterior:
    model, count, judged = problem.room(), 0, list[Judged]()
    inclusion = np.zeros((len(problem.features), 2))
    if not len(problem.features):
        return Posterior(Model(model.feature[:0], model.where[:0]), judged, inclusion)
    bare = problem.residual(Model(model.feature[:0], model.where[:0]))
    for log_prior in problem.stages():
        stage = problem.with_prior(log_prior)
        count = search(stage.target, stage.shortlist, stage.space.parts, stage.rules, model, count, _SWEEPS)
        further = stage.rate(model, count)
        _include(inclusion, np.arange(len(inclusion)), further, special.expit(further.log_odds))
        again = [_judge(stage, bare, model, count, term, further, inclusion) for term in range(count)]
        # A mutation keeps its standing when the expression that follows from it joins the model.
        judged = [_better(first, second) for first, second in zip(judged, again, strict=False)] + again[len(judged) :]
    for last in range(count, min(count + _NEAR_MISSES, len(model.feature))):
        if further.log_odds[best := further.log_odds.argmax()] < _NEAR:
            break
        model.feature[last], model.where[last] = best, further.where[best]
        further = problem.rate(model, last + 1)
        missed = _judge(problem, bare, model, last + 1, last, further, inclusion.copy())
        judged.append(replace(missed, in_model=False))
    return Posterior(Model(model.feature[:count], model.where[:count]), judged, inclusion)


def _judge(
    problem: Problem, bare: Residual, model: Model, count: int, term: int, further: Ratings, inclusion: np.ndarray
) -> Judged:
    """`bare` is the residual without any term, and `further` rates what could join the whole model."""
    others = np.arange(count) != term
    rest = Model(model.feature[:count][others], model.where[:count][others])
    rated = problem.rate(rest, count - 1)
    feature, where = int(model.feature[term]), model.where[term].copy()
    own = max(rated.log_odds[feature], rated.log_odds.max() - _SURE, -_SURE)
    rivals = np.flatnonzero(rated.log_odds > max(rated.log_odds.max(), 0) - 2 * MARGIN)
    rivals = rivals[rivals != feature]
    acts = (where @ problem.space.parts.member > 0) & (problem.target.weight > 0)
    within, overall = _correlations(problem.shortlist, feature, rivals, acts)
    is_feature = problem.features[rivals] < problem.space.features
    close = (np.minimum(np.abs(within), np.abs(overall)) >= CLOSE) & is_feature
    # A feature is a rival only by what it loses when the term joins. Otherwise it is another effect.
    beside = np.exp(np.minimum(further.log_odds[rivals], _SURE))
    lost = np.maximum(1 - beside * np.exp(-rated.log_odds[rivals]), 0) / (1 + beside)
    odds = lost * np.exp((rated.log_odds[rivals] - own) * acts.sum() / (acts.sum() + _DOUBT))
    held, unlike = 1 + odds[close].sum(), odds[~close].sum()
    z = float(rated.z[feature])
    total = held + unlike + np.exp(min(doubt(problem, bare, rest, feature, where, z) - own, _SURE))
    _include(inclusion, np.append(feature, rivals), rated, np.append(1, odds) / total)
    shown = np.flatnonzero(is_feature & (np.abs(within) >= _LEAST_RELATED) & (odds > np.exp(_LEAST_ODDS)))
    shown = shown[np.argsort(-odds[shown], kind="stable")[:STAND_INS]]
    return Judged(feature, where, z, float(own), held / total, unlike / held, rivals[shown], within[shown], True)


def _better(first: Judged, second: Judged) -> Judged:
    """Either way with the second's stand-ins, among which are the features downstream of it."""
    if second.probability > first.probability:
        return second
    stand_ins, correlations = np.append(first.stand_ins, second.stand_ins), [first.correlations, second.correlations]
    kept = np.sort(np.unique(stand_ins, return_index=True)[1])[:STAND_INS]
    return replace(first, stand_ins=stand_ins[kept], correlations=np.concatenate(correlations)[kept])


def _include(inclusion: np.ndarray, features: np.ndarray, rated: Ratings, chances: np.ndarray) -> None:
    cells = features, (rated.z[features] > 0).astype(int)
    inclusion[cells] = np.maximum(inclusion[cells], chances)


def _correlations(shortlist: Shortlist, feature: int, others: np.ndarray, acts: np.ndarray) -> np.ndarray:
    """(2, other) where the term acts, and over all samples."""
    if not len(others):
        return np.empty((2, 0))
    values, own = shortlist.values[shortlist.row[others]], shortlist.values[shortlist.row[feature]]
    masks = np.array([acts, np.ones_like(acts)], np.float32)
    return (masks * own) @ values.T / np.sqrt((masks @ np.square(values).T) * (masks @ own**2)[:, None] + 1e-9)
