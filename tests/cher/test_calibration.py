import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cherdask.cher.inference.calibration import q_values

evidence = st.lists(st.integers(-20, 60), min_size=1, max_size=40).map(lambda values: np.array(values) / 4)


@given(evidence, evidence)
def test_without_rivals_q_is_the_least_rate_of_any_cut_that_keeps_the_term(real, null):
    real = np.append(real, 100)
    rates = {cut: (1 + np.sum(null >= cut)) / (10 * np.sum(real >= cut)) for cut in real}
    expected = [min(1, *(rate for cut, rate in rates.items() if cut <= value)) for value in real]
    assert q_values(real, 0 * real, null, np.arange(len(null)) % 10, 10) == pytest.approx(expected, abs=1e-7)


def test_a_clump_that_one_permutation_matches_does_not_pass():
    assert q_values(np.full(8, 5.0), np.zeros(8), np.array([6.0]), np.array([3]), 10) == pytest.approx(2 / 11)


def test_a_term_with_an_equal_rival_counts_as_half_false():
    q = q_values(np.array([30.0, 20, 20, 20]), np.array([1.0, 0, 0, 0]), np.empty(0), np.empty(0), 10)
    assert q == pytest.approx([(0.1 + 0.5) / 4, 0.1 / 3, 0.1 / 3, 0.1 / 3], abs=1e-7)
