"""The resampled searches as Dask tasks."""

from dataclasses import dataclass, replace

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.cohort.resampling import resample_weights
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.training import Training
from cherdask.cher.search.batches import resampled_models
from cherdask.cher.search.gathered import gather_blocks
from cherdask.cher.search.tallies import tally
from cherdask.cher.settings import Settings
from cherdask.runtime.graph import batch, batch_size, gather, spans, step

_MOST_DRUGS = 64  # in a batch
_MOST_PRICES = 1 << 22  # in a batch, which holds one for each of its drugs and each feature
_FEWEST_FITS = 32  # in a batch, since they share each reading of the features
_SECONDS_PER_CELL = 8e-11
_SECONDS_PER_STEP = 2e-5
_REAL_STEPS, _PERMUTED_STEPS = 6, 1.5  # typical sweeps in one fit


@dataclass(frozen=True)
class Rounds:
    """One run's rounds: each one's `Models`, and their `Tally`."""

    models: list[Delayed]
    tallies: list[Delayed]


class Search:
    """The searches on one set of training samples."""

    def __init__(self, training: Training, settings: Settings, *, splits: bool = True) -> None:
        self.training = training
        # A drug on its own has nobody to learn from, and every round would repeat the first.
        self.settings = settings if training.drugs > 1 else replace(settings, rounds=1)
        self.prepared = step(
            "cher-gather", gather_blocks, training.blocks, training.samples, training.responses, splits
        )
        self.most_drugs = most_drugs(training.features)
        self._draws = step("cher-draw", _draw, training.samples, settings)

    def rounds(self, run: int = 0, real: Rounds | None = None) -> Rounds:
        """Resampled fits and transfer. A permuted run is also given the `real` one, whose priors it must face.

        Evidence rests on the priors that enter the last round, so a permuted run need not resample that round.
        """
        resamples = self.settings.resamples
        size = min(self.fits_per_batch(_PERMUTED_STEPS if run else _REAL_STEPS, 0.5), self.most_drugs * resamples)
        tallies: list[Delayed] = []
        models: list[Delayed] = []
        for done in range(self.settings.rounds - (run > 0)):
            before = priors(done, tallies, real)
            name = f"cher-round-{done + 1}" + "-permuted" * (run > 0)
            parts = [
                batch(name, resampled_models, self.prepared, self._draws, self.settings, run, span, *before)
                for span in spans(range(self.training.drugs * resamples), size)
            ]
            models.append(gather(parts))
            tallies.append(step("cher-frequencies", tally, self.prepared, models[-1], resamples))
        return Rounds(models, tallies)

    def fits_per_batch(self, steps: float, share: float) -> int:
        cells = len(self.training.places) * self.training.features
        return max(_FEWEST_FITS, batch_size(steps * (cells * share * _SECONDS_PER_CELL + _SECONDS_PER_STEP)))


def most_drugs(features: int) -> int:
    """In one batch."""
    return min(max(_MOST_PRICES // features, 1), _MOST_DRUGS)


def priors(done: int, own: list[Delayed], real: Rounds | None) -> list[Delayed]:
    """The tallies that set the prices after `done` rounds."""
    if done == 0:
        return []
    return [own[done - 1]] + ([real.tallies[done - 1]] if real else [])


def _draw(samples: Samples, settings: Settings) -> np.ndarray:
    return resample_weights(samples.strata, samples.groups, settings.resampling, settings.resamples, settings.seed)
