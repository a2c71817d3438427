"""q-values from the terms' probabilities, and the permuted runs that check them."""

from dataclasses import dataclass

import numpy as np

from cherdask.cher.cohort.resampling import permutation
from cherdask.cher.cohort.responses import FITTED
from cherdask.cher.inference.candidates import Candidates
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.drugs import drugs_of
from cherdask.cher.search.fits import SHORT, first_shortlists, fit_shortlists
from cherdask.cher.search.priors import Priors
from cherdask.cher.settings import Settings
from cherdask.runtime.seeds import generator

# Sure terms would otherwise make room in the list for any number of doubtful ones.
MOST_RISK = 4  # of one term, over the false discovery rate at which it is reported
_LEAST_RISK = 1e-6  # No model of a screen is right to more digits than that.


@dataclass(frozen=True)
class Null:
    """The candidates of permuted fits."""

    drug: np.ndarray
    run: np.ndarray
    log_odds: np.ndarray
    probability: np.ndarray
    fitted: np.ndarray  # for each fit that was made, its share of a whole run

    @staticmethod
    def none() -> "Null":
        return Null(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0), np.empty(0))


def permuted_fits(units: range, bench: Bench, priors: Priors, settings: Settings, settled: bool) -> Null:
    """Units count through the drugs, in a random order, run after run. There is nothing to do once it is `settled`."""
    if settled:
        return Null.none()
    fitted = np.flatnonzero(bench.responses.status == FITTED)
    order = generator(settings.seed, "permuted drugs").permutation(len(bench.responses))
    runs, places = np.divmod(np.array(units), len(order))
    real = {drug.number: drug for drug in drugs_of(bench, np.unique(order[places]))}
    pairs = [(1 + run, real[drug]) for run, drug in zip(runs.tolist(), order[places], strict=True) if drug in real]
    samples = bench.samples
    sources = {
        run: permutation(samples.strata, samples.groups, run, settings.seed) for run in (1 + np.unique(runs)).tolist()
    }
    drugs = [drug.permuted(sources[run]) for run, drug in pairs]
    fits = fit_shortlists(bench, drugs, first_shortlists(bench, drugs, SHORT), priors, settings.rounds)
    found = [
        (fit.drug.number, run, term.log_odds, term.probability)
        for (run, _), fit in zip(pairs, fits, strict=True)
        for term in fit.together.terms
        if fit.problem.features[term.feature] < bench.space.features
    ]
    drug, run, log_odds, probability = np.array(found).reshape(-1, 4).T
    return Null(drug.astype(int), run.astype(int), log_odds, probability, np.full(len(fits), 1 / max(len(fitted), 1)))


def q_values(probability: np.ndarray, null: Null | None = None, *, at_worst: bool = False) -> np.ndarray:
    """The mean risk of the terms that are at least as sure; or more, where permuted runs clearly give more of those.

    With `at_worst`, the permuted runs count for as many as further runs might still show.
    """
    order = np.argsort(-probability, kind="stable")
    risk, kept = np.maximum(1 - probability[order], _LEAST_RISK), np.arange(1, len(order) + 1)
    false = risk.cumsum()
    if null is not None and len(null.fitted):
        count = np.searchsorted(np.sort(-null.probability), -probability[order], "right")
        bound = count + 2 * np.sqrt(count + 1) if at_worst else count - np.sqrt(count)
        false = np.maximum(false, bound / null.fitted.sum())
    q = np.maximum(np.minimum.accumulate((false / kept)[::-1])[::-1], risk / MOST_RISK)
    return np.minimum(q, 1)[np.argsort(order)]


def is_settled(candidates: Candidates, features: int, null: Null, fdr: float) -> bool:
    """Whether further permutations could hardly change the list."""
    probability = candidates.probability[candidates.feature < features]
    reported = q_values(probability, null) <= fdr
    if not len(null.fitted):
        return not reported.any()
    return bool((reported == (q_values(probability, null, at_worst=True) <= fdr)).all())
