"""Importing a 1,500 x 20,000 CSV, against pyarrow's bare read plus a zarr write. The target is a ratio of 2.

python benchmarks/import_speed.py
"""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import zarr

from cherdask import import_screen, load, save

TARGET = 2.0


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _write_csv(path: Path, values: np.ndarray, prefix: str) -> None:
    columns = {"sample": [f"S{i:05}" for i in range(len(values))]}
    columns |= {f"{prefix}{i:05}": column for i, column in enumerate(values.T)}
    pyarrow.csv.write_csv(pa.table(columns), path)


def measure(*, samples: int = 1500, features: int = 20_000, repeats: int = 3) -> dict[str, float]:
    """The best of `repeats` alternating runs. pyarrow is also run with blocks that suit a wide file."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(samples, features)).round(4)
    matrix = values.astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        table, response, store = (Path(folder, name) for name in ("x.csv", "response.csv", "screen.zarr"))
        _write_csv(table, values, "G")
        _write_csv(response, rng.normal(size=(samples, 20)).round(4), "D")
        large_blocks = pyarrow.csv.ReadOptions(block_size=32 << 20)
        jobs = {
            "import": lambda: save(import_screen(response, {"expression": table}), store, overwrite=True),
            "pyarrow_default": lambda: pyarrow.csv.read_csv(table),
            "pyarrow_large_blocks": lambda: pyarrow.csv.read_csv(table, large_blocks),
            "zarr_write": lambda: zarr.create_array(Path(folder, "bare.zarr"), data=matrix, overwrite=True),
        }
        runs = [{name: _seconds(job) for name, job in jobs.items()} for _ in range(repeats)]
        np.testing.assert_array_equal(load(store)["features"], matrix)
    best = {name: min(run[name] for run in runs) for name in jobs}
    ratios = {
        "ratio": best["import"] / (best["pyarrow_default"] + best["zarr_write"]),
        "ratio_to_large_blocks": best["import"] / (best["pyarrow_large_blocks"] + best["zarr_write"]),
        "target": TARGET,
    }
    return {f"{name}_seconds": seconds for name, seconds in best.items()} | ratios


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
