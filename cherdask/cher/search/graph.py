"""The searches as Dask tasks: shortlists, priors learnt from the screen, and each batch of drugs' fits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.cohort.common import learn_common
from cherdask.cher.cohort.resampling import resample_weights
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.training import Training
from cherdask.cher.search.bench import Bench, space_of
from cherdask.cher.search.columns import columns_of, is_held
from cherdask.cher.search.drugs import drugs_of
from cherdask.cher.search.fits import first_shortlists, fit_shortlists, lessons_of
from cherdask.cher.search.knowledge import Known
from cherdask.cher.search.neighbours import DRUGS_AT_ONCE, find_neighbours
from cherdask.cher.search.priors import Lessons, Priors, first_priors, learn_priors
from cherdask.cher.settings import Settings
from cherdask.runtime.graph import batch, gather, share, spans, step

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
        common = step("cher-common", learn_common, cohort, samples, training.sketches)
        given = cohort, samples, training.learnt, training.sketches, common, splits
        self.space = step("cher-space", space_of, *given)  # Space
        held = is_held(training.count, training.features)
        sources = training.over_blocks("cher-columns", columns_of, samples) if held else training.blocks
        neighbours = training.over_drugs("cher-neighbours", find_neighbours, DRUGS_AT_ONCE, training.responses, common)
        parts = samples, self.space, training.responses, common, neighbours, sources
        self.bench = step("cher-bench", Bench, *parts)  # Bench
        self._shortlists = {span: batch("cher-shortlist", _shortlists, span, self.bench) for span in self.spans}
        self.priors = step("cher-priors", first_priors, self.space, known and share("cher-known", known))  # Priors
        self._learn(self.spans, rounds=1)
        self._learn(self.spans[:: -(-training.drugs // _TEACHING_DRUGS)], rounds=min(settings.rounds, 2))

    def _learn(self, teaching: list[range], rounds: int) -> None:
        taught = [
            batch("cher-lesson", _lessons, span, self.bench, self._shortlists[span], self.priors, rounds)
            for span in teaching
        ]
        self.priors = step("cher-priors", learn_priors, self.space, self.priors, gather(taught), teaching == self.spans)

    def over_batches(self, name: str, function: Callable[..., Any]) -> dict[range, Delayed]:
        """`function(span, bench, shortlists, priors, draws, settings)` for each batch of drugs."""
        given = self.priors, step("cher-draws", _draws, self.training.samples, self.settings), self.settings
        return {span: batch(name, function, span, self.bench, self._shortlists[span], *given) for span in self.spans}


def _shortlists(span: range, bench: Bench) -> list[np.ndarray]:
    return first_shortlists(bench, drugs_of(bench, np.array(span)))


def _lessons(span: range, bench: Bench, shortlists: list[np.ndarray], priors: Priors, rounds: int) -> Lessons:
    fits = fit_shortlists(bench, drugs_of(bench, np.array(span)), shortlists, priors, rounds)
    return lessons_of(bench, fits, priors.known)


def _draws(samples: Samples, settings: Settings) -> np.ndarray:
    return resample_weights(samples.strata, samples.groups, settings.resampling, settings.resamples, settings.seed)
