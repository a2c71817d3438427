import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cherdask.cher.cohort.resampling import folds, permutation, resample_weights

samples = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 25)), min_size=8, max_size=60)
seeds = st.integers(0, 2**40)


def constant_within(groups, values):
    return all(len(set(values[groups == group])) == 1 for group in set(groups))


@given(samples, seeds)
def test_permutations_stay_in_strata_and_move_whole_groups(samples, seed):
    strata, groups = np.array(samples).T
    source = permutation(strata, groups, 1, seed)
    assert sorted(source) == list(range(len(strata)))
    assert (strata[source] == strata).all()
    assert constant_within(groups, groups[source])


@given(samples, seeds, st.sampled_from(["subsample", "bootstrap"]))
def test_resamples_and_folds_keep_groups_together(samples, seed, resampling):
    strata, groups = np.array(samples).T
    for draw in [*resample_weights(strata, groups, resampling, 4, seed), folds(strata, groups, 3, seed)]:
        assert constant_within(groups, draw)


@given(samples, seeds)
def test_halves_are_complementary_and_stratified(samples, seed):
    strata = np.array(samples)[:, 0]
    first, second = resample_weights(strata, np.arange(len(strata)), "subsample", 2, seed).astype(int)
    assert (first + second == 1).all()
    assert np.abs(np.bincount(strata, first - second)).max() <= 1
