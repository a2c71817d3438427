"""Planted signatures come back, and no others."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import cherdask
from cherdask.extraction.factorisation import plain_exposures
from cherdask.extraction.restarts import find_signatures
from cherdask.extraction.settings import Settings
from cherdask.simulate.catalogs import simulate_signatures, simulate_tumours

PLANTED = simulate_tumours(5, groups=2, samples_per_group=40)
COUNTS, TRUE = PLANTED.catalog["counts"].to_numpy(), PLANTED.signatures.sort_index().to_numpy().T


def quickly(counts, rank=None, seed=0, **more):
    return find_signatures(counts, Settings(restarts=5, rank=rank, seed=seed), **more)


def assert_found(found, true, cosine):
    assert len(found.profiles) == len(true)
    assert cosine_similarity(true, found.profiles).max(axis=1).min() > cosine


def test_the_number_is_learnt_and_restarts_stop_when_it_is_clear():
    found = find_signatures(COUNTS, Settings())
    assert_found(found, TRUE, 0.99)
    assert (found.restarts, found.clear, found.stable.all()) == (15, True, True)
    assert_found(quickly(COUNTS, seed=1), found.profiles, 0.995)


def test_the_order_of_tumours_and_copies_of_them_do_not_matter():
    counts = COUNTS[:, :20]
    assert np.array_equal(quickly(counts).profiles, quickly(np.hstack([counts[:, ::-1], counts[:, :9]])).profiles)


def test_hypermutated_tumours_do_not_take_over():
    random = np.random.default_rng(0)
    distorted = TRUE[1:4] * random.lognormal(0, 0.4, (3, 96))
    assert_found(quickly(np.hstack([COUNTS, random.poisson(3e6 * distorted.T)])), TRUE, 0.98)


@pytest.mark.parametrize(
    "noisy",
    [
        lambda random, means: means,
        lambda random, means: random.gamma(3, means / 3),
        lambda random, means: random.gamma(means / 5, 5),
        lambda random, means: random.dirichlet(300 * TRUE[0], means.shape[1]).T * means.sum(axis=0),
    ],
    ids=["Poisson", "negative binomial", "clumps", "Dirichlet"],
)
def test_one_spectrum_gives_one_signature(noisy):
    random = np.random.default_rng(0)
    counts = random.poisson(noisy(random, np.outer(TRUE[0], random.lognormal(8, 1, 300))))
    assert_found(quickly(counts), TRUE[:1], 0.995)


def test_signatures_that_never_come_alone_are_parted():
    random, true = np.random.default_rng(0), TRUE.copy()[:3]
    true[1, 48:], true[2, :48] = 1e-4, 1e-4
    true /= true.sum(axis=1, keepdims=True)
    together = random.lognormal(7, 1, 150) * (random.random(150) < 0.7)
    exposures = np.array([random.lognormal(8, 0.5, 150), *(together * random.lognormal(0, 0.3, (2, 150)))])
    assert_found(quickly(random.poisson(true.T @ exposures)), true, 0.98)


def test_a_given_rank_is_kept_but_what_it_forces_is_not_called_found():
    assert len(quickly(COUNTS, rank=2).profiles) == 2
    found = quickly(COUNTS, rank=7)
    assert sorted(found.share) == [0, 0, 1, 1, 1, 1, 1]
    assert cosine_similarity(TRUE, found.profiles[found.stable]).max(axis=1).min() > 0.98


def test_only_what_the_fixed_signatures_leave_is_found():
    absent = simulate_signatures(2, seed=9).to_numpy().T[1]
    assert_found(quickly(COUNTS, fixed=np.vstack([TRUE[:4], absent])), TRUE[4:], 0.99)


def test_plain_exposures_are_near_the_truth():
    error = np.abs(plain_exposures(COUNTS, TRUE) - PLANTED.exposures).sum(axis=1) / COUNTS.sum(axis=0)
    assert error.mean() < 0.06


def test_three_flat_signatures(shared):
    counts, true = (
        cherdask.read_catalog(shared / "data/benchmarks/extraction" / name)["counts"].to_numpy()
        for name in ("three_flat_catalog.csv.gz", "three_flat_truth.csv")
    )
    assert_found(quickly(counts[:, ::2]), true.T, 0.97)


@pytest.mark.parametrize(("kind", "least"), [("ID", 9), ("DBS", 8)])
def test_noisy_indels_and_doublets(shared, kind, least):
    catalog, true = (
        cherdask.read_catalog(shared / f"data/benchmarks/attribution/{kind}_{name}.csv")
        for name in ("catalog", "signatures")
    )
    found = quickly(catalog["counts"].to_numpy(), groups=pd.factorize(catalog["group"].to_numpy())[0])
    hits = cosine_similarity(found.profiles, true["counts"].T).max(axis=1) >= 0.9
    assert hits.sum() >= least
    assert (~hits).sum() <= 1
