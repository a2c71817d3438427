"""The search for the likeliest model, which is also the one of shortest description."""

import math

import numpy as np

from cherdask.cher.search.kernel_model import coefficients_of
from cherdask.cher.search.kernel_rating import rate, strongest
from cherdask.cher.search.kernel_types import Model, Parts, Rules, Shortlist, Target
from cherdask.runtime.jit import entry, kernel

_MARGIN = 1.5  # by which the quick guess may fall short of a term's log odds


@kernel()
def search(
    target: Target, shortlist: Shortlist, parts: Parts, rules: Rules, model: Model, settled: int, sweeps: int
) -> int:
    """Add terms after the `settled` ones while any has better than even odds, and return the model's length.

    In each of up to `sweeps`, every new term in turn is then taken out, and the best put in its place, or none.
    """
    terms = settled
    for sweep in range(sweeps + 1):
        while terms < len(model.feature) and _extend(target, shortlist, parts, rules, model, terms):
            terms += 1
        if sweep == sweeps or terms - settled < 2:
            break
        changed = False
        for _ in range(terms - settled):
            feature, where = model.feature[settled], model.where[settled].copy()
            for term in range(settled, terms - 1):
                _put(model, term, model.feature[term + 1], model.where[term + 1])
            if not _extend(target, shortlist, parts, rules, model, terms - 1):
                terms, changed = terms - 1, True
                continue
            changed |= model.feature[terms - 1] != feature
            for part in range(len(where)):
                changed |= model.where[terms - 1, part] != where[part]
        if not changed:
            break
    return terms


@kernel()
def resampled_search(
    target: Target,
    shortlist: Shortlist,
    parts: Parts,
    rules: Rules,
    stages: np.ndarray,
    models: Model,
    draws: np.ndarray,
    measured: np.ndarray,
    covariates: np.ndarray,
) -> np.ndarray:
    """Fill a model for each row of `draws`, under each of the `stages` of log priors in turn.

    Returns (draw, term) coefficients for the response as it was `measured`; NaN past a model's end.
    """
    coefficients = np.full(models.feature.shape, np.nan)
    weight, root = np.zeros(len(measured)), np.zeros(len(measured))
    for draw in range(len(draws)):
        for i in range(len(weight)):
            weight[i] = target.weight[i] * draws[draw, i]
            root[i] = math.sqrt(draws[draw, i]) if weight[i] > 0 else 0.0
        model = Model(models.feature[draw], models.where[draw])
        drawn = Target(target.response, weight, target.fixed)
        terms = np.int64(0)
        for stage in range(len(stages)):
            allowed = Shortlist(shortlist.values, shortlist.carries, shortlist.row, shortlist.dependence, stages[stage])
            terms = search(drawn, allowed, parts, rules, model, terms, np.int64(0))
        found = coefficients_of(measured, root, covariates, shortlist, parts, model, terms)
        for term in range(terms):
            coefficients[draw, term] = found[term]
    return coefficients


@kernel()
def _extend(target: Target, shortlist: Shortlist, parts: Parts, rules: Rules, model: Model, terms: int) -> bool:
    rated = rate(target, shortlist, parts, rules, model, terms, np.float64(_MARGIN))
    best = strongest(rated.log_odds)
    if rated.log_odds[best] > 0:
        _put(model, terms, best, rated.where[best])
    return rated.log_odds[best] > 0


@entry
def _put(model: Model, term: int, feature: int, where: np.ndarray) -> None:
    model.feature[term] = feature
    for part in range(len(where)):
        model.where[term, part] = where[part]
