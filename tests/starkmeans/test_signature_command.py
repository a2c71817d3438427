import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from cherdask.simulate.catalogs import simulate_catalog

CATALOG, PLANTED = simulate_catalog(clusters=4, groups=10, samples_per_group=3)
COUNTS = CATALOG["counts"].to_pandas().astype(int)
QUICK = ("--clusters", 4, "--tries", 20, "--runs", 50)


@pytest.fixture
def run(cli, tmp_path):
    def on(counts, *options, code=0):
        counts.to_csv(tmp_path / "counts.csv")
        return cli("signatures", tmp_path / "counts.csv", "--out", tmp_path / "out", *options, code=code)

    return on


def test_a_catalogue_and_its_groups_become_tables(run, tmp_path):
    names = [f"s{number}" for number in range(COUNTS.shape[1])]
    pd.DataFrame({"sample": names, "group": CATALOG["group"]}).to_csv(tmp_path / "groups.csv", index=False)
    outcome = run(COUNTS.set_axis(names, axis=1), "--groups", tmp_path / "groups.csv", *QUICK)

    assert "4 clusters of 96 channels in 10 groups" in outcome.stderr and not outcome.stdout
    clusters, modes = (pd.read_csv(tmp_path / "out" / name) for name in ("clusters.csv", "modes.csv"))
    assert list(clusters)[:5] == ["channel", "cluster", "weight", "certainty", "tied"]
    assert adjusted_rand_score(PLANTED, clusters["cluster"]) == 1
    assert list(modes) == ["count", "share", "partition"] and modes["count"].sum() == 50
    assert modes["partition"][0] == " ".join(clusters["cluster"].astype(str))


def test_signatures_can_be_read_back_as_a_reference(run, tmp_path):
    run(COUNTS, *QUICK)
    (tmp_path / "out/signatures.tsv").rename(tmp_path / "mine.tsv")
    run(COUNTS, *QUICK, "--overwrite", "--compare", tmp_path / "mine.tsv")
    best = pd.read_csv(tmp_path / "out/matches.csv").query("by == 'cosine' and rank == 1")
    assert list(best["reference"]) == ["C0", "C1", "C2", "C3"] and best["cosine"].min() == pytest.approx(1)


def test_the_groups_file_in_the_result_folder_is_never_replaced(run, tmp_path):
    groups = tmp_path / "out/groups.csv"
    groups.parent.mkdir()
    groups.write_text(text := CATALOG["group"].to_pandas().rename("group").to_csv())
    assert (
        "groups.csv was not written by cherdask"
        in run(COUNTS, "--groups", groups, "--overwrite", *QUICK, code=2).stderr
    )
    assert groups.read_text() == text


def test_a_processor_without_wide_vectors_gives_the_same_partitions_and_numbers_to_rounding(run, tmp_path):
    options = ["--clusters", "10", "--tries", "50", "--runs", "100"]
    run(COUNTS, *options)
    extensions = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", []))
    old = {"NUMBA_CPU_NAME": "generic", "NPY_DISABLE_CPU_FEATURES": extensions, "OPENBLAS_CORETYPE": "Nehalem"}
    command = [sys.executable, "-m", "cherdask", "signatures", "counts.csv", "--out", "old", *options]
    subprocess.run(command, cwd=tmp_path, env=os.environ | old, check=True)
    assert (tmp_path / "old/modes.csv").read_bytes() == (tmp_path / "out/modes.csv").read_bytes()
    for table in (tmp_path / "out").glob("*.csv"):
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / "old" / table.name), pd.read_csv(table), rtol=1e-9, atol=1e-12
        )


def test_one_type_needs_no_pool(run):
    assert "single group" in run(COUNTS.filter(like="Type01"), code=2).stderr
    assert "in 3 groups" in run(COUNTS.filter(like="Type01"), "--no-pool", *QUICK).stderr


def test_bad_options_exit_with_2(run):
    assert "96 channels" in run(COUNTS, "--clusters", 200, code=2).stderr
    assert "--validate" in run(COUNTS, "--validate-groups", "groups.csv", code=2).stderr
