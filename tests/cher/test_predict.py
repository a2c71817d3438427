import numpy as np
import pytest
from screens import planted, with_values
from sklearn.linear_model import Ridge

import cherdask
from cherdask.cher.cohort.selection import select_cohort
from cherdask.cher.cohort.training import Training
from cherdask.cher.predictor import ridge
from cherdask.cher.settings import CohortOptions
from cherdask.runtime.graph import compute


@pytest.fixture(scope="module")
def screen():
    return planted(samples=320, strength=0.7)[0]


@pytest.fixture(scope="module")
def new(screen):
    return screen.isel(sample=slice(200, None))


@pytest.fixture(scope="module")
def fit(screen):
    return cherdask.fit(screen.isel(sample=slice(200)), context="tissue", resamples=20, permutations=10)


def predicted(fit, new, **options):
    return cherdask.predict(fit, new, **options)["predicted"].values


def notes(fit, new):
    return " ".join(cherdask.predict(fit, new).attrs["notes"])


@pytest.mark.parametrize("terms_only", [False, True])
def test_new_samples_are_predicted_nearly_as_well_as_the_truth_allows(fit, new, terms_only):
    residual = predicted(fit, new, terms_only=terms_only) - new["response"].values
    assert np.nanmean(residual**2) < 1.25  # the noise has variance 1, and the signal over 1.5
    assert notes(fit, new) == ""


def test_terms_only_moves_by_the_printed_coefficients(fit, new):
    before = predicted(fit, new, terms_only=True)
    for term in cherdask.tables(fit)["terms.csv"].itertuples():
        raised = new["features"] + 0.5 * ((new["layer"] == term.layer) & (new["feature_name"] == term.feature))
        change = predicted(fit, with_values(new, features=raised), terms_only=True) - before
        acts = np.array([term.context in ("all", f"tissue={tissue}") for tissue in new["tissue"].values])
        if "!=" not in term.context:
            mine = change[:, list(fit["drug"].values).index(term.drug)]
            np.testing.assert_allclose(mine, 0.5 * term.coefficient * acts, atol=1e-4)


def test_names_count_and_order_case_and_storage_do_not(fit, new, tmp_path):
    cherdask.save(fit, tmp_path / "fit.zarr")
    changed = new.isel(feature=slice(None, None, -1))
    changed = with_values(
        changed,
        feature_name=[name.lower() for name in changed["feature_name"].values],
        tissue=np.char.upper(changed["tissue"].values.astype(str)),
    )
    np.testing.assert_array_equal(predicted(cherdask.load(tmp_path / "fit.zarr"), changed), predicted(fit, new))


def test_each_sample_is_predicted_alone_as_in_company(fit, new):
    for row in range(0, 120, 7):
        np.testing.assert_allclose(predicted(fit, new.isel(sample=[row]))[0], predicted(fit, new)[row])


def test_missing_features_are_counted_and_refused_where_they_are_the_model(fit, new):
    used = np.isin(new["feature"], fit["term_feature"].values[fit["term_drug"] == "drug01-1"])
    assert "lacks features that the fit uses (3 of expression)" in notes(
        fit, new.drop_isel(feature=np.flatnonzero(~used)[:3])
    )
    assert np.isnan(predicted(fit, new.isel(feature=~used))).all(axis=0).tolist() == [1, 1, 1, 0, 0, 0]
    with pytest.raises(cherdask.InputError, match="Too little is left"):
        cherdask.predict(fit, with_values(new, layer=["rna" + layer for layer in new["layer"].values]))


def test_a_sample_without_features_is_left_empty(fit, new):
    features = new["features"].values.copy()
    features[3] = np.nan
    assert np.flatnonzero(np.isnan(predicted(fit, with_values(new, features=features))).any(axis=1)) == [3]


def test_unseen_contexts_are_counted_and_refused_if_none_is_known(fit, new):
    tissue = new["tissue"].values.copy()
    tissue[:4] = "liver"
    assert "not seen the tissue of 4 samples" in notes(fit, with_values(new, tissue=tissue))
    with pytest.raises(cherdask.InputError, match="No sample has a tissue that the fit has seen"):
        cherdask.predict(fit, with_values(new, tissue=np.full(tissue.shape, "liver")))
    with pytest.raises(cherdask.InputError, match="no sample column 'tissue'"):
        cherdask.predict(fit, new.drop_vars("tissue"))


@pytest.mark.parametrize("change", [np.exp2, lambda x: x - x.mean(axis=0), lambda x: 6 + (x - 6) / 10])
def test_another_scale_is_refused(fit, new, change):
    with pytest.raises(cherdask.InputError, match=r"'expression'.*another scale"):
        cherdask.predict(
            fit,
            with_values(
                new, features=np.where(new["layer"] == "expression", change(new["features"].values), new["features"])
            ),
        )


@pytest.mark.parametrize("samples", [10, 14, 30])
def test_a_few_samples_on_the_same_scale_raise_no_doubt(fit, new, samples):
    assert notes(fit, new.isel(sample=slice(samples))) == ""


def test_a_moderate_shift_is_reported(fit, new):
    shifted = new["features"] + 1.5 * (new["layer"] == "expression")
    assert "Trust the order" in notes(fit, with_values(new, features=shifted))


@pytest.mark.parametrize(("samples", "held"), [(30, True), (50, True), (200, False)])
def test_ridge_equals_scikit_learns_on_each_drugs_own_samples(screen, samples, held, monkeypatch):
    monkeypatch.setattr(ridge, "_MOST_SPECTRAL_SAMPLES", 40)
    cohort = select_cohort(screen, CohortOptions(context="tissue"))
    training = Training(cohort, np.arange(samples))
    train, responses, (block,) = compute("", training.samples, training.joined_responses, training.blocks)
    gains = ridge.feature_gains(block.learnt, cohort.observations)
    kernel = ridge.add_kernels(ridge.baseline_kernel(train, 100), ridge.block_kernel(block, train, gains))
    assert (kernel.matrix is not None) == held
    variances = ridge.Variances(np.geomspace(0.1, 10, 6), np.array([0, 0.5, 0, 20, 0, 3]))
    solution = ridge.solve_ridge(train, kernel, variances, responses.values.T)
    slopes = ridge.feature_weights(block, train, gains, solution.dual)
    ours = train.baseline @ solution.intercept.T + block.adjusted(train) @ slopes.T
    scale = block.learnt.scaling.scale
    features = block.raw(train) / np.where(scale > 0, scale, np.inf) * gains
    for drug, y in enumerate(responses.values):
        x = np.hstack([features, train.baseline * np.sqrt(0.1 + variances.baseline[drug])])
        x -= x.mean(axis=0)
        known = ~np.isnan(y)
        mean = y[known].mean()
        model = Ridge(variances.noise[drug], fit_intercept=False).fit(x[known], y[known] - mean)
        np.testing.assert_allclose(ours[:, drug], model.predict(x) + mean, atol=5e-3)
