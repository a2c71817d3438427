"""Whole commands beside the tools that users have now. A ratio is their CPU time per core over our wall time."""

import subprocess
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import PCAWG, SBS1536, glmnet_frequencies, plain_matrix, pooled_counts, real_screen, run_into, stored
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

import cherdask

GLMNET_DRUGS = slice(13, None, 26)  # 10 of GDSC's 265; the time is scaled up
PYTHON_DRUG, PYTHON_BOOTSTRAPS = 136, 10  # likewise, beside glmnet on the same drug
TRIES = 1000
KMEANS_JOBS = {PCAWG: (30_000, TRIES, 60), SBS1536: (20, 100, 1)}  # our runs; and R's tries and runs, scaled up


def against_glmnet(shared: Path, folder: Path) -> dict[str, float]:
    gdsc = real_screen(shared, "gdsc")
    ours = run_into(folder, "fit", stored(gdsc, folder, "gdsc"), "--context", "tissue")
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

    skglm is spared the tuning and its compilation.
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


def against_r_kmeans(shared: Path, folder: Path) -> pd.DataFrame:
    rows = []
    for file, (runs, *in_r) in KMEANS_JOBS.items():
        ours = run_into(folder, "signatures", shared / file, "--tries", TRIES, "--runs", runs)
        pooled_counts(cherdask.read_catalog(shared / file)).to_csv(folder / "counts.csv")
        command = ["Rscript", shared / "reference/starkmeans.R", folder / "counts.csv", *in_r, folder / "modes.csv"]
        theirs = float(subprocess.check_output(list(map(str, command))))
        each = 1e6 * ours.seconds * CPU_COUNT / (runs * TRIES)
        rows.append([Path(file).name, runs, ours.seconds, ours.peak_megabytes, each, theirs, theirs / each])
    columns = ["catalogue", "runs", "seconds", "peak MB", "µs of a core a sampling", "R's µs", "times faster than R"]
    return pd.DataFrame(rows, columns=columns)
