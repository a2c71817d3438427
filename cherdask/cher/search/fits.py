"""The searches for a batch of drugs: shortlists, fits with and without transfer, and the check on all features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cherdask.cher.rows import taken
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.columns import Columns
from cherdask.cher.search.drugs import Drug
from cherdask.cher.search.kernel_types import BARRED, Model, Residual, Shortlist, Target
from cherdask.cher.search.knowledge import Known, Trials
from cherdask.cher.search.posterior import Posterior, posterior
from cherdask.cher.search.priors import Lessons, Offers, Priors, Sightings, first_priors, set_log_priors
from cherdask.cher.search.problem import Problem
from cherdask.cher.search.shortlists import Listed, probe, scan
from cherdask.cher.search.transfer import Loan, borrow, neighbours_terms
from cherdask.runtime.graph import concatenate

LONG, SHORT = 96, 24  # features from each layer

_CHECKS = 3
_WORTH_A_LOOK = -1.0  # log odds by the scan's rough score, which leaves out about 2 of the term's price
_TRIAL_MARGIN = 20.0  # log odds; wide, since a small Bayes factor counts against its source


@dataclass(frozen=True)
class Fit:
    """Of one drug. Without a loan, `together` is `alone`."""

    drug: Drug
    plain: Problem
    alone: Posterior
    problem: Problem
    together: Posterior
    loan: Loan | None
    expected: np.ndarray  # (feature, source) the prior odds that knowledge added

    def residual(self) -> Residual:
        return self.problem.residual(self.together.model)


def baseline_residual(bench: Bench, target: Target, priors: Priors) -> Residual:
    nothing = np.empty(0, int)
    problem = _problem(bench, bench.space.programme_columns, target, nothing, priors)
    return problem.residual(Model(nothing, np.empty((0, len(bench.space.parts.member)), bool)))


def first_shortlists(bench: Bench, drugs: Sequence[Drug], length: int = LONG) -> list[np.ndarray]:
    """The best features for each drug by itself, and for it and its companion together."""
    priors = first_priors(bench.space)
    residuals = [baseline_residual(bench, drug.target, priors) for drug in drugs]
    return [found.feature for found in _scanned(bench, drugs, residuals, length)]


def fit_shortlists(
    bench: Bench, drugs: Sequence[Drug], shortlists: Sequence[np.ndarray], priors: Priors, rounds: int
) -> list[Fit]:
    if rounds > 1:
        offered = (neighbours_terms(drug, priors.found)[0].feature for drug in drugs)
        shortlists = [np.append(*both) for both in zip(shortlists, offered, strict=True)]
    shortlists = [
        np.append(own, priors.known.of(drug.number).feature) for drug, own in zip(drugs, shortlists, strict=True)
    ]
    columns = bench.columns(np.concatenate([np.empty(0, int), *shortlists]))
    programmes = bench.space.programme_columns.feature
    problems = (
        _problem(bench, columns, drug.target, np.intersect1d(np.append(features, programmes), columns.feature), priors)
        for drug, features in zip(drugs, shortlists, strict=True)
    )
    return [_fit(drug, problem, priors, rounds) for drug, problem in zip(drugs, problems, strict=True)]


def checked_fits(
    bench: Bench, drugs: Sequence[Drug], shortlists: Sequence[np.ndarray], priors: Priors, rounds: int
) -> list[Fit]:
    """Fit; scan all features against what the models leave; and fit again where one that was left out could count."""
    fits = fit_shortlists(bench, drugs, shortlists, priors, rounds)
    unchecked = [place for place, fit in enumerate(fits) if len(fit.together.model.feature)]
    for _ in range(_CHECKS):
        before, longer = [fits[place] for place in unchecked], {}
        scanned = _scanned(bench, [fit.drug for fit in before], [fit.residual() for fit in before], LONG // 2)
        for place, fit, found in zip(unchecked, before, scanned, strict=True):
            new = ~np.isin(found.feature, fit.plain.features)
            if (found.score[new] / 2 + priors.log_odds(bench.space, found.feature[new]) > _WORTH_A_LOOK).any():
                longer[place] = np.union1d(found.feature, fit.plain.features)
        if not longer:
            break
        again = fit_shortlists(bench, [drugs[place] for place in longer], list(longer.values()), priors, rounds)
        unchecked = [place for place, fit in zip(longer, again, strict=True) if _chosen(fit) != _chosen(fits[place])]
        for place, fit in zip(longer, again, strict=True):
            fits[place] = fit
    return fits


def lessons_of(bench: Bench, fits: Sequence[Fit], known: Known) -> Lessons:
    strata = bench.space.parts.strata
    counts, squares = np.zeros((2, len(fits), len(strata) - 1))
    for row, residual in enumerate(fit.residual() for fit in fits):
        counts[row] = np.maximum(np.add.reduceat(residual.root > 0, strata[:-1]) - 1, 0)
        squares[row] = np.add.reduceat((residual.score * residual.spread) ** 2, strata[:-1])
    squares *= counts.sum(axis=1, keepdims=True) / (squares.sum(axis=1, keepdims=True) + 1e-300)
    none, loans = Sightings.none(bench.space.parts), [fit.loan for fit in fits if fit.loan]
    alone = concatenate(none, *(_sightings(fit, fit.plain, fit.alone, None) for fit in fits))
    together = concatenate(none, *(_sightings(fit, fit.problem, fit.together, fit.loan) for fit in fits))
    offers = concatenate(Offers(np.empty(0), np.empty(0)), *(loan.offers for loan in loans))
    trials = concatenate(Trials.none(), *(_trials(fit, known) for fit in fits if fit.expected.any()))
    return Lessons(alone, together, offers, trials, counts, squares)


def _problem(bench: Bench, columns: Columns, target: Target, features: np.ndarray, priors: Priors) -> Problem:
    log_prior = np.repeat(priors.log_odds(bench.space, features)[:, None], 2, axis=1)
    shortlist = Shortlist(
        columns.values, columns.carries, columns.rows(features), bench.space.dependence[features], log_prior
    )
    return Problem(target, shortlist, features, bench.space, priors.rules)


def _fit(drug: Drug, plain: Problem, priors: Priors, rounds: int) -> Fit:
    expected, log_prior = priors.expected(drug.number, plain.features), plain.shortlist.log_prior
    plain = plain.with_prior(log_prior + np.log1p(expected.sum(axis=1, keepdims=True) * np.exp(-log_prior)))
    alone = posterior(plain)
    fit = Fit(drug, plain, alone, plain, alone, None, expected)
    for _ in range(rounds - 1):
        if (loan := borrow(plain, drug, fit.together, priors)) is not None:
            fit = Fit(drug, plain, alone, loan.problem, posterior(loan.problem), loan, expected)
    return fit


def _scanned(bench: Bench, drugs: Sequence[Drug], residuals: Sequence[Residual], length: int) -> list[Listed]:
    if not drugs:
        return []
    probes = [probe(residual) for residual in residuals]
    pooled = {place: drug for place, drug in enumerate(drugs) if drug.companion.any()}
    probes += [probes[place] + drug.companion * drug.target.weight for place, drug in pooled.items()]
    listed = scan(bench, probes, np.repeat([length, length // 4], [len(drugs), len(pooled)]))
    owner = np.append(np.arange(len(drugs)), list(pooled)).astype(int)[listed.response]
    return [taken(listed, owner == place) for place in range(len(drugs))]


def _chosen(fit: Fit) -> set[int]:
    return set(fit.problem.features[fit.together.model.feature].tolist())


def _trials(fit: Fit, known: Known) -> Trials:
    """A pair's Bayes factor is that of joining the model; or, for a term or its rival, what its chance implies."""
    plain, model, own = fit.plain, fit.alone.model, known.of(fit.drug.number)
    own = taken(own, np.isin(own.feature, plain.features))
    place, log_prior = np.searchsorted(plain.features, own.feature), plain.shortlist.log_prior[:, 0]
    even = np.where(fit.expected.any(axis=1, keepdims=True), np.zeros(2), BARRED)
    joining = plain.with_prior(even).rate(model, len(model.feature), _TRIAL_MARGIN).log_odds
    implied = special.logit(np.minimum(fit.alone.inclusion.max(axis=1), 1 - 1e-9)) - log_prior
    repeats = np.ones(len(place))
    for neighbour, likeness in zip(fit.drug.neighbours, fit.drug.likeness, strict=True):
        repeats += likeness**2 * np.isin(own.feature, known.of(neighbour).feature)
    others = np.exp(log_prior[place]) - fit.expected[place, own.source]
    return Trials(own.source, own.weight, others, np.maximum(joining, implied)[place], 1 / repeats)


def _sightings(fit: Fit, problem: Problem, found: Posterior, loan: Loan | None) -> Sightings:
    feature = np.array([term.feature for term in found.terms], int)
    where = np.array([term.where for term in found.terms], bool).reshape(-1, len(problem.space.parts.member))
    z, log_odds, probability = (
        np.array([(term.z, term.log_odds, term.probability) for term in found.terms]).reshape(-1, 3).T
    )
    cells, share = (feature, (z > 0).astype(int)), np.full(len(feature), np.nan)
    log_prior, of_set = problem.shortlist.log_prior[cells], set_log_priors(where, problem.space.parts, problem.rules)
    if loan and loan.from_companion is not None:
        share = loan.from_companion[cells] / (np.exp(log_prior) + loan.from_companion[cells] - loan.lent[cells])
    own, features = np.full(len(feature), fit.drug.number), problem.features[feature]
    expected = fit.expected.sum(axis=1)[feature]
    return Sightings(own, features, where, z, log_odds, probability, log_prior, of_set, share, expected)
