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
from cherdask.report.charts import Chart, Points
from cherdask.report.cher_reports import fit_report
from cherdask.report.embedding import embedded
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
    for expected in ["seed 0", "8 half-size subsamples", "10 permutations", "Over 3 rounds"]:
        assert expected in page


def test_the_methods_say_which_samples_and_splits_were_used(results):
    screen, _ = plant_responses(simulate_features(samples=160, genes=20), families=1, family_size=2)
    methods = fit_report(cherdask.fit(screen, where={"tissue": "skin,lung"}, resamples=2)).methods
    assert "Only samples whose tissue is skin or lung were used." in methods
    assert "No context was adjusted for." in methods
    assert "each level of tissue" in fit_report(results("fit")).methods


def test_a_report_shows_carriers_and_leaves_skipped_drugs_out_of_its_headline():
    random = np.random.default_rng(0)
    features = pd.DataFrame(random.integers(2, size=(80, 10))).add_prefix("g").rename("s{}".format)
    response = pd.DataFrame({"d": 5 * features["g0"] + random.normal(size=80), "flat": 1.0})
    report = fit_report(cherdask.fit(cherdask.import_screen(response, {"mutation": features}), resamples=4))
    assert report.tiles[2][0] == "1 of 1"
    terms = report.sections[0].blocks[0]
    assert ("Carriers", "count") in terms.columns
    assert all(any(column) for column in zip(*terms.rows, strict=True))


def test_reports_do_not_load_matplotlib():
    code = "import sys, cherdask.report.page; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@given(st.text())
def test_text_survives_embedding_and_cannot_end_the_script(text):
    data = embedded(Chart(f"</script>{text}", "caption"))
    assert "<" not in data
    assert json.loads(data)["content"]["title"] == f"</script>{text}"


@given(st.lists(st.floats(-1e6, 1e6, allow_subnormal=False) | st.just(np.nan), min_size=1, max_size=20))
def test_packed_points_are_held_once_and_stay_within_their_precision(numbers):
    values = np.tile(numbers, 200)
    (packed,) = json.loads(embedded(Points(values, values, "black")))["pool"]
    codes = np.frombuffer(base64.b64decode(packed["bytes"]), np.uint8)
    known = ~np.isnan(values)
    assert ((codes != 255) == known).all()
    if known.any():
        error = packed["low"] + packed["step"] * codes[known].astype(float) - values[known]
        assert np.abs(error).max() <= 0.002 * np.ptp(values[known]) + 1e-9
