"""The tally, the stopping rule and the certainty of channels."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_samples

from cherdask.runtime import sequential
from cherdask.starkmeans.partitions import by_first_appearance, explained_share, kept_in_place, silhouettes
from cherdask.starkmeans.search import certainty, modes, sampling
from cherdask.starkmeans.search.modes import Search, find_modes, looks
from cherdask.starkmeans.search.tally import Tally
from cherdask.starkmeans.settings import MOST_RUNS

POINTS = np.random.default_rng(0).normal(size=(30, 4))


def stop(shares, random):
    """The counts, first runs and verdict at which the rule stops on runs drawn with these shares."""
    drawn = random.choice(len(shares), MOST_RUNS, p=shares)
    seen, firsts = np.unique(drawn, return_index=True)
    assert len(seen) == len(shares)
    for runs in looks():
        counts = np.bincount(drawn[:runs], minlength=len(shares))
        if clear := sequential.is_clear(counts, firsts):
            break
    return counts, firsts, clear


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.05] * 20])
def test_exact_ties_are_not_called_clear_however_often_we_look(shares):
    random = np.random.default_rng(1)
    assert sum(stop(shares, random)[2] for _ in range(200)) <= 200 * sequential.ERROR_RATE


def test_a_real_lead_is_found_early_and_its_share_is_covered():
    random, shares = np.random.default_rng(2), [0.2, 0.1] + [0.01] * 70
    for _ in range(50):
        counts, firsts, clear = stop(shares, random)
        low, high = sequential.share_interval(counts[0], firsts[0], counts.sum())
        assert clear and counts.argmax() == 0 and counts.sum() < 3000
        assert 0.05 < low <= 0.2 <= high < 0.45


@given(count=st.integers(1, 120), behind=st.integers(0, 120), first=st.integers(0, 50))
def test_the_evidence_is_the_average_likelihood_ratio(count, behind, first):
    rival = max(count - behind, 0)
    ratio = 2 * quad(lambda p: (2 * p) ** (count - 1) * (2 - 2 * p) ** rival, 0.5, 1)[0]
    assert sequential.beats(count, first, rival) == (ratio >= (first + 1) * (first + 2) / 0.01)


@given(runs=st.integers(1, 10**7), data=st.data())
def test_the_interval_holds_the_observed_share(runs, data):
    count = data.draw(st.integers(1, runs))
    low, high = sequential.share_interval(count, data.draw(st.integers(0, runs - count)), runs)
    assert 0 <= low <= count / runs <= high <= 1


@pytest.mark.parametrize("batch_seconds", [1e-5, 1e3])
def test_the_tally_counts_exactly_the_runs_asked_for(monkeypatch, batch_seconds):
    monkeypatch.setattr("cherdask.runtime.graph.BATCH_SECONDS", batch_seconds)
    runs = [tuple(row) for row in sampling.run_partitions(sampling.prepare(POINTS), 3, 2, 5, range(333)).labels]
    tally = find_modes(POINTS, Search(3, 2, 333, 5))
    partitions = [tuple(row) for row in tally.partitions]
    assert dict(zip(partitions, tally.counts, strict=True)) == Counter(runs)
    assert list(tally.first) == [runs.index(partition) for partition in partitions]
    assert (np.diff(tally.counts) <= 0).all()


def test_working_ahead_does_not_change_where_the_search_stops(monkeypatch):
    search, tallies = Search(4, 1, None, 0), []
    for wave_seconds, growth in [(1e-9, 1), (1e9, 100)]:
        monkeypatch.setattr(modes, "_WAVE_SECONDS", wave_seconds)
        monkeypatch.setattr(modes, "_WAVE_GROWTH", growth)
        tallies.append(find_modes(POINTS, search))
    assert looks()[1] < tallies[0].counts.sum() < MOST_RUNS
    np.testing.assert_equal(*map(vars, tallies))


def test_of_equally_common_partitions_the_tightest_leads():
    tally = find_modes(POINTS, Search(9, 1, 5, 0))
    assert list(tally.counts) == [1] * 5
    assert np.argmax([explained_share(POINTS, labels) for labels in tally.partitions]) == 0


def test_certainty_and_ties_on_a_small_tally(monkeypatch):
    monkeypatch.setattr(certainty, "_BLOCK_PARTITIONS", 2)
    partitions = np.array([[0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1], [0, 1, 1, 0, 0, 0]])
    counts = np.array([460, 440, 100])
    found = certainty.certainty_of(Tally(partitions, counts, np.arange(3), capped=0, fewest_clusters=1))
    assert not found.clear and found.lead == 0.02
    assert list(found.mode_tied) == [True, True, False]
    assert list(found.tied) == [False, False, True, False, False, False]
    np.testing.assert_allclose(found.certainty, [0.9, 1, 0.56, 1, 1, 1])
    together = np.average(partitions[:, :, None] == partitions[:, None, :], axis=0, weights=counts)
    np.testing.assert_allclose(found.coclustering, together, rtol=1e-6)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), min_size=1, max_size=30))
def test_partitions_are_equal_on_the_rows_kept_in_place(pairs):
    labels, other = (by_first_appearance(column) for column in np.array(pairs).T)
    kept = kept_in_place(labels, other)
    assert list(by_first_appearance(labels[kept])) == list(by_first_appearance(other[kept]))
    assert kept.all() == (labels == other).all()


def test_seeds_differ_only_in_tied_rows():
    # By symmetry, any one of the first three points is as likely as another to be left alone.
    points = np.vstack([np.eye(3), np.full((1, 3), 9.0)])
    results = [certainty.certainty_of(find_modes(points, Search(3, 1, None, seed))) for seed in range(6)]
    assert len({tuple(result.label) for result in results}) > 1
    for result in results:
        settled = ~result.tied
        assert not result.clear and result.runs == MOST_RUNS and settled[3]
        assert len({tuple(by_first_appearance(other.label[settled])) for other in results}) == 1


def test_a_merger_of_plain_clusters_cannot_win_though_it_is_commonest():
    points, truth = make_blobs(45, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    found = certainty.certainty_of(find_modes(points, Search(3, 1000, 400, 0)))
    assert list(found.label) == list(by_first_appearance(truth)) and found.clear
    assert found.mode_count.argmax() > 0 and not found.mode_eligible[1:].any()
    assert found.mode_count.sum() == 400 and not found.tied.any()


def test_without_plain_clusters_every_partition_is_eligible():
    tally = find_modes(POINTS, Search(8, 50, 50, 0))
    assert tally.eligible.all() and tally.partitions.max(axis=1).min() < 7


@given(st.lists(st.integers(0, 9), min_size=30, max_size=30).filter(lambda labels: len(set(labels)) > 1))
def test_silhouettes_match_scikit_learn(labels):
    labels = by_first_appearance(np.array(labels))
    np.testing.assert_allclose(silhouettes(cdist(POINTS, POINTS), labels), silhouette_samples(POINTS, labels))
