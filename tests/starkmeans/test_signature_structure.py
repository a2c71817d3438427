"""Structureless counts are reported as such, and structured ones are not."""

import numpy as np
import pandas as pd
import pytest

import cherdask
from cherdask.channels import CHANNELS
from cherdask.simulate.catalogs import simulate_catalog
from cherdask.starkmeans.assess import structure
from cherdask.starkmeans.cohort import cohort_of

QUICK = {"tries": 10, "runs": 20}
NULLS = ["flat", "uneven", "unequal depths", "sparse", "overdispersed", "uniform"]


def structureless(kind, seed, groups=20):
    random = np.random.default_rng(seed)
    profile, depths = random.lognormal(0, 1.2, (96, 1)), random.lognormal(0, 2, groups)
    rates = {
        "flat": np.full((96, groups), 100),
        "uneven": 100 * profile * np.ones(groups),
        "unequal depths": 30 * profile * depths,
        "sparse": 0.2 * profile * depths,
        "overdispersed": 30 * profile * depths * random.lognormal(0, 0.7, (96, groups)),
        "uniform": random.uniform(0, 1000, (96, groups)),
    }
    return random.poisson(rates[kind]).astype(float)


@pytest.mark.parametrize("kind", NULLS)
def test_structureless_counts_are_reported(kind):
    result = cherdask.signatures(pd.DataFrame(structureless(kind, 0), index=CHANNELS["SBS96"]), **QUICK)
    assert not result["structured"] and result["unstructured"].all()
    assert result.attrs["notes"][0].startswith("No cluster structure")
    assert "not signatures" in result.attrs["summary"][1]


def test_p_values_are_uniform_without_structure(monkeypatch):
    monkeypatch.setattr(structure, "_LOOKS", (9,))
    p_values = np.array([structure.structure_p(structureless(NULLS[s % 6], s), s) for s in range(120)])
    assert (p_values <= 0.1).mean() < 0.18
    assert p_values.mean() == pytest.approx(0.55, abs=0.1)


def test_groups_of_unequal_noise_are_not_taken_for_structure(monkeypatch):
    monkeypatch.setattr(structure, "_LOOKS", (9,))
    random = np.random.default_rng(0)
    rates = 1000 * random.lognormal(0, 1.2, (40, 96, 1)) * random.lognormal(0, 2, (40, 1, 30))
    catalogues = random.poisson(rates * random.lognormal(0, np.tile([0.02, 0.7], 15), rates.shape)).astype(float)
    assert np.mean([structure.structure_p(counts, 0) for counts in catalogues]) > 0.45


def test_ranks_are_those_of_a_stable_sort():
    values = np.random.default_rng(0).integers(-9, 9, (5, 40)) / 7
    np.testing.assert_array_equal(structure._ranks(values), values.argsort(kind="stable").argsort())


def test_stopping_early_keeps_p_values_uniform(monkeypatch):
    monkeypatch.setattr(structure, "_ENOUGH_HITS", 2)
    monkeypatch.setattr(structure, "_LOOKS", (4, 19))
    p_values = np.array([structure.structure_p(structureless(NULLS[s % 6], s, 10), s) for s in range(120)])
    assert (p_values <= 0.1).mean() < 0.18 and (p_values <= 0.5).mean() == pytest.approx(0.5, abs=0.13)


def test_many_samples_take_few_small_draws_and_weak_structure_among_them_is_still_found(monkeypatch):
    widths, covariation = [], structure._covariation
    monkeypatch.setattr(structure, "_covariation", lambda counts: widths.append(counts.shape[1]) or covariation(counts))
    counts = simulate_catalog(groups=30, samples_per_group=100, mutations=100)[0]["counts"].to_numpy()
    assert structure.structure_p(counts, 0) == 1 / 300 and sum(widths) < 2 * counts.shape[1]
    monkeypatch.setattr(structure, "_GLANCED_GROUPS", 3)
    assert structure.structure_p(counts[:, :150], 0) == 1 / 300


@pytest.mark.parametrize("options", [{}, {"clusters": 2}, {"mutations": 20}, {"groups": 8}])
def test_planted_structure_raises_no_alarm(options):
    assert structure.structure_p(cohort_of(simulate_catalog(**options)[0], pool=True).counts, 0) <= 0.01


@pytest.mark.parametrize("kind", ["flat", "scrambled"])
def test_one_group_without_structure_is_singled_out(kind):
    counts, random = simulate_catalog()[0]["counts"].to_pandas(), np.random.default_rng(0)
    odd = random.poisson(500, 96) if kind == "flat" else random.permutation(counts.iloc[:, 0].to_numpy())
    result = cherdask.signatures(counts.assign(**{"Odd::1": odd}), clusters=6, **QUICK)
    assert result["structured"]
    assert list(result["group"][result["unstructured"]]) == ["Odd"]


def test_noise_share_matches_the_planted_noise():
    random = np.random.default_rng(0)
    # Counting noise adds a variance of 1 / mean to the logarithm.
    counts = random.poisson(100 * random.lognormal(0, 0.1, (96, 200)))
    assert structure.noise_share(counts, 0) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("file", "rank", "unpooled"),
    [
        ("derived/WGS_PCAWG_by_type_96x37.csv", 9.94, False),
        ("pcawg/WES_TCGA.96.csv", 11.69, False),
        ("sigprofiler/Samples_SBS.txt", 10.0, True),
    ],
)
def test_real_catalogues(shared, file, rank, unpooled):
    result = cherdask.signatures(cherdask.read_catalog(shared / "data/catalogs" / file), **QUICK)
    assert result["effective_rank"] == pytest.approx(rank, abs=0.05)
    assert result["structured"] and not result["unstructured"].any()
    assert result["unpooled"] == unpooled and result["mode_eligible"].all() and not result["plain"]
    assert any("unpooled samples" in note for note in result.attrs["notes"]) == unpooled


def test_a_fit_worse_than_chance_is_reported(shared):
    doublets = cherdask.read_catalog(shared / "data/catalogs/pcawg/WGS_PCAWG.dinucs.csv")
    result = cherdask.signatures(doublets, **QUICK)
    assert any(note.startswith("Random clusters reconstruct") for note in result.attrs["notes"])
    groups = cherdask.tables(result)["groups.csv"]
    worse = groups["cosine"] < groups["chance_cosine"]
    assert worse.any() and not worse.all() and groups["worse_than_chance"].equals(worse)
    assert any(
        note.startswith("Groups that random") and groups["group"][worse].iloc[0] in note for note in result.notes
    )
