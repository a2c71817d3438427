"""`signatures` from end to end, on planted clusters."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from scipy.spatial.distance import cosine
from sklearn.metrics import adjusted_rand_score

import cherdask
from cherdask.channels import CHANNELS
from cherdask.errors import InputError
from cherdask.simulate.catalogs import simulate_catalog
from cherdask.starkmeans import analysis
from cherdask.starkmeans.assess import stability

QUICK = {"clusters": 4, "tries": 20, "runs": 30}
CATALOG, PLANTED = simulate_catalog(clusters=4, groups=12, samples_per_group=4)
COUNTS = CATALOG["counts"].to_pandas()
TRUTH = pd.DataFrame({f"T{k}": COUNTS.sum(axis=1) * (k == PLANTED) for k in range(4)})
HELD_OUT = COUNTS.columns.str.endswith("4")


@pytest.fixture(scope="module", autouse=True)
def short_analyses():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cherdask.extraction.restarts.LOOKS", (5,))
        patch.setattr(stability, "_RESAMPLES", 6)
        patch.setattr(stability, "_REPEATS", 2)
        patch.setattr("cherdask.starkmeans.assess.scan._REACH", 2)
        yield


def everything(counts):
    others = {"compare": TRUTH, "validate": COUNTS.loc[:, HELD_OUT]}
    kept = counts.drop(columns=COUNTS.columns[HELD_OUT])
    return cherdask.signatures(kept, clusters=4, tries=5, scan=True, stability=True, nmf=True, **others)


@pytest.fixture(scope="module")
def result(short_analyses):
    return everything(COUNTS)


def notes(result):
    return " ".join(result.attrs["notes"])


def test_planted_clusters_are_recovered_without_warnings(result):
    assert adjusted_rand_score(PLANTED, result["label"]) == 1
    assert result["clear"] and not result["tied"].any() and result["runs"] == 200
    assert result.attrs["notes"] == []


def test_exposures_are_mutations_and_reconstruct_the_counts(result):
    counts = COUNTS.loc[:, ~HELD_OUT]
    np.testing.assert_array_equal(result["sample_exposure"], counts.groupby(result["label"].values).sum().T)
    assert result["exposure"].sum() == counts.sum().sum()
    rebuilt = result["signature"].values @ result["sample_exposure"].values[5]
    assert result["sample_cosine"][5] == pytest.approx(1 - cosine(rebuilt, counts.iloc[:, 5]))
    assert result["cosine"].min() > 0.99 and (result["cosine"] > result["chance_cosine"]).all()


def test_each_cluster_matches_its_planted_signature(result):
    matches = cherdask.tables(result)["matches.csv"]
    best = matches.query("by == 'cosine' and rank == 1")
    assert list(best["reference"]) == [f"T{k}" for k in pd.unique(PLANTED)]
    assert best["cosine"].min() > 0.99 and best["correlation"].min() > 0.9
    assert len(matches.query("rank == 2")) == 0


def test_matches_are_named_unless_the_cluster_is_too_small_to_have_a_shape():
    counts = COUNTS.copy()
    counts.loc["T[T>G]T"] = np.random.default_rng(0).poisson(np.repeat([1, 2] * 6, 4))
    peak = TRUTH.assign(peak=(TRUTH.index == "T[T>G]T") + 1e-3)
    result = cherdask.signatures(counts, compare=peak, **QUICK | {"clusters": 5})
    named, left_out = result.attrs["summary"][-2:]
    lone = result["cluster_name"].values[result["label"].sel(channel="T[T>G]T")]
    assert f"C0 and T{PLANTED[0]} (" in named and "peak" not in named
    assert left_out.startswith(f"Not counted as matches: {lone}.")
    assert "peak" not in set(cherdask.tables(result)["matches.csv"]["reference"])


def test_a_high_correlation_at_a_low_cosine_is_no_match():
    elsewhere = TRUTH["T0"] / 100 + TRUTH["T1"].sample(frac=1, random_state=0).to_numpy() * (PLANTED != 0)
    result = cherdask.signatures(COUNTS, compare=elsewhere.to_frame("faint"), **QUICK)
    assert result["reference_correlation"].max() > 0.99 and cherdask.tables(result)["matches.csv"].empty


def test_counts_by_cluster_do_not_pass_for_exposures(result):
    tables = cherdask.tables(result)
    for name in ("groups.csv", "samples.csv", "validation.csv"):
        assert tables[name]["note"].str.contains("not exposures.*assign.*extract").all()
    assert any("not exposures" in line and "cherdask assign" in line for line in result.attrs["summary"])


@pytest.mark.parametrize("seed", range(3))
def test_any_order_and_any_choice_of_groups_and_samples_give_the_same_rows(result, seed):
    random, whole = np.random.default_rng(seed), cherdask.tables(result)
    orders = {dim: random.permutation(size) for dim, size in result.sizes.items()}
    orders |= {dim: orders[dim][:3] for dim in ("group", "sample", "replicate")}
    for name, table in cherdask.tables(result.isel(orders)).items():
        cut = name in ("groups.csv", "samples.csv", "fit.csv", "stability.csv")
        assert (len(table) < len(whole[name])) == cut
        summed = ["mutations"] * (name == "nmf.csv")  # over the chosen groups
        tidy = (each.drop(columns=summed).sort_index(axis=1).round(9) for each in (table, whole[name]))
        found, expected = (each.to_csv(index=False) for each in tidy)
        assert set(found.splitlines()) <= set(expected.splitlines())


@pytest.mark.parametrize("dim", ["channel", "cluster", "weighting", "partner"])
def test_a_part_of_the_partition_is_refused(result, dim):
    with pytest.raises(InputError, match=f"cut along '{dim}'"):
        cherdask.tables(result.isel({dim: [1, 0]}))


def test_the_record_names_every_input(result):
    assert [line.split("Read")[0] for line in result.attrs["record"]] == [
        "",
        "The reference. ",
        "The other catalogue. ",
    ]


def test_the_further_analyses_confirm_planted_clusters(result):
    assert result["scan_silhouette"].idxmax() == 4 and result["scan_ari"].sel(scan_k=4) == 1
    assert result["stability_ari"].min() > 0.95 and result["stability_cluster"].min() > 0.95
    assert set(result["stability_left_out"].values) == {"", *result["group"].values}
    assert result["validation_ari"] == 1 and result["validation_cosine"].min() > 0.97
    assert result["nmf_cosine"].min() > 0.99 and result["nmf_stability"].min() > 0.9
    assert sorted(result["nmf_mass"].argmax("cluster")) == [0, 1, 2, 3]
    np.testing.assert_allclose(result["nmf_exposure"].sum("nmf"), result["exposure"].sum("cluster"), 1e-3)


def test_one_seed_gives_one_result_on_any_scheduler_batch_size_and_order(result, monkeypatch):
    shuffled = COUNTS.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    with dask.config.set(scheduler="synchronous"), monkeypatch.context() as patch:
        patch.setattr("cherdask.runtime.graph.BATCH_SECONDS", 0.015)
        xr.testing.assert_equal(everything(shuffled), result)
    workers = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**workers) as cluster, Client(cluster):
        xr.testing.assert_identical(everything(COUNTS), result)


def test_numpy_numbers_serve_as_options(tmp_path):
    numbers = {name: np.int64(value) for name, value in (QUICK | {"seed": 1}).items()}
    cherdask.save(cherdask.signatures(COUNTS, pool=np.True_, **numbers), tmp_path / "result.zarr")
    assert cherdask.load(tmp_path / "result.zarr").attrs["parameters"]["seed"] == 1


def test_the_result_survives_its_store(result, tmp_path):
    cherdask.save(result, tmp_path / "result.zarr")
    loaded = cherdask.load(tmp_path / "result.zarr")
    assert loaded.attrs == result.attrs
    for name, table in cherdask.tables(loaded).items():
        pd.testing.assert_frame_equal(table, cherdask.tables(result)[name])


def test_unrelated_clusters_fail_validation_and_noise_is_unstable():
    other = simulate_catalog(clusters=4, groups=12, samples_per_group=1, seed=1)[0]
    result = cherdask.signatures(CATALOG, validate=other, **QUICK)
    assert abs(result["validation_ari"]) < 0.1 and result["validation_unstructured"].mean() > 0.8
    assert "does not carry over" in notes(result)
    noise = simulate_catalog(clusters=1, groups=8, weight_spread=0)[0]
    assert cherdask.signatures(noise, stability=True, **QUICK)["stability_cluster"].max() < 0.6


def test_validating_on_the_same_samples_or_one_group_is_pointed_out():
    result = cherdask.signatures(CATALOG, validate=COUNTS.filter(like="Type01"), **QUICK)
    assert "not independent" in notes(result) and "no clustering of its own" in notes(result)
    assert result["validation_ari"].isnull() and result["validation_cosine"] > 0.99


def test_odd_samples_and_channels_are_flagged():
    counts = COUNTS.assign(**{"Type01::copy": COUNTS["Type01::S002"], "Type02::none": 0, "Void::1": 0})
    counts["Type03::S001"] *= 50
    counts.loc["A[C>A]G"] = 0
    result = cherdask.signatures(counts, stability=True, **QUICK)
    assert result["duplicate_of"].to_series().loc[lambda s: s != ""].to_dict() == {"Type01::copy": "Type01::S002"}
    assert list(result["top_sample"][result["dominated"]]) == ["Type03::S001"]
    assert list(result["channel"][result["empty"]]) == ["A[C>A]G"]
    assert "Void" not in result["group"] and result["sample_cosine"].isnull().sum() == 2
    assert np.isfinite(result["weights"]).all()
    assert all(name in notes(result) for name in ("Type01::copy", "Type02::none", "Void", "Type03", "A[C>A]G"))


def test_ties_are_named():
    result = cherdask.signatures(CATALOG, clusters=6, tries=1, runs=40)
    assert not result["clear"] and result["mode_count"].sum() == 40
    assert "No clear winner" in notes(result) and f"in {result['tied'].sum().item()} channels, marked" in notes(result)
    few = cherdask.signatures(COUNTS.iloc[:20].rename("kind {}".format), clusters=6, tries=1, runs=40)
    assert few["channel"][few["tied"]][0].item() in notes(few)
    assert "Leave out --runs" in notes(result)


def test_a_dead_heat_is_no_lead():
    result = cherdask.signatures(CATALOG, clusters=12, tries=1, runs=3)
    assert result["lead"] == 0 and "level with the runner-up" in result.attrs["summary"][1]
    assert "No partition occurred twice" in notes(result)


def test_clusters_that_fit_like_random_ones_are_pointed_out():
    result = cherdask.signatures(CATALOG, validate=COUNTS.loc[:, HELD_OUT], **QUICK | {"clusters": 1})
    assert result["cosine"].median() == pytest.approx(float(result["chance_cosine"].median()))
    assert "no evidence for these" in notes(result) and "validation does not support" in notes(result)


def test_unpooled_samples_are_pointed_out_before_an_open_ended_search(monkeypatch, caplog):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(analysis, "find_modes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        cherdask.signatures(simulate_catalog(groups=30, samples_per_group=3, mutations=50)[0], pool=False)
    assert "unpooled samples" in caplog.text


def test_percentages_are_not_taken_for_counts():
    with pytest.raises(InputError, match="sums to 100,"):
        cherdask.signatures((100 * COUNTS / COUNTS.sum()).round(2), **QUICK)


@pytest.mark.parametrize("labels", [CHANNELS["DBS78"], CHANNELS["ID83"], [f"kind {n}" for n in range(20)]])
def test_any_labelled_counts(labels):
    counts = COUNTS.iloc[: len(labels)].set_axis(labels)
    table = cherdask.tables(cherdask.signatures(counts, **QUICK))["signatures.tsv"].set_index("Type")
    assert adjusted_rand_score(PLANTED[: len(labels)], table.loc[list(labels)].idxmax(axis=1)) == 1
    np.testing.assert_allclose(table.sum(), 1)


@pytest.mark.parametrize(("shape", "clusters"), [((2, 2), None), ((5, 2), 5), ((3, 4), 1), ((6, 3), 5)])
def test_the_smallest_catalogues_give_tables(shape, clusters):
    counts = pd.DataFrame(np.random.default_rng(0).integers(0, 99, shape), index=list("abcdef")[: shape[0]])
    options = {"scan": True, "stability": True, "nmf": True, "compare": counts, "validate": counts}
    result = cherdask.signatures(counts, clusters=clusters, tries=2, runs=3, **options)
    assert len(cherdask.tables(result)["clusters.csv"]) == shape[0]
    assert not result["structured"] and "Only" in notes(result).title()


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        (COUNTS, {"clusters": 97}, "97 clusters.*96 channels"),
        (COUNTS, {"runs": 0}, "runs must be"),
        (COUNTS, {"tries": 2.5}, "tries takes a whole"),
        (COUNTS, {"seed": -1}, "seed"),
        (COUNTS, {"weighting": "harmonic"}, "weighting"),
        (COUNTS.filter(like="Type01"), {}, "single group.*Type01.*assign.*extract.*--no-pool"),
        (COUNTS.iloc[:, :1], {}, "one sample.*cherdask assign"),
        (pd.concat([COUNTS] * 2, axis=1, ignore_index=True), {}, "96 samples and no groups.*cherdask extract"),
        (COUNTS * 0, {}, "no mutations"),
        (COUNTS * 0 + 7, {}, "same spectrum"),
        (COUNTS / COUNTS.sum(), {}, "proportions"),
        (-COUNTS, {}, "negative"),
        (COUNTS, {"compare": TRUTH.iloc[:78].set_axis(CHANNELS["DBS78"])}, "DBS78.*SBS96"),
        (COUNTS, {"compare": TRUTH.assign(T0=0)}, "T0"),
        (COUNTS, {"validate": COUNTS * 0}, "other catalogue.*no mutations"),
    ],
)
def test_bad_input_names_its_cause(counts, options, message):
    with pytest.raises(cherdask.InputError, match=message):
        cherdask.signatures(counts, **options)
