"""The weights and statistics against direct least squares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cherdask.starkmeans.assess.weights import all_weights, fit_statistics
from cherdask.starkmeans.points import clustered_points, correlation_eigenvalues, effective_rank
from cherdask.starkmeans.settings import WEIGHTINGS


def problem(seed):
    random = np.random.default_rng(seed)
    channels, groups, clusters = random.integers(16, 40), random.integers(3, 12), random.integers(1, 5)
    counts = random.poisson(random.lognormal(4, 1, (channels, groups))).astype(float)
    logs = np.log(1 + counts)
    return counts, logs - logs.mean(axis=0), random.permutation(np.arange(channels) % clusters)


def exposure_of(logs, weighting):
    levels = np.exp(logs)
    return {
        "arithmetic": levels.mean(axis=0),
        "arithmetic_normalised": (levels / levels.std(axis=1, ddof=1)[:, None]).mean(axis=0),
        "geometric": np.exp(logs.mean(axis=0)),
        "geometric_normalised": np.exp(np.average(logs, axis=0, weights=1 / logs.std(axis=1, ddof=1))),
    }[weighting]


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@given(seed=st.integers(0, 2**32))
def test_weights_and_statistics_match_least_squares(weighting, seed):
    counts, logs, labels = problem(seed)
    levels, (channels, groups), clusters = np.exp(logs), counts.shape, labels.max() + 1
    basis, fitted = np.zeros((channels, clusters)), np.zeros(counts.shape)
    for cluster in range(clusters):
        inside = labels == cluster
        exposure = exposure_of(logs[inside], weighting)
        slopes = np.linalg.lstsq(exposure[:, None], levels[inside].T)[0][0]
        basis[inside, cluster], fitted[inside] = slopes / slopes.sum(), np.outer(slopes, exposure)

    weights, row = all_weights(counts, labels), WEIGHTINGS.index(weighting)
    found = {name: values[row] for name, values in vars(fit_statistics(counts, labels, weights)).items()}

    np.testing.assert_allclose(weights[row], basis.sum(axis=1))
    residual = np.linalg.lstsq(basis, levels)[1]
    total, freedom = (levels**2).sum(axis=0), channels - clusters
    np.testing.assert_allclose(found["r2"], 1 - residual / total)
    np.testing.assert_allclose(found["adjusted_r2"], 1 - (residual / freedom) / (total / channels))
    np.testing.assert_allclose(found["f_statistic"], (total - residual) / clusters / (residual / freedom))
    for group in range(groups):
        overall = np.corrcoef(levels[:, group], fitted[:, group])[0, 1]
        assert found["overall_correlation"][group] == pytest.approx(overall)
        for cluster in range(clusters):
            within = np.corrcoef(levels[labels == cluster, group], basis[labels == cluster, cluster])[0, 1]
            assert found["within_correlation"][group, cluster] == pytest.approx(within)


@given(seed=st.integers(0, 2**32))
def test_points_and_rank_follow_their_definitions(seed):
    counts, logs, _ = problem(seed)
    points = clustered_points(counts)
    np.testing.assert_allclose(points, logs / logs.std(axis=1, ddof=1)[:, None])
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(logs))
    shares = eigenvalues[eigenvalues > 1e-10] / len(logs)
    entropy = -(shares * np.log(shares)).sum()
    assert effective_rank(correlation_eigenvalues(points)) == pytest.approx(np.exp(entropy))


def test_a_constant_row_stays_finite():
    counts = np.array([[3, 3, 3], [1, 7, 1], [7, 1, 7]], float)
    assert np.isfinite(clustered_points(counts)).all()
    assert np.isfinite(all_weights(counts, np.array([0, 0, 1]))).all()
