"""Published catalogues, against values that were computed from the files by other means."""

import csv
from functools import cache

import pandas as pd
import pytest
import xarray as xr

from cherdask.channels import channel_set, display_order
from cherdask.io.catalogs import as_catalog, read_catalog

SETS = {96: "SBS96", 192: "SBS192", 1536: "SBS1536", 78: "DBS78", 83: "ID83", 48: "other"}


@pytest.fixture(scope="module")
def read(shared):
    return cache(lambda name: read_catalog(shared / "data" / "catalogs" / name))


def test_every_expected_value(shared, read):
    with (shared / "data" / "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("catalogs/")]
    assert len(rows) > 30
    for row in rows:
        catalog = read(row["file"].removeprefix("catalogs/"))
        counts = catalog["counts"]
        assert counts.shape == (int(row["variables"]), int(row["samples"])), row
        assert channel_set(catalog["channel"].values) == SETS[len(counts)], row
        assert float(counts.sum()) == pytest.approx(float(row["total"]), abs=0.05), row
        probe = counts.sel(channel=row["probe_variable"], sample=row["probe_sample"])
        assert float(probe) == pytest.approx(float(row["probe_value"]), rel=1e-9), row
        assert ("group" in catalog) == ("Type::id" in row["trap"]), row


def test_the_two_luad_spectra_are_equal(read):
    xr.testing.assert_equal(*(read(f"signatureanalyzer/example_luad_spectra_{i}.tsv") for i in (1, 2)))


@pytest.mark.parametrize(("kind", "pcawg"), [("sbs", "96"), ("indel", "indels")])
def test_parklab_breast_equals_its_columns_in_pcawg(read, kind, pcawg):
    breast = read(f"parklab/pcawg_breast_{kind}.csv")["counts"].to_pandas()
    whole = read(f"pcawg/WGS_PCAWG.{pcawg}.csv")["counts"].to_pandas()
    whole = whole.rename(columns=lambda name: name.split("::")[1])
    pd.testing.assert_frame_equal(breast, whole[breast.columns], check_column_type=False)


def test_groups_add_up_to_the_table_by_type(read):
    pooled = read("pcawg/WGS_PCAWG.96.csv").groupby("group").sum()["counts"]
    by_type = read("derived/WGS_PCAWG_by_type_96x37.csv")["counts"]
    assert list(pooled["group"].values) == list(by_type["sample"].values)
    assert (pooled.transpose("channel", "group").values == by_type.values).all()


def test_samples_in_rows(shared, read):
    name = "derived/breast560_samples_in_rows.csv"
    plain = pd.read_csv(shared / "data" / "catalogs" / name, index_col=0)
    counts = read(name)["counts"].sel(sample=list(plain.index), channel=list(plain.columns))
    assert (counts.values == plain.to_numpy().T).all()


@pytest.mark.parametrize(
    "name", ["cosmic/COSMIC_v3.5_DBS_GRCh37.txt", "cosmic/COSMIC_v3.5_ID_GRCh37.txt", "parklab/pcawg_breast_sbs.csv"]
)
def test_display_order_is_the_published_one(shared, read, name):
    published = pd.read_csv(shared / "data" / "catalogs" / name, sep=None, engine="python").iloc[:, 0]
    assert display_order(read(name)["channel"].values) == list(published)


@pytest.mark.parametrize(
    "name", ["pcawg/WGS_PCAWG.indels.csv", "signatureanalyzer/cosmic_v2.txt", "sigprofiler/Samples_CNV.txt"]
)
def test_a_frame_straight_from_pandas_equals_the_file(shared, read, name):
    frame = pd.read_csv(shared / "data" / "catalogs" / name, sep="," if name.endswith("csv") else "\t")
    xr.testing.assert_allclose(as_catalog(frame), read(name))
