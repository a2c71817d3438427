"""CHER as Dask tasks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from dask.delayed import Delayed

from cherdask.cher import batches
from cherdask.cher.predictor import DRUGS_PER_BATCH, train_predictor
from cherdask.cher.preparation import prepare
from cherdask.cher.resampling import resample_weights
from cherdask.cher.ridge import sample_kernel
from cherdask.cher.settings import Settings
from cherdask.cher.tallies import tally
from cherdask.runtime.graph import batch, batch_size, gather, spans, step
from cherdask.runtime.tasks import Arrays

MOST_DRUGS = 64  # in a batch, which holds a price for each of its drugs and each feature

_FEWEST_FITS = 32  # in a batch, since they share each reading of the features
_SECONDS_PER_CELL = 8e-11
_SECONDS_PER_STEP = 2e-5
_REAL_STEPS, _PERMUTED_STEPS, _EVIDENCE_STEPS = 6, 1.5, 30  # typical sweeps in one fit


@dataclass(frozen=True)
class Rounds:
    """One run's rounds: the terms of each one's models, and their tally."""

    entries: list[Delayed]
    tallies: list[Delayed]


class Training:
    """The tasks that learn from one set of samples: a whole cohort, or the training part of a fold."""

    def __init__(
        self, shared: Delayed, inputs: Arrays, train: np.ndarray, settings: Settings, *, splits: bool = True
    ) -> None:
        self.drugs = inputs["response"].shape[1]
        # A drug on its own has nobody to learn from, and every round would repeat the first.
        self.settings = settings if self.drugs > 1 else replace(settings, rounds=1)
        self.cells = len(train) * inputs["features"].shape[1]
        # A context's samples are then side by side in memory, as the sweep reads them.
        self.samples = train[np.argsort(inputs["strata"][train], kind="stable")]
        self.prepared = step("cher-prepare", prepare, shared, self.samples)
        if not splits:
            self.prepared = step("cher-prepare", _without_splits, self.prepared)
        self._draws = step("cher-draw", _draw, self.prepared, settings)

    def rounds(self, run: int = 0, real: Rounds | None = None) -> Rounds:
        """Resampled fits and transfer. A permuted run is also given the `real` one, whose priors it must face.

        Evidence rests on the priors that enter the last round, so a permuted run need not resample that round.
        """
        resamples = self.settings.resamples
        size = min(self._fits_per_batch(_PERMUTED_STEPS if run else _REAL_STEPS, 0.5), MOST_DRUGS * resamples)
        tallies: list[Delayed] = []
        entries: list[Delayed] = []
        for done in range(self.settings.rounds - (run > 0)):
            priors = _priors(done, tallies, real)
            name = f"cher-round-{done + 1}" + "-permuted" * (run > 0)
            parts = [
                batch(name, batches.resampled_models, self.prepared, self._draws, self.settings, run, span, *priors)
                for span in spans(range(self.drugs * resamples), size)
            ]
            entries.append(gather(parts))
            tallies.append(step("cher-frequencies", tally, self.prepared, entries[-1], self.settings))
        return Rounds(entries, tallies)

    def evidence(self, real: Rounds, permutations: int) -> Delayed:
        """The evidence of the real run's terms and of every permuted run's."""
        transfers = self.settings.rounds - 1
        size = min(self._fits_per_batch(_EVIDENCE_STEPS, 1), MOST_DRUGS)
        priors = [_priors(transfers, real.tallies, None)]
        priors += [_priors(transfers, self.rounds(run, real).tallies, real) for run in range(1, 1 + permutations)]
        parts = [
            batch(
                "cher-evidence",
                batches.evidence,
                self.prepared,
                self.settings.seed,
                runs,
                span,
                priors[runs.start : runs.stop],
            )
            for runs in spans(range(len(priors)), max(size // self.drugs, 1))
            for span in spans(range(self.drugs), size)
        ]
        return gather(parts)

    def predictor(self, real: Rounds) -> Delayed:
        """All that `apply_predictor` needs, and each drug's status."""
        kernel = step("cher-kernel", sample_kernel, self.prepared)
        arguments = kernel, self.settings.resamples, *real.entries
        trained = self.over_drugs("cher-predictor", train_predictor, DRUGS_PER_BATCH, *arguments)
        return step("cher-model", _with_preparation, self.prepared, trained)

    def over_drugs(self, name: str, function: Callable[..., Arrays], size: int, *args: Any) -> Delayed:
        """`function(prepared, span, *args)` for spans of drugs, joined."""
        parts = [batch(name, function, self.prepared, span, *args) for span in spans(range(self.drugs), size)]
        return gather(parts)

    def _fits_per_batch(self, steps: float, share: float) -> int:
        return max(_FEWEST_FITS, batch_size(steps * (self.cells * share * _SECONDS_PER_CELL + _SECONDS_PER_STEP)))


def _priors(done: int, own: list[Delayed], real: Rounds | None) -> list[Delayed]:
    """The tallies that set the prices after `done` rounds."""
    if done == 0:
        return []
    return [own[done - 1]] + ([real.tallies[done - 1]] if real else [])


def _without_splits(prepared: Arrays) -> Arrays:
    return prepared | {"sides": prepared["sides"][:0]}


def _with_preparation(prepared: Arrays, trained: Arrays) -> Arrays:
    return trained | {name: prepared[name] for name in ("baseline_mean", "feature_baseline", "scale", "status")}


def _draw(prepared: Arrays, settings: Settings) -> Arrays:
    strata, groups = prepared["strata"], prepared["groups"]
    return {"weights": resample_weights(strata, groups, settings.resampling, settings.resamples, settings.seed)}
