"""What the searches of a batch of drugs leave: candidates for terms, frequencies, and the average of the models."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import special

from cherdask.cher.inference.regression import Z95
from cherdask.cher.predictor.ensemble import Average, average
from cherdask.cher.search import resampled
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.drugs import covariates, drugs_of
from cherdask.cher.search.fits import Fit, checked_fits
from cherdask.cher.search.kernel_rating import z_scores
from cherdask.cher.search.kernel_types import EVERYONE, Model, Parts
from cherdask.cher.search.posterior import STAND_INS, Judged
from cherdask.cher.search.priors import Priors
from cherdask.cher.settings import Settings
from cherdask.cher.terms import Models
from cherdask.runtime.graph import concatenate

_LEVEL = 0.01  # of the one-sided tests that a term's contexts must pass


@dataclass(frozen=True)
class Candidates:
    """Every term that a fit on all samples weighed, programmes included; by drug, and then strongest first."""

    drug: np.ndarray
    feature: np.ndarray
    where: np.ndarray  # (candidate, part)
    z: np.ndarray
    log_odds: np.ndarray
    probability: np.ndarray
    rival_odds: np.ndarray
    stand_in: np.ndarray  # (candidate, rank); -1 for none
    stand_in_correlation: np.ndarray
    in_model: np.ndarray  # whether the likeliest model holds it
    frequency: np.ndarray
    group_frequency: np.ndarray
    source: np.ndarray  # of the knowledge that raised its prior most; -1 for none
    unaided: np.ndarray  # about its probability without that knowledge

    def __len__(self) -> int:
        return len(self.drug)


@dataclass(frozen=True)
class Tally:
    """Every pair of drug and feature that a resampled model held."""

    drug: np.ndarray
    feature: np.ndarray
    frequency: np.ndarray  # (pair, 2) without transfer and with it
    part_frequency: np.ndarray  # (drug, part); see `resampled.part_frequencies`


@dataclass(frozen=True)
class Searched:
    candidates: Candidates
    tally: Tally
    average: Average


def search_drugs(
    span: range, bench: Bench, shortlists: list[np.ndarray], priors: Priors, draws: np.ndarray, settings: Settings
) -> Searched:
    fits = checked_fits(bench, drugs_of(bench, np.array(span)), shortlists, priors, settings.rounds)
    resampling, parts = resampled.Resampling(draws, covariates(bench), settings.cost), len(bench.space.parts.member)
    none = np.empty(0, int)
    no_models = Models(none, none, none, np.empty(0), none)
    candidates, models = [no_candidates(parts)], [no_models]
    tallies = [Tally(none, none, np.empty((0, 2)), np.zeros((len(span), parts)))]
    for fit in fits:
        first, last = _both_rounds(fit, bench.responses.of(fit.drug.number).values, resampling)
        models += [first, replace(last, resample=last.resample + len(draws))]
        candidates.append(_with_frequencies(candidates_of(fit), last, len(draws)))
        chosen = np.union1d(first.feature, last.feature)
        shares = np.column_stack([resampled.frequencies(each, chosen, len(draws)) for each in (first, last)])
        tallies.append(Tally(np.full(len(chosen), fit.drug.number), chosen, shares, np.empty((0, parts))))
        tallies[0].part_frequency[fit.drug.number - span.start] = resampled.part_frequencies(last, parts, len(draws))
    return Searched(concatenate(*candidates), concatenate(*tallies), average(concatenate(*models), 2 * len(draws)))


def no_candidates(parts: int) -> Candidates:
    return _listed([], 0, np.empty(0, int), parts)


def candidates_of(fit: Fit) -> Candidates:
    """Without frequencies."""
    terms = sorted((term for term in _placed(fit) if _shows_unadjusted(term, fit)), key=lambda term: -term.log_odds)
    found = _listed(terms, fit.drug.number, fit.problem.features, len(fit.problem.space.parts.member))
    place = np.array([term.feature for term in terms], int)
    expected, prior = fit.expected[place], np.exp(fit.problem.shortlist.log_prior[place, (found.z > 0).astype(int)])
    # Transfer scales down all of a drug's own prior, as it does where nothing is lent.
    lent = fit.loan.lent[place, (found.z > 0).astype(int)] if fit.loan else 0
    aid = expected.sum(axis=1) * np.exp(-fit.plain.shortlist.log_prior[place, 0]) * (1 - lent / prior)
    unaided = found.probability * (1 - aid) / (1 - aid * found.probability)
    return replace(found, source=np.where(expected.any(axis=1), expected.argmax(axis=1), -1), unaided=unaided)


def _listed(terms: list[Judged], drug: int, features: np.ndarray, parts: int) -> Candidates:
    stand_in, correlation = np.full((len(terms), STAND_INS), -1), np.full((len(terms), STAND_INS), np.nan)
    for row, term in enumerate(terms):
        stand_in[row, : len(term.stand_ins)] = features[term.stand_ins]
        correlation[row, : len(term.stand_ins)] = term.correlations

    def column(name: str, kind: type = float) -> np.ndarray:
        return np.array([getattr(term, name) for term in terms], kind)

    return Candidates(
        np.full(len(terms), drug),
        features[column("feature", int)],
        column("where", bool).reshape(-1, parts),
        column("z"),
        column("log_odds"),
        column("probability"),
        column("rival_odds"),
        stand_in,
        correlation,
        column("in_model", bool),
        frequency=np.zeros(len(terms)),
        group_frequency=np.zeros(len(terms)),
        source=np.full(len(terms), -1),
        unaided=column("probability"),
    )


def _placed(fit: Fit) -> list[Judged]:
    """A feature's terms of one sign become one. It keeps its contexts only if the others are shown to differ."""
    merged: dict[tuple[int, bool], Judged] = {}
    for term in sorted(fit.together.terms, key=lambda term: -term.probability):
        first = merged.setdefault((term.feature, term.z > 0), term)
        if term.in_model:
            merged[term.feature, term.z > 0] = replace(first, where=first.where | term.where)
    for (feature, rises), term in merged.items():
        opposed = (other := merged.get((feature, not rises))) is not None and other.in_model
        if term.where[EVERYONE] or opposed:
            continue
        if _fills_an_axis(term.where, fit.problem.space.parts) or not _is_specific(term, fit):
            merged[feature, rises] = replace(term, where=np.arange(len(term.where)) == EVERYONE)
    everywhere = {term.feature: term for term in merged.values() if term.where[EVERYONE]}
    return [term for term in merged.values() if everywhere.get(term.feature, term) is term]


def _shows_unadjusted(term: Judged, fit: Fit) -> bool:
    """Whether the response itself goes with the feature, and not only its distance from the general sensitivity.

    Otherwise a marker of resistance to the other drugs would pass for one of sensitivity to this.
    """
    problem, model, space = fit.problem, fit.together.model, fit.problem.space
    if len(problem.target.fixed) == space.covariates:
        return True
    upstream = space.upstream[problem.features]
    others = (model.feature != term.feature) & (upstream[model.feature] | ~upstream[term.feature])
    plain = replace(problem, target=problem.target._replace(fixed=problem.target.fixed[: space.covariates]))
    column = problem.shortlist.values[problem.shortlist.row[term.feature]] * (term.where @ space.parts.member)
    residual = plain.residual(Model(model.feature[others], model.where[others]))
    (z,) = z_scores(column[None], np.zeros(1, int), residual, space.parts.strata)
    return bool(z * np.sign(term.z) > Z95)


def _is_specific(term: Judged, fit: Fit) -> bool:
    """Whether the other samples show a clearly smaller effect, and no clear one. Being noisy or few is not enough."""
    shortlist, parts, residual = fit.problem.shortlist, fit.problem.space.parts, fit.residual()
    acts, values = term.where @ parts.member > 0, shortlist.values[shortlist.row[term.feature]]
    sides = values * np.array([acts, ~acts])
    (rest,) = z_scores(sides, np.ones(1, int), residual, parts.strata) * np.sign(term.z)
    squares = np.square(sides * residual.root)
    error, rest_error = np.sqrt(squares @ residual.spread**2 + 1e-9) / (squares.sum(axis=1) + 1e-12)
    difference = (abs(term.z) * error - rest * rest_error) / np.hypot(error, rest_error)
    # Among many contexts, one or two will look like exceptions by chance.
    levels = np.diff(parts.axes)[np.searchsorted(parts.axes, term.where.argmax(), "right") - 1]
    choices = special.comb(levels, term.where.sum()) if 2 * term.where.sum() > levels else 1
    return bool(special.ndtr(-difference) * choices < _LEVEL < special.ndtr(-rest))


def _fills_an_axis(where: np.ndarray, parts: Parts) -> bool:
    return any(where[start:stop].all() for start, stop in pairwise(parts.axes))


def _both_rounds(fit: Fit, measured: np.ndarray, resampling: resampled.Resampling) -> tuple[Models, Models]:
    among = resampled.contenders(fit.problem, fit.together.model)
    first = resampled.resampled_models(fit.drug.number, fit.plain, among, measured, resampling)
    if fit.loan is None:
        return first, first
    return first, resampled.resampled_models(fit.drug.number, fit.problem, among, measured, resampling)


def _with_frequencies(candidates: Candidates, models: Models, resamples: int) -> Candidates:
    groups = np.column_stack([candidates.feature, candidates.stand_in])
    with_any = [len(np.unique(models.resample[np.isin(models.feature, group)])) for group in groups]
    frequency = resampled.frequencies(models, candidates.feature, resamples)
    return replace(candidates, frequency=frequency, group_frequency=np.array(with_any, float) / resamples)
