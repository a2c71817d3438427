import base64
import json
import subprocess
import sys

import fsspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cherdask
from cherdask.cher.wording import term_q
from cherdask.report.catalogs import exposures
from cherdask.report.charts import Chart
from cherdask.report.each import members_of
from cherdask.report.embedding import embedded
from cherdask.report.panels import thinned
from cherdask.report.screens.fit import fit_report
from cherdask.report.wording import context_name, level_name
from cherdask.simulate.screens import plant_responses, simulate_features


def test_a_command_leaves_the_report_that_report_rebuilds(cli, tmp_path):
    screen, _ = plant_responses(simulate_features(samples=80, genes=20), families=1, family_size=2)
    cherdask.save(screen, tmp_path / "screen.zarr")
    out = tmp_path / "out"
    cli("fit", tmp_path / "screen.zarr", "--out", out, "--resamples", 4, "--permutations", 10)
    first = (out / "report.html").read_text(encoding="utf-8")
    for named in (out, out / "result.zarr"):
        (out / "report.html").unlink()
        assert "report.html" in cli("report", named).stderr
        assert (out / "report.html").read_text(encoding="utf-8") == first


def test_report_refuses_what_is_no_result(cli, tmp_path):
    assert "holds no finished result" in cli("report", tmp_path, code=2).stderr
    cherdask.save(simulate_features(samples=20, genes=5), tmp_path / "screen.zarr")
    assert "not a screen" in cli("report", tmp_path / "screen.zarr", code=2).stderr


def test_a_folder_is_not_replaced(results, tmp_path):
    with pytest.raises(cherdask.InputError, match="is a folder"):
        cherdask.write_report(results("unlabelled"), tmp_path)


def test_a_report_at_a_url_says_where_the_result_came_from(results):
    fit = results("fit")
    cherdask.write_report(fit, "memory://reports/report.html")
    page = fsspec.filesystem("memory").cat_file("/reports/report.html").decode()
    for expected in [*fit.attrs["fingerprints"].values(), *fit.attrs["record"], cherdask.__version__]:
        assert expected in page
    for expected in [
        "Plotly Technologies",
        "SpryMedia",
        "Permission is hereby granted",
        "seed 0",
        "8 half-size subsamples",
        "Over 3 rounds",
    ]:
        assert expected in page


def test_the_methods_say_which_samples_and_splits_were_used(results):
    screen, _ = plant_responses(simulate_features(samples=160, genes=20), families=1, family_size=2)
    methods = fit_report(cherdask.fit(screen, where={"tissue": "skin,lung"}, context="none", resamples=2)).methods
    assert "Only samples whose tissue is skin or lung were used." in methods
    assert "No context was adjusted for." in methods
    assert "carriers or non-carriers of GENE" in methods  # tried unasked
    assert "contexts (tissue)" in fit_report(results("fit")).methods


def test_a_report_shows_carriers_and_leaves_skipped_drugs_out_of_its_headline():
    random = np.random.default_rng(0)
    features = pd.DataFrame(random.integers(2, size=(80, 10))).add_prefix("g").rename("s{}".format)
    response = pd.DataFrame({"d": 5 * features["g0"] + random.normal(size=80), "flat": 1.0})
    report = fit_report(cherdask.fit(cherdask.import_screen(response, {"mutation": features}), resamples=4))
    assert report.tiles[2][0] == "1 of 1"
    terms = report.sections[0].blocks[0]
    assert terms.cells["carriers"].values[0] == features["g0"].sum()


def test_of_too_many_tumours_the_unexplained_keep_their_pages_and_all_are_counted(results, monkeypatch):
    monkeypatch.setattr(exposures, "_MOST_TUMOURS", 6)
    result = results("exposures")
    cohort, by_tumour, _ = exposures.exposure_sections(result)
    (chooser,) = by_tumour.blocks
    assert len(chooser.names) == 6 and "6 of the 20 tumours" in chooser.about
    assert set(chooser.names) > set(result["sample"].values[~result["explained"].values]) != set()
    assert cohort.blocks[2].cells["tumours"].values.sum() == np.count_nonzero(result["exposure"])


def test_splits_on_features_read_as_carriers_and_the_least_q_as_a_bound():
    assert context_name("mutation:DNMT3A!=1") == "non-carriers of DNMT3A (mutation)"
    assert context_name("mutation:DNMT3A=1") == "carriers of DNMT3A (mutation)"
    assert context_name("stage!=1") == "stage other than 1"
    levels = map(level_name, ["mutation:TP53!=1", "tissue=lung", "tissue!=lung", "stage=1", "all"])
    assert list(levels) == ["without TP53", "lung", "not lung", "stage 1", "all"]
    assert [term_q(1e-6), term_q(0.012)] == ["q < 1e-6", "q = 0.012"]


def test_reports_do_not_load_matplotlib():
    kinds = "screens.fit screens.evaluation screens.replication catalogs.extraction catalogs.clusters page"
    imports = ", ".join(f"cherdask.report.{kind}" for kind in kinds.split())
    code = f"import sys, {imports}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@given(st.text())
def test_text_survives_embedding_and_cannot_end_the_script(text):
    data = embedded(Chart(f"</script>{text}", "caption"))
    assert "<" not in data
    assert json.loads(data)["content"]["title"] == f"</script>{text}"


@given(st.lists(st.floats(-1e6, 1e6, allow_subnormal=False) | st.integers(0, 9999) | st.just(np.nan), min_size=1))
def test_packed_rows_are_held_once_and_stay_within_their_precision(numbers):
    matrix = np.tile(np.array(numbers, float), (1, 40))
    ((packed,),) = json.loads(embedded([matrix, matrix]))["pool"]
    codes, values = np.frombuffer(base64.b64decode(packed["bytes"]), "<u2"), matrix[0]
    known = ~np.isnan(values)
    assert ((codes != 65535) == known).all()
    if known.any():
        error = packed["low"] + packed["step"] * codes[known] - values[known]
        assert np.abs(error).max() <= (0 if {*map(type, numbers)} == {int} else 1e-5 * np.ptp(values[known]) + 1e-9)


@given(st.lists(st.floats() | st.floats(-9, 9) | st.integers(-(10**9), 10**9), min_size=1, max_size=31))
def test_listed_numbers_keep_six_digits_and_whole_ones_all(numbers):
    (listed,) = json.loads(embedded(values := np.array(numbers, float)))["pool"]
    for found, value in zip(listed, values.tolist(), strict=True):
        if not np.isfinite(value):
            assert found is None
        elif value.is_integer() and abs(value) < 2**53:
            assert found == value
        else:
            assert found == float(f"{found:.6g}") == pytest.approx(value, rel=5.1e-6, abs=1e-320)


@given(st.lists(st.integers(-1, 4)))
def test_an_item_has_the_first_rows_that_it_owns(owners):
    expected = [[row for row, owner in enumerate(owners) if owner == item][:3] for item in range(5)]
    assert [rows.tolist() for rows in members_of(np.array(owners, int), 5, 3)] == expected


def test_thinning_keeps_the_points_that_stand_apart():
    x, y = np.random.default_rng(0).normal(size=(2, 50_000))
    x[[11, 4321]], y[[11, 4321, 5]] = (9, 0), (0, -8, np.nan)
    kept = thinned(x, y)
    assert len(kept) < 4000 and {11, 4321} <= set(kept) and 5 not in kept
