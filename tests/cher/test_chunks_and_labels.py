"""However a screen is chunked, and whatever is selected from a screen or a result, the answer is right or refused."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from screens import planted, with_values

import cherdask
from cherdask.cher.cohort.blocks import Block
from cherdask.cher.predictor import graph, storing
from cherdask.schema import blocks

OPTIONS = {"context": "tissue", "split": "mutation:GENE00001", "resamples": 6, "permutations": 10}
seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def screen():
    screen = planted(samples=120, genes=140, strength=0.8, family_size=2)[0]
    features = screen["features"].values.copy()
    features[:9, screen["layer"] == "mutation"] = features[20:25, 70] = np.nan
    return with_values(screen, features=features)


@pytest.fixture(scope="module")
def fit(screen):
    fit = cherdask.fit(screen, **OPTIONS)
    assert len(set(fit["term_drug"].values)) == 4 and len(set(fit["term_context"].values)) > 1
    return fit


@pytest.fixture(scope="module")
def evaluation(screen):
    return cherdask.evaluate(screen, folds=2, also="cher_terms_only", **OPTIONS)


def shuffled(dataset, random, dims=None):
    return dataset.isel({dim: random.permutation(dataset.sizes[dim]) for dim in dims or dataset.dims}).transpose()


def narrow_blocks(patch, width):
    patch.setattr(blocks, "WIDTH_STEP", width)
    patch.setattr(blocks, "BLOCK_CELLS", 1)


def assert_same_rows(tables, expected, drugs=None):
    for name, table in tables.items():
        wanted = expected[name] if drugs is None else expected[name][expected[name]["drug"].isin(drugs)]
        keys = [key for key in ("drug", "layer", "feature", "model") if key in table]
        found, wanted = (each.sort_values(keys, ignore_index=True) for each in (table, wanted))
        pd.testing.assert_frame_equal(found, wanted, check_like=True, atol=1e-4)


def assert_same_predictions(found, expected):
    xr.testing.assert_allclose(found, expected.sel(drug=found["drug"], sample=found["sample"]), atol=1e-3)


@settings(max_examples=6)
@given(seeds, st.integers(30, 120), st.integers(25, 150), st.sampled_from([32, 64, 96]), st.booleans())
def test_chunks_blocks_and_order_do_not_change_a_fit(screen, fit, seed, samples, features, width, lazy_weights):
    chunked = shuffled(screen, np.random.default_rng(seed)).chunk(sample=samples, feature=features)
    expected = [cherdask.predict(fit, screen, terms_only=terms_only) for terms_only in (False, True)]
    with pytest.MonkeyPatch.context() as patch:
        narrow_blocks(patch, width)
        patch.setattr(storing, "_MOST_HELD_WEIGHTS", 0 if lazy_weights else np.inf)
        again = cherdask.fit(chunked, **OPTIONS)
        assert (again["weights"].chunks is not None) == lazy_weights
        assert again.attrs["notes"] == fit.attrs["notes"]
        assert_same_rows(cherdask.tables(again), cherdask.tables(fit))
        xr.testing.assert_equal(again["shown_values"], fit["shown_values"])
        for terms_only in (False, True):
            assert_same_predictions(cherdask.predict(again, chunked, terms_only=terms_only), expected[terms_only])


def test_blocks_of_a_store_do_not_change_an_evaluation(screen, evaluation, tmp_path, monkeypatch):
    narrow_blocks(monkeypatch, 64)
    cherdask.save(shuffled(screen, np.random.default_rng(0)), tmp_path / "s.zarr")
    again = cherdask.evaluate(cherdask.load(tmp_path / "s.zarr"), folds=2, also="cher_terms_only", **OPTIONS)
    assert_same_predictions(again["predicted"], evaluation["predicted"])


def test_groups_of_drugs_do_not_change_predictions(screen, monkeypatch):
    monkeypatch.setattr(graph, "_DRUGS_PER_SOLVE", 1)
    together = cherdask.fit(screen, **OPTIONS)
    expected = [cherdask.predict(together, screen, terms_only=terms_only) for terms_only in (False, True)]
    for module in ("graph", "applying"):
        monkeypatch.setattr(f"cherdask.cher.predictor.{module}.DRUGS_PER_PASS", 3)
    apart = cherdask.fit(screen, **OPTIONS)
    for terms_only in (False, True):
        assert_same_predictions(cherdask.predict(apart, screen, terms_only=terms_only), expected[terms_only])


def test_with_more_drugs_than_samples_the_weights_are_kept_as_factors(screen, monkeypatch, tmp_path):
    few = screen.isel(sample=slice(24), drug=np.arange(30) % screen.sizes["drug"])
    few = few.assign_coords(drug=[f"drug{number:02}" for number in range(30)])
    whole = cherdask.fit(few, context="none", resamples=10, rounds=1)
    monkeypatch.setattr(storing, "_MOST_HELD_WEIGHTS", 0)
    narrow_blocks(monkeypatch, 64)
    cherdask.save(cherdask.fit(few, context="none", resamples=10, rounds=1), tmp_path / "fit.zarr")
    factored = cherdask.load(tmp_path / "fit.zarr")
    assert "weights" not in factored
    some = shuffled(factored.isel(drug=slice(5, 20)), np.random.default_rng(0))
    assert_same_predictions(cherdask.predict(some, screen), cherdask.predict(whole, screen))
    with pytest.raises(cherdask.InputError, match="cut along 'ridge'"):
        cherdask.predict(factored.isel(ridge=slice(3)), screen)


def test_a_stored_screen_is_only_ever_read_a_block_at_a_time(screen, tmp_path, monkeypatch):
    narrow_blocks(monkeypatch, 32)
    cherdask.save(screen, tmp_path / "s.zarr")
    stored, read, widths = cherdask.load(tmp_path / "s.zarr"), Block.read, set()
    monkeypatch.setattr(Block, "read", lambda block: widths.add(block.stop - block.start) or read(block))
    monkeypatch.setattr("dask.array.Array.compute", None)
    monkeypatch.setattr("dask.array.compute", None)
    cherdask.predict(cherdask.fit(stored, **OPTIONS), stored)
    assert max(widths) == 32


@settings(max_examples=8)
@given(seeds, st.sets(st.integers(0, 3), min_size=1), st.booleans())
def test_any_order_and_any_drugs_of_a_result_give_their_rows(screen, fit, evaluation, seed, places, terms_only):
    random, drugs = np.random.default_rng(seed), fit["drug"].values[list(places)]
    picked = drugs[0] if len(drugs) == 1 else drugs
    part = shuffled(fit, random).sel(drug=picked)
    assert_same_rows(
        {name: rows for name, rows in cherdask.tables(part).items() if "drug" in rows}, cherdask.tables(fit), drugs
    )
    new = shuffled(screen, random).isel(sample=slice(60))
    expected = cherdask.predict(fit, screen, terms_only=terms_only)
    assert_same_predictions(cherdask.predict(part, new, terms_only=terms_only), expected)
    tables = cherdask.tables(shuffled(evaluation, random).sel(drug=picked))
    means = tables.pop("summary.csv").set_index("model")["r2"]
    assert_same_rows(tables, cherdask.tables(evaluation), drugs)
    assert means.to_dict() == pytest.approx(tables["scores.csv"].groupby("model")["r2"].mean().to_dict(), abs=1e-5)


def test_a_feature_of_a_fit_is_selected_by_name(screen, fit):
    terms = cherdask.tables(fit)["terms.csv"]
    one = fit.sel(feature=(name := terms["feature"].iloc[-1]))
    assert_same_rows({"": cherdask.tables(one)["terms.csv"]}, {"": terms[terms["feature"] == name]})
    with pytest.raises(cherdask.InputError, match="cut along 'feature'"):
        cherdask.predict(one, screen)


def test_any_other_cut_of_a_fit_is_refused_or_changes_nothing_that_remains(screen, fit):
    tables, predicted = cherdask.tables(fit), [cherdask.predict(fit, screen, terms_only=each) for each in (False, True)]
    for dim in fit.dims:
        cut = fit.isel({dim: slice(1, None)})
        for terms_only in (False, True):
            with refused_clearly(dim):
                assert_same_predictions(cherdask.predict(cut, screen, terms_only=terms_only), predicted[terms_only])
        with refused_clearly(dim):
            for name in ("terms.csv", "frequencies.csv"):
                assert len(left := cherdask.tables(cut)[name]) == len(left.merge(tables[name]))
    with pytest.raises(cherdask.InputError, match="twice"):
        cherdask.tables(fit.isel(drug=[0, 0]))


@contextmanager
def refused_clearly(dim):
    try:
        yield
    except cherdask.InputError as error:
        assert f"cut along {dim!r}" in str(error)


def test_results_pass_through_netcdf(screen, fit, evaluation, tmp_path):
    for result in (evaluation, fit):
        result.to_netcdf(path := tmp_path / f"{result.attrs['kind']}.nc")
        assert_same_rows(cherdask.tables(back := xr.load_dataset(path)), cherdask.tables(result))
    assert_same_predictions(cherdask.predict(back, screen), cherdask.predict(fit, screen))
