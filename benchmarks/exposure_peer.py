"""SigProfilerAssignment, run from an environment of its own, whose Python SIGPROFILER_PYTHON names."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from cherdask.channels import channel_set, display_order
from cherdask.runtime.graph import fingerprint

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# It prints the CPU seconds of the call, without those of starting Python and importing.
_PROGRAM = """
import os, sys
from SigProfilerAssignment import Analyzer
start = sum(os.times()[:4])
counts, signatures, out = sys.argv[1:]
Analyzer.cosmic_fit(counts, out, signature_database=signatures, make_plots=False, collapse_to_SBS96=False, cpu=1)
print("\\n", sum(os.times()[:4]) - start)
"""


def run_peer(counts: pd.DataFrame, signatures: pd.DataFrame, folder: Path) -> float:
    """Fit with its defaults but without plots, into `folder`/out. Returns the CPU seconds."""
    if not (python := os.environ.get("SIGPROFILER_PYTHON")):
        sys.exit(
            "Install SigProfilerAssignment in an environment of its own, and set SIGPROFILER_PYTHON to its python."
        )
    folder.mkdir(parents=True, exist_ok=True)
    # As its own catalogues have them.
    order = display_order(counts.index) if channel_set(counts.index) == "ID83" else sorted(counts.index)
    tables: Mapping[Path, pd.DataFrame] = {
        folder / "counts.txt": counts.astype(int),
        folder / "signatures.txt": signatures,
    }
    for path, table in tables.items():
        table.loc[order].to_csv(path, sep="\t", index_label="MutationType")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | ONE_THREAD
    output = subprocess.check_output([python, "-c", _PROGRAM, *tables, folder / "out"], env=environment)
    return float(output.split()[-1])


def peer_exposures(counts: pd.DataFrame, signatures: pd.DataFrame) -> pd.DataFrame:
    """Samples × signatures. They are kept among the temporary files, since they take minutes."""
    key = fingerprint([counts.to_numpy(), list(counts), signatures.to_numpy()])
    folder = Path(tempfile.gettempdir(), "cherdask-sigprofiler", key)
    if not (folder / "seconds").exists():
        seconds = run_peer(counts, signatures, folder)
        (folder / "seconds").write_text(str(seconds))
    path = folder / "out/Assignment_Solution/Activities/Assignment_Solution_Activities.txt"
    return pd.read_csv(path, sep="\t", index_col=0)
