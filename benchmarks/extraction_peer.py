"""SigProfilerExtractor, run from an environment of its own, whose Python SIGPROFILER_PYTHON names."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from exposure_peer import ONE_THREAD

from cherdask.runtime.graph import fingerprint

DEFAULT_RANKS, DEFAULT_REPLICATES = 25, 100

_EXTRACT = """
import sys
from SigProfilerExtractor.sigpro import sigProfilerExtractor
counts, out, rank, replicates = sys.argv[1:]
sigProfilerExtractor(
    "matrix", out, counts, minimum_signatures=int(rank), maximum_signatures=int(rank),
    nmf_replicates=int(replicates), cpu=1, stop_after_extraction=True,
)
"""
# Its own function for one replicate, with its default settings. It prints the mean CPU seconds of those alone.
_REPLICATES = """
import inspect, sys, time
import numpy as np, pandas as pd
from SigProfilerExtractor import sigpro, subroutines
defaults = inspect.signature(sigpro.sigProfilerExtractor).parameters
names = "min_NMF_iterations max_NMF_iterations NMF_tolerance NMF_test_conv precision".split()
settings = {name: defaults[name.lower()].default for name in names}
counts, ranks = pd.read_csv(sys.argv[1], sep="\\t", index_col=0).to_numpy(), list(map(int, sys.argv[2:]))
cutoff = subroutines.get_normalization_cutoff(counts, manual_cutoff=100 * len(counts))
start = time.process_time()
for rank in ranks:
    seeds = [1, np.random.SeedSequence(rank).spawn(2)]
    subroutines.pnmf(seeds, counts, rank, True, "random", cutoff, "gmm", False, settings)
print("\\n", (time.process_time() - start) / len(ranks))
"""


def peer_signatures(counts: pd.DataFrame, rank: int, replicates: int) -> pd.DataFrame:
    """Its solution at one rank. That is kept among the temporary files, since it takes minutes."""
    key = fingerprint([counts.to_numpy(), rank, replicates])
    folder = Path(tempfile.gettempdir(), "cherdask-sigprofiler", key)
    path = folder / f"SBS96/All_Solutions/SBS96_{rank}_Signatures/Signatures/SBS96_S{rank}_Signatures.txt"
    if not path.exists():
        _run(_EXTRACT, counts, folder, rank, replicates)
    return pd.read_csv(path, sep="\t", index_col=0)


def replicate_seconds(counts: pd.DataFrame, ranks: list[int]) -> float:
    return float(_run(_REPLICATES, counts, *ranks).split()[-1])


def _run(program: str, counts: pd.DataFrame, *arguments: object) -> bytes:
    if not (python := os.environ.get("SIGPROFILER_PYTHON")):
        sys.exit(
            "Install SigProfilerExtractor in an environment of its own, and name its python in SIGPROFILER_PYTHON."
        )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | ONE_THREAD
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "counts.txt")
        counts.astype(int).sort_index().to_csv(path, sep="\t", index_label="MutationType")
        return subprocess.check_output([python, "-c", program, path, *map(str, arguments)], env=environment)
