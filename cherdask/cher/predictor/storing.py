"""A fit's two predictors as the variables of its dataset."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from dask.task_spec import Task
from dask.tokenize import tokenize

from cherdask.cher.cohort.features import Learnt, PreparedBlock
from cherdask.cher.cohort.responses import AllResponses
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.predictor.graph import DRUGS_PER_PASS, Predictors
from cherdask.cher.predictor.intervals import BOUNDS, least_squares_margins
from cherdask.cher.predictor.model import block_weights
from cherdask.cher.predictor.ridge import weight_factor
from cherdask.cher.rows import taken
from cherdask.cher.terms import Terms
from cherdask.runtime.graph import concatenate

_MOST_HELD_WEIGHTS = 1 << 24


class StoredPredictor:
    """Compute `tasks`, and give their results to `arrays`.

    Weights too many to hold become a Dask array, which works them out from the screen when they are saved or used.
    With more drugs than samples, their two factors are smaller, and are kept instead.
    """

    def __init__(self, predictors: Predictors, default: list[Delayed], terms_only: list[Delayed]) -> None:
        training = predictors.training
        self._blocks = training.cohort.features.blocks
        held = training.drugs * training.features <= _MOST_HELD_WEIGHTS
        self._factored = not held and training.drugs > training.count
        weights = [predictors.weights(predictor) for predictor in default] if held else None
        bare = training.over_drugs("cher-margins", _bare_margins, DRUGS_PER_PASS, training.samples, training.responses)
        self.tasks = training.samples, training.learnt, predictors.gains, default, terms_only, weights, bare

    def arrays(self, results: tuple[Any, ...], labelled: Callable[[str, Terms], dict[str, Any]]) -> dict[str, Any]:
        samples, learnt, gains, default, terms_only, weights, bare = results
        if self._factored:
            factor = self._lazy(weight_factor, learnt, len(samples), samples, gains)
            ridge = {"ridge_dual": np.vstack([each.dual for each in default]), "ridge_factor": factor}
        elif weights:
            ridge = {"weights": np.block(weights)}
        else:
            rows = [self._lazy(block_weights, learnt, len(each.drugs), samples, gains, each) for each in default]
            ridge = {"weights": da.vstack(rows)}
        return {
            "baseline": np.arange(len(samples.baseline_mean)),
            "baseline_mean": samples.baseline_mean,
            "feature_baseline": learnt.scaling.on_baseline.T,
            "shift": learnt.scaling.shift,
            "scale": learnt.scaling.scale,
            "continuous": ~learnt.discrete,
            "intercept": np.vstack([predictor.intercept for predictor in default]),
            **ridge,
            **labelled("sided", concatenate(*(each.terms if self._factored else each.sided for each in default))),
            "term_intercept": np.vstack([predictor.intercept for predictor in terms_only]),
            "bound": BOUNDS,
            "margin": np.vstack([predictor.margin for predictor in default]),
            "term_margin": np.vstack([predictor.margin for predictor in terms_only]),
            "bare_margin": bare,
        }

    def _lazy(self, function: Callable[..., np.ndarray], learnt: Learnt, rows: int, *given: Any) -> da.Array:
        """`function(block, *given)` for each `PreparedBlock`, side by side."""
        name, tasks = f"cher-weights-{tokenize(self._blocks, given)}", {}
        for column, block in enumerate(self._blocks):
            prepared = PreparedBlock(block, taken(learnt, slice(block.start, block.stop)))
            tasks[name, 0, column] = Task((name, 0, column), function, prepared, *given)
        chunks = (rows,), tuple(each.stop - each.start for each in self._blocks)
        return da.Array(tasks, name, chunks, meta=np.empty((0, 0), np.float32))


def stored_weights(fit: xr.Dataset, drugs: range) -> Any:
    """(drug, feature) those of the drugs at these places, as a NumPy or Dask array."""
    own = slice(drugs.start, drugs.stop)
    if "weights" in fit:
        return fit["weights"].data[own]
    factor = da.asarray(fit["ridge_factor"].data).rechunk({0: -1})
    dual = fit["ridge_dual"].values[own]
    return da.map_blocks(partial(np.matmul, dual), factor, chunks=(len(dual), factor.chunks[1]), meta=dual[:0, :0])


def _bare_margins(span: range, samples: Samples, responses: AllResponses) -> np.ndarray:
    return least_squares_margins(samples, responses.of(span).values.T, np.zeros(len(span)))
