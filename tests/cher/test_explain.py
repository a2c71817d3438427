"""`explain`, against direct least squares and the fit's own tables."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from screens import noise_features, screen_of, with_values

import cherdask
from cherdask.cher.cohort.labels import SampleTable
from cherdask.cher.explanation.regressions import Regressions
from cherdask.cher.explanation.verdicts import Records
from cherdask.schema.fits import readable_fit

SAMPLES = 240


@pytest.fixture(scope="module")
def case():
    random = np.random.default_rng(3)
    x = pd.DataFrame(noise_features(random, SAMPLES, 30))
    tissue, age, general = np.arange(SAMPLES) % 3, random.normal(50, 10, SAMPLES), random.normal(size=SAMPLES)
    x["mutated"] = 1.0 * (random.random(SAMPLES) < 0.25)
    x["follower"] = 3 * x["mutated"] + random.normal(size=SAMPLES)
    x["echo"] = x["g000"] + random.normal(size=SAMPLES)
    x["frailty"] = general + 0.5 * random.normal(size=SAMPLES)
    x["lineage"] = 3 * tissue + random.normal(size=SAMPLES)
    x["rare"], x["fixed"], x["absent"] = 1.0 * (np.arange(SAMPLES) < 2), 1.0 * (tissue == 0), np.nan
    x.loc[::7, "g001"] = np.nan
    x["nested"] = 1.0 * ((tissue == 1) & (np.arange(SAMPLES) > 20))
    y = pd.DataFrame({f"other{n:02d}": 0.6 * general + random.normal(size=SAMPLES) for n in range(14)})
    y["drug"] = x["g000"] + 2 * tissue + 0.03 * age + general + random.normal(size=SAMPLES)
    y["driven"] = x["follower"] - 0.5 * x["mutated"] + 0.5 * random.normal(size=SAMPLES)
    y.loc[5::11, "drug"], y["few"] = np.nan, y["drug"][:10]
    screen = screen_of(y, x, {"tissue": [f"t{each}" for each in tissue], "age": age}, "sensitive")
    fit = cherdask.fit(screen, context="tissue", covariate="age", resamples=4)
    return fit, screen, x.assign(y=y["drug"], age=age, tissue=tissue)


@pytest.mark.parametrize("feature", ["g000", "g001", "mutated"])
def test_effects_are_those_of_least_squares(case, feature):
    fit, screen, data = case
    data = data.dropna(subset=[feature, "y"])
    levels, rows = np.eye(3)[data["tissue"]], cherdask.explain(fit, screen, "drug", feature)
    design = np.column_stack([data[feature], levels, data["age"]])
    effect, squares = np.linalg.lstsq(design, data["y"])[:2]
    error = np.sqrt(squares[0] / (len(data) - 5) * np.linalg.inv(design.T @ design)[0, 0])
    each = np.linalg.lstsq(np.column_stack([levels * design[:, :1], design[:, 1:]]), data["y"])[0][:3]
    assert list(rows["context"]) == ["all", "tissue=t0", "tissue=t1", "tissue=t2"]
    np.testing.assert_allclose(rows["effect"], [effect[0], *each], rtol=1e-4)
    assert 1.96 * error <= rows["high"][0] - rows["effect"][0] < 2.5 * error
    assert list(rows["samples"]) == [len(data), *levels.sum(axis=0)]
    assert rows["carriers"][0] == data[feature].sum() if feature == "mutated" else rows["carriers"].isna().all()


@pytest.mark.parametrize(
    ("feature", "verdict", "words"),
    [
        ("g000", "term", "more sensitive"),
        ("echo", "explained by another", "x:g000"),
        ("frailty", "general sensitivity", "unrelated drugs"),
        ("lineage", "explained by context", "not once contexts"),
        ("fixed", "explained by context", "fix its value"),
        ("rare", "too few carriers", "2 carriers"),
        ("absent", "not tested", "No sample"),
        ("g002", "too weak", "would likely have shown"),
    ],
)
def test_each_reason_is_named(case, feature, verdict, words):
    row = cherdask.explain(*case[:2], "DRUG", feature).iloc[0]
    assert row["verdict"] == verdict
    assert words in row["reason"]


@pytest.mark.parametrize("drug", ["drug", "driven"])
def test_it_agrees_with_the_tables(case, drug):
    fit, screen, _ = case
    tables = {name: table[table["drug"] == drug] for name, table in cherdask.tables(fit).items() if "drug" in table}
    rows = cherdask.explain(fit, screen, drug, screen["feature"].values)
    assert set(rows.query("verdict == 'term'")["feature"]) == set(tables["terms.csv"]["feature"])
    both = tables["effects.csv"].merge(rows, on=["feature", "context"])
    assert len(both) == len(tables["effects.csv"]) > 0
    np.testing.assert_allclose(both["effect_x"], both["effect_given_terms"], rtol=1e-3)
    for pair in tables["associations.csv"].merge(rows.query("verdict != 'term'"), on="feature").itertuples():
        assert pair.explained_by in pair.reason + pair.verdict


def test_a_mutation_keeps_its_effect_beside_the_expression_that_follows_it(case):
    terms = cherdask.tables(case[0])["terms.csv"].query("drug == 'driven'").set_index("feature")
    assert terms["tracks"]["follower"] == "x:mutated"
    assert terms["direction"]["mutated"] == "carriers: more sensitive"
    assert terms["coefficient"]["mutated"] == pytest.approx(2.5, abs=0.4)


def test_another_screen_and_unknown_names_are_refused(case):
    fit, screen, _ = case
    for given, message in [
        ((fit, with_values(screen, response=screen["response"] + 1), "drug"), "other responses"),
        ((fit, with_values(screen, features=screen["features"] * 2), "drug"), "other values"),
        ((fit, screen.isel(sample=slice(5, None)), "drug"), "some of the samples"),
        ((fit, screen, "drag"), "The fit has no drug"),
        ((fit, screen, "drug", "eco"), "x:echo"),
        ((fit, screen, "few"), "no evidence for or against"),
    ]:
        with pytest.raises(cherdask.InputError, match=message):
            cherdask.explain(*given)


def test_the_command_lists_terms_and_says_what_could_have_shown(case, cli, tmp_path):
    (tmp_path / "fit").mkdir()
    cherdask.save(case[0], tmp_path / "fit/result.zarr")
    cherdask.save(case[1], tmp_path / "screen.zarr")
    asking = "explain", tmp_path / "fit", tmp_path / "screen.zarr", "--drug"
    assert "x:g000: term" in cli(*asking, "drug").stdout
    assert "tissue=t2" in cli(*asking, "drug", "--feature", "mutated", "--feature", "absent").stdout
    assert "folder first" in cli("explain", asking[2], asking[1], "--drug", "drug", code=2).output
    nothing = " ".join(cli(*asking, "other00").stdout.split())
    assert "no reliable term" in nothing
    assert "would show an effect of about" in nothing


def test_an_unknown_feature_does_not_stop_the_others(case):
    rows = cherdask.explain(*case[:2], "drug", ["eco", "g000"])
    assert set(rows["feature"]) == {"g000"}
    assert "no feature 'eco'" in rows.attrs["summary"][-1]


def test_a_fit_that_was_masked_points_to_sel(case):
    with pytest.raises(cherdask.InputError, match=r"`\.sel`"):
        cherdask.tables(case[0].where(case[0]["drug"] == "drug", drop=True))


def test_the_term_that_takes_part_of_an_effect_is_named_and_idle_splits_are_not_shown():
    random = np.random.default_rng(0)
    x = pd.DataFrame(1.0 * (random.random((400, 4)) < 0.3), columns=["driver", "partner", "a", "b"])
    x["partner"] = x["partner"].where(random.random(400) < 0.65, x["driver"])
    y = pd.DataFrame({"Name (CODE-1)": 3 * x["driver"] + 2 * x["partner"] + random.normal(size=400)})
    screen = screen_of(y, x, {}, "sensitive")
    fit = cherdask.fit(screen, resamples=2)
    rows = cherdask.explain(fit, screen, "name", "partner")
    assert len(rows) == 9
    assert list(rows["context"][rows["notable"]]) == ["all"]
    records = Records(readable_fit(fit.isel(term=fit["term_feature"].values == "x:driver", association=[])))
    measured = Regressions(records.fit, SampleTable(screen, np.arange(400))).measure("x:partner", x["partner"].values)
    verdict = records.verdict("x:partner", measured)
    assert verdict.verdict == "partly explained by another"
    assert "above all x:driver" in verdict.reason


def test_it_loads_no_kernels():
    code = "import sys, cherdask; cherdask.explain; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_feature_that_the_contexts_absorb_is_not_just_called_weak(case):
    reason = cherdask.explain(*case[:2], "other00", "nested")["reason"][0]
    data = case[2]
    share = 1 - (data["nested"] - data.groupby("tissue")["nested"].transform("mean")).var() / data["nested"].var()
    assert int(reason.partition("absorb ")[2][:2]) == pytest.approx(100 * share, abs=1)
