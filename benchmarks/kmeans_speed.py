"""`signatures` on PCAWG beside R's kmeans(), and the cost of a sampling on three catalogues.

python benchmarks/kmeans_speed.py [../shared] [--runs 30000]
"""

import argparse
import json
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

import pandas as pd
from dask.system import CPU_COUNT

from cherdask.starkmeans.matrix import choose_clusters, clustered_points
from cherdask.starkmeans.sampling import prepare, run_partitions

TRIES = 1000
R_RUNS = 30  # R's time is proportional to the runs, and all 30,000 would take hours
TARGET_RATIO = 50
PCAWG_BY_TYPE = "derived/WGS_PCAWG_by_type_96x37.csv"
KERNEL_JOBS = {  # file, separator, runs
    "pcawg": (PCAWG_BY_TYPE, ",", 300),
    "tcga": ("derived/WES_TCGA_by_type_96x32.csv", ",", 300),
    "sbs1536": ("sigprofiler/BRCA_bench.SBS1536.all", "\t", 2),
}


def r_seconds_per_sampling(shared: Path, folder: Path) -> float:
    """CPU time, aggregation included, as the R script reports it."""
    counts = shared / "data/catalogs" / PCAWG_BY_TYPE
    command = ["Rscript", shared / "reference/starkmeans.R", counts, TRIES, R_RUNS, folder / "modes.csv"]
    return float(subprocess.check_output(list(map(str, command)))) * 1e-6


def command_seconds(shared: Path, out: Path, runs: int) -> float:
    """Wall time of the whole command on all cores, from start-up to the report."""
    program, catalogue = (
        Path(sysconfig.get_path("scripts"), "cherdask"),
        "data/catalogs/pcawg/WGS_PCAWG.96.csv",
    )
    command = [program, "signatures", shared / catalogue, "--tries", TRIES, "--runs", runs, "--out", out]
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True)
    return time.perf_counter() - start


def kernel_microseconds(path: Path, separator: str, runs: int) -> float:
    """One core's time for a sampling, aggregation included, with the default number of clusters."""
    counts = pd.read_csv(path, sep=separator, index_col=0).dropna(axis=1).sort_index()
    points = clustered_points(counts.to_numpy(float))
    prepared, clusters = prepare(points), choose_clusters(points, None)
    run_partitions(prepared, clusters, 2, 0, 0, 1)  # compiles, here and for the command
    start = time.perf_counter()
    run_partitions(prepared, clusters, TRIES, 0, 0, runs)
    return (time.perf_counter() - start) / (runs * TRIES) * 1e6


def measure(shared: Path = Path("../shared"), *, runs: int = 30_000) -> dict[str, float]:
    """The ratio sets R's CPU time, divided by the number of cores, against the command's wall time."""
    kernels = {
        f"{name}_microseconds": kernel_microseconds(shared / "data/catalogs" / file, separator, kernel_runs)
        for name, (file, separator, kernel_runs) in KERNEL_JOBS.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        r_sampling = r_seconds_per_sampling(shared, Path(folder))
        seconds = command_seconds(shared, Path(folder, "result"), runs)
    r_seconds = r_sampling * TRIES * runs / CPU_COUNT
    return kernels | {
        "r_microseconds": r_sampling * 1e6,
        "runs": runs,
        "cores": CPU_COUNT,
        "command_seconds": seconds,
        "r_seconds": r_seconds,
        "ratio": r_seconds / seconds,
        "target": TARGET_RATIO,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--runs", type=int, default=30_000)
    arguments = parser.parse_args()
    print(json.dumps(measure(arguments.shared, runs=arguments.runs), indent=2))
