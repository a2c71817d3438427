"""The compiled k-means against a slow, obvious one that starts from the same rows."""

from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import chisquare
from slow_kmeans import slow_sampling

from cherdask.errors import InputError
from cherdask.runtime.seeds import generator
from cherdask.starkmeans.search.sampling import draw_starts, prepare, run_cost, run_partitions, sampler


def by_first_appearance(values):
    numbers = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.uint32)


def slow_run(points, clusters, tries, seed, run):
    key = generator(seed, "k-means starts").integers(2**64, dtype=np.uint64)

    def sample(values, row_of, number):
        examples = np.unique(row_of, return_index=True)[1]
        starts = draw_starts(key, range(run, run + 1), range(number, number + 1), row_of, len(examples), clusters)
        centres = values[examples[starts[0]]]
        # The centre of two merged clusters can lie exactly between two starts, and then rounding decides.
        nearest, second = np.sort(((values[:, None] - centres) ** 2).sum(2)).T[:2]
        assume((second > nearest * (1 + 1e-9)).all())
        return slow_sampling(values, centres)[0]

    samplings = [sample(points, prepare(points).row_of, number) for number in range(tries)]
    stack = np.array([points[labels == k].mean(0) for labels in samplings for k in range(clusters)])
    aligned = sample(stack, by_first_appearance(map(tuple, stack)), tries).reshape(tries, clusters)
    landed = np.array([names[labels] for names, labels in zip(aligned, samplings, strict=True)])
    totals = Counter(landed.ravel())
    return by_first_appearance(
        max(range(clusters), key=lambda k: ((votes == k).sum(), totals[k], -k)) for votes in landed.T
    )


def cloud(seed, points, dimensions=6):
    """Overlapping groups, with some rows repeated and some all zero."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(points, dimensions)) + rng.normal(size=(4, dimensions))[rng.integers(4, size=points)]
    values[rng.integers(points, size=points // 8)] = values[rng.integers(points, size=points // 8)]
    values[rng.integers(points, size=points // 20)] = 0
    return values


def assert_samplings_match(points, clusters, prepared):
    rows = len(prepared.rows)
    starts = draw_starts(np.uint64(1), range(2), range(1), prepared.row_of, rows, clusters)
    for start, labels, capped in zip(starts, *sampler(prepared, clusters)(starts), strict=True):
        expected, expected_capped = slow_sampling(points, points[prepared.examples[start]])
        np.testing.assert_array_equal(labels, expected)
        assert capped == expected_capped
    return capped


def without_table(prepared):
    return replace(prepared, distances=None)


def assert_no_move_pays(points, labels):
    sizes = np.bincount(labels)
    squares = np.stack([((points - points[labels == k].mean(0)) ** 2).sum(1) for k in range(len(sizes))], 1)
    free = np.flatnonzero(sizes[labels] > 1)
    savings = squares[free, labels[free]] * sizes[labels[free]] / (sizes[labels[free]] - 1)
    costs = squares * sizes / (sizes + 1)
    costs[np.arange(len(points)), labels] = np.inf
    assert (costs[free].min(1) >= savings * (1 - 1e-4)).all()


@given(seed=st.integers(0, 10**6), points=st.integers(3, 130), share=st.floats(0, 1))
def test_both_kernels_make_the_slow_search_s_moves(seed, points, share):
    values = cloud(seed, points)
    prepared = prepare(values)
    clusters = 2 + round(share**2 * (len(prepared.rows) - 2))
    assert prepared.distances is not None
    assert_samplings_match(values, clusters, prepared)
    assert_samplings_match(values, clusters, without_table(prepared))


@pytest.mark.parametrize(("points", "clusters"), [(96, 16), (97, 17), (192, 2), (200, 110), (200, 140)])
def test_sizes_at_the_edges_of_vectors_and_tiles(points, clusters):
    values = cloud(0, points, dimensions=9)
    assert_samplings_match(values, clusters, prepare(values))


@given(seed=st.integers(0, 10**6), clusters=st.integers(2, 7), tries=st.integers(1, 9))
def test_a_run_is_the_slow_vote(seed, clusters, tries):
    values = cloud(seed, 30)
    labels = run_partitions(prepare(values), clusters, tries, seed, range(5, 6)).labels[0]
    np.testing.assert_array_equal(labels, slow_run(values, clusters, tries, seed, 5))


@pytest.mark.parametrize("seed", range(3))
def test_verdicts_shared_by_many_copies_of_a_row_change_no_move(seed):
    values = cloud(seed, 60, dimensions=3)[np.random.default_rng(seed).geometric(0.05, 1200) % 60]
    assert_samplings_match(values, 7, without_table(prepare(values)))


def test_more_columns_than_rows_change_no_move():
    values = cloud(0, 40, dimensions=300)
    assert prepare(values).rows.shape[1] <= 40
    assert_samplings_match(values, 5, prepare(values))


def test_a_search_that_creeps_is_capped_and_counted():
    line = (np.arange(1000, 0, -1) + np.random.default_rng(0).random(1000))[:, None]
    prepared = prepare(line)
    starts = np.arange(40, dtype=np.uint32)[None]
    labels, capped = sampler(prepared, 40)(starts)
    expected, expected_capped = slow_sampling(line, line[prepared.examples[starts[0]]])
    assert capped[0] and expected_capped
    np.testing.assert_array_equal(labels[0], expected)
    long_line = prepare(np.linspace(1, 0, 5000)[:, None] ** 2)
    assert 0 < run_partitions(long_line, 12, 10, 0, range(1)).capped[0] <= 11


def test_starts_have_the_chances_of_a_redraw_among_distinct_rows():
    row_of = np.array([0, 0, 0, 1, 2], np.uint32)
    starts = draw_starts(np.uint64(0), range(300), range(200), row_of, 3, 2)
    first_draws = Counter(permutations(row_of, 2))
    pairs = list(permutations(range(3), 2))
    chances = np.array([first_draws[pair] + first_draws[0, 0] / len(pairs) for pair in pairs]) / 20
    seen = Counter(map(tuple, starts))
    assert chisquare([seen[pair] for pair in pairs], chances * len(starts)).pvalue > 0.001


@pytest.mark.parametrize("tries", [1, 20])
def test_a_run_depends_on_its_seed_and_number_alone(tries):
    prepared = prepare(cloud(0, 96))
    whole = run_partitions(prepared, 9, tries, 3, range(12)).labels
    for values in vars(prepared).values():
        values.flags.writeable = False  # as they may be on a worker
    parts = [run_partitions(prepared, 9, tries, 3, span).labels for span in [range(1), range(1, 8), range(8, 12)]]
    np.testing.assert_array_equal(np.vstack(parts), whole)
    assert len(np.unique(whole, axis=0)) > 6
    assert (run_partitions(prepared, 9, tries, 4, range(12)).labels != whole).any()


@pytest.mark.parametrize("tries", [1, 5])
def test_fewest_and_most_clusters(tries):
    values = cloud(1, 40)
    prepared = prepare(values)
    assert not run_partitions(prepared, 1, tries, 0, range(2)).labels.any()
    assert not run_partitions(prepare(np.zeros((3, 2))), 1, tries, 0, range(2)).labels.any()
    most = run_partitions(prepared, len(prepared.rows), tries, 0, range(1))
    np.testing.assert_array_equal(most.labels[0], by_first_appearance(map(tuple, values)))
    assert not most.capped.any()


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e300, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(scale, offset):
    values = cloud(2, 60)
    plain, moved = (run_partitions(prepare(v), 5, 10, 0, range(10)) for v in (values, values * scale + offset))
    np.testing.assert_array_equal(moved.labels, plain.labels)


def test_far_outliers_do_not_blur_the_rest():
    values = cloud(3, 80)
    values[:3, 0] = 1e9, -3e8, 1e4
    assert_samplings_match(values, 8, prepare(values))


@given(seed=st.integers(0, 10**6), clusters=st.integers(2, 9), table=st.booleans())
def test_exact_ties_do_not_cycle(seed, clusters, table):
    grid = np.random.default_rng(seed).integers(4, size=(50, 2)).astype(float)
    prepared = prepare(grid) if table else without_table(prepare(grid))
    runs = run_partitions(prepared, clusters, 1, seed, range(200))
    assert not runs.capped.any()
    assert (runs.labels.max(1) == clusters - 1).all()
    assert_no_move_pays(grid, runs.labels[0])


@pytest.mark.parametrize(("points", "dimensions", "clusters"), [(1536, 30, 40), (1536, 30, 300), (30_000, 3, 4)])
def test_large_inputs_end_where_no_move_pays(points, dimensions, clusters):
    values = cloud(4, points, dimensions)
    runs = run_partitions(prepare(values), clusters, 1, 0, range(3))
    assert_no_move_pays(values, runs.labels[runs.capped.argmin()])


@pytest.mark.parametrize(
    ("points", "clusters", "tries", "cause"),
    [
        ([[0.0], [-0.0], [1.0]], 3, 1, "2 distinct rows"),
        ([[0.0], [1.0]], 0, 1, "ask for 1 to 2 clusters"),
        ([[0.0], [1.0]], 2, 0, "at least one try"),
        ([[0.0], [1.0]], 2, 10**9, "fewer tries"),
        ([[0.0], [np.nan]], 2, 1, "missing"),
        ([[]], 1, 1, "one column"),
    ],
)
def test_refusals_name_the_cause(points, clusters, tries, cause):
    with pytest.raises(InputError, match=cause):
        run_partitions(prepare(np.array(points)), clusters, tries, 0, range(1))


def test_the_cost_grows_with_the_work():
    assert 0 < run_cost(96, 37, 10, 1) < run_cost(96, 37, 10, 1000) < run_cost(1536, 37, 10, 1000)
