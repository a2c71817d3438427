"""effects.csv, associations.csv and general.csv, and what a fit says of its input."""

import numpy as np
import pandas as pd
import pytest
import traps
from scipy import stats
from screens import planted

import cherdask
from cherdask.schema.inputs import SCREEN


def tables_of(trap, **options):
    return cherdask.tables(trap.fit(resamples=2, **options))


def least_squares(y, columns, tissue):
    known = ~np.isnan(y)
    design = np.column_stack([*columns, pd.get_dummies(tissue)]).astype(float)[known]
    slopes, rss = np.linalg.lstsq(design, y[known])[:2]
    return slopes, np.sqrt(rss[0] / (len(design) - design.shape[1]) * np.diag(np.linalg.inv(design.T @ design)))


@pytest.fixture(scope="module")
def driver():
    """The response follows a mutation and, beyond that, the first of the genes that the mutation drives."""
    traps.driver_and_its_expression(trap := traps.simulated(0))
    trap.plant(20, genes=np.arange(traps.DRUGS))
    trap.response[::7, 0] = np.nan
    return trap, tables_of(trap)


def test_a_mutation_and_its_expression_are_both_reported_and_linked(driver):
    terms = driver[1]["terms.csv"].set_index(["drug", "feature"])
    for drug in range(traps.DRUGS):
        assert terms.loc[(f"d{drug}", f"g{drug}"), "tracks"] == f"mutation:m{drug}"
        assert f"expression:g{drug}" in terms.loc[(f"d{drug}", f"m{drug}"), "tracked_by"]
        assert terms.loc[(f"d{drug}", f"m{drug}"), "direction"] == "carriers: higher response"


def test_associations_are_least_squares_and_name_what_explains_them(driver):
    trap, pairs = driver[0], driver[1]["associations.csv"].set_index(["drug", "feature"])
    for feature, values in [("m0", trap.calls[:, 0]), ("g8", trap.genes[:, 8])]:
        (slope, *_), _ = least_squares(trap.response[:, 0], [values], trap.tissue)
        assert pairs.loc[("d0", feature), "effect"] == pytest.approx(slope, rel=1e-3)
    assert pairs.loc[("d0", "m0"), "explained_by"] == "mutation:m0"
    assert pairs.loc[("d0", "g8"), "explained_by"] in ("mutation:m0", "expression:g0")


def test_associations_pass_as_an_anova_passes_them_on_clean_data():
    (trap := traps.simulated(1, genes=60)).plant(6)
    features = dict(zip(trap.screen()["feature_name"].values, np.hstack([trap.genes, trap.calls]).T, strict=True))
    fits = {
        (f"d{d}", f): least_squares(y, [x], trap.tissue)
        for d, y in enumerate(trap.response.T)
        for f, x in features.items()
    }
    p = pd.Series(
        {pair: 2 * stats.t.sf(abs(slopes[0] / errors[0]), trap.n - 6) for pair, (slopes, errors) in fits.items()}
    )
    q = pd.Series(stats.false_discovery_control(p), p.index)
    ours = tables_of(trap)["associations.csv"].set_index(["drug", "feature"])
    assert set(q.index[q < 0.03]) <= set(ours.index) <= set(q.index[q < 0.25])
    assert len(ours) >= 6
    assert list(stats.norm.isf(ours["p_value"] / 2)) == pytest.approx(stats.norm.isf(p[ours.index] / 2), rel=0.12)


def test_effects_give_each_term_in_each_context():
    trap = traps.simulated(2)
    gene, *_ = trap.plant(14, ["t1", "t3"])
    found = tables_of(trap, drug="d0")
    assert list(found["terms.csv"]["context"]) == ["tissue=t1,t3"]
    effects = found["effects.csv"].set_index("context")
    assert list(effects.index) == ["all", *(f"tissue=t{level}" for level in range(5))]
    columns = [trap.genes[:, gene] * (trap.tissue == f"t{level}") for level in range(5)]
    slopes, errors = (each[:5] for each in least_squares(trap.response[:, 0], columns, trap.tissue))
    assert list(effects["effect"])[1:] == pytest.approx(slopes, rel=1e-3)
    widths = (effects["high"] - effects["low"]).to_numpy()[1:] / (2 * stats.t.isf(0.025, 46) * errors)
    assert ((widths > 0.999) & (widths < 1.5)).all()  # at least the usual error, and more where a context's spread asks
    assert list(effects["samples"]) == [240] + [48] * 5


def test_terms_alone_predict_as_their_regression_does():
    trap = traps.simulated(3)
    gene, *_ = trap.plant(25, ["t0", "t1", "t2", "t4"])
    fit = trap.fit(resamples=2, drug="d0")
    assert list(fit["term_context"].values) == ["tissue!=t3"]
    (slope, *means), _ = least_squares(
        trap.response[:, 0], [column := trap.genes[:, gene] * (trap.tissue != "t3")], trap.tissue
    )
    expected = slope * column + pd.get_dummies(trap.tissue).to_numpy() @ means
    assert cherdask.predict(fit, trap.screen(), terms_only=True)["predicted"].values[:, 0] == pytest.approx(
        expected, abs=0.02
    )


def test_general_sensitivity_is_reported_once_even_for_a_chosen_drug():
    traps.general_sensitivity(trap := traps.simulated(0))
    found = tables_of(trap, drug=["d1", "d2", "d3"])
    assert found["terms.csv"].empty
    assert list(found["general.csv"].iloc[0][["kind", "feature"]]) == ["general sensitivity", "g0"]
    assert set(found["associations.csv"].query("feature == 'g0'")["explained_by"]) == {"general sensitivity"}


@pytest.mark.parametrize(("fault", "layer"), [(traps.batch, "expression"), (traps.unsequenced, "mutation")])
def test_what_runs_through_a_layer_is_reported_once(fault, layer):
    fault(trap := traps.simulated(0))
    general = tables_of(trap)["general.csv"]
    assert set(general["layer"]) == {layer}
    assert general["drugs"].sum() >= traps.DRUGS - 1


def test_the_inflation_by_relatives_is_that_of_the_z_of_features_without_effect():
    traps.relatives(trap := traps.simulated(0, samples=400, genes=500))
    genes, response = (pd.DataFrame(each) for each in (trap.genes, trap.response))
    genes, response = (stats.zscore(each - each.groupby(trap.tissue).transform("mean")) for each in (genes, response))
    fit = trap.fit(resamples=1)
    inflation = fit.attrs["priors"]["inflation"]
    assert inflation["expression"] == pytest.approx(np.square(np.dot(genes.T, response)).mean() / trap.n, rel=0.15)
    assert inflation["expression"] > 1.5 > 1.05 > inflation["mutation"]
    assert any("alike in expression respond alike" in note for note in fit.attrs["notes"])


def test_the_list_does_not_depend_on_the_seed():
    screen, _ = planted(strength=0.3)
    one, other = (cherdask.tables(cherdask.fit(screen, resamples=4, seed=seed))["terms.csv"] for seed in (1, 2))
    columns = ["drug", "feature", "context", "coefficient", "probability"]
    assert len(one) > 5
    pd.testing.assert_frame_equal(one[columns], other[columns])


def test_lines_entered_twice_give_the_fit_of_the_lines_entered_once():
    once, _ = planted(missing=0)
    twice = once.isel(sample=np.repeat(np.arange(160), 2)).assign_coords(sample=[f"s{row:03d}" for row in range(320)])
    fits = [cherdask.fit(each, context="tissue", resamples=4) for each in (once, twice)]
    assert any("count once, which leaves 160" in note for note in fits[1].attrs["notes"])
    terms = [cherdask.tables(fit)["terms.csv"][["drug", "feature", "context", "coefficient"]] for fit in fits]
    pd.testing.assert_frame_equal(*terms, rtol=1e-4)
    np.testing.assert_allclose(*(cherdask.predict(fit, once)["predicted"] for fit in fits), atol=0.02)


def test_counts_enter_as_logarithms_in_fits_and_predictions():
    traps.counts(trap := traps.simulated(0, samples=400))
    screen = trap.screen()
    fit = cherdask.fit(screen.isel(sample=slice(300)), resamples=10)
    assert cherdask.tables(fit)["terms.csv"].query("layer == 'expression'")["transform"].str.startswith("log2").all()
    predicted = cherdask.predict(fit, screen.isel(sample=slice(300, None)))["predicted"].values
    assert np.mean((predicted - trap.response[300:]) ** 2) < 1.15


@pytest.mark.parametrize(
    ("column", "options", "taken"), [("Lineage", {}, 1), ("v7", {}, 1), ("v7", {"context": "none"}, 0)]
)
def test_an_obvious_tissue_is_found_by_its_name_or_its_features(column, options, taken):
    screen = traps.simulated(0).screen()
    arrays = {name: screen[name].values for name in ("sample", "drug", "response", "layer", "feature_name", "features")}
    table = np.column_stack([np.arange(240) % 3, screen["tissue"].values])
    renamed = SCREEN.build(arrays | {"annotation": ["plate", column], "annotations": table}, record=[], high_means="")
    assert cherdask.fit(renamed, resamples=2, drug="d0", **options).attrs["parameters"]["context"] == [column] * taken


def test_rare_and_absorbed_features_are_pointed_out_and_layers_can_be_chosen():
    trap = traps.simulated(0)
    trap.calls[:, :3], trap.calls[:, 3] = np.arange(trap.n)[:, None] < [0, 1, 2], (trap.tissue == "t0") & trap.some(0.9)
    fit = trap.fit(resamples=2, layer="MUTATION")
    assert set(fit["layer"].values) == {"mutation"}
    notes = " ".join(fit.attrs["notes"])
    assert "Too rare to test: 3 features" in notes
    assert "The context tissue absorbs most of mutation:m3 (" in notes


def test_a_marker_of_all_other_drugs_is_not_lent_to_one_with_its_sign_turned():
    trap = traps.simulated(0, samples=400)
    trap.response = trap.noise(24) + 0.9 * trap.random.normal(size=(trap.n, 1)) * (np.arange(24) % 2 + 0.4)
    trap.response[:, 2:] += trap.calls[:, :1] * 3 * (np.arange(2, 24) % 2 + 0.4)
    assert tables_of(trap, drug="d1")["terms.csv"].empty
