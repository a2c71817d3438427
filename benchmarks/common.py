"""What the benchmarks share: the real data, the R baselines, timing, and printing tables."""

import argparse
import logging
import os
import subprocess
import sysconfig
import tempfile
import time
import timeit
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import cherdask
from cherdask.starkmeans.cohort import cohort_of

PROGRAM = Path(sysconfig.get_path("scripts"), "cherdask")
TESTS = Path(__file__).resolve().parents[1] / "tests"
PCAWG, TCGA = "data/catalogs/pcawg/WGS_PCAWG.96.csv", "data/catalogs/pcawg/WES_TCGA.96.csv"
SBS1536 = "data/catalogs/sigprofiler/BRCA_bench.SBS1536.all"
BREAST = "data/catalogs/derived/breast560_samples_in_rows.csv"
HIGH_MEANS = {"gdsc": "resistant", "ccle": "sensitive", "beataml": "resistant"}


def chosen_parts(description: str | None, parts: Mapping[str, Callable]) -> tuple[Path, dict[str, Callable]]:
    """From the command line: the folder of real data, and the parts to run."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"), help="data and R baselines")
    parser.add_argument("--only", choices=parts, action="append", help="run only these parts")
    parsed = parser.parse_args()
    if not (parsed.shared / "data").is_dir():
        parser.error(f"There is no folder {parsed.shared / 'data'}. Name the folder that holds data/ and reference/.")
    logging.getLogger("cherdask").setLevel(logging.ERROR)
    return parsed.shared, {name: parts[name] for name in parsed.only or parts}


@cache
def real_screen(shared: Path, name: str) -> xr.Dataset:
    folder = shared / "data/screens" / name
    layers = {path.name.split(".")[0]: path for path in folder.glob("*.csv.gz")}
    return cherdask.import_screen(folder / "response.csv", layers, folder / "samples.csv", high_means=HIGH_MEANS[name])


def pooled_counts(catalog: xr.Dataset) -> pd.DataFrame:
    cohort = cohort_of(catalog, pool=True)
    return pd.DataFrame(cohort.counts, catalog["channel"].values, cohort.groups)


def stored(screen: xr.Dataset, folder: Path, name: str) -> Path:
    cherdask.save(screen, folder / f"{name}.zarr", overwrite=True)
    return folder / f"{name}.zarr"


def with_expression(screen: xr.Dataset) -> xr.Dataset:
    """The samples whose expression was measured."""
    return screen.isel(sample=~np.isnan(screen["features"].values[:, screen["layer"].values == "expression"][:, 0]))


def plain_matrix(screen: xr.Dataset) -> np.ndarray:
    """The features with means for what is missing, then tissue indicators: what other tools are given."""
    features = pd.DataFrame(screen["features"].values)
    tissues = pd.get_dummies(screen["tissue"].values)
    return np.hstack([features.fillna(features.mean()).fillna(0), tissues], dtype=float)


def glmnet_frequencies(shared: Path, screen: xr.Dataset) -> tuple[np.ndarray, float]:
    """The bootstrapped elastic net's (feature, drug) frequencies, and the CPU seconds of its fitting."""
    with tempfile.TemporaryDirectory() as folder:
        x, y, out = (Path(folder, name) for name in ("x.csv", "y.csv", "out.csv"))
        np.savetxt(x, plain_matrix(screen), "%.6g", ",")
        pd.DataFrame(screen["response"].values).to_csv(y, header=False, index=False, na_rep="NA")
        command = ["Rscript", shared / "reference/elastic_net.R", "frequencies", x, y, out]
        seconds = float(subprocess.check_output(command))
        return np.loadtxt(out, delimiter=",", ndmin=2)[: screen.sizes["feature"]], seconds


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def run_command(*words: object, environment: dict[str, str] | None = None) -> Usage:
    """Run `cherdask` as users do. GNU time reports the memory, since a forked child starts with ours."""
    with tempfile.NamedTemporaryFile("r") as log:
        command = ["time", "-o", log.name, "-f", "%U %S %M", PROGRAM, *words]
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), capture_output=True, env=os.environ | (environment or {}))
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        user, system, kilobytes = map(float, log.read().split())
    return Usage(seconds, user + system, kilobytes / 1024)


def run_into(folder: Path, *words: object, **options: dict[str, str]) -> Usage:
    return run_command(*words, "--out", folder / str(words[0]), "--overwrite", **options)


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeats))


def show(title: str, table: pd.DataFrame | Mapping[str, float]) -> None:
    """Print a Markdown table."""
    if isinstance(table, Mapping):
        table = pd.DataFrame({"figure": table.keys(), "value": table.values()})
    rows = [list(table.columns), ["---"] * table.shape[1], *table.round(3).to_numpy(object)]
    print(f"\n{title}\n", *("| " + " | ".join(map(str, row)) + " |" for row in rows), sep="\n", flush=True)
