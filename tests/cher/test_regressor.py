import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from cherdask import CHERRegressor, InputError

QUICK = {"resamples": 10, "permutations": 10}
CHECKS = list(estimator_checks_generator(CHERRegressor(**QUICK)))


@pytest.mark.parametrize(("estimator", "check"), CHECKS, ids=[getattr(c, "func", c).__name__ for _, c in CHECKS])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(180, 30))).add_prefix("g").assign(tissue=["lung", "skin", "bone"] * 60)
    return x, x["g1"] + 2 * x["g12"] * (x["tissue"] == "skin") + 0.5 * random.normal(size=180)


def test_in_a_pipeline_and_cross_validation_with_a_text_context(data):
    scaling = make_column_transformer(
        (StandardScaler(), list(data[0])[:-1]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(scaling, CHERRegressor(context="tissue", **QUICK)).set_output(transform="pandas")
    assert cross_val_score(pipeline, *data, cv=3).min() > 0.8
    terms = pipeline.fit(*data)[-1].terms_
    assert terms.set_index("feature")["context"].to_dict() == {"g1": "all", "g12": "tissue=skin"}


def test_several_responses_keep_their_order_and_may_be_missing(data):
    x, y = data
    several = pd.DataFrame({"z": y.where(y.index % 7 > 0), "a": -y, "flat": 3.0})
    coded = x.assign(tissue=pd.factorize(x["tissue"])[0]).to_numpy()
    predicted = CHERRegressor(context=-1, **QUICK).fit(coded, several, groups=x.index // 2).predict(coded)
    assert np.corrcoef(y, predicted[:, :2].T)[0, 1:] == pytest.approx([1, -1], abs=0.1)
    assert (predicted[:, 2] == 3).all()


def test_the_score_leaves_out_each_responses_gaps(data):
    x, y = data
    several = pd.DataFrame({"z": y.where(y.index % 7 > 0), "a": -y})
    model = CHERRegressor(context="tissue", **QUICK).fit(x, several)
    first, second = model.predict(x).T
    expected = (r2_score(several["z"].dropna(), first[y.index % 7 > 0]) + r2_score(-y, second)) / 2
    assert model.score(x, several) == pytest.approx(expected)


def test_samples_in_another_order_are_refused_and_not_paired_by_position(data):
    x, y = (table.rename("s{}".format) for table in data)
    model = CHERRegressor(context="tissue", **QUICK)
    with pytest.raises(InputError, match="row 0 is 's0' in X and 's179' in y"):
        model.fit(x, y[::-1])
    with pytest.raises(InputError, match="X and groups list their samples in different orders"):
        model.fit(x, y, groups=y[::-1])
    assert "g1" in model.fit(data[0][::-1], y[::-1].reset_index(drop=True)).terms_["feature"].values


@pytest.mark.parametrize(
    ("options", "gaps", "cause"),
    [
        ({}, False, "column 'tissue' of X holds 'lung'"),
        ({"context": "organ"}, False, "X has no column 'organ'"),
        ({"context": "tissue"}, True, "give y as a table"),
    ],
)
def test_bad_input_names_its_cause(data, options, gaps, cause):
    x, y = data
    with pytest.raises(InputError, match=cause):
        CHERRegressor(**options).fit(x, y.mask((y > 1) & gaps))


def test_a_polars_frame_keeps_its_column_names(data):
    x, y = pl.from_pandas(data[0]), pl.from_pandas(data[1].rename("auc"))
    model = CHERRegressor(context="tissue", **QUICK).fit(x, y)
    assert set(zip(model.terms_["drug"], model.terms_["feature"], strict=True)) == {("auc", "g1"), ("auc", "g12")}
    assert model.score(x, y) > 0.8
    with pytest.raises(ValueError, match="same order"):
        model.predict(x.select(x.columns[::-1]))


@pytest.mark.parametrize("terms_only", [False, True])
def test_coef_is_the_mean_slope_of_the_predictions(terms_only):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(150, 4)) * [1, 5, 1, 1], columns=list("dcba")).assign(kind=np.arange(150) % 2)
    y = x["c"] + 3 * x["a"] * x["kind"] + random.normal(size=150)
    model = CHERRegressor(context="kind", resamples=10, permutations=10, terms_only=terms_only).fit(x, y)
    slopes = [np.mean(model.predict(x.assign(**{name: x[name] + 1})) - model.predict(x)) for name in "dcba"]
    np.testing.assert_allclose(model.coef_, [*slopes, 0], atol=1e-4)
    np.testing.assert_allclose(model.coef_, [0, 1, 0, 1.5, 0], atol=0.25)
