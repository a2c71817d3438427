"""The paper's resampled models: how often each feature is chosen, and what the predictor averages."""

from dataclasses import dataclass, replace

import numpy as np

from cherdask.cher.search.kernel_search import resampled_search
from cherdask.cher.search.kernel_types import BARRED, EVERYONE, Model
from cherdask.cher.search.problem import Problem
from cherdask.cher.terms import Models

_MOST_FEATURES, _MARGIN = 96, 9.0  # Others are chosen by luck alone, each in a model or two.
_LEAST_SIDE = 8  # in a half


@dataclass(frozen=True)
class Resampling:
    """What all drugs' resampled searches share."""

    draws: np.ndarray  # (resample, sample)
    covariates: np.ndarray
    cost: float


def contenders(problem: Problem, model: Model) -> np.ndarray:
    """The places in the shortlist of the features that do best by themselves, or beside the model."""
    if not len(problem.features):
        return np.empty(0, int)
    ratings = [problem.rate(model, terms, _MARGIN + 40 * (terms == 0)) for terms in {0, len(model.feature)}]
    odds = np.max([each.log_odds for each in ratings], axis=0)
    odds[model.feature] = np.inf
    best = np.argsort(-odds, kind="stable")[:_MOST_FEATURES]
    return np.sort(best[odds[best] > max(-_MARGIN, BARRED)])


def resampled_models(
    drug: int, problem: Problem, among: np.ndarray, measured: np.ndarray, resampling: Resampling
) -> Models:
    """A term of several levels has a row for each. Programmes compete, but are left to the predictor's ridge."""
    space, features, whole = problem.space, problem.features[among], problem.shortlist
    log_prior = resampling.cost * whole.log_prior[among]
    shortlist = whole._replace(row=whole.row[among], dependence=whole.dependence[among], log_prior=log_prior)
    few = replace(problem, shortlist=shortlist, features=features)
    models = few.room(len(resampling.draws))
    models = Model(*(np.ascontiguousarray(each[:, : max(each.shape[1] // 2, 1)]) for each in models))
    coefficients = np.full(models.feature.shape, np.nan)
    if len(among):
        rules = problem.rules._replace(least_side=_LEAST_SIDE, least_carriers=2, strong_share=0.5)
        given = np.array(few.stages()), models, resampling.draws, np.nan_to_num(measured), resampling.covariates
        coefficients = resampled_search(problem.target, shortlist, space.parts, rules, *given)
    resample, term, part = np.nonzero(models.where & ~np.isnan(coefficients)[..., None])
    feature = features[models.feature[resample, term]]
    found = Models(np.full(len(part), drug), feature, part, coefficients[resample, term], resample)
    return found.take(feature < space.features)


def frequencies(models: Models, features: np.ndarray, resamples: int) -> np.ndarray:
    """The share of one drug's models that hold each of these features."""
    held = np.unique(models.feature * resamples + models.resample) // resamples
    return (np.searchsorted(held, features, "right") - np.searchsorted(held, features)) / resamples


def part_frequencies(models: Models, parts: int, resamples: int) -> np.ndarray:
    """The share with a term of each level; and first, the share in which every term acts on everyone."""
    used = np.zeros((resamples, parts), bool)
    used[models.resample, models.set] = True
    used[:, EVERYONE] = ~used[:, 1:].any(axis=1)
    return used.mean(axis=0)
