import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial import distance

from cherdask.exposures import summary
from cherdask.simulate.catalogs import simulate_tumours

TUMOURS = simulate_tumours(5, groups=2, samples_per_group=3, mutations=800)
COUNTS, SIGNATURES = TUMOURS.catalog["counts"].to_pandas().astype(int), TUMOURS.signatures.sort_index()
ACTIVITIES = "Assignment_Solution/Activities"


@pytest.fixture
def run(cli, tmp_path):
    SIGNATURES.to_csv(tmp_path / "signatures.tsv", sep="\t", index_label="Type")

    def on(counts, *options, out="out", code=0):
        counts.to_csv(tmp_path / "counts.csv")
        files = (tmp_path / "counts.csv", "--signatures", tmp_path / "signatures.tsv", "--out", tmp_path / out)
        return cli("assign", *files, "--workers", 1, *options, code=code)

    return on


def test_the_tables_and_sigprofilers_layout(run, tmp_path):
    assert "called in 6 tumours" in run(COUNTS).stderr
    out = tmp_path / "out"
    exposures = pd.read_csv(out / "exposures.csv", index_col="sample")
    activities, samples = (pd.read_csv(out / name) for name in ("activities.csv", "samples.csv"))
    assert list(activities) == ["sample", "signature", "probability", "mutations", "low", "high"]
    assert list(samples)[:5] == ["sample", "group", "mutations", "cosine", "explained"]
    assert list(activities["mutations"]) == list(exposures.stack()) and (out / "report.html").exists()

    theirs = pd.read_csv(out / ACTIVITIES / "Assignment_Solution_Activities.txt", sep="\t", index_col="Samples")
    pd.testing.assert_frame_equal(theirs, exposures, check_names=False)
    name, seen = COUNTS.columns[4], COUNTS.iloc[:, 4]
    parts = SIGNATURES * exposures.loc[name]
    rebuilt = parts.sum(axis=1)
    chances = pd.read_csv(out / ACTIVITIES / "Decomposed_MutationType_Probabilities.txt", sep="\t")
    chances = chances.set_index(["Sample Names", "MutationType"]).loc[name]
    np.testing.assert_allclose(chances, parts.div(rebuilt, axis=0), atol=1e-6)
    row = pd.read_csv(out / "Assignment_Solution/Solution_Stats/Assignment_Solution_Samples_Stats.txt", sep="\t").iloc[
        4
    ]
    percent = float(row["L1_Norm_%"].removesuffix("%"))
    assert percent == pytest.approx(100 * distance.cityblock(seen, rebuilt) / seen.sum(), abs=1e-3)
    assert list(row[["Cosine Similarity", "L2 Norm", "KL Divergence", "Correlation"]]) == pytest.approx(
        [
            1 - distance.cosine(seen, rebuilt),
            distance.euclidean(seen, rebuilt),
            stats.entropy(seen, rebuilt),
            seen.corr(rebuilt),
        ],
        abs=1e-3,
    )

    patient = COUNTS.iloc[:, :1].set_axis(["../a/b"], axis=1)
    channels = list(patient.index[patient.iloc[:, 0] > 0][:2])
    listing = {
        "sample": "../a/b",
        "chromosome": "chr1",
        "position": [5, 9],
        "ref": "C",
        "alt": "A",
        "channel": channels,
    }
    pd.DataFrame(listing).to_csv(tmp_path / "mutations.tsv", sep="\t", index=False)
    run(patient, "--prior", out, "--mutations", tmp_path / "mutations.tsv", out="patient")
    each = pd.read_csv(tmp_path / "patient/mutations.csv")
    parts = SIGNATURES.loc[channels] * pd.read_csv(tmp_path / "patient/exposures.csv", index_col=0).iloc[0]
    np.testing.assert_allclose(each[SIGNATURES.columns], parts.div(parts.sum(axis=1), axis=0), atol=1e-6)
    [file] = (tmp_path / "patient" / ACTIVITIES / "Decomposed_Mutation_Probabilities").glob("*.txt")
    assert file.read_text().startswith("Sample Names\tChr\tPos\tMutationType\tSIM1")


@pytest.mark.parametrize("text", ["SIM2\nSIM3\n", "signature\nSIM2\nSIM3\n", "Type01,SIM2\nType01,SIM3\n"])
def test_a_list_of_allowed_signatures_needs_no_header(run, tmp_path, text):
    (tmp_path / "allow.txt").write_text(text)
    run(COUNTS.iloc[:, :1], "--allow", tmp_path / "allow.txt")
    possible = pd.read_csv(tmp_path / "out/activities.csv").query("probability > 0")["signature"]
    assert {"SIM2"} <= set(possible) <= {"SIM2", "SIM3"}


def test_a_very_large_table_of_probabilities_is_written_on_request(run, tmp_path, monkeypatch):
    monkeypatch.setattr(summary, "MOST_PROBABILITIES", 100)
    table = tmp_path / "out" / ACTIVITIES / "Decomposed_MutationType_Probabilities.txt"
    assert "--all-probabilities" in run(COUNTS.iloc[:, :1]).stderr and not table.exists()
    run(COUNTS.iloc[:, :1], "--all-probabilities", "--overwrite")
    assert table.exists()


def test_an_earlier_results_folder_gives_its_signatures(run, cli, tmp_path):
    run(COUNTS.iloc[:, :1])
    cli(
        "assign", tmp_path / "counts.csv", "--signatures", tmp_path / "out", "--out", tmp_path / "again", "--workers", 1
    )
    assert (tmp_path / "again/exposures.csv").read_text() == (tmp_path / "out/exposures.csv").read_text()
