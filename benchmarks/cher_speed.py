"""Whole commands, timed: CHER beside elastic nets, growth, workers, and the smaller jobs."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import Usage, glmnet_frequencies, plain_matrix, real_screen, run_command
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

import cherdask
from cherdask.simulate.screens import plant_responses, simulate_features

GLMNET_DRUGS = slice(13, None, 26)  # 10 of GDSC's 265; the time is scaled up
PYTHON_DRUG, PYTHON_BOOTSTRAPS = 136, 10  # likewise, beside glmnet on the same drug


def stored(screen: xr.Dataset, folder: Path, name: str) -> Path:
    cherdask.save(screen, folder / f"{name}.zarr", overwrite=True)
    return folder / f"{name}.zarr"


def run(folder: Path, *words: object, **options: dict[str, str]) -> Usage:
    return run_command(*words, "--out", folder / str(words[0]), "--overwrite", **options)


def against_glmnet(shared: Path, folder: Path) -> dict[str, float]:
    gdsc = real_screen(shared, "gdsc")
    ours = run(folder, "fit", stored(gdsc, folder, "gdsc"), "--context", "tissue")
    some = gdsc.isel(drug=GLMNET_DRUGS)
    glmnet = glmnet_frequencies(shared, some)[1] / some.sizes["drug"]
    return {
        "seconds": ours.seconds,
        "peak MB": ours.peak_megabytes,
        "CPU seconds a drug": ours.cpu_seconds / gdsc.sizes["drug"],
        "glmnet's CPU seconds a drug": glmnet,
        "times faster than glmnet": glmnet * gdsc.sizes["drug"] / CPU_COUNT / ours.seconds,
    }


def python_peers(shared: Path, _: Path) -> dict[str, float]:
    """CPU seconds for the R script's job on one drug: tune on five folds, then bootstrap at that penalty.

    skglm, which must be installed, is spared the tuning and its compilation.
    """
    import skglm
    from sklearn import linear_model

    screen = real_screen(shared, "gdsc").isel(drug=[PYTHON_DRUG])
    measured = ~np.isnan(y := screen["response"].values[:, 0])
    x, y = plain_matrix(screen)[measured], y[measured]
    x, y = np.asfortranarray((x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-9)), (y - y.mean()) / y.std()
    seconds = {"glmnet": glmnet_frequencies(shared, screen)[1]}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        penalty = linear_model.ElasticNetCV(l1_ratio=0.5, alphas=30, eps=0.05, cv=5).fit(x, y).alpha_
        tuning = time.process_time() - start
        for name, library, spent in [("scikit-learn", linear_model, tuning), ("skglm", skglm, 0)]:
            model = library.ElasticNet(alpha=penalty, l1_ratio=0.5).fit(x, y)
            start = time.process_time()
            for seed in range(PYTHON_BOOTSTRAPS):
                drawn = np.random.default_rng(seed).integers(len(y), size=len(y))
                model.fit(x[drawn], y[drawn])
            seconds[name] = spent + (time.process_time() - start) * 100 / PYTHON_BOOTSTRAPS
    return seconds


def workers(shared: Path, folder: Path) -> pd.DataFrame:
    """Start-up is the time of the same command on next to no work."""
    third = real_screen(shared, "gdsc").isel(drug=slice(None, None, 3))
    store = stored(third, folder, "third")
    fit = ["fit", store, "--context", "tissue"]
    signatures = ["signatures", shared / "data/catalogs/pcawg/WGS_PCAWG.96.csv"]
    jobs = {
        "fit, 89 GDSC drugs": (fit, [*fit, "--resamples", 1, "--permutations", 10, "--drug", third["drug"].values[0]]),
        "signatures, 6,000 runs": ([*signatures, "--runs", 6000], [*signatures, "--runs", 2]),
    }
    rows = []
    for name, (job, idle) in jobs.items():
        one, two = (run(folder, *job, "--workers", count).seconds for count in (1, 2))
        local = ["--workers", 2, "--cluster", "local"]
        start_up = run(folder, *idle, *local).seconds - run(folder, *idle).seconds
        processes = run(folder, *job, *local).seconds - start_up
        rows.append([name, one, two, one / two, start_up, processes / two])
    columns = ["job", "1 worker, s", "2 workers, s", "speed-up", "cluster start-up, s", "processes over threads"]
    return pd.DataFrame(rows, columns=columns)


def growth(_: Path, folder: Path) -> pd.DataFrame:
    base = {"samples": 1000, "genes": 6000, "families": 5}
    rows = []
    for grown in [None, *base]:
        size = {name: value * (10 if name == grown else 1) for name, value in base.items()}
        features = simulate_features(samples=size["samples"], genes=size["genes"], mutations=0)
        screen = plant_responses(features, families=size["families"], strength=0.2)[0]
        usage = run(folder, "fit", stored(screen, folder, "grown"), "--context", "tissue")
        allowed = 500 + 3 * screen["features"].nbytes / 2**20
        shape = " × ".join(f"{screen.sizes[name]:,}" for name in ("sample", "feature", "drug"))
        rows.append([shape, usage.seconds, usage.peak_megabytes, allowed])
    table = pd.DataFrame(rows, columns=["samples × features × drugs", "seconds", "peak MB", "allowed MB"])
    return table.assign(growth=table["seconds"] / table["seconds"][0])


def small_jobs(shared: Path, folder: Path) -> dict[str, float]:
    cache = {"environment": {"NUMBA_CACHE_DIR": str(folder / "compiled")}}
    first = run(folder, "demo", **cache)
    compiled = set((folder / "compiled").rglob("*"))
    second = run(folder, "demo", **cache)
    ccle = stored(real_screen(shared, "ccle"), folder, "ccle")
    return {
        "--help, s": min(run_command("--help").seconds for _ in range(5)),
        "first demo, s": first.seconds,
        "second demo, s": second.seconds,
        "one CCLE drug, s": run(folder, "fit", ccle, "--context", "tissue", "--drug", "PLX4720", **cache).seconds,
        "kernels compiled again": len(set((folder / "compiled").rglob("*")) - compiled),
    }


def other_jobs(shared: Path, folder: Path) -> dict[str, float]:
    screens = {name: real_screen(shared, name) for name in ("ccle", "gdsc", "beataml")}
    ccle, gdsc, beataml = (stored(screen, folder, name) for name, screen in screens.items())
    pool = stored(screens["gdsc"].isel(sample=slice(None, 960, 16)), folder, "pool")
    catalogs, tissue = shared / "data/catalogs", ["--context", "tissue"]
    pcawg = ["signatures", catalogs / "pcawg/WGS_PCAWG.96.csv"]
    commands = {
        "fit, BeatAML": ["fit", beataml, "--context", "subtype"],
        "fit, 60 GDSC lines, no context": ["fit", pool],
        "fit, CCLE, no context": ["fit", ccle],
        "fit, CCLE": ["fit", ccle, *tissue],
        "predict, CCLE": ["predict", folder / "fit", ccle],
        "evaluate, one GDSC drug": ["evaluate", gdsc, *tissue, "--drug", "Dabrafenib"],
        "signatures, PCAWG": pcawg,
        "signatures --stability --scan --nmf": [*pcawg, "--stability", "--scan", "--nmf"],
        "signatures, SBS1536, 20 runs": ["signatures", catalogs / "sigprofiler/BRCA_bench.SBS1536.all", "--runs", 20],
    }
    seconds = {name: run(folder, *words).seconds for name, words in commands.items()}
    screen, counts = screens["ccle"], cherdask.read_catalog(pcawg[1])
    x = np.column_stack([screen["features"], pd.factorize(screen["annotations"].sel(annotation="tissue").values)[0]])
    calls = {
        "cherdask.fit, CCLE": lambda: cherdask.fit(screen, context="tissue"),
        "CHERRegressor, CCLE": lambda: cherdask.CHERRegressor(context=-1).fit(x, screen["response"].values),
        "cherdask.signatures, PCAWG": lambda: cherdask.signatures(counts),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - start
    return seconds
