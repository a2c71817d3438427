"""Large and lazy matrices pass through a temporary file, a block at a time, and give the same screen."""

import asyncio
import gc
import pickle
import signal
import tempfile
import threading
import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr
from zarr.storage import LocalStore

from cherdask import InputError, import_screen, load, save
from cherdask.io.tables import limits, lines, scratch
from cherdask.schema import blocks

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:anndata")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Makes a few kilobytes count as large, and gives the folder of temporary files."""
    monkeypatch.setattr(limits, "MATRIX_BYTES_IN_MEMORY", 4000)
    monkeypatch.setattr(scratch, "CELLS_AT_ONCE", 1 << 12)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1 << 14)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 1)
    monkeypatch.setattr(blocks, "WIDTH_STEP", 64)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "temporary").mkdir()
    return tmp_path / "temporary"


def matrix(samples=70, features=150):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(samples, features)).astype(np.float32)
    values[rng.random(values.shape) < 0.02] = np.nan
    return pd.DataFrame(
        values, [f"s{i}" for i in rng.permutation(samples)], [f"g{i}" for i in rng.permutation(features)]
    )


def as_source(frame, form, folder):
    if form == "dask":
        return xr.DataArray(frame).chunk({"dim_0": -1, "dim_1": 40})
    path = folder / ("x." + {"text": "csv", "irregular text": "csv", "parquet": "parquet"}.get(form, "h5ad"))
    if path.suffix == ".csv":
        frame.to_csv(path, na_rep=" n/a " if form == "irregular text" else "")
    elif form == "parquet":
        frame.to_parquet(path)
    else:
        values = getattr(scipy.sparse, f"{form}_matrix", np.asarray)(frame.to_numpy())
        with anndata.settings.override(allow_write_nullable_strings=True):
            anndata.AnnData(values, frame[[]], frame.T[[]]).write_h5ad(path)
    return anndata.read_h5ad(path, backed="r") if form == "backed" else path


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("form", ["text", "irregular text", "parquet", "dense", "csr", "csc", "backed", "dask"])
def test_each_format_and_orientation(tmp_path, temporary, form, turned):
    given = matrix()
    given.iloc[3, 80], given.iloc[:, 90] = np.inf, np.nan
    expected = given.drop(columns=given.columns[90]).replace(np.inf, given.iloc[:, 80].nlargest(2).iloc[1]).sort_index()
    small = pd.DataFrame({"h": [7.0, 8.0]}, ["s0", "s1"])
    source = as_source(given.T if turned else given, form, tmp_path)
    screen = import_screen(given.iloc[:, :2], {"a": small, "x": source, "z": small})
    assert screen["features"].chunks[1] == (64, 64, 23)
    save(screen, tmp_path / "s.zarr")
    whole = pd.concat([small, expected.sort_index(axis=1), small], axis=1).sort_index()
    np.testing.assert_array_equal(load(tmp_path / "s.zarr")["features"], whole.to_numpy(np.float32))
    del screen
    gc.collect()
    assert not list(temporary.iterdir())


def test_rows_are_chosen_and_repeats_averaged_on_disk(tmp_path, temporary):
    given = matrix().fillna(0)
    given.columns = [*given.columns[:-1], given.columns[50]]
    pd.concat([given.assign(site="here"), (given + 1).assign(site="there")]).to_csv(tmp_path / "x.csv")
    screen = import_screen(given.iloc[:, :2], {"x": tmp_path / "x.csv"}, keep={"x": {"site": "there"}})
    assert screen["features"].chunks
    np.testing.assert_allclose(screen["features"], given.T.groupby(level=0).mean().T.sort_index() + 1, atol=1e-6)


def test_memory_stays_far_below_the_matrix(tmp_path, temporary, monkeypatch):
    monkeypatch.setattr(scratch, "CELLS_AT_ONCE", 1 << 16)
    given = matrix(2000, 2000)
    source = as_source(given, "backed", tmp_path)
    tracemalloc.start()
    try:
        save(import_screen(features={"x": source}), tmp_path / "s.zarr")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < given.to_numpy().nbytes / 3


def test_a_copy_reads_the_same_file_and_says_when_it_is_gone(tmp_path, temporary):
    screen = import_screen(features={"x": as_source(matrix(), "dense", tmp_path)})
    copy = pickle.loads(pickle.dumps(screen["features"].data))
    np.testing.assert_array_equal(copy, screen["features"])
    del screen
    gc.collect()
    with pytest.raises(InputError, match="Save the screen"):
        copy.compute()


@pytest.mark.parametrize("moment", ["sample/c/0", "features/c/0/1"])
def test_ctrl_c_leaves_nothing_behind(tmp_path, temporary, cli, monkeypatch, moment):
    source, write, written = as_source(matrix(), "dense", tmp_path), LocalStore.set, threading.Event()

    async def interrupted(self, key, value):
        if key != moment:
            return await write(self, key, value)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        await asyncio.sleep(0.2)  # zarr's own thread is still at work when the command hears of it.
        await write(self, key, value)
        return written.set()

    monkeypatch.setattr(LocalStore, "set", interrupted)
    outcome = cli("import", "--features", f"x={source}", "--out", tmp_path / "s.zarr", code=130)
    assert written.wait(10)
    assert "Interrupted" in outcome.stderr
    assert sorted(tmp_path.iterdir()) == [temporary, source]
