"""The default number of clusters."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import cherdask
from cherdask.simulate.catalogs import simulate_catalog
from cherdask.starkmeans.cohort import cohort_of
from cherdask.starkmeans.search.target import plain_clusters, target_in_counts


def target(**options):
    return target_in_counts(cohort_of(simulate_catalog(**options)[0], pool=True).counts, None)


@pytest.mark.parametrize("options", [{}, {"weight_spread": 1.2}])
def test_planted_clusters_come_back_by_default(options):
    catalog, planted = simulate_catalog(**options)
    result = cherdask.signatures(catalog, tries=100)
    assert result["plain"] and result["clear"] and adjusted_rand_score(planted, result["label"]) == 1


@pytest.mark.parametrize("clusters", [2, 3, 6, 10, 16])
@pytest.mark.parametrize("options", [{}, {"groups": 12}, {"mutations": 500}, {"weight_spread": 0.8}])
def test_plain_clusters_are_counted(clusters, options):
    assert [target(clusters=clusters, seed=seed, **options).clusters for seed in (10, 11)] == [clusters] * 2


@pytest.mark.parametrize("groups", [2, 3, 5, 6, 30])
def test_bands_of_abundance_are_not_plain_clusters(groups):
    assert not any(target(clusters=1, groups=groups, weight_spread=1, seed=seed).plain for seed in range(5))


def test_of_nested_clusters_the_finest_count():
    centres = [[far + near, 0] for far in (0, 300) for near in (0, 15, 30)]
    assert plain_clusters(make_blobs(90, centers=centres, random_state=0)[0]) == 6
    assert plain_clusters(np.random.default_rng(0).normal(size=(90, 4))) is None
