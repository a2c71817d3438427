"""The tables of docs/speed.md, in about two hours. Leave the machine otherwise idle.

env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/speed.py [../shared] [--only cher] ...
"""

import os
import sys
import tempfile
from pathlib import Path

import genome_speed
import job_speed
import kernel_speed
import llvmlite.binding
import peer_speed
import reader_speed
import scaling
from common import chosen_parts, run_into, show
from dask.system import CPU_COUNT

import cherdask

PARTS = {
    "cher": peer_speed.against_glmnet,
    "genome": genome_speed.genome_wide,
    "responses": genome_speed.many_responses,
    "crispr": genome_speed.crispr_sized,
    "million": genome_speed.million_features,
    "peers": peer_speed.python_peers,
    "kmeans": peer_speed.against_r_kmeans,
    "kernels": kernel_speed.shares_of_peak,
    "structure": kernel_speed.structure_test,
    "workers": job_speed.workers,
    "whole": job_speed.workers_on_whole_jobs,
    "growth": job_speed.growth,
    "small": job_speed.small_jobs,
    "others": job_speed.other_jobs,
    "import": reader_speed.wide_csv,
    "catalog": reader_speed.million_variants,
    "scaling": scaling.projections,
}

if __name__ == "__main__":
    shared, parts = chosen_parts(__doc__, PARTS)
    overrides = [name for name in os.environ if name.startswith("OPENBLAS")]
    print(f"{CPU_COUNT} cores of {llvmlite.binding.get_host_cpu_name()}; OpenBLAS variables set: {overrides or 'none'}")
    with tempfile.TemporaryDirectory() as folder:
        # The kernels are compiled, for the command and in this process, before anything is timed.
        run_into(Path(folder), "demo")
        cherdask.demo()
        for name, part in parts.items():
            print(f"\nMeasuring: {name}", file=sys.stderr)
            show(name, part(shared, Path(folder)))
