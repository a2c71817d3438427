"""The peak memory of `cherdask import` on a matrix larger than it may hold, in each format and orientation.

python benchmarks/import_memory.py --only h5ad --only rows
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from common import run_command

import cherdask

DISTINCT_LINES = 7  # Rows or columns repeat, so that making a file takes less time than reading it.


def write_text(path: Path, down: list[str], across: list[str], pattern: np.ndarray) -> None:
    lines = [",".join(map(str, row.tolist())) for row in pattern]
    with path.open("w") as file:
        file.write(f",{','.join(across)}\n")
        file.writelines(f"{name},{line}\n" for name, line in zip(down, itertools.cycle(lines)))


def write_h5ad(path: Path, down: list[str], across: list[str], pattern: np.ndarray) -> None:
    anndata.AnnData(obs=pd.DataFrame(index=down), var=pd.DataFrame(index=across)).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        values = file.create_dataset("X", (len(down), len(across)), np.float32)
        for rows in np.array_split(np.arange(len(down)), min(len(down), 1 + values.size // 10**7)):
            values[rows[0] : rows[-1] + 1] = pattern.astype(np.float32)[rows % DISTINCT_LINES]


def write_parquet(path: Path, down: list[str], across: list[str], pattern: np.ndarray) -> None:
    rows = np.arange(len(down)) % DISTINCT_LINES
    columns = [pa.array(column[rows]) for column in pattern.astype(np.float32).T[:DISTINCT_LINES]]
    table = pa.table([pa.array(down), *itertools.islice(itertools.cycle(columns), len(across))], ["id", *across])
    pyarrow.parquet.write_table(table, path, use_dictionary=False)


FORMATS = {"csv": write_text, "h5ad": write_h5ad, "parquet": write_parquet}


def measure(folder: Path, form: str, samples_in: str, sizes: tuple[int, int]) -> str:
    rng = np.random.default_rng(0)
    samples, features = ([f"{letter}{i}" for i in rng.permutation(n)] for letter, n in zip("SF", sizes, strict=True))
    down, across = (samples, features) if samples_in == "rows" else (features, samples)
    pattern = rng.normal(size=(DISTINCT_LINES, DISTINCT_LINES)).round(3)[:, np.arange(len(across)) % DISTINCT_LINES]
    FORMATS[form](layer := folder / f"x.{form}", down, across, pattern)
    pd.DataFrame({"d": rng.normal(size=len(samples))}, samples).to_csv(folder / "r.csv", index_label="sample")
    usage = run_command(
        "import", "--response", folder / "r.csv", "--features", f"x={layer}", "--out", folder / "s.zarr"
    )
    stored = cherdask.load(folder / "s.zarr")["features"].sel(sample=samples[:5], feature=f"x:{features[-1]}")
    last = (len(features) - 1) % DISTINCT_LINES
    np.testing.assert_array_equal(stored, np.float32(pattern[:5, last] if samples_in == "rows" else pattern[last, :5]))
    peak = usage.peak_megabytes * 2**20 / 1e9
    return f"{form}, samples in {samples_in}: peak {peak:.2f} GB, {usage.cpu_seconds:.0f} CPU-seconds"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--features", type=int, default=1_000_000)
    parser.add_argument("--only", action="append", default=[], choices=[*FORMATS, "rows", "columns"])
    given = parser.parse_args()
    forms, ways = ([each for each in all_ if each in given.only] or all_ for all_ in (FORMATS, ["rows", "columns"]))
    for form, samples_in in itertools.product(forms, ways):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(Path(folder), form, samples_in, (given.samples, given.features)), flush=True)


if __name__ == "__main__":
    main()
