import pickle
from collections import namedtuple

import numpy as np
import pytest
from slow_search import SlowSearch

from cherdask.cher.search import kernel
from cherdask.cher.search.gathered import Gathered
from cherdask.cher.search.greedy import coefficients, search
from cherdask.cher.search.kernel_types import KINDS, TILE, Design, Fits

Found = namedtuple("Found", "bits split terms coefficients")


def problem(seed):
    """Correlated, duplicate, constant, binary and rare columns; overlapping splits; missing responses."""
    random = np.random.default_rng(seed)
    n, p = random.integers(40, 140), random.integers(12, 72)
    x = random.normal(size=(n, p)) + random.normal(size=(n, 1)) * random.uniform(0, 1.2, p)
    x[:, 1], x[:, 2], x[:, 3] = x[:, 0], 0, 1
    x[:, 4:8] = random.random((n, 4)) < [0.5, 0.3, 0.1, 0.03]
    x[:, 8] = (x[:, 9] + x[:, 10]) * 0.5 + random.normal(size=n) * 0.9
    x = x.astype(np.float32)
    tissue = random.choice(3, n, p=[0.55, 0.35, 0.1])
    sides = np.array([tissue == 0, x[:, 4] == 1, tissue == 1, tissue == 2])[: random.integers(5)]
    y = random.normal(size=n) * random.uniform(0.3, 1.5) + x[:, 9] + x[:, 10]
    for feature in random.choice(12, random.integers(5), replace=False):
        y += x[:, feature] * random.normal() * 1.5 * [1, tissue == 0, tissue != 1, x[:, 4]][random.integers(4)]
    y[random.random(n) < random.choice([0, 0.2])] = np.nan
    weights = np.array([np.ones(n), random.random(n) < 0.5, random.poisson(1, n)], np.uint8)
    feature_bits = random.uniform(1, 8, p).astype(np.float32)
    feature_bits[1] = feature_bits[0]
    carriers = {feature: (1 + x[:, feature]).astype(np.uint8) for feature in range(4, 8)}
    return x, y, weights, sides, feature_bits, random.uniform(0, 5, len(sides)), carriers


def compiled(x, y, weights, sides, feature_bits, split_bits, carriers, resamples=(0, 1, 2)):
    n, p = x.shape
    padding = -p % TILE
    tiles = np.pad(x, ((0, 0), (0, padding))).reshape(n, -1, TILE).transpose(1, 0, 2).copy()
    carrier_row = np.full(p, -1)
    carrier_row[list(carriers)] = range(len(carriers))
    design = Design(tiles, carrier_row, np.array(list(carriers.values())), sides, 8, 3, np.ones(len(sides), bool))
    zeros = np.zeros(len(resamples), int)
    bits = np.pad(feature_bits, (0, padding), constant_values=1)[None]
    fits = Fits(y[None], weights, bits, split_bits[None], zeros, np.array(resamples), zeros)
    models = search(design, fits)
    return Found(*models, coefficients(design, fits, models))


@pytest.mark.parametrize("seed", range(16))
def test_same_terms_split_and_bits_as_the_slow_search(seed):
    x, y, weights, *rest = problem(seed)
    models = compiled(x, y, weights, *rest)
    for fit, drawn in enumerate(weights):
        bits, split, terms = SlowSearch(x, y, drawn, *rest, min_side=8, min_carriers=3).run()
        found = zip(models.terms[fit], models.coefficients[fit], strict=True)
        assert {divmod(term, KINDS): value for term, value in found if term >= 0} == pytest.approx(terms)
        assert models.split[fit] == split
        assert models.bits[fit] == pytest.approx(bits, abs=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_segments_cut_into_pieces_give_the_same_models(seed, monkeypatch):
    whole = compiled(*problem(seed))
    monkeypatch.setattr(kernel, "PIECE", 7)
    np.testing.assert_array_equal(compiled(*problem(seed)).terms, whole.terms)


def test_the_problems_reach_splits_and_long_models():
    models = [compiled(*problem(seed)) for seed in range(16)]
    assert {-1, 0, 1} <= {split for each in models for split in each.split}
    assert max((each.terms >= 0).sum(axis=1).max() for each in models) > 8


def test_a_fit_does_not_depend_on_its_batch():
    alone = compiled(*problem(3), resamples=[2])
    crowded = compiled(*problem(3), resamples=[0, 1] * 40 + [2])
    for single, many in zip(alone, crowded, strict=True):
        np.testing.assert_array_equal(single[0], many[-1])


@pytest.mark.parametrize("seed", range(8))
def test_halves_found_by_subtraction_give_the_same_models(seed):
    x, y, _, *rest = problem(seed)
    halves = np.random.default_rng(seed).random((20, len(y))) < 0.5
    weights = np.stack([halves, ~halves], axis=1).reshape(40, -1).astype(np.uint8)
    order = np.arange(40).reshape(20, 2).T.ravel()
    paired, apart = (compiled(x, y, weights, *rest, resamples=resamples) for resamples in (range(40), order))
    np.testing.assert_array_equal(paired.terms[order], apart.terms)


def test_a_perfect_fit_ends_the_search():
    x, _, weights, *rest = problem(0)
    models = compiled(x, 2.0 * x[:, 11].astype(float), weights, *rest)
    assert (models.terms[:, 0] == 11 * KINDS).all()
    assert (models.terms[:, 1:] == -1).all()
    assert np.isfinite(models.bits).all()


def test_tiles_from_another_worker_are_moved_onto_cache_lines():
    memory = np.arange(2 * 5 * TILE + 32, dtype=np.float32)
    start = (16 - memory.ctypes.data) % 64 // 4
    sent = Gathered(None, None, memory[start : start + 2 * 5 * TILE].reshape(2, 5, TILE), memory[:6], None, None)
    buffers = []
    received = pickle.loads(pickle.dumps(sent, 5, buffer_callback=buffers.append), buffers=buffers)
    assert received.tiles.ctypes.data % 64 == 0
    for name in ("tiles", "scale"):
        np.testing.assert_array_equal(getattr(received, name), getattr(sent, name))
        assert not np.shares_memory(getattr(received, name), memory)
