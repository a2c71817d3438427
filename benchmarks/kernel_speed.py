"""The share of one core's peak that the hot kernels reach. The peak is a large float32 matrix product's rate."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import real_screen
from threadpoolctl import threadpool_limits

from cherdask.cher.batches import resampled_models
from cherdask.cher.inputs import select_cohort
from cherdask.cher.preparation import prepare
from cherdask.cher.resampling import resample_weights
from cherdask.cher.settings import Settings

DRUGS = 20


def fastest(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def sweep_flops(shared: Path) -> float:
    """At a prohibitive cost each fit is one sweep: two multiply-adds for each drawn sample and feature."""
    choices = dict.fromkeys(["split", "covariate", "drug", "where", "group_by"])
    screen = real_screen(shared, "gdsc").isel(drug=slice(100, 100 + DRUGS))
    inputs = select_cohort(screen, context="tissue", **choices).arrays
    prepared, settings = prepare(inputs, np.arange(len(inputs["rows"]))), Settings(cost=10)
    weights = resample_weights(inputs["strata"], inputs["groups"], "subsample", settings.resamples, 0)
    fits = range(DRUGS * settings.resamples)
    seconds = fastest(lambda: resampled_models(prepared, {"weights": weights}, settings, 0, fits))
    return 4 * (weights.astype(float) @ ~np.isnan(inputs["response"])).sum() * screen.sizes["feature"] / seconds


def measure(shared: Path) -> dict[str, float]:
    with threadpool_limits(1):
        square = np.ones((3000, 3000), np.float32)
        peak = 2 * 3000**3 / fastest(lambda: square @ square.copy())
        sweep = sweep_flops(shared)
    return {"peak GFLOP/s": peak / 1e9, "CHER's sweep, GFLOP/s": sweep / 1e9, "its share of the peak": sweep / peak}
