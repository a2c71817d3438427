"""Whole jobs, timed: more workers, larger inputs, small inputs, and each interface."""

from pathlib import Path

import numpy as np
import pandas as pd
from common import BREAST, PCAWG, pooled_counts, real_screen, run_command, run_into, seconds_of, stored

import cherdask
from cherdask.simulate.screens import plant_responses, simulate_features

GROWN = {
    "base": {},
    "features": {"genes": 60_000},
    "drugs": {"families": 50},
    "samples": {"samples": 10_000},
    "samples, with effects as hard to find": {"samples": 10_000, "strength": 0.2 / np.sqrt(10)},
}


def workers(shared: Path, folder: Path) -> pd.DataFrame:
    """Start-up is the time of the same command on next to no work."""
    third = real_screen(shared, "gdsc").isel(drug=slice(None, None, 3))
    store = stored(third, folder, "third")
    fit = ["fit", store, "--context", "tissue"]
    signatures = ["signatures", shared / PCAWG]
    jobs = {
        "fit, 89 GDSC drugs": (fit, [*fit, "--resamples", 1, "--permutations", 10, "--drug", third["drug"].values[0]]),
        "signatures, 6,000 runs": ([*signatures, "--runs", 6000], [*signatures, "--runs", 2]),
    }
    rows = []
    for name, (job, idle) in jobs.items():
        one, two = (run_into(folder, *job, "--workers", count).seconds for count in (1, 2))
        local = ["--workers", 2, "--cluster", "local"]
        start_up = run_into(folder, *idle, *local).seconds - run_into(folder, *idle).seconds
        processes = run_into(folder, *job, *local).seconds - start_up
        rows.append([name, one, two, one / two, start_up, processes / two])
    columns = ["job", "1 worker, s", "2 workers, s", "speed-up", "cluster start-up, s", "processes over threads"]
    return pd.DataFrame(rows, columns=columns)


def workers_on_whole_jobs(shared: Path, folder: Path) -> pd.DataFrame:
    """Long jobs of three methods. `exposure_quality.py --only large` has `assign`."""
    jobs = {
        "fit, all of GDSC": ["fit", stored(real_screen(shared, "gdsc"), folder, "gdsc"), "--context", "tissue"],
        "signatures, 30,000 runs": ["signatures", shared / PCAWG, "--runs", 30_000],
        "extract, 560 breast genomes": ["extract", shared / BREAST],
        "extract, PCAWG, 10 restarts": ["extract", shared / PCAWG, "--restarts", 10],
    }
    rows = []
    for name, job in jobs.items():
        one, two = (run_into(folder, *job, "--workers", count).seconds for count in (1, 2))
        rows.append([name, one, two, one / two])
    return pd.DataFrame(rows, columns=["job", "1 worker, s", "2 workers, s", "speed-up"])


def growth(_: Path, folder: Path) -> pd.DataFrame:
    rows = []
    for name, changed in GROWN.items():
        size = {"samples": 1000, "genes": 6000, "families": 5, "strength": 0.2} | changed
        features = simulate_features(samples=size.pop("samples"), genes=size.pop("genes"), mutations=0)
        screen = plant_responses(features, **size)[0]
        usage = run_into(folder, "fit", stored(screen, folder, "grown"), "--context", "tissue")
        allowed = 500 + 3 * screen["features"].nbytes / 2**20
        shape = " × ".join(f"{screen.sizes[axis]:,}" for axis in ("sample", "feature", "drug"))
        rows.append([name, shape, usage.seconds, usage.peak_megabytes, allowed])
    table = pd.DataFrame(rows, columns=["tenfold", "samples × features × drugs", "seconds", "peak MB", "allowed MB"])
    return table.assign(growth=table["seconds"] / table["seconds"][0])


def small_jobs(shared: Path, folder: Path) -> dict[str, float]:
    cache = {"environment": {"NUMBA_CACHE_DIR": str(folder / "compiled")}}
    first = run_into(folder, "demo", **cache)
    compiled = set((folder / "compiled").rglob("*"))
    second = run_into(folder, "demo", **cache)
    ccle = stored(real_screen(shared, "ccle"), folder, "ccle")
    return {
        "--help, s": min(run_command("--help").seconds for _ in range(5)),
        "first demo, s": first.seconds,
        "second demo, s": second.seconds,
        "one CCLE drug, s": run_into(folder, "fit", ccle, "--context", "tissue", "--drug", "PLX4720", **cache).seconds,
        "kernels compiled again": len(set((folder / "compiled").rglob("*")) - compiled),
    }


def other_jobs(shared: Path, folder: Path) -> dict[str, float]:
    screens = {name: real_screen(shared, name) for name in ("ccle", "gdsc", "beataml")}
    ccle, gdsc, beataml = (stored(screen, folder, name) for name, screen in screens.items())
    pool = stored(screens["gdsc"].isel(sample=slice(None, 960, 16)), folder, "pool")
    tissue, pcawg = ["--context", "tissue"], ["signatures", shared / PCAWG]
    commands = {
        "fit, BeatAML": ["fit", beataml, "--context", "subtype"],
        "fit, 60 GDSC lines, no context": ["fit", pool],
        "fit, CCLE, no context": ["fit", ccle],
        "fit, CCLE": ["fit", ccle, *tissue],
        "predict, CCLE": ["predict", folder / "fit", ccle],
        "evaluate, one GDSC drug": ["evaluate", gdsc, *tissue, "--drug", "Dabrafenib"],
        "evaluate, BeatAML": ["evaluate", beataml, "--context", "subtype"],
        "signatures, PCAWG": pcawg,
        "signatures --stability --scan --nmf": [*pcawg, "--stability", "--scan", "--nmf"],
    }
    screen, counts = screens["ccle"], cherdask.read_catalog(pcawg[1])
    x = np.column_stack([screen["features"], pd.factorize(screen["tissue"].values)[0]])
    fit = cherdask.fit(screen, context="tissue")
    calls = {
        "cherdask.fit, CCLE": lambda: cherdask.fit(screen, context="tissue"),
        "CHERRegressor, CCLE": lambda: cherdask.CHERRegressor(context=-1).fit(x, screen["response"].values),
        "cherdask.predict, CCLE": lambda: cherdask.predict(fit, screen),
        "cherdask.evaluate, one GDSC drug": lambda: cherdask.evaluate(
            screens["gdsc"], context="tissue", drug="Dabrafenib"
        ),
        "cherdask.signatures, PCAWG": lambda: cherdask.signatures(counts),
        "StarKMeans, PCAWG": lambda: cherdask.StarKMeans(counts=True).fit(pooled_counts(counts)),
    }
    by_command = {name: run_into(folder, *words).seconds for name, words in commands.items()}
    return by_command | {name: seconds_of(call) for name, call in calls.items()}
