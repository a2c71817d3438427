import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cherdask
from cherdask import InputError, assign
from cherdask.exposures import blocks, graph
from cherdask.exposures.attribution import channel_probabilities
from cherdask.simulate.catalogs import simulate_signatures, simulate_tumours, tumours_from

TUMOURS = simulate_tumours(10, groups=3, samples_per_group=40, mutations=300, dispersion=0.05, seed=1)
SIGNATURES, COUNTS = TUMOURS.signatures, TUMOURS.catalog["counts"].to_pandas()
MANY = simulate_signatures(40, seed=2)
ESTIMATES = ["exposure", "probability", "low", "high"]


@pytest.fixture(scope="module")
def result():
    return assign(TUMOURS.catalog, SIGNATURES)


def mixes(count, seed=0, **typical):
    sizes = np.random.default_rng(seed).lognormal(0, 0.3, (count, len(typical))) * list(typical.values())
    return pd.DataFrame(sizes, [f"S{number:03}" for number in range(count)], list(typical))


def misplaced(result, truth):
    found = result["exposure"].to_pandas()
    return found.sub(truth.loc[found.index], fill_value=0).abs().sum().sum() / found.sum().sum()


def test_planted_exposures_are_found_with_honest_probabilities_and_intervals(result):
    truth, chance = TUMOURS.exposures.to_numpy(), result["probability"].values
    called = result["exposure"].values > 0
    assert (called == (truth > 0)).mean() > 0.97 and misplaced(result, TUMOURS.exposures) < 0.13
    assert 0.85 < ((result["low"] <= truth) & (truth <= result["high"])).values[called].mean() < 0.96
    assert abs(chance.sum() - (truth > 0).sum()) < 3 * np.sqrt((chance * (1 - chance)).sum())
    assert (truth > 0)[chance > 0.95].mean() > 0.98 and result["explained"].all()
    np.testing.assert_array_equal(result["exposure"].sum("signature"), COUNTS.sum())
    assert 0.025 < result["dispersion"].median() < 0.1
    assert list(result["signature"].values) == [f"SIM{number}" for number in range(1, 11)]


def test_a_cohort_helps_and_lends_its_priors(result):
    patients = simulate_tumours(10, groups=3, samples_per_group=40, mutations=40, seed=1)
    some = patients.catalog.isel(sample=slice(None, None, 3))
    alone = assign(some, SIGNATURES, separately=True)
    helped = assign(some, SIGNATURES, separately=True, prior=result.sortby("signature"))
    assert misplaced(helped, patients.exposures) < 0.85 * misplaced(alone, patients.exposures)
    assert "borrowed from 120 tumours" in helped.attrs["record"][-1]

    one = assign(some.isel(sample=[7]), SIGNATURES, prior=result)
    xr.testing.assert_equal(one[ESTIMATES], helped[ESTIMATES].isel(sample=[7]))
    stranger = assign(COUNTS.iloc[:, :1].set_axis(["Other::1"], axis=1), SIGNATURES, prior=result)
    assert "none is named Other" in stranger.attrs["notes"][0]


def test_one_tumour_of_200_keeps_its_rare_signature_and_one_with_an_unknown_signature_is_flagged():
    expected = mixes(200, SIM1=1500, SIM2=600, SIM3=300).assign(SIM9=0.0, SIM40=0.0)
    expected.loc["S017", "SIM9"], expected.loc["S101", "SIM40"] = 400, 1500
    found = assign(tumours_from(MANY, expected, dispersion=0.01).catalog, MANY.drop(columns="SIM40"))
    rare = found["probability"].sel(signature="SIM9").to_pandas()
    assert rare["S017"] > 0.99 and rare.drop("S017").max() < 0.5
    assert list(found["sample"][~found["explained"]]) == ["S101"] and "S101" in found.attrs["notes"][0]
    assert found["unexplained"].sel(sample="S101") == pytest.approx(1500, rel=0.35)


def test_signatures_that_cannot_be_told_apart_are_shown_so():
    twins = SIGNATURES.assign(TWIN=SIGNATURES["SIM1"] * np.random.default_rng(0).lognormal(0, 0.05, 96))
    found = assign(tumours_from(twins, mixes(1, SIM1=150, SIM2=100)).catalog, twins).isel(sample=0)
    pair = found.sel(signature=["SIM1", "TWIN"])
    assert found["ambiguous"] == "SIM1/TWIN" and (pair["probability"] < 0.9).all() and (pair["low"] == 0).all()


def test_a_misfit_that_a_group_shares_is_not_patched_with_more_signatures():
    real = MANY * np.random.default_rng(0).gamma(20, 1 / 20, MANY.shape)
    found = assign(tumours_from(real, mixes(60, SIM1=8000, SIM2=3000, SIM3=1500)).catalog, MANY)
    carriers = (found["exposure"] > 0).sum("sample").to_pandas()
    assert list(carriers[:3]) == [60] * 3 and carriers[3:].sum() < 6


def test_a_deep_tumour_by_itself_gives_up_all_of_its_many_signatures():
    tumours = tumours_from(MANY, mixes(3, **{f"SIM{number}": 40_000 for number in range(1, 15)}))
    found = assign(tumours.catalog, MANY, separately=True)
    assert misplaced(found, tumours.exposures) < 0.02 and found["dispersion"].max() < 0.005


def test_intervals_hold_the_error_of_inexact_signatures():
    random, names = np.random.default_rng(0), [f"SIM{number}" for number in range(1, 5)]
    groups = [
        tumours_from(
            (SIGNATURES * random.gamma(20, 1 / 20, SIGNATURES.shape)).pipe(lambda table: table / table.sum()),
            mixes(8, group, **dict.fromkeys(names, 5000)).rename(index=f"T{group}::{{}}".format),
        )
        for group in range(12)
    ]
    found = assign(pd.concat([each.catalog["counts"].to_pandas() for each in groups], axis=1), SIGNATURES)
    truth = pd.concat([each.exposures for each in groups])
    low, high = (found[end].to_pandas().loc[truth.index, names] for end in ("low", "high"))
    assert 0.85 < ((low <= truth) & (truth <= high)).mean(axis=None) < 0.99


def test_a_signature_that_only_the_cohort_can_show_is_not_taken_for_a_misfit():
    tumours = tumours_from(MANY, mixes(100, SIM1=150, SIM2=40, SIM5=12))
    assert (assign(tumours.catalog, MANY)["exposure"].sel(signature="SIM5") > 0).mean() > 0.8


def test_hypermutated_tumours_have_priors_of_their_own_and_lend_them():
    usual, hyper = mixes(30, SIM1=300, SIM2=30), mixes(8, SIM3=30_000).rename(index="H{}".format)
    found = assign(tumours_from(SIGNATURES, pd.concat([usual, hyper]).fillna(0)).catalog, SIGNATURES)
    assert found["probability"].sel(sample=hyper.index, signature=["SIM1", "SIM2"]).max() < 0.2
    patient = assign(tumours_from(SIGNATURES, hyper[:1], seed=1).catalog, SIGNATURES, prior=found)
    tumours = patient["prior_others"].sel(prior_group="all", prior_moment="count", prior_quantity="scale")
    assert list(tumours.sel(prior_load=["usual", "low", "high"]).round()) == [30, 0, 9]


def test_tumours_past_those_that_teach_are_fitted_as_well(result, monkeypatch):
    monkeypatch.setattr(graph, "MOST_TEACHERS", 15)
    assert misplaced(assign(TUMOURS.catalog, SIGNATURES), TUMOURS.exposures) < 1.1 * misplaced(
        result, TUMOURS.exposures
    )


@pytest.mark.parametrize("channels", ["DBS78", "ID83", "SBS1536"])
def test_any_channel_set(channels):
    signatures = simulate_signatures(5, channels=channels)
    tumours = tumours_from(signatures, mixes(1, SIM1=6000, SIM4=3000))
    assert misplaced(assign(tumours.catalog, signatures), tumours.exposures) < 0.06


def test_signatures_are_converted_to_the_catalogues_regions_once():
    ratio = pd.Series(np.random.default_rng(0).lognormal(0, 0.7, 96), COUNTS.index)
    ratio.iloc[0] = 0
    in_panel = SIGNATURES.mul(ratio, axis=0).pipe(lambda table: table / table.sum())
    tumours = tumours_from(in_panel, mixes(8, SIM1=500, SIM2=500))
    panel = tumours.catalog.assign(region_sites=("channel", 1e4 * ratio), genome_sites=("channel", np.full(96, 1e7)))
    converted = assign(panel, SIGNATURES)
    assert misplaced(converted, tumours.exposures) < 0.05
    one = panel.isel(sample=[0])
    again = [assign(panel, in_panel), assign(one, converted), assign(one, in_panel, convert=False)]
    for each in [converted, *again]:
        np.testing.assert_allclose(each["profile"], in_panel.loc[COUNTS.index])
    assert "not converted" in again[0].attrs["notes"][0]


def test_allow_limits_each_group():
    some = COUNTS.iloc[:, [0, 40]]
    table = pd.DataFrame({"Signature": ["sim1", "SIM2", "SIM3", "DBS1"], "Group": [None, "Type01", "type02", "Type01"]})
    found = assign(some, SIGNATURES, allow=table)
    assert (found["high"].values[:, 3:] == 0).all() and found["high"][0, 2] == found["high"][1, 1] == 0
    as_lists = assign(some, SIGNATURES, allow={"Type01": ["SIM1", "SIM2"], "Type02": ["SIM1", "SIM3"]})
    xr.testing.assert_equal(found, as_lists)


def test_empty_and_tiny_tumours_get_a_stated_result():
    counts = COUNTS.iloc[:, :3].copy()
    counts.iloc[:, :2], counts.iloc[5, 1] = 0, 1
    found = assign(counts, SIGNATURES)
    assert list(found["exposure"].sum("signature")[:2]) == [0, 1] and list(found["explained"]) == [False, True, True]
    assert "no mutations" in found.attrs["notes"][0] and "under 20" in found.attrs["notes"][1]
    assert not any(table.isna().all().any() for table in cherdask.tables(found).values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"catalog": COUNTS / COUNTS.sum()}, "proportions"),
        ({"catalog": COUNTS * 0}, "no mutations"),
        ({"signatures": simulate_signatures(3, channels="DBS78")}, r"other channels \(DBS78\)"),
        ({"signatures": SIGNATURES.assign(COPY=2 * SIGNATURES["SIM3"])}, "COPY and SIM3"),
        ({"signatures": SIGNATURES.assign(NONE=0.0)}, "NONE are 0"),
        ({"allow": ["SIM1", "SIM77"]}, "lists SIM77"),
        ({"allow": {"Type01": ["SIM1"]}}, "no signature to the groups Type02, Type03"),
        ({"prior": TUMOURS.catalog}, "earlier result"),
        ({"mutations": pd.DataFrame({"sample": ["a"]})}, "lack the columns"),
        ({"seed": -1}, "at least 0"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        assign(**{"catalog": COUNTS, "signatures": SIGNATURES} | change)


def test_a_prior_needs_the_same_signatures(result):
    with pytest.raises(InputError, match="only one of the two runs has SIM10"):
        assign(COUNTS, SIGNATURES.iloc[:, :9], prior=result)


def test_tables_follow_labels(result):
    chosen, names = ["Type02::S007", "Type01::S001"], ["SIM4", "SIM1"]
    whole, some = cherdask.tables(result), cherdask.tables(result.sel(sample=chosen).sortby("channel", ascending=False))
    for name, table in some.items():
        rows = whole[name].set_index(table.columns[0]).loc[table.iloc[:, 0].unique()].reset_index()
        pd.testing.assert_frame_equal(table, rows, check_dtype=False, check_names=False, check_categorical=False)
    few = cherdask.tables(result.sel(sample=chosen[0], signature=names))
    assert list(few) == ["exposures.csv", "activities.csv", "samples.csv"]
    assert list(few["activities.csv"]["mutations"]) == list(result["exposure"].sel(sample=chosen[0], signature=names))
    with pytest.raises(InputError, match="cut along 'signature'"):
        channel_probabilities(result.sel(signature=names))


def test_one_seed_gives_one_result_on_any_scheduler_in_any_order_and_after_a_kill(tmp_path, monkeypatch):
    from distributed import Client

    monkeypatch.setattr(graph, "batch_size", lambda _: 12)
    counts = COUNTS.iloc[:, ::5]
    first = assign(counts, SIGNATURES)
    assert not assign(counts, SIGNATURES, seed=1)["probability"].equals(first["probability"])
    with Client(
        processes=False,
        n_workers=2,
        threads_per_worker=1,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ):
        xr.testing.assert_equal(assign(counts.iloc[::-1, ::-1], SIGNATURES.iloc[:, ::-1]), first)

    runs, kernel = [], blocks.run_chains

    def killed_once(*arguments):
        runs.append(1)
        if len(runs) == 20:
            raise MemoryError
        kernel(*arguments)

    monkeypatch.setattr(blocks, "run_chains", killed_once)
    with dask.config.set(scheduler="synchronous"):
        with pytest.raises(MemoryError), cherdask.checkpoints(tmp_path):
            assign(counts, SIGNATURES)
        with cherdask.checkpoints(tmp_path):
            xr.testing.assert_equal(assign(counts, SIGNATURES), first)
        resumed = len(runs)
        assign(counts, SIGNATURES)
    assert resumed == len(runs) - resumed + 1
