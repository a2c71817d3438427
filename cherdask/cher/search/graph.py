"""The searches as Dask tasks: shortlists, priors learnt from the screen, and each batch of drugs' fits."""

from collections.abc import Callable
from operator import getitem
from typing import Any

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.cohort.common import learn_common
from cherdask.cher.cohort.resampling import resample_weights
from cherdask.cher.cohort.responses import responses_of
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.training import Training
from cherdask.cher.search.bench import Bench, space_of
from cherdask.cher.search.columns import is_held, sources_of
from cherdask.cher.search.drugs import drugs_of
from cherdask.cher.search.fits import first_shortlists, fit_shortlists, lessons_of
from cherdask.cher.search.knowledge import Known
from cherdask.cher.search.neighbours import DRUGS_AT_ONCE, find_neighbours
from cherdask.cher.search.priors import Lessons, Priors, first_priors, learn_priors
from cherdask.cher.settings import Settings
from cherdask.runtime.graph import batch, gather, inline, share, spans, step

_TEACHING_DRUGS = 320  # at most, in the second lesson; from these, each prior is known to within about a tenth


def drugs_in_a_batch(samples: int, features: int) -> int:
    """They share each pass over the features, so more go together where a pass reads the store."""
    return int(np.clip((24_000 if is_held(samples, features) else 96_000) // samples, 4, 96))


class Search:
    """Each attribute's comment names the type of its task's result."""

    def __init__(
        self, training: Training, settings: Settings, *, splits: bool = True, known: Known | None = None
    ) -> None:
        self.training, self.settings = training, settings
        cohort, samples = training.cohort.shared, training.samples
        self.size = drugs_in_a_batch(training.count, training.features)
        self.spans = spans(range(training.drugs), min(self.size, max(-(-training.drugs // 2), 4)))
        panel = step("cher-panel", responses_of, inline(getattr, cohort, "panel"), samples)
        common = step("cher-common", learn_common, cohort, samples, panel, training.sketches)
        given = cohort, samples, training.learnt, training.sketches, common, splits
        self.space = step("cher-space", space_of, *given)  # Space
        neighbours = training.over_drugs("cher-neighbours", find_neighbours, DRUGS_AT_ONCE, training.responses, common)
        self.bench = inline(Bench, samples, self.space, training.responses, common, neighbours, sources_of(training))
        self.priors = step("cher-priors", first_priors, self.space, known and share("cher-known", known))  # Priors
        first = {span: batch("cher-shortlist", _first_fits, span, self.bench, self.priors) for span in self.spans}
        self._shortlists = {span: inline(getitem, both, 0) for span, both in first.items()}
        self._learn([inline(getitem, both, 1) for both in first.values()])
        taught = self.priors, min(settings.rounds, 2)
        teaching = self.spans[:: -(-training.drugs // _TEACHING_DRUGS)]
        self._learn(
            [batch("cher-lesson", _lessons, span, self.bench, self._shortlists[span], *taught) for span in teaching]
        )

    def _learn(self, taught: list[Delayed]) -> None:
        of_all_drugs = len(taught) == len(self.spans)
        self.priors = step("cher-priors", learn_priors, self.space, self.priors, gather(taught), of_all_drugs)

    def over_batches(self, name: str, function: Callable[..., Any]) -> dict[range, Delayed]:
        """`function(span, bench, shortlists, priors, draws, settings)` for each batch of drugs."""
        given = self.priors, step("cher-draws", _draws, self.training.samples, self.settings), self.settings
        return {span: batch(name, function, span, self.bench, self._shortlists[span], *given) for span in self.spans}


def _first_fits(span: range, bench: Bench, priors: Priors) -> tuple[list[np.ndarray], Lessons]:
    shortlists = first_shortlists(bench, drugs_of(bench, np.array(span)))
    return shortlists, _lessons(span, bench, shortlists, priors, rounds=1)


def _lessons(span: range, bench: Bench, shortlists: list[np.ndarray], priors: Priors, rounds: int) -> Lessons:
    fits = fit_shortlists(bench, drugs_of(bench, np.array(span)), shortlists, priors, rounds)
    return lessons_of(bench, fits, priors.known)


def _draws(samples: Samples, settings: Settings) -> np.ndarray:
    return resample_weights(samples.strata, samples.groups, settings.resampling, settings.resamples, settings.seed)
