"""A fit's two predictors as the variables of its dataset."""

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.task_spec import Task
from dask.tokenize import tokenize

from cherdask.cher.cohort.features import Learnt, PreparedBlock
from cherdask.cher.cohort.responses import Responses
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.predictor.graph import DRUGS_PER_PASS, Predictors
from cherdask.cher.predictor.intervals import BOUNDS, least_squares_margins
from cherdask.cher.predictor.model import Predictor, block_weights
from cherdask.cher.rows import taken
from cherdask.cher.terms import Terms
from cherdask.runtime.graph import concatenate, spans, step

_MOST_HELD_WEIGHTS = 1 << 24


class StoredPredictor:
    """Compute `tasks`, and give their results to `arrays`.

    Weights too many to hold become a Dask array, which works them out from the screen when they are saved or used.
    """

    def __init__(self, predictors: Predictors, default: list[Delayed], terms_only: list[Delayed]) -> None:
        training = predictors.training
        self._blocks = training.cohort.features.blocks
        held = training.drugs * training.features <= _MOST_HELD_WEIGHTS
        weights = [predictors.weights(predictor) for predictor in default] if held else None
        bare = step("cher-bare-margins", _bare_margins, training.samples, training.responses)
        self.tasks = training.samples, training.learnt, predictors.gains, default, terms_only, weights, bare

    def arrays(self, results: tuple[Any, ...], labelled: Callable[[str, Terms], dict[str, Any]]) -> dict[str, Any]:
        samples, learnt, gains, default, terms_only, weights, bare = results
        return {
            "baseline": np.arange(len(samples.baseline_mean)),
            "baseline_mean": samples.baseline_mean,
            "feature_baseline": learnt.scaling.on_baseline.T,
            "shift": learnt.scaling.shift,
            "scale": learnt.scaling.scale,
            "continuous": ~learnt.discrete,
            "intercept": np.vstack([predictor.intercept for predictor in default]),
            "weights": np.block(weights) if weights else self._lazy_weights(samples, learnt, gains, default),
            **labelled("sided", concatenate(*(predictor.sided for predictor in default))),
            "term_intercept": np.vstack([predictor.intercept for predictor in terms_only]),
            "bound": BOUNDS,
            "margin": np.vstack([predictor.margin for predictor in default]),
            "term_margin": np.vstack([predictor.margin for predictor in terms_only]),
            "bare_margin": bare,
        }

    def _lazy_weights(self, samples: Samples, learnt: Learnt, gains: np.ndarray, default: list[Predictor]) -> da.Array:
        name, tasks = f"cher-weights-{tokenize(self._blocks, samples, default)}", {}
        for column, block in enumerate(self._blocks):
            prepared = PreparedBlock(block, taken(learnt, slice(block.start, block.stop)))
            for row, predictor in enumerate(default):
                key = name, row, column
                tasks[key] = Task(key, block_weights, prepared, samples, gains, predictor)
        chunks = tuple(len(each.drugs) for each in default), tuple(each.stop - each.start for each in self._blocks)
        return da.Array(tasks, name, chunks, meta=np.empty((0, 0), np.float32))


def _bare_margins(samples: Samples, responses: Responses) -> np.ndarray:
    some = spans(range(len(responses)), DRUGS_PER_PASS)
    return np.vstack([least_squares_margins(samples, responses.values[own].T, np.zeros(len(own))) for own in some])
