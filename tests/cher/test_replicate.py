"""A fit's terms in another screen."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import cherdask
from cherdask.cher.cohort.ids import other_ids
from cherdask.cher.replication.matching import FeatureMatcher, match_drugs
from cherdask.cher.replication.shared import find_twins
from cherdask.cher.replication.testing import Answers
from cherdask.cher.replication.verdicts import verdicts
from cherdask.schema.inputs import SCREEN

TISSUES = ["skin", "lung", "blood"]


def lines(first, count=240, seed=0):
    """A line's features follow from its number, and its noise from the seed. High responses mean resistant."""
    random = np.random.default_rng(1)
    genes = pd.DataFrame(random.normal(size=(600, 12)), columns=[f"G{number}" for number in range(12)])
    genes["BRAF"], genes["tissue"] = (random.random(600) < 0.25).astype(float), np.resize(TISSUES, 600)
    own = genes.iloc[first : first + count].copy()
    noise = np.random.default_rng(100 + seed).normal(size=(3, count))
    own["a"] = -2 * own["BRAF"] + 3 * (own["tissue"] == "lung") + noise[0]
    own["b"] = 1.5 * own["G1"] * (own["tissue"] == "skin") + noise[1]
    own["c"] = own["G2"] + noise[2]
    return own.assign(depmap=[f"ACH-{number:06d}" for number in own.index])


def screen_from(own, prefix, high_means, drugs="abc", layers=("expression", "mutation"), columns=("tissue",)):
    genes = [name for name in own if name.startswith("G")]
    arrays = {
        "sample": [f"{prefix}{number}" for number in own.index],
        "drug": list(drugs),
        "response": own[list(drugs)] * (-1 if high_means == "sensitive" else 1),
        "layer": [layers[0]] * len(genes) + [layers[1]],
        "feature_name": [*genes, "BRAF"],
        "features": own[[*genes, "BRAF"]],
        "annotation": list(columns),
        "annotations": own[list(columns)],
    }
    return SCREEN.build(arrays, record=[], high_means=high_means)


@pytest.fixture(scope="module")
def fit():
    screen = screen_from(lines(0), "s", "resistant", columns=("tissue", "depmap"))
    fitted = cherdask.fit(screen, context="tissue", resamples=2, fdr=0.05)
    assert list(fitted["term_context"].values) == ["all", "tissue=skin", "all"]
    return fitted


def table(fit, other, **options):
    return cherdask.tables(cherdask.replicate(fit, other, **options))["replication.csv"].set_index("drug")


def least_squares(own, drug, feature):
    design = np.column_stack([own[feature], pd.get_dummies(own["tissue"])]).astype(float)
    effect, squares, rank, _ = np.linalg.lstsq(design, own[drug])
    return effect[0], effect[0] / np.sqrt(squares[0] / (len(own) - rank) * np.linalg.inv(design.T @ design)[0, 0])


def test_effects_are_least_squares_turned_to_the_fits_direction(fit):
    own = lines(300, seed=1)
    own["c"] -= 0.85 * own["G2"]
    own.loc[own.index[:40], "G2"] = np.nan
    found = table(fit, screen_from(own, "t", "sensitive"))
    expected = [(own, "a", "BRAF"), (own[own["tissue"] == "skin"], "b", "G1"), (own.dropna(), "c", "G2")]
    effects, t = np.array([least_squares(*each) for each in expected]).T
    assert found["other_effect"].to_numpy() == pytest.approx(effects, rel=1e-4)
    assert stats.norm.isf(found.loc["c", "p_value"]) == pytest.approx(t[2], abs=0.25)
    assert list(found["samples"]) == [240, 80, 200]
    assert found.loc["a", "carriers"] == own["BRAF"].sum()
    assert list(found["status"][:2]) == ["replicated"] * 2
    assert found["unshared_p_value"].equals(found["p_value"])


def test_the_direction_is_never_guessed(fit):
    other = screen_from(lines(300, seed=1), "t", "")
    with pytest.raises(cherdask.InputError, match=r"the other screen.*--high-means"):
        cherdask.replicate(fit, other)
    with pytest.raises(cherdask.InputError, match="--fit-high-means"):
        cherdask.replicate(fit.assign_attrs(high_means=""), other, high_means="resistant")
    with pytest.raises(cherdask.InputError, match="was imported with"):
        cherdask.replicate(fit, other, high_means="resistant", fit_high_means="sensitive")
    assert set(table(fit, other, high_means="sensitive")["status"]) == {"contradicted"}


def test_shared_samples_are_found_by_other_ids_and_left_out(fit):
    own = lines(120, seed=1)
    new = own.index >= 240
    own.loc[new, "c"] -= 1.6 * own["G2"][new]
    found = table(fit, screen_from(own, "t", "resistant", columns=("tissue", "depmap")))
    assert list(found["shared_samples"]) == [120, 40, 120]
    assert found.loc["c", "unshared_effect"] == pytest.approx(least_squares(own[new], "c", "G2")[0], rel=1e-4)
    assert list(found["unshared_status"]) == ["replicated", "replicated", "contradicted"]


def test_measurements_are_no_ids():
    columns = {"age": range(30, 60), "load": np.arange(30) / 7, "cosmic": range(905_000, 905_030), "sex": ["f"] * 30}
    assert other_ids(pd.DataFrame(columns).astype(str))[1] == "905001"


def test_a_context_under_another_label_is_mapped_or_said_to_be_missing(fit):
    own = lines(300, seed=1).replace({"tissue": {"skin": "melanoma"}}).rename(columns={"tissue": "lineage"})
    other = screen_from(own, "t", "resistant", columns=("lineage",))
    unmapped = table(fit, other).loc["b"]
    assert (unmapped["tested_in"], unmapped["in_context"], unmapped["samples"]) == ("all", "no", 240)
    assert "skin" in unmapped["note"]
    mapped = table(fit, other, relabel={"melanoma": "skin"}).loc["b"]
    assert (mapped["tested_in"], mapped["in_context"], mapped["samples"]) == ("lineage=melanoma", "yes", 80)


@pytest.mark.parametrize(("first", "label", "shared"), [(0, "lung", 80), (300, "skin", 0)])
def test_shared_samples_outvote_a_label_and_those_whose_ids_alone_agree_are_new(fit, first, label, shared):
    own = lines(first, seed=1).replace({"tissue": {"skin": "lung", "lung": "skin"}}).reset_index(drop=True)
    found = table(fit, screen_from(own, "s", "resistant")).loc["b"]
    assert (found["tested_in"], found["shared_samples"]) == (f"tissue={label}", shared)


def test_samples_are_known_by_their_features_or_by_ccles_names():
    random = np.random.default_rng(0)
    genes = random.normal(size=(300, 60)) + 2 * random.normal(size=(3, 60))[np.arange(300) % 3]
    theirs = np.exp(genes[150:] + 0.2 * random.normal(size=(150, 60)))
    theirs[-5:] = genes[-5:] = np.nan
    fitted = xr.Dataset(coords={"sample": np.array([f"A-{number}" for number in range(200)], object)})
    others = pd.DataFrame(index=[f"x{number}" for number in range(149)] + ["A7_SOFT_TISSUE"])
    twins = find_twins(fitted, others, genes[:200], theirs, notes := [])
    assert twins.places.tolist() == [*range(150, 200), *[-1] * 99, 7]
    assert "had 50 samples under other ids" in notes[0]


def test_two_drugs_that_match_one_are_said_to_repeat_a_test(fit):
    twice = fit.assign(term_feature=fit["term_feature"].copy(data=["mutation:BRAF"] * 3))
    result = cherdask.replicate(twice, screen_from(lines(300), "t", "resistant"), same_drug={"c": "a"})
    assert "1 of these tests repeat another" in " ".join(result.attrs["summary"])


def test_a_fit_of_one_tissue_is_tested_in_that_tissue():
    fitted = cherdask.fit(screen_from(lines(0), "s", "resistant", "b"), where={"tissue": "skin"}, resamples=2)
    found = table(fitted, screen_from(lines(300, seed=1), "t", "resistant")).iloc[0]
    assert (found["context"], found["tested_in"], found["samples"]) == ("all", "tissue=skin", 80)


def test_a_fit_of_one_wave_is_tested_in_the_wave_that_is_asked_for():
    own = lines(0).assign(wave=["early"] * 150 + ["late"] * 90)
    screen = screen_from(own, "s", "resistant", "c", columns=("wave",))
    fitted = cherdask.fit(screen, where={"wave": "early"}, resamples=2)
    found = table(fitted, screen, where={"WAVE": "late"}).iloc[0]
    assert list(found[["in_context", "note", "unshared_samples", "status"]]) == ["yes", "", 90, "replicated"]
    summary = cherdask.replicate(fitted, screen).attrs["summary"]
    assert summary[0] == "No term could be tested on new samples."
    assert "left out 90 samples, 90 of them new" in summary[-1]
    assert "replicated" not in " ".join(summary)


def test_a_term_is_contradicted_only_if_its_interval_excludes_zero():
    answers = replace(Answers.none(2), z=np.full(2, -2.3), effect=np.full(2, -31.0), error=np.array([25.0, 12.0]))
    status = verdicts(pd.DataFrame({"sign": [1, 1]}), [answers], 1)["status"]
    assert list(status[:, 0]) == ["not replicated", "contradicted"]


def test_the_fits_splits_and_covariates_carry_over():
    def with_split(own, prefix, layers):
        own = own.assign(b=2 * own["G1"] * own["BRAF"] + own["c"] - own["G2"] + 3 * own["G3"])
        return screen_from(own, prefix, "resistant", "b", layers, columns=())

    first = with_split(lines(0), "s", ("expression", "mutation"))
    fitted = cherdask.fit(first, split="mutation:BRAF", covariate="expression:G3", resamples=2)
    result = cherdask.replicate(fitted, with_split(lines(300, seed=1), "t", ("rna", "snv")))
    found = cherdask.tables(result)["replication.csv"].iloc[0]
    assert (found["tested_in"], found["status"]) == ("snv:BRAF=1", "replicated")
    assert result.attrs["parameters"]["covariate"] == ["rna:G3"]
    assert 1.6 < found["other_low"] < 2 < found["other_high"] < 2.4


def test_counts_in_a_layer_of_another_name_enter_as_logarithms(fit):
    own = lines(300, seed=1)
    genes = [name for name in own if name.startswith("G")]
    own[genes] = 100 * 2 ** (2 * own[genes])
    own["BRAF"] = own.index < 302
    found = table(fit, screen_from(own, "t", "resistant", layers=("rnaseq_counts", "somatic_variants")))
    assert list(found["other_feature"]) == ["somatic_variants:BRAF", "rnaseq_counts:G1", "rnaseq_counts:G2"]
    assert list(found["status"]) == ["untested", "replicated", "replicated"]
    assert "fewer than 3 carriers" in found.loc["a", "note"]
    assert found.loc["c", "other_transform"].startswith("log2")
    assert found.loc["c", "other_effect"] == pytest.approx(0.5, abs=0.15)


def test_a_gene_is_not_matched_across_kinds_of_layer(fit):
    other = screen_from(lines(300), "t", "resistant", layers=("array", "expression"))
    assert FeatureMatcher(fit, other, {}).label("mutation:BRAF") == ""
    assert FeatureMatcher(fit, other, {}).label("expression:G1") == ""
    assert FeatureMatcher(fit, other, {"expression": "array"}).label("expression:G1") == "array:G1"


def test_drugs_are_matched_by_name_before_synonym():
    def drugs(synonyms):
        names = list(synonyms)
        variables = {"term_drug": ("term", names), "response": (("sample", "drug"), np.ones((1, len(names))))}
        return xr.Dataset(variables, {"drug": names, "synonyms": ("drug", list(synonyms.values()))})

    own = drugs({"Selumetinib_1062": "", "PLX-4720": "X1", "Crizotinib": "Xalkori, PF-02", "Drug_1": "", "z": ""})
    other = drugs({"X1": "", "AZD6244": "selumetinib", "plx4720": "", "PF02": "", "Drug_2": ""})
    assert match_drugs(own, other, {"z": "x1"}, []) == {"Selumetinib_1062": 1, "PLX-4720": 2, "Crizotinib": 3, "z": 0}


def test_p_values_hold_with_four_carriers_and_a_skewed_response(fit):
    count, own = 600, lines(300, 120)
    own["BRAF"], names = own.index < 304, [f"d{number}" for number in range(count)]
    noise = pd.DataFrame(-np.random.default_rng(0).lognormal(0, 0.8, (120, count)), own.index, names)
    many = fit.isel(drug=[0] * count, term=[0] * count).assign_coords(drug=names)
    many = many.assign(term_drug=("term", names)).drop_dims("other_drug", errors="ignore")
    many.attrs["sizes"] = many.attrs["sizes"] | {"term": count}
    p = table(many, screen_from(own.join(noise), "t", "resistant", names))["p_value"]
    assert 0.025 < np.mean(p < 0.05) < 0.075
    assert np.mean(p < 0.005) < 0.014
    assert np.mean(p > 0.95) < 0.085


def test_the_command_writes_what_the_function_gives(fit, cli, tmp_path):
    own = lines(300, seed=1).replace({"tissue": {"skin": "melanoma"}}).rename(columns={"a": "d"})
    cherdask.save(fit, tmp_path / "fit" / "result.zarr")
    cherdask.save(screen_from(own, "t", "sensitive", "bd"), tmp_path / "other.zarr")
    words = "replicate", tmp_path / "fit", tmp_path / "other.zarr", "--same-drug", "a=d"
    said = cli(*words, "--relabel", "melanoma=skin", "--out", tmp_path / "out").output
    written = pd.read_csv(tmp_path / "out" / "replication.csv")
    assert list(written["status"]) == ["replicated", "replicated", "untested"]
    assert list(written["tested_in"][:2]) == ["all", "tissue=melanoma"]
    assert "2 of the fit's 3 terms could be tested" in said
    assert "BRAF" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    reordered = cherdask.load(tmp_path / "out" / "result.zarr").isel(term=[1, 0], subset=[1, 0])
    assert list(cherdask.tables(reordered)["replication.csv"]["p_value"]) == pytest.approx(written["p_value"][[1, 0]])
    assert "one of the inputs" in cli(*words, "--out", tmp_path / "fit", "--overwrite", code=2).output


def test_nothing_in_common_and_no_terms_give_tables(fit):
    other = screen_from(lines(300).rename(columns={"a": "d"}), "t", "resistant", "d", ("x", "y"))
    assert set(table(fit, other)["note"]) == {"the other screen lacks the drug"}
    assert table(fit.isel(term=[]), other).empty


def test_a_fit_of_format_1_replicates_in_its_own_screen(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stores" / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    fitted, screen = (cherdask.load(tmp_path / name) for name in ("fit/result.zarr", "screen.zarr"))
    found = table(fitted, screen)
    assert set(found["status"]) == {"replicated"}
    everywhere = found[found["context"] == "all"]
    assert everywhere["other_effect"].to_numpy() == pytest.approx(everywhere["effect"].to_numpy(), abs=0.01)
    assert found["p_value_alone"].max() > 0.2  # One term shows only beside the others.
    assert set(found["in_context"]) == {"yes"}
    assert found["shared_samples"].equals(found["samples"])
