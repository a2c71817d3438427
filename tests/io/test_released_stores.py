"""Stores that earlier releases wrote, from simulated data, must open whole and give the same answers."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cherdask

ARCHIVES = sorted((Path(__file__).parents[1] / "stores").glob("format-*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def folder(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_results_give_their_tables_and_a_report(cli, folder):
    kinds = sorted(store.parent.name for store in folder.glob("*/result.zarr"))
    assert {"fit", "evaluation", "signatures"} <= set(kinds)
    for kind in kinds:
        check_result(cli, folder, kind)


def check_result(cli, folder, kind):
    for name, table in cherdask.tables(cherdask.load(folder / kind / "result.zarr")).items():
        written = pd.read_csv(folder / kind / name, sep="\t" if name.endswith(".tsv") else ",")
        assert len(table) == len(written)
        for column, values in written.select_dtypes("number").items():
            np.testing.assert_allclose(pd.to_numeric(table[column]).astype(float), values, rtol=1e-6)
    cli("report", folder / kind)
    assert (folder / kind / "report.html").stat().st_size > 10_000


def test_a_fit_predicts_as_it_did(cli, folder):
    cli("predict", folder / "fit", folder / "screen.zarr", "--out", folder / "again.csv")
    pd.testing.assert_frame_equal(pd.read_csv(folder / "again.csv"), pd.read_csv(folder / "predictions.csv"))
