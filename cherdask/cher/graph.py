"""CHER as Dask tasks. Batches are sized by the data's shape alone, never by the number of workers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.delayed import Delayed

from cherdask.cher import batches
from cherdask.cher.preparation import prepare
from cherdask.cher.resampling import resample_weights
from cherdask.cher.settings import Settings
from cherdask.runtime.graph import Arrays, batch, reduce, step

BATCH_SECONDS = 1.0
MOST_DRUGS = 64  # in a batch, which holds a price for each of its drugs and each feature

_SECONDS_PER_CELL = 6e-11
_SECONDS_PER_STEP = 2e-5
_REAL_STEPS, _PERMUTED_STEPS, _EVIDENCE_STEPS = 12, 2, 30  # typical sweeps in one fit


@dataclass(frozen=True)
class Rounds:
    """One run's rounds: the tally of each, and the terms of the last one's models."""

    tallies: list[Delayed]
    entries: Delayed | None


class Training:
    """The tasks that learn from one set of samples: a whole cohort, or the training part of a fold."""

    def __init__(self, shared: Delayed, inputs: Arrays, train: np.ndarray, settings: Settings) -> None:
        self.settings = settings
        self.drugs = inputs["response"].shape[1]
        self.cells = len(train) * inputs["features"].shape[1]
        self.prepared = step("cher-prepare", prepare, shared, train)
        self._draws = step("cher-draw", _draw, self.prepared, settings)

    def rounds(self, count: int, run: int = 0, real: Rounds | None = None) -> Rounds:
        """Resampled fits and transfer. A permuted run is also given the `real` one, whose priors it must face."""
        resamples = self.settings.resamples
        size = min(self._fits_per_batch(_PERMUTED_STEPS if run else _REAL_STEPS, 0.5), MOST_DRUGS * resamples)
        tallies: list[Delayed] = []
        entries = None
        for done in range(count):
            priors = _priors(done, tallies, real)
            name = f"cher-round-{done + 1}" + "-permuted" * (run > 0)
            parts = [
                batch(name, batches.resampled_models, self.prepared, self._draws, self.settings, run, span, *priors)
                for span in _spans(self.drugs * resamples, size)
            ]
            entries = reduce("cher-gather", batches.concatenate, parts)
            tallies.append(step("cher-frequencies", batches.tally, self.prepared, entries, self.settings))
        return Rounds(tallies, entries)

    def evidence(self, real: Rounds, permutations: int) -> Delayed:
        """The evidence of the real run's terms and of every permuted run's.

        Evidence rests on the priors that enter the last round, so permuted runs need not resample that round.
        """
        transfers = self.settings.rounds - 1
        size = min(self._fits_per_batch(_EVIDENCE_STEPS, 1), MOST_DRUGS)
        parts = []
        for run in range(1 + permutations):
            own = self.rounds(transfers, run, real) if run else real
            priors = _priors(transfers, own.tallies, real if run else None)
            parts += [
                batch("cher-evidence", batches.evidence, self.prepared, self.settings, run, span, *priors)
                for span in _spans(self.drugs, size)
            ]
        return reduce("cher-gather", batches.concatenate, parts)

    def over_drugs(self, name: str, function: Callable[..., Arrays], size: int, *args: Any) -> Delayed:
        """`function(prepared, span, *args)` for spans of drugs, joined."""
        parts = [batch(name, function, self.prepared, span, *args) for span in _spans(self.drugs, size)]
        return reduce("cher-gather", batches.concatenate, parts)

    def _fits_per_batch(self, steps: int, share: float) -> int:
        return max(1, int(BATCH_SECONDS / (steps * (self.cells * share * _SECONDS_PER_CELL + _SECONDS_PER_STEP))))


def _priors(done: int, own: list[Delayed], real: Rounds | None) -> list[Delayed]:
    """The tallies that set the prices after `done` rounds."""
    if done == 0:
        return []
    return [own[done - 1]] + ([real.tallies[done - 1]] if real else [])


def _spans(count: int, size: int) -> list[range]:
    """Nearly equal spans of at most `size`."""
    parts = -(-count // size)
    return [range(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def _draw(prepared: Arrays, settings: Settings) -> Arrays:
    strata, groups = prepared["strata"], prepared["groups"]
    return {"weights": resample_weights(strata, groups, settings.resampling, settings.resamples, settings.seed)}
