"""Intervals, contributions, other platforms and other labels."""

import numpy as np
import pandas as pd
import pytest
from screens import noise_features, screen_of, with_values
from sklearn.metrics import r2_score

import cherdask
from cherdask.cher.predictor import ridge
from cherdask.cher.predictor.borrowing import likely_errors

QUICK = {"context": "tissue", "resamples": 10, "permutations": 10}
NAMES = np.array(["blood", "lung", "skin"])


def cohort(seed, tissue):
    """Tissues differ in their genes and, beyond those, in their level and spread. g00 acts in the skin only."""
    random, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    genes = 6 + fixed.normal(size=(3, 60))[tissue] + random.normal(size=(len(tissue), 60))
    features = {f"g{number:02d}": column for number, column in enumerate(genes.T)}
    features["mutant"] = (random.random(len(tissue)) < 0.2).astype(float)
    signal = 3 * (tissue == 0) + 2 * genes[:, 0] * (tissue == 2) + 2 * features["mutant"]
    noise = random.normal(size=(6, len(tissue))) * np.where(tissue == 0, 1.6, 1)
    response = {f"d{number}": signal + genes[:, 1 + number] + noise[number] for number in range(6)}
    return screen_of(response, features, {"tissue": NAMES[tissue]})


def as_counts(screen):
    values = screen["features"].values.copy()
    values[:, :60] = np.exp2(values[:, :60] * np.linspace(1, 1.5, 60) + np.arange(60) % 5)
    return with_values(screen, features=values).drop_isel(feature=range(50, 60))


def error(prediction, screen):
    return float(((prediction["predicted"] - screen["response"]) ** 2).mean())


def covered(prediction, screen):
    return (prediction["low"] <= screen["response"]) & (screen["response"] <= prediction["high"])


@pytest.fixture(scope="module")
def train():
    return cohort(0, np.arange(300) % 3)


@pytest.fixture(scope="module")
def new():
    return cohort(1, np.arange(600) % 3)


@pytest.fixture(scope="module")
def fit(train):
    return cherdask.fit(train, **QUICK)


@pytest.mark.parametrize("terms_only", [False, True])
def test_intervals_cover_nine_in_ten_in_each_context(fit, new, terms_only):
    inside = covered(cherdask.predict(fit, new, terms_only=terms_only), new)
    assert 0.87 < inside.mean() < 0.93
    assert inside.groupby(new["tissue"]).mean().mean("drug").min() > 0.84


def test_intervals_widen_for_what_a_sample_lacks(fit, new):
    values = new["features"].values.copy()
    values[:300, [0, 60]] = np.nan
    assert covered(cherdask.predict(fit, with_values(new, features=values)), new)[:300].mean() > 0.85


@pytest.mark.parametrize("terms_only", [False, True])
def test_a_contribution_is_what_the_prediction_loses_with_the_feature_at_its_mean(train, fit, new, terms_only):
    few = new.isel(sample=range(9))
    whole = cherdask.predict(fit, few, terms_only=terms_only, contributions=True)
    np.testing.assert_allclose(whole["contribution"].sum("rank"), whole["predicted"])
    assert (np.diff(np.abs(whole["contribution"][:, :, 1:-1])) <= 0).all()
    means = train["features"].groupby("tissue").mean().sel(tissue=few["tissue"].values)
    for name in ("x:g00", "x:mutant"):
        levelled = with_values(few, features=np.where(few["feature"] == name, means, few["features"]))
        lost = whole["predicted"] - cherdask.predict(fit, levelled, terms_only=terms_only)["predicted"]
        named = (whole["part"] == name).any("rank").values
        assert named.sum() >= 12
        found = whole["contribution"].where(whole["part"] == name).sum("rank")
        np.testing.assert_allclose(found.values[named], lost.values[named], atol=1e-4)


@pytest.mark.parametrize("tissues", [NAMES, ["skin"]])
def test_a_fit_for_another_platform_predicts_nearly_as_on_its_own(train, fit, new, tissues):
    new = new.isel(sample=np.isin(new["tissue"], tissues))
    with pytest.raises(cherdask.InputError, match="fit --for"):
        cherdask.predict(fit, as_counts(new))
    made = cherdask.fit(train, for_screen=as_counts(new), **QUICK)
    prediction = cherdask.predict(made, as_counts(new))
    assert made.sizes["feature"] == 51
    assert error(prediction, new) < 1.4 * error(
        cherdask.predict(fit, new), new
    )  # The shifted logarithm bends a little.
    assert covered(prediction, new).mean() > 0.85
    alone = cherdask.predict(made, as_counts(new).isel(sample=[4]))
    np.testing.assert_allclose(alone["predicted"][0], prediction["predicted"][4], atol=1e-5)
    blind = cherdask.fit(train, for_screen=as_counts(new).isel(drug=[]), **QUICK)
    np.testing.assert_array_equal(cherdask.predict(blind, as_counts(new))["predicted"], prediction["predicted"])


def test_a_logarithmic_layer_stays_so_where_only_its_skewed_genes_are_shared():
    random = np.random.default_rng(0)
    bimodal = {f"off{number}": 3 + random.exponential(size=100) ** 1.3 for number in range(5)}
    screen = screen_of({"d": random.normal(size=100)}, noise_features(random, 100) | bimodal)
    made = cherdask.fit(screen, for_screen=screen.isel(feature=slice(-5, None)), resamples=4, permutations=10)
    assert made["shift"].isnull().all()


def test_screens_with_nothing_in_common_are_refused(train, new):
    with pytest.raises(cherdask.InputError, match="share no feature"):
        cherdask.fit(train, for_screen=with_values(new, layer=["rna"] * 61))
    with pytest.raises(cherdask.InputError, match="measured in 10 of the new samples"):
        cherdask.fit(train, for_screen=new.isel(sample=range(5), feature=range(60)))


def test_labels_are_mapped_suggested_and_checked(fit, new):
    renamed = with_values(new, tissue=np.where(new["tissue"] == "blood", "marrow", new["tissue"]))
    guessed, expected = cherdask.predict(fit, renamed), cherdask.predict(fit, new)
    assert "marrow=blood" in " ".join(guessed.attrs["notes"])
    assert error(guessed, new) < 1.1 * error(expected, new)
    mapped = cherdask.predict(fit, renamed, relabel={"Marrow": "blood"})
    np.testing.assert_array_equal(mapped["predicted"], expected["predicted"])
    for slip in ({"marow": "blood"}, {"marrow": "blod"}):
        with pytest.raises(cherdask.InputError, match="has no context"):
            cherdask.predict(fit, renamed, relabel=slip)


def test_an_equal_label_on_other_samples_is_pointed_out(fit, new):
    assert "plainly" not in " ".join(cherdask.predict(fit, new).attrs["notes"])
    wrong = with_values(new, tissue=np.where(new["tissue"] == "blood", "lung", new["tissue"]))
    notes = cherdask.predict(fit, wrong.isel(sample=new["tissue"].values != "lung")).attrs["notes"]
    assert "labelled 'lung' are plainly more like the fit's 'blood'" in " ".join(notes)


@pytest.mark.parametrize("features", [30, 100, 1000])
def test_noise_for_features_predicts_as_the_context_means_do(features):
    random, tissue = np.random.default_rng(features), np.arange(520) % 3
    y = 3 * (tissue == 0) + random.normal(size=520)
    screen = screen_of({"d": y}, noise_features(random, 520, features), {"tissue": tissue})
    made = cherdask.fit(screen.isel(sample=slice(120)), **QUICK)
    predicted = cherdask.predict(made, screen.isel(sample=slice(120, None)))["predicted"]
    means = pd.Series(y[:120]).groupby(tissue[:120]).mean()[tissue[120:]]
    assert r2_score(y[120:], predicted) > r2_score(y[120:], means) - 0.02


def test_a_drug_tried_on_few_samples_learns_from_related_drugs_only(monkeypatch):
    random = np.random.default_rng(0)
    x = pd.DataFrame(noise_features(random, 700, 60))
    signals = x.to_numpy() @ random.normal(size=(60, 2)) / 8
    y = signals[:, 0] + 0.5 * random.normal(size=700)
    errors = {}
    for name, common in [("related", y), ("unrelated", signals[:, 1])]:
        others = {f"o{number}": common + 0.4 * random.normal(size=700) for number in range(3)}
        screen = screen_of({"few": np.where(np.arange(700) < 80, y, np.nan), **others}, x)
        for guess in (likely_errors, np.zeros_like):
            monkeypatch.setattr(ridge, "likely_errors", guess)
            made = cherdask.fit(screen.isel(sample=slice(300)), resamples=10, permutations=10)
            predicted = cherdask.predict(made, screen.isel(sample=slice(300, None)))["predicted"].sel(drug="few")
            errors[name, guess is likely_errors] = np.mean((predicted.values - y[300:]) ** 2)
    assert errors["related", True] < 0.9 * errors["related", False]
    assert errors["unrelated", True] == pytest.approx(errors["unrelated", False], rel=0.02)


def test_the_commands(cli, train, new, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new = as_counts(new.isel(sample=range(60)))
    cherdask.save(train, "train.zarr")
    cherdask.save(with_values(new, tissue=np.where(new["tissue"] == "skin", "derm", new["tissue"])), "new.zarr")
    options = ["--context", "tissue", "--resamples", 4, "--drug", "d0", "--where", "tissue!=lung", "--workers", 1]
    cli("fit", "train.zarr", "--for", "new.zarr", "--relabel", "derm=skin", "--out", "fit", *options)
    assert set(cherdask.load("fit/result.zarr")["stratum"].values) == {"blood", "skin"}
    assert "whose tissue is not lung" in (tmp_path / "fit/report.html").read_text()
    command = ["predict", "fit", "new.zarr", "--out", "p.csv"]
    assert "a file of their own" in cli(*command, "--details", "./p.csv", code=2).output
    assert "input files" in cli(*command, "--details", "new.zarr/zarr.json", "--overwrite", code=2).output
    assert "of 20 samples" in cli(*command, "--details", "d.csv", "--contributions", "c.csv").output
    details, parts = pd.read_csv("d.csv"), pd.read_csv("c.csv")
    assert list(details) == ["sample", "drug", "predicted", "low", "high"]
    assert list(parts) == ["sample", "drug", "part", "value"]
    np.testing.assert_allclose(details["predicted"], pd.read_csv("p.csv")["d0"])
    np.testing.assert_allclose(parts.groupby("sample")["value"].sum(), details["predicted"], atol=1e-3)
