"""The share of one core's peak that *K-means' kernels reach. The peak is a large matrix product's rate."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from common import PCAWG, TESTS, pooled_counts, seconds_of
from threadpoolctl import threadpool_limits

import cherdask
from cherdask.simulate.catalogs import simulate_tumours
from cherdask.starkmeans.assess.structure import structure_p
from cherdask.starkmeans.points import clustered_points
from cherdask.starkmeans.search import kernel_distances, sampling
from cherdask.starkmeans.search.target import ranked_clusters

sys.path.insert(0, str(TESTS / "starkmeans"))

from slow_kmeans import slow_sampling

TRIES = 1000


def peak(dtype: type) -> float:
    square = np.ones((2500, 2500), dtype)
    return 2 * len(square) ** 3 / seconds_of(lambda: square @ square.copy(), 3)


def kmeans_work(points: np.ndarray, clusters: int, timed: int, counted: int) -> tuple[np.ndarray, Counter, float]:
    """Labels; the visits and moves of a sampling, as the tests' slow search counts them; and its seconds."""
    prepared = sampling.prepare(points)
    starts = sampling.draw_starts(np.uint64(0), range(1), range(timed), prepared.row_of, len(prepared.rows), clusters)
    sample, tally = sampling.sampler(prepared, clusters), Counter()
    for start in starts[:counted]:
        slow_sampling(points, points[prepared.examples[start]], tally)
    work = Counter({kind: count / counted for kind, count in tally.items()})
    return sample(starts)[0], work, seconds_of(lambda: sample(starts), 5) / timed


def kmeans_rates(shared: Path) -> tuple[float, float]:
    """Arithmetic, comparisons and selections on single numbers, as the kernels' source has them, in a second."""
    points = clustered_points(pooled_counts(cherdask.read_catalog(shared / PCAWG)).to_numpy())
    (n, d), k = points.shape, ranked_clusters(points)
    labels, work, seconds = kmeans_work(points, k, TRIES, 200)
    start, judged = n * n + 9 * n * k, work["visits", True] + kernel_distances.LANES * work["moves", True]
    table = (start + 9 * k * judged + 4 * n * work["moves", True] + 20 * n * work["moves", False]) / seconds
    stack = np.array([points[own == cluster].mean(axis=0) for own in labels for cluster in range(k)])
    _, work, seconds = kmeans_work(stack, k, 50, 5)
    start, moves = 3 * d * k * len(np.unique(stack, axis=0)), work["moves", True] + work["moves", False]
    return table, (start + 3 * k * work["visits", True] + 5 * work["visits", False] + 12 * d * moves) / seconds


def shares_of_peak(shared: Path, _: Path) -> pd.DataFrame:
    with threadpool_limits(1):
        single, double = peak(np.float32), peak(np.float64)
        table, stack = kmeans_rates(shared)
        rates = {
            "k-means of the channels": (table, single),
            "k-means of the stack": (stack, double),
        }
    rows = [[name, rate / 1e9, top / 1e9, rate / top] for name, (rate, top) in rates.items()]
    return pd.DataFrame(rows, columns=["kernel", "G operations a second", "peak", "share"])


def structure_test(_: Path, __: Path) -> dict[str, float]:
    """Seconds on 20,000 unpooled exomes: with signatures, and with one spectrum, where no shortcut applies."""
    real = simulate_tumours(10, groups=20, samples_per_group=1000, mutations=150).catalog["counts"].to_numpy()
    null = np.random.default_rng(0).poisson(np.outer(real.sum(axis=1), real.sum(axis=0)) / real.sum()).astype(float)
    return {
        "with signatures": seconds_of(lambda: structure_p(real, 0), 1),
        "one spectrum": seconds_of(lambda: structure_p(null, 0), 1),
    }
