"""Sharing evidence between similar drugs: what they have found raises a drug's priors.

Drugs that behave alike share their noise too, so a chance correlation in one is also in the others. Only their *news*
can count: what is left of their evidence once the drug's own noise is taken out. It comes from each neighbour's terms,
which may be that neighbour's alone; and from a search of their mean, which shows what is weak in all of them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cherdask.cher.rows import taken
from cherdask.cher.search.drugs import Drug
from cherdask.cher.search.kernel_likelihood import WEAK
from cherdask.cher.search.kernel_rating import z_scores
from cherdask.cher.search.kernel_types import Model
from cherdask.cher.search.posterior import Posterior, posterior
from cherdask.cher.search.priors import Offers, Priors, Sightings
from cherdask.cher.search.problem import Problem

_LEAST_GAIN = 0.05  # under which the companion is the drug itself, measured again
_MOST_OFFERS = 64
_MOST_LENT = 0.5  # as in the paper


@dataclass(frozen=True)
class Loan:
    """(feature, 2) prior odds for a negative and a positive effect."""

    problem: Problem  # with the raised priors
    lent: np.ndarray
    from_companion: np.ndarray | None  # None if it has nothing to tell
    offers: Offers


def neighbours_terms(drug: Drug, found: Sightings) -> tuple[Sightings, np.ndarray]:
    """The terms of the drugs that are most like this one, and their correlations with it."""
    bounds = np.searchsorted(found.drug, [drug.neighbours, drug.neighbours + 1]).T
    rows = np.concatenate([np.empty(0, int), *(np.arange(*each) for each in bounds)])[:_MOST_OFFERS]
    return taken(found, rows), np.repeat(drug.likeness, np.diff(bounds).ravel())[:_MOST_OFFERS]


def borrow(problem: Problem, drug: Drug, own: Posterior, priors: Priors) -> Loan | None:
    """None without neighbours. `own` is the drug's latest fit, whose residual is its noise."""
    if not len(drug.neighbours):
        return None
    offers, cells = _offers(problem, *neighbours_terms(drug, priors.found))
    lent, (news, gain) = np.zeros(own.inclusion.shape), _news(problem, drug.companion, own)
    lent[cells] = np.minimum(priors.borrowing * offers.strength, _MOST_LENT)
    share, levels, pooled = priors.sharing * min(gain, 1), np.zeros(len(problem.rules.part_log_prior)), None
    if news is not None:
        # The news had to pay for either sign, and the drug is now told which.
        pooled = share * np.minimum(2 * news.inclusion, 1)
        lent = np.maximum(lent, pooled)
        for term in news.terms:
            levels += share * special.expit(term.log_odds) * term.where * (term.where.sum() == 1) * term.in_model
    rules = problem.rules._replace(
        part_log_prior=np.log((np.exp(problem.rules.part_log_prior) + levels) / (1 + levels.sum())),
        set_log_prior=problem.rules.set_log_prior - np.log1p(levels.sum()),
    )
    raised = problem.with_prior(np.log((1 - share) * np.exp(problem.shortlist.log_prior) + lent))
    return Loan(replace(raised, rules=rules), lent, pooled, offers)


def _offers(problem: Problem, terms: Sightings, likeness: np.ndarray) -> tuple[Offers, tuple[np.ndarray, np.ndarray]]:
    """The strongest for each feature and sign, and those as cells of the shortlist's priors."""
    place, shortlist, parts = np.searchsorted(problem.features, terms.feature), problem.shortlist, problem.space.parts
    columns = shortlist.values[shortlist.row[place]] * (terms.where @ parts.member)
    residual = problem.residual(Model(place[:0], terms.where[:0]))
    own = z_scores(columns, np.arange(len(place)), residual, parts.strata) * np.sign(terms.z)
    theirs = np.abs(terms.z)
    news = np.clip((theirs - likeness * own) / np.sqrt(np.maximum(1 - likeness**2, 1e-3)), 0, theirs)
    sure = special.expit(terms.log_odds - (theirs**2 - news**2) / 2 * WEAK / (1 + WEAK))
    strength, rises = likeness**2 * np.minimum(sure, terms.probability), (terms.z > 0).astype(int)
    order = np.argsort(-strength, kind="stable")
    best = order[np.unique((2 * place + rises)[order], return_index=True)[1]]
    return Offers(strength[best], own[best]), (place[best], rises[best])


def _news(problem: Problem, companion: np.ndarray, own: Posterior) -> tuple[Posterior | None, float]:
    """And its gain: the z of a shared effect in the news, for each unit of its z in the drug."""
    residuals = [each.residual(own.model) for each in (problem, problem.with_response(companion))]
    noise, other = (each.score * each.spread for each in residuals)
    slope = noise @ other / (noise @ noise + 1e-9)
    gain = (1 - slope) * np.linalg.norm(noise) / (np.linalg.norm(other - slope * noise) + 1e-9)
    if gain < _LEAST_GAIN:
        return None, 0.0
    return posterior(problem.with_response(companion - slope * problem.target.response)), float(gain)
