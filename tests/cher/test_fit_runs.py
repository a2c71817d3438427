"""A fit as a job: the same tables however it is run, and clear words for bad input."""

import uuid

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from screens import noise_features, planted, screen_of, with_values

import cherdask
from cherdask.cher.cohort import survey
from cherdask.runtime.graph import share
from cherdask.simulate.screens import simulate_features

OPTIONS = {"context": "tissue", "resamples": 12, "permutations": 10}
QUICK = OPTIONS | {"drug": "drug01-1", "resamples": 2}


def as_text(screen):
    return {name: table.to_csv() for name, table in cherdask.tables(cherdask.fit(screen, **OPTIONS)).items()}


@pytest.fixture(scope="module")
def screen():
    return planted()[0]


@pytest.fixture(scope="module")
def expected(screen):
    with dask.config.set(scheduler="synchronous"):
        tables = as_text(screen)
    assert tables["terms.csv"].count("\n") > 10
    return tables


def test_threads_give_the_same_tables(screen, expected):
    with dask.config.set(scheduler="threads", num_workers=3):
        assert as_text(screen) == expected


def test_processes_give_the_same_tables_wherever_the_features_are(screen, expected, tmp_path, monkeypatch):
    cherdask.save(screen, tmp_path / "screen.zarr")
    cherdask.save(screen, private := f"memory://{uuid.uuid4()}/screen.zarr")  # which only this process can read
    shared = []
    monkeypatch.setattr(survey, "share", lambda name, block: shared.append(block) or share(name, block))
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster, Client(cluster):
        stored = cherdask.load(tmp_path / "screen.zarr")
        assert as_text(stored) == expected
        assert not shared
        assert as_text(screen) == expected
        assert len(shared) == 1
        fit = cherdask.fit(cherdask.load(private), **QUICK)
        assert fit.equals(cherdask.fit(stored.persist(), **QUICK))
        assert len(shared) == 3
        for new in (stored, cherdask.load(private)):
            assert cherdask.predict(fit, new).equals(cherdask.predict(fit, screen))
        with pytest.raises(cherdask.InputError, match="features holds infinite values"):
            cherdask.fit(stored.assign(features=stored["features"] + np.inf), **QUICK)


def test_unusable_drugs_are_skipped_with_a_reason_and_change_nothing_else(screen):
    response = screen["response"].values.copy()
    response[5:, 0], response[:, 1], response[:, 2] = np.nan, 3.7, np.nan
    response[:, 3] = screen["tissue"].values == "skin"
    result = cherdask.fit(with_values(screen, response=response), **OPTIONS)
    few, constant = "skipped: fewer than 20 responses", "skipped: constant response within contexts"
    assert list(cherdask.tables(result)["drugs.csv"]["status"]) == [few, constant, few, constant, "ok", "ok"]
    assert np.isnan(cherdask.predict(result, screen)["predicted"].values).all(axis=0).tolist() == [1, 1, 1, 1, 0, 0]


def test_where_equals_a_screen_cut_beforehand(screen):
    chosen = cherdask.fit(screen, where={"Tissue": "SKIN, lung"}, **OPTIONS)
    cut = screen.isel(sample=np.isin(screen["tissue"].values, ["skin", "lung"]))
    for name, table in cherdask.tables(cherdask.fit(cut, **OPTIONS)).items():
        pd.testing.assert_frame_equal(cherdask.tables(chosen)[name], table)
    assert list(chosen["split"].values) == ["tissue=lung", "tissue=skin"]


def test_chosen_drugs_give_the_terms_of_a_screen_cut_beforehand(screen):
    """Not to the digit: the other drugs still tell how widely each sample's responses spread."""
    fits = (
        cherdask.fit(screen, drug=["drug01-2", "DRUG01-1"], **OPTIONS),
        cherdask.fit(screen.isel(drug=[0, 1]), **OPTIONS),
    )
    chosen, cut = ({*zip(fit["term_drug"].values, fit["term_feature"].values, strict=True)} for fit in fits)
    assert chosen == cut != set()


def test_a_value_with_commas_can_be_chosen():
    random = np.random.default_rng(0)
    subtype = np.repeat(["AML, NOS", "AML", "CML"], [21, 30, 40])
    screen = screen_of({"d": random.normal(size=91)}, noise_features(random, 91), {"subtype": subtype})
    assert cherdask.fit(screen, where={"subtype": "AML, NOS,CML"}, resamples=2).sizes["sample"] == 61


@pytest.mark.parametrize("value", [True, 7])
def test_where_takes_a_value_that_is_not_text_and_is_noted(value):
    random = np.random.default_rng(0)
    screen = screen_of({"d": random.normal(size=60)}, noise_features(random, 60), {"arm": [value, "other"] * 30})
    result = cherdask.fit(screen, where={"arm": value}, resamples=2)
    assert f"Kept the 30 of 60 samples whose arm is {value}." in result.attrs["notes"]
    with pytest.raises(cherdask.InputError, match="where maps columns to values"):
        cherdask.fit(screen, where=f"arm={value}")


@pytest.mark.parametrize("split", [(), "x:carried"])
def test_the_lack_of_a_context_is_noted_whatever_the_splits(split):
    random = np.random.default_rng(0)
    features = noise_features(random, 60) | ({"carried": [0, 1] * 30} if split else {})
    result = cherdask.fit(screen_of({"d": random.normal(size=60)}, features), split=split, resamples=2)
    assert "markers of a cancer type can pass for markers of response" in result.attrs["notes"][0]


def test_groups_that_are_the_contexts_are_refused():
    random = np.random.default_rng(0)
    screen = screen_of({"d": random.normal(size=100)}, noise_features(random, 100), {"type": np.arange(100) % 25})
    with pytest.raises(cherdask.InputError, match="nothing to resample or permute"):
        cherdask.fit(screen, context="type", group_by="type")


def test_a_fit_of_no_drug_is_not_worded_as_a_negative_result(screen):
    constant = with_values(screen, response=np.ones(screen["response"].shape))
    assert cherdask.fit(constant, **OPTIONS).attrs["summary"][-1].startswith("Nothing was tested")


def test_a_missing_layer_is_counted_and_the_samples_stay(screen):
    features = screen["features"].values.copy()
    features[:12, screen["layer"].values == "mutation"] = np.nan
    result = cherdask.fit(with_values(screen, features=features), **OPTIONS)
    assert result.sizes["sample"] == 160
    assert any("'mutation' is missing for 12 of 160 samples" in note for note in result.attrs["notes"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--context", "organ"], "no sample column 'organ'. It has: tissue"),
        (["--drug", "aspirin"], "no drug 'aspirin'"),
        (["--where", "tissue=liver"], "no 'tissue' value 'liver'"),
        (["--where", "tissue"], "COLUMN=A,B"),
        (["--split", "expression:GENE00001"], "needs a feature with two values"),
        (["--split", "tissue"], "is a sample column. Give it to --context"),
        (["--group-by", "tissue"], "leaves 4 unrelated groups"),
        (["--where", "tissue=skin", "--covariate", "tissue"], "the same value in all"),
        (["--fdr", "5"], "--fdr must be between"),
        (["--fdr", "0.01", "--permutations", "10"], "--permutations must be between 100"),
        (["--rounds", "0"], "--rounds must be between 1 and 10"),
    ],
)
def test_bad_options_name_their_cause(cli, screen, tmp_path, options, cause):
    cherdask.save(screen, tmp_path / "screen.zarr")
    assert cause in cli("fit", tmp_path / "screen.zarr", "--out", tmp_path / "fit", *options, code=2).output
    assert not (tmp_path / "fit").exists()


def test_a_job_beyond_the_memory_is_refused_with_an_estimate(monkeypatch):
    monkeypatch.setattr("cherdask.runtime.memory.memory_here", lambda: 4e8)
    wide = simulate_features(samples=24, genes=100_000).drop_dims("drug")
    wide = wide.assign(drug=["d"], response=(("sample", "drug"), np.arange(24.0)[:, None]))
    with pytest.raises(cherdask.InputError, match=r"24 samples and 100,040 features needs about \d+\.\d GB"):
        cherdask.fit(wide)


def test_numpys_numbers_serve_as_options(screen, tmp_path):
    options = {"seed": np.int64(1), "resamples": np.int32(2), "cost": np.float32(1), "permutations": np.array(10)}
    cherdask.save(cherdask.fit(screen, drug=screen["drug"].values[:1], **options), tmp_path / "fit.zarr")
    assert cherdask.load(tmp_path / "fit.zarr").attrs["parameters"].items() >= options.items()


@pytest.mark.parametrize("split", [(), "x:gate"])
@pytest.mark.parametrize("side", [0, 1])
def test_samples_that_were_not_sequenced_are_on_neither_side(split, side):
    random = np.random.default_rng(0)
    features = noise_features(random, 300, 10) | {"gate": np.tile([0, 1, np.nan], 100)}
    gate, gene = features["gate"], features["g000"]
    # Counted on the acting side, the unsequenced samples would halve the effect.
    response = 2 * gene * (gate == side) + 0.5 * random.normal(size=300)
    screen = screen_of({"d": response}, features)
    result = cherdask.fit(screen, split=split, resamples=10, permutations=10)
    (term,) = cherdask.tables(result)["terms.csv"].itertuples()
    assert (term.feature, term.context) == ("g000", ["x:gate!=1", "x:gate=1"][side])
    assert term.coefficient == pytest.approx(2, abs=0.15)
    assert result["member"].sum("sample").values.tolist() == [300, 100, 100]
    assert "100 samples without a value for a split's feature" in " ".join(result.attrs["notes"])
    for terms_only in (False, True):
        predicted = cherdask.predict(result, screen, terms_only=terms_only)["predicted"].values[:, 0]
        slopes = [np.polyfit(gene[rows], predicted[rows], 1)[0] for rows in (gate == side, np.isnan(gate))]
        assert slopes == pytest.approx([2, 0], abs=0.2)
