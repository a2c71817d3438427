"""From the searches to what is reported, as Dask tasks."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.cohort.features import PreparedBlock
from cherdask.cher.cohort.responses import FITTED
from cherdask.cher.cohort.samples import Observations
from cherdask.cher.inference.associations import Associations, Passing, associate_drugs, passing
from cherdask.cher.inference.calibration import Null, is_settled, permuted_fits, q_values
from cherdask.cher.inference.candidates import Candidates, Searched, search_drugs
from cherdask.cher.inference.classes import class_markers, drug_classes
from cherdask.cher.inference.effects import describe, predictor_terms
from cherdask.cher.inference.general import general_findings
from cherdask.cher.rows import taken
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.graph import Search
from cherdask.cher.search.priors import Priors
from cherdask.runtime.graph import batch, gather, inline, share, spans, step

_FIRST_PERMUTED_FITS, _MOST_PERMUTED_FITS = 128, 2048  # or one whole run, if that is more
_DESCRIBED_DRUGS = 48  # in a batch


@dataclass(frozen=True)
class Rated:
    """The candidates that are features, with their q-values."""

    candidates: Candidates
    q_value: np.ndarray
    reported: np.ndarray
    leans: np.ndarray  # whether it would fall short without prior knowledge

    @property
    def terms(self) -> Candidates:
        return taken(self.candidates, self.reported)


class Inference:
    """Each attribute's comment names the type of its task's result. Nothing is worked out unless it is asked for."""

    def __init__(self, search: Search, fdr: float, permutations: int | None) -> None:
        self.search, self.fdr, self._permutations = search, fdr, permutations
        self._searched = search.over_batches("cher-search", search_drugs)
        self.candidates, self.tally, self.average = map(self._gathered, ("candidates", "tally", "average"))

    @functools.cached_property
    def null(self) -> Delayed:
        """`Null`: in instalments that double, and unless their number was given, only until the list is settled."""
        search, drugs = self.search, self.search.training.drugs
        total = drugs * self._permutations if self._permutations else max(_MOST_PERMUTED_FITS, drugs)
        null, done = step("cher-permuted", Null.none), 0
        settled: Delayed | bool = False
        while done < total:
            units = range(done, total if self._permutations else min(max(2 * done, _FIRST_PERMUTED_FITS), total))
            # Beside so many searches the first instalment costs little, and so it does not wait for them.
            if not self._permutations and (done or drugs < _MOST_PERMUTED_FITS):
                about = self.candidates, search.training.features, null, self.fdr
                settled = step("cher-settled", _is_settled, settled, *about)
            given = search.bench, search.priors, search.settings, settled
            parts = [batch("cher-permuted", permuted_fits, span, *given) for span in spans(units, 3 * search.size)]
            null, done = gather([null, *parts]), units.stop
        return null

    @functools.cached_property
    def rated(self) -> Delayed:
        """`Rated`"""
        return step("cher-q-values", _rated, self.candidates, self.search.training.features, self.null, self.fdr)

    @functools.cached_property
    def shown(self) -> Delayed:
        """(feature, sample of the cohort) the reported features' values, as they were imported."""
        training = self.search.training
        return gather(training.over_blocks("cher-shown", _shown_values, training.cohort.shared, self._terms))

    @functools.cached_property
    def effects(self) -> Delayed:
        """`Effects`"""
        given = self.search.bench, self._terms, self.search.training.learnt, self.shown
        return self.search.training.over_drugs("cher-effects", describe, _DESCRIBED_DRUGS, *given)

    def predictor_terms(self) -> Delayed:
        """`Terms`"""
        return step("cher-terms", predictor_terms, self.search.bench, self._terms, self.effects)

    def associations(self) -> Delayed:
        """`Passing`"""
        search = self.search
        parts = [
            batch("cher-pairs", _pairs, span, search.bench, each, search.priors, self.fdr)
            for span, each in self._searched.items()
        ]
        return step("cher-associations", _passing, search.bench, self.fdr, gather(parts))

    def general(self) -> Delayed:
        """`General`"""
        return batch("cher-general", general_findings, self.search.bench, self.candidates, self.search.priors, self.fdr)

    def classes(self) -> Delayed:
        """`Passing`, of `Markers`"""
        classes = share("cher-classes", list(drug_classes(self.search.training.cohort.screen).values()))
        return batch("cher-class-markers", class_markers, self.search.bench, classes, self.search.priors, self.fdr)

    @functools.cached_property
    def _terms(self) -> Delayed:
        return step("cher-reported", getattr, self.rated, "terms")

    def _gathered(self, field: str) -> Delayed:
        return gather([inline(getattr, each, field) for each in self._searched.values()])


def _is_settled(already: bool, *about: Any) -> bool:
    return already or is_settled(*about)


def _rated(candidates: Candidates, features: int, null: Null, fdr: float) -> Rated:
    candidates = taken(candidates, candidates.feature < features)
    q = q_values(candidates.probability, null)
    return Rated(candidates, q, q <= fdr, (candidates.source >= 0) & (q_values(candidates.unaided, null) > fdr))


def _shown_values(block: PreparedBlock, cohort: Observations, terms: Candidates) -> np.ndarray:
    own = np.unique(terms.feature[(block.place.start <= terms.feature) & (terms.feature < block.place.stop)])
    if not len(own):
        return np.empty((0, len(cohort.rows)), np.float32)
    return block.block.read()[np.ix_(cohort.rows, own - block.place.start)].T


def _pairs(span: range, bench: Bench, searched: Searched, priors: Priors, fdr: float) -> Associations:
    return associate_drugs(span, bench, searched.candidates, priors, fdr)


def _passing(bench: Bench, fdr: float, pairs: Associations) -> Passing:
    tests = bench.space.layer_sizes[:-1] * np.count_nonzero(bench.responses.status == FITTED)
    return passing(pairs, bench.space.layer, tests, fdr)
