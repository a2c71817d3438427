"""The outline of Hartigan-Wong k-means, which both kernels follow."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cherdask.runtime.jit import outline

# The caps that end a search that has not settled.
FULL_PASSES = 100
QUICK_PASSES = 50  # after each full pass


@outline
def run_samplings(
    state: Any,
    start: Callable,
    full_pass: Callable,
    quick_passes: Callable,
    starts: np.ndarray,
    labels: np.ndarray,
    capped: np.ndarray,
) -> None:
    """For each row of `starts`, alternate the two kinds of pass until a full one moves nothing."""
    for sampling in range(len(starts)):
        start(state, starts[sampling])
        capped[sampling] = True
        for _ in range(FULL_PASSES):
            if not full_pass(state):
                capped[sampling] = False
                break
            if not quick_passes(state):
                break
        for point in range(labels.shape[1]):
            labels[sampling, point] = state.own[point]
