"""One fold's usual models as Dask tasks. Each method gives a task for (drug, held-out sample) predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from dask.delayed import Delayed
from sklearn.base import BaseEstimator

from cherdask.cher.cohort.features import PreparedBlock
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.training import Training
from cherdask.cher.compare import baselines, inputs, multiple_kernel, ridge
from cherdask.cher.compare.elastic_net import drugs_in_a_batch
from cherdask.cher.predictor.model import added
from cherdask.cher.search.columns import is_held
from cherdask.runtime.graph import batch, step

_RIDGE_DRUGS = 144  # in a batch, which share their inverses
_CELLS_PER_BATCH = 4e6  # of the feature matrix, summed over the drugs that a user's model fits in one batch


class Baselines:
    def __init__(self, training: Training, test: Delayed, seed: int) -> None:
        self._training, self._seed, self._samples = training, seed, (training.samples, test)
        held = is_held(len(training.cohort), training.features)
        self._parts = [
            *(step("inputs", inputs.feature_part, block, *self._samples, held) for block in training.cohort.blocks),
            step("inputs", inputs.baseline_part, training.features, *self._samples),
        ]
        self._whole = step("whole-matrix", inputs.whole_matrices, self._parts, training.samples)

    def context_means(self) -> Delayed:
        return batch("context-means", baselines.context_means, self._training.joined_responses, *self._samples)

    def shrunk_means(self) -> Delayed:
        return self._over_drugs("shrunk-means", baselines.shrunk_means, _RIDGE_DRUGS, *self._samples)

    def ridge(self) -> Delayed:
        training, placement = self._training, self._training.cohort.observations.placement
        columns = training.features + int(placement.strata.max()) + 1 + placement.covariates.shape[1]
        wide = ridge.is_wide(training.count, columns)
        x = step("factored", ridge.factored, self._summed("products", ridge.products)) if wide else self._whole
        return self._over_drugs("ridge", ridge.ridge, _RIDGE_DRUGS, x, columns, wide)

    def elastic_net(self) -> Delayed:
        size = drugs_in_a_batch(self._training.count)
        return self._over_drugs("elastic-net", baselines.elastic_net, size, *self._samples, self._parts, self._seed)

    def multiple_kernel(self) -> Delayed:
        distances = self._summed("distances", multiple_kernel.distances, self._training.cohort.shared)
        x = step("mixed-kernel", multiple_kernel.mixed_kernel, distances, self._training.joined_responses)
        return self._over_drugs("kernel-ridge", ridge.ridge, _RIDGE_DRUGS, x, 1, True)

    def multitask_lasso(self) -> Delayed:
        given = self._training.joined_responses, self._training.samples, self._whole, self._seed
        return batch("multitask-lasso", baselines.multitask_lasso, *given)

    def regressor(self, model: BaseEstimator) -> Delayed:
        size = max(1, int(_CELLS_PER_BATCH / (self._training.count * self._training.features)))
        return self._over_drugs("regressor", baselines.regressor, size, self._whole, model, self._seed)

    def _over_drugs(self, name: str, function: Callable[..., np.ndarray], size: int, *args: Any) -> Delayed:
        return self._training.over_drugs(name, function, size, self._training.joined_responses, *args)

    def _summed(self, name: str, function: Callable[..., np.ndarray], *args: Any) -> Delayed:
        """`function(part, training samples, *args)`, added up over the parts."""
        train = self._training.samples
        of_features = self._training.summed(name, added, _of_block, function, *self._samples, *args)
        return step(name, added, of_features, step(name, function, self._parts[-1], train, *args))


def _of_block(block: PreparedBlock, function: Callable[..., Any], train: Samples, test: Samples, *args: Any) -> Any:
    return function(inputs.StoredPart(block.block, train, test), train, *args)
