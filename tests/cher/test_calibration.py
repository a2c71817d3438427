from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cherdask.cher.inference.calibration import Null, is_settled, q_values

chances = st.lists(st.integers(1, 199), min_size=1, max_size=40, unique=True).map(lambda values: np.array(values) / 200)


def null_of(probabilities, runs):
    return Null(None, None, None, np.array(probabilities), np.ones(runs))


@given(chances, chances)
def test_q_is_the_least_rate_of_any_cut_that_keeps_the_term(real, null):
    def rate(cut):
        permuted = np.sum(null >= cut)
        return max(np.sum(1 - real[real >= cut]), (permuted - np.sqrt(permuted)) / 5) / np.sum(real >= cut)

    expected = [min(1, max((1 - own) / 4, min(rate(cut) for cut in real if cut <= own))) for own in real]
    assert q_values(real, null_of(null, 5)) == pytest.approx(expected)


def test_sure_terms_make_no_room_for_a_doubtful_one():
    assert q_values(np.array([1.0] * 99 + [0.5]))[[0, -1]] == pytest.approx([1e-6, 0.125])


def test_permuted_runs_overrule_probabilities_that_they_belie():
    assert (q_values(np.full(8, 0.99), null_of([0.995] * 100, 10)) == 1).all()


def test_permutations_go_on_only_while_they_could_change_the_list():
    one, none = (SimpleNamespace(probability=np.array([each]), feature=np.array([0])) for each in (0.99, 0.2))
    assert is_settled(none, 1, Null.none(), 0.1)
    assert [is_settled(one, 1, null_of([], runs), 0.1) for runs in (0, 10, 20)] == [False, False, True]
