import numpy as np
import pandas as pd
import pytest
from scipy import stats
from screens import noise_features, planted, screen_of, with_values
from sklearn.linear_model import ElasticNetCV, LinearRegression, RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit

import cherdask
from cherdask.cher.cohort.responses import Responses
from cherdask.cher.compare import elastic_net, ridge
from cherdask.cher.compare.inputs import HeldPart
from cherdask.cher.settings import EXTRA_MODELS

OPTIONS = {"context": "tissue", "folds": 3, "resamples": 10, "permutations": 10, "also": EXTRA_MODELS}


@pytest.fixture(scope="module")
def screen():
    return planted(samples=180, genes=200, strength=0.6, family_size=2)[0]


@pytest.fixture(scope="module")
def evaluation(screen):
    return cherdask.evaluate(screen, **OPTIONS)


def test_held_out_responses_change_none_of_their_predictions(screen, evaluation):
    held = evaluation["fold"].values == 1
    response = screen["response"].values.copy()
    response[held] = np.random.default_rng(0).normal(50, 20, response[held].shape)
    changed = cherdask.evaluate(with_values(screen, response=response), **OPTIONS)["predicted"].values
    np.testing.assert_array_equal(changed[:, held], evaluation["predicted"].values[:, held])
    assert (changed[:, ~held] != evaluation["predicted"].values[:, ~held]).all()


def test_held_out_features_change_no_other_held_out_prediction(screen, evaluation):
    first, *others = np.flatnonzero(evaluation["fold"].values == 1)
    features = screen["features"].values.copy()
    features[first] = 40
    changed = cherdask.evaluate(with_values(screen, features=features), **OPTIONS)["predicted"].values
    np.testing.assert_allclose(changed[:, others], evaluation["predicted"].values[:, others], atol=1e-5)


def test_a_fold_predicts_as_a_fit_on_its_training_samples_does(screen, evaluation):
    held = evaluation["fold"].values == 0
    fit = cherdask.fit(screen.isel(sample=~held), context="tissue", resamples=10, permutations=10)
    for model, terms_only in [("cher", False), ("cher_terms_only", True)]:
        expected = cherdask.predict(fit, screen.isel(sample=held), terms_only=terms_only)["predicted"]
        np.testing.assert_allclose(evaluation["predicted"].sel(model=model)[held], expected, atol=1e-6)


def test_scores_equal_the_libraries(evaluation):
    scores = cherdask.tables(evaluation)["scores.csv"]
    assert list(scores)[:6] == ["drug", "model", "pearson", "spearman", "pearson_within", "r2"]
    cher = scores[scores["model"] == "cher"].set_index("drug")["r2"]
    for row in scores.itertuples():
        one = evaluation.sel(drug=row.drug, model=row.model)
        both = pd.DataFrame({name: one[name].values for name in ("response", "predicted", "stratum", "fold")}).dropna()
        within = both.groupby(["stratum", "fold"]).transform(lambda values: values - values.mean())
        assert row.pearson == pytest.approx(stats.pearsonr(both["response"], both["predicted"])[0], abs=1e-6)
        assert row.spearman == pytest.approx(stats.spearmanr(both["response"], both["predicted"])[0], abs=1e-6)
        assert row.r2 == pytest.approx(r2_score(both["response"], both["predicted"]), abs=1e-6)
        expected = np.nan if row.model.endswith("_means") else within["response"].corr(within["predicted"])
        assert row.pearson_within == pytest.approx(expected, abs=1e-6, nan_ok=True)
        assert row.r2_lead == pytest.approx(cher[row.drug] - row.r2, abs=2e-6)
        assert row.r2_lead_low <= row.r2_lead <= row.r2_lead_high
        fisher = stats.pearsonr(both["response"], both["predicted"]).confidence_interval()
        assert (row.pearson_low, row.pearson_high) == pytest.approx(fisher, abs=0.07)


def test_noise_in_small_contexts_earns_no_credit_and_no_negative_correlation():
    random = np.random.default_rng(0)
    response = {f"d{number}": random.normal(size=150) for number in range(20)}
    screen = screen_of(response, noise_features(random, 150, 10), {"type": np.arange(150) % 15})
    result = cherdask.evaluate(screen, context="type", folds=3, resamples=10)
    said = " ".join(result.attrs["summary"])
    assert "not clearly better than giving every sample" in said and "features add nothing clear" in said
    within = result["mean_score"].sel(metric="pearson_within", model=["cher", "ridge"])
    np.testing.assert_allclose(within, 0, atol=0.05)


def test_models_rank_as_the_planted_signal_implies(evaluation):
    r2 = evaluation["mean_score"].sel(metric="r2").to_series()
    assert r2["cher"] > r2["elastic_net"] > r2["ridge"] > r2["context_means"]
    assert r2["cher"] > r2["cher_no_splits"]
    assert r2["shrunk_means"] == pytest.approx(r2["context_means"], abs=0.02)
    assert "clear" not in evaluation.attrs["summary"][2]


def test_the_elastic_net_equals_scikit_learns_own_cross_validation(monkeypatch):
    random = np.random.default_rng(0)
    x = (1 + random.normal(size=(100, 300)) + random.normal(size=(100, 1))).astype(np.float32)
    y = np.array([x[:90, 7 : 7 + count] @ random.normal(size=count) for count in (0, 3, 6, 9)])
    y += random.normal(size=y.shape)
    y[1::2, ::7] = np.nan
    y /= np.nanstd(y, axis=1)[:, None]
    folds = np.where(np.isnan(y), -1, np.arange(90) % 5)
    parts = [HeldPart(start, x.T[start : start + 128].copy()) for start in range(0, 300, 128)]
    usual = elastic_net.tuned_elastic_nets(parts, y, folds)
    monkeypatch.setattr(elastic_net, "_SPARE", 1)  # Most steps now fail their check at first.
    for *ours, own, fold in zip(usual, elastic_net.tuned_elastic_nets(parts, y, folds), y, folds, strict=True):
        model = ElasticNetCV(alphas=30, eps=0.05, cv=PredefinedSplit(fold[fold >= 0]), tol=1e-6, max_iter=10**5)
        model.fit(x[:90][fold >= 0].astype(float), own[fold >= 0])
        np.testing.assert_allclose(ours, [model.predict(x)] * 2, atol=0.01)


@pytest.mark.parametrize(("features", "missing"), [(300, 0), (300, 7), (20, 0), (20, 7)])
def test_ridge_on_the_samples_products_equals_ridge_on_the_features(features, missing):
    random = np.random.default_rng(0)
    x = random.normal(size=(70, features)) + random.normal(size=(70, 1))
    x -= x[:60].mean(axis=0)
    y = (x[:60, :10] @ random.normal(size=(10, 12)) + random.normal(size=(60, 12)) * np.arange(1, 13)).T
    y[random.random(y.shape) < np.linspace(0, missing / 24, 12)[:, None]] = np.nan
    y[-1, : 5 * missing] = np.nan
    responses = Responses(np.zeros(12), y, y, y, np.ones(12))
    found = ridge.ridge(range(12), responses, ridge.factored(x @ x[:60].T), features, True)
    for ours, own, known in zip(found, y, ~np.isnan(y), strict=True):
        model = RidgeCV(features * np.logspace(-4, 2.5, 27)).fit(x[:60][known], own[known])
        np.testing.assert_allclose(ours, model.predict(x[60:]), atol=1e-6)


def test_the_usual_models_read_a_store_in_blocks_and_never_join_them(monkeypatch, tmp_path):
    screen = planted(samples=60, genes=1100, family_size=1)[0]
    options = {"context": "tissue", "folds": 2, "resamples": 2, "also": "multiple_kernel"}
    expected = cherdask.evaluate(screen, **options)["predicted"].drop_sel(model="cher")
    monkeypatch.setattr("cherdask.schema.blocks.BLOCK_CELLS", 1)
    cherdask.save(screen, tmp_path / "screen.zarr")
    monkeypatch.setattr("cherdask.cher.search.columns._MOST_HELD_CELLS", 0)
    monkeypatch.setattr("cherdask.cher.compare.inputs.whole_matrices", refuse)
    found = cherdask.evaluate(cherdask.load(tmp_path / "screen.zarr"), **options)["predicted"]
    np.testing.assert_allclose(found.drop_sel(model="cher"), expected, atol=1e-3)


def refuse(*_):
    raise AssertionError("the blocks were joined")


def test_a_users_regressor_and_the_kernels_are_scored():
    random = np.random.default_rng(0)
    x = pd.DataFrame(noise_features(random, 150, 3))
    y = x["g000"] ** 2 + x["g001"] + 0.3 * random.normal(size=150)
    screen, options = screen_of({"d": y}, x), {"folds": 2, "resamples": 4, "also": "multiple_kernel"}
    result = cherdask.evaluate(screen, regressors={"plain": LinearRegression()}, **options)
    held = result["fold"].values == 0
    expected = LinearRegression().fit(x[~held], y[~held]).predict(x[held])
    np.testing.assert_allclose(result["predicted"].sel(model="plain", drug="d")[held], expected, atol=1e-4)
    r2 = result["mean_score"].sel(metric="r2").to_series()
    assert r2["multiple_kernel"] > 0.75 > 0.5 > r2["ridge"]
    for bad in ({"ridge": RidgeCV()}, {"mine": RidgeCV}, [RidgeCV()]):
        with pytest.raises(cherdask.InputError):
            cherdask.evaluate(screen, regressors=bad)


def test_the_command(cli, screen, tmp_path):
    cherdask.save(screen, tmp_path / "screen.zarr")
    command = ["evaluate", tmp_path / "screen.zarr", "--out", tmp_path / "out", "--drug", "drug01-1", "--resamples", 4]
    assert "--folds must be between 2 and" in cli(*command, "--folds", 1, code=2).output
    assert "held-out R²" in cli(*command, "--folds", 2).output
    assert list(pd.read_csv(tmp_path / "out" / "scores.csv")["model"]) == [
        "cher",
        "context_means",
        "ridge",
        "elastic_net",
        "shrunk_means",
    ]
