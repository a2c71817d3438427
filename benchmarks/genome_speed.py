"""Fits at the scale of a genome: time beside glmnet and an earlier release, and memory beyond the machine's share."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from common import glmnet_frequencies, run_into, stored
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from cherdask.schema.blocks import block_width
from cherdask.schema.inputs import SCREEN
from cherdask.simulate.screens import plant_responses, recovery, simulate_features

SAMPLES, FEATURES = 1000, 60_000
WEAK = 0.17  # a z of about 5.4, beside the 4.9 that the best of 60,000 null features reaches
EARLIER = "CHERDASK_EARLIER"  # the folder of a checkout of an earlier release
IN_EARLIER = """
import sys, time, numpy as np, cherdask
from cherdask.schema.inputs import SCREEN
from cherdask.simulate.screens import plant_responses, simulate_features
cherdask.fit(plant_responses(simulate_features(genes=50), families=1)[0], context="tissue")
screen, start = SCREEN.build(dict(np.load(sys.argv[1])), record=[]), time.perf_counter()
cherdask.tables(cherdask.fit(screen, context="tissue"))["terms.csv"].to_csv(sys.argv[2])
print(time.perf_counter() - start)
"""


def wide_screen(responses: int, features: int = FEATURES, **planting: object) -> tuple[xr.Dataset, pd.DataFrame]:
    genes = simulate_features(samples=SAMPLES, genes=features, mutations=0)
    return plant_responses(genes, **({"families": responses // 4, "strength": WEAK} | planting))


def fitted(folder: Path, store: Path, truth: pd.DataFrame, *options: object) -> dict[str, float]:
    usage = run_into(folder, "fit", store, "--context", "tissue", *options)
    found = recovery(pd.read_csv(folder / "fit/terms.csv"), truth)
    figures = {"seconds": usage.seconds, "CPU seconds": usage.cpu_seconds, "peak MB": usage.peak_megabytes}
    return figures | {"planted": found.planted, "found": found.true, "false": found.reported - found.true}


def genome_wide(shared: Path, folder: Path) -> dict[str, float]:
    """100 responses. The earlier release is timed as a function, without its start-up, reading and report."""
    screen, truth = wide_screen(100)
    figures = fitted(folder, stored(screen, folder, "wide"), truth)
    glmnet = glmnet_frequencies(shared, screen.isel(drug=[0]))[1]
    figures |= {
        "glmnet's CPU seconds a response": glmnet,
        "times faster": glmnet * 100 / CPU_COUNT / figures["seconds"],
    }
    if EARLIER in os.environ:
        names = ("sample", "drug", "layer", "feature_name")
        arrays = {name: screen[name].values.astype(str) for name in names}
        arrays |= {"annotation": ["tissue"], "annotations": screen["tissue"].values.astype(str)[:, None]}
        np.savez(folder / "wide.npz", response=screen["response"].values, features=screen["features"].values, **arrays)
        command = [sys.executable, "-c", IN_EARLIER, folder / "wide.npz", folder / "earlier.csv"]
        environment = os.environ | {"PYTHONPATH": os.environ[EARLIER]}
        seconds = float(subprocess.check_output(command, cwd=folder, env=environment))
        found = recovery(pd.read_csv(folder / "earlier.csv"), truth)
        figures |= {
            "earlier: seconds": seconds,
            "earlier: found": found.true,
            "earlier: false": found.reported - found.true,
        }
    return figures


def many_responses(_: Path, folder: Path) -> pd.DataFrame:
    screen, truth = wide_screen(2000)
    store = stored(screen, folder, "many")
    return pd.DataFrame([{"workers": count} | fitted(folder, store, truth, "--workers", count) for count in (1, 2)])


def crispr_sized(_: Path, folder: Path) -> dict[str, float]:
    """18,000 responses with a term each, on 2,000 features."""
    screen, truth = wide_screen(18_000, 2000, shared_terms=1, sided_terms=0, strength=0.2)
    return fitted(folder, stored(screen, folder, "crispr"), truth)


def million_features(_: Path, folder: Path) -> pd.DataFrame:
    """Markers among 4 GB of noise."""
    screen, truth = wide_screen(8, 512, strength=0.3)
    width, count = block_width(SAMPLES), 1_000_000
    noise = da.random.default_rng(0).random((SAMPLES, count - 512), np.float32, chunks=(SAMPLES, width))
    arrays = {name: screen[name].values for name in ("sample", "drug", "response")} | {
        "layer": ["expression"] * count,
        "feature_name": [*screen["feature_name"].values, *(f"NOISE{number:07d}" for number in range(count - 512))],
        "features": da.hstack([screen["features"].values, noise]).rechunk((SAMPLES, width)),
        "annotation": ["tissue"],
        "annotations": screen["tissue"].values[:, None],
    }
    store = stored(SCREEN.build(arrays, record=[]), folder, "million")
    return pd.DataFrame([{"on": "threads"} | fitted(folder, store, truth), on_capped_workers(folder, store, truth)])


def on_capped_workers(folder: Path, store: Path, truth: pd.DataFrame) -> dict[str, object]:
    sizes = {"n_workers": CPU_COUNT, "threads_per_worker": 1, "memory_limit": 1.5e9}
    with LocalCluster(**sizes, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as client:
        figures = fitted(folder, store, truth, "--cluster", cluster.scheduler_address)
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return {"on": "workers capped at 1.5 GB", **figures, "a worker's peak MB": max(peaks.values())}
