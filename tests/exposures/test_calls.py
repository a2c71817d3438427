from operator import itemgetter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cherdask.exposures.calls import calls_from
from cherdask.runtime.records import map_arrays, map_leaves


def calls_of(draws, total, widening=1.0):
    return map_arrays(
        itemgetter(0), calls_from(np.array([draws], np.float32), np.array([total], float), np.array([widening]))
    )


def with_a_doubtful_signature(size, chance):
    random = np.random.default_rng(0)
    doubtful = np.rint(size * random.uniform(0.5, 1.5, 1000)) * (np.arange(1000) < 1000 * chance)
    return calls_of(np.column_stack([1000 - doubtful + random.integers(-60, 60, 1000), doubtful, np.zeros(1000)]), 1000)


@given(st.integers(0, 1000), st.lists(st.integers(1, 100_000), min_size=1, max_size=4))
def test_calls_add_up_lie_in_their_intervals_and_ignore_the_other_tumours(seed, totals):
    random = np.random.default_rng(seed)
    shape = (len(totals), 50, 12)
    shares = random.gamma(2, size=shape) * (random.random(shape) < random.random((len(totals), 1, 12)) ** 4) + 1e-9
    draws = random.multinomial(np.array(totals)[:, None], shares / shares.sum(axis=2, keepdims=True))
    calls = calls_from(draws.astype(np.float32), np.array(totals, float), np.full(len(totals), 1.5))
    assert list(calls.exposure.sum(axis=1) + calls.unexplained) == totals
    assert (calls.low <= calls.exposure).all() and (calls.exposure <= calls.high).all()
    assert (calls.exposure % 1 == 0).all() and (calls.high.max(axis=1) <= totals).all()
    map_leaves(np.testing.assert_array_equal, calls_of(draws[-1], totals[-1], 1.5), map_arrays(itemgetter(-1), calls))


@pytest.mark.parametrize(("size", "rivalry"), [(60, [0, 0]), (500, [1, 1])])
def test_a_sure_signature_is_ambiguous_only_if_much_of_it_could_be_anothers(size, rivalry):
    assert list(with_a_doubtful_signature(size, 0.5).rivalry) == rivalry


@pytest.mark.parametrize(("chance", "called"), [(0.04, False), (0.3, False), (0.8, True)])
def test_a_doubtful_signatures_interval_holds_the_sizes_that_it_has_when_present(chance, called):
    calls = with_a_doubtful_signature(200, chance)
    assert (calls.exposure[1] > 0) == called and calls.probability[1] == pytest.approx(chance)
    assert calls.low[1] == 0 and calls.high[1] == pytest.approx(290, abs=10)


def test_a_small_sure_signature_is_not_ambiguous_with_a_large_doubtful_one():
    doubtful = 1100 * (np.arange(1000) < 300)
    small = 350 - doubtful // 10 + np.random.default_rng(0).integers(-60, 60, 1000)
    calls = calls_of(np.column_stack([12_000 - small - doubtful, small, doubtful, np.zeros(1000)]), 12_000)
    assert not calls.rivalry.any()
