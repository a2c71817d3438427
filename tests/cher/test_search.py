"""The compiled search against its slow definition."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special
from slow_search import every_set, leftover, slow_log_factor, slow_z

from cherdask.cher.search.kernel_model import coefficients_of, residual_of
from cherdask.cher.search.kernel_rating import rate, z_scores
from cherdask.cher.search.kernel_search import search
from cherdask.cher.search.kernel_types import BARRED, Model, Parts, Rules, Shortlist, Target

LEVELS, FEATURES = 4, 12
SETS = np.log([0.6, 0.06, 0.02, 0.01])  # the prior of one set, by its levels; everyone first


def problem(seed):
    """Correlated, binary and constant features; skewed, unequal noise; a covariate; missing responses."""
    random = np.random.default_rng(seed)
    strata = np.repeat(np.arange(LEVELS), random.integers(25, 50, LEVELS))
    n = len(strata)
    x = random.normal(size=(FEATURES, n)) + random.normal(size=n) * random.uniform(0, 1, (FEATURES, 1))
    x[4:6], x[6] = random.random((2, n)) < [[0.3], [0.1]], 1
    member = np.vstack([np.ones(n), strata == np.arange(LEVELS)[:, None]]).astype(np.float32)
    x = leftover(member[1:].T, x.T).T.round(6).astype(np.float32, order="C")
    truth = {0: every_set(LEVELS)[0], 1: every_set(LEVELS)[1 + seed % 10]}
    fixed = random.normal(size=(1, n))
    y = random.gumbel(size=n) * (0.6 + 0.2 * strata) + fixed[0] + strata + x[0] - 2.5 * x[1] * (truth[1] @ member)
    weight = random.uniform(0.5, 2, n) * (random.random(n) > 0.1)
    bounds = np.searchsorted(strata, np.arange(LEVELS + 1))
    parts = Parts(bounds, member, np.array([[0, n], *pairwise(bounds)]), np.array([1, LEVELS + 1]))
    rules = Rules(SETS[[0] + [1] * LEVELS], np.append(SETS, BARRED)[None], 0.3, 12.0, 5, 3)
    shortlist = Shortlist(
        x, np.ones(x.shape, bool), np.arange(FEATURES), np.ones(FEATURES), np.full((FEATURES, 2), -5.0)
    )
    model = Model(np.zeros(8, int), np.zeros((8, LEVELS + 1), bool))
    given = Target(y, weight, fixed), shortlist, parts, rules, model
    return SimpleNamespace(x=x, y=y, weight=weight, strata=strata, fixed=fixed, member=member, truth=truth, given=given)


@pytest.mark.parametrize("seed", range(6))
def test_z_is_the_root_of_the_tilted_likelihood_ratio(seed):
    p = problem(seed)
    residual, varying = residual_of(*p.given, 0), np.delete(np.arange(FEATURES), 6)
    expected = [slow_z(p.x[row], p.y, p.weight, p.strata, p.fixed, 12) for row in varying]
    assert z_scores(p.x, varying, residual, p.given[2].strata) == pytest.approx(expected, rel=0.01, abs=0.03)
    assert z_scores(p.x, np.array([6]), residual, p.given[2].strata) == 0


@pytest.mark.parametrize("seed", range(6))
def test_a_feature_gets_the_likeliest_of_all_sets_given_the_model(seed):
    p = problem(seed)
    p.given[-1].where[0] = p.truth[0]
    fixed, sets = np.vstack([p.fixed, p.x[0]]), every_set(LEVELS)
    z = np.array([slow_z(p.x[1] * (where @ p.member), p.y, p.weight, p.strata, fixed, 12) for where in sets])
    odds = slow_log_factor(z, 0.3) + SETS[[where[1:].sum() for where in sets]] - 5
    rated = rate(*p.given, 1, 5.0)
    np.testing.assert_array_equal(rated.where[1], sets[odds.argmax()])
    assert rated.log_odds[1] == pytest.approx(special.logsumexp(odds), rel=0.02, abs=0.2)
    assert rated.log_odds[0] == BARRED


@pytest.mark.parametrize("seed", range(6))
def test_the_search_ends_at_the_planted_model_with_least_squares_coefficients(seed):
    p = problem(seed)
    target, shortlist, parts, _, model = p.given
    count = search(*p.given, 0, 3)
    found = {feature: list(where) for feature, where in zip(model.feature[:count], model.where, strict=False)}
    assert (found.keys(), found[1]) == (p.truth.keys(), list(p.truth[1]))
    root = np.sqrt(p.weight)
    design = np.vstack([p.x[model.feature[:count]] * (model.where[:count] @ p.member), p.fixed, p.member[1:]]).T
    expected = np.linalg.lstsq(design * root[:, None], p.y * root)[0][:count]
    assert coefficients_of(p.y, root, target.fixed, shortlist, parts, model, count) == pytest.approx(expected)


def test_few_carriers_and_a_skewed_response_give_honest_tail_probabilities():
    random, n, columns = np.random.default_rng(0), 300, 20_000
    x = np.zeros((columns, n), np.float32)
    np.put_along_axis(x, random.integers(n, size=(columns, 4)), 1, axis=1)
    _, shortlist, _, rules, model = problem(0).given
    parts = Parts(np.array([0, n]), np.ones((1, n), np.float32), np.array([[0, n]]), np.array([1]))
    y = random.lognormal(size=n)
    residual = residual_of(Target(y, np.ones(n), np.empty((0, n))), shortlist, parts, rules, model, 0)
    ours = 2 * special.ndtr(-np.abs(z_scores(x, np.arange(columns), residual, parts.strata)))
    least_squares = 2 * special.ndtr(-np.abs(x @ (y - y.mean())) / (2 * y.std()))
    assert np.mean(ours < 1e-3) < 1.5e-3 < 1e-2 < np.mean(least_squares < 1e-3)


def test_a_perfect_fit_ends_the_search():
    p = problem(0)
    exact = p.given[0]._replace(response=2.0 * p.x[7].astype(float))
    assert (search(exact, *p.given[1:], 0, 3), p.given[-1].feature[0]) == (1, 7)
