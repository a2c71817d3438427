import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import cherdask
from cherdask.simulate.catalogs import simulate_catalog


@parametrize_with_checks([cherdask.StarKMeans(tries=5, runs=10)])
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_blobs_are_found_with_default_effort():
    points, truth = make_blobs(45, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    model = cherdask.StarKMeans(3).fit(points)
    assert adjusted_rand_score(truth, model.labels_) == 1 and model.clear_
    np.testing.assert_allclose(model.cluster_centers_, pd.DataFrame(points).groupby(model.labels_).mean())


def test_the_order_of_rows_and_columns_does_not_matter():
    random = np.random.default_rng(0)
    points, order = random.normal(size=(40, 5)), random.permutation(40)
    first, second = (cherdask.StarKMeans(6, tries=3, runs=9).fit(x) for x in (points, points[order, ::-1]))
    assert adjusted_rand_score(first.labels_[order], second.labels_) == 1
    np.testing.assert_array_equal(first.certainty_[order], second.certainty_)
    np.testing.assert_array_equal(first.coclustering_[np.ix_(order, order)], second.coclustering_)


def test_counts_give_what_signatures_gives():
    result = cherdask.signatures(simulate_catalog(mutations=10)[0], tries=3, runs=20, seed=4)
    model = cherdask.StarKMeans(tries=3, runs=20, counts=True, random_state=4).fit(result["counts"].to_pandas())
    np.testing.assert_array_equal(model.labels_, result["label"])
    np.testing.assert_array_equal(model.certainty_, result["certainty"])


def test_more_clusters_than_distinct_rows_is_refused():
    with pytest.raises(ValueError, match="only 2 differ"):
        cherdask.StarKMeans(3).fit([[0, 1], [0, 1], [1, 0], [1, 0]])
