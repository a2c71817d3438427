"""The search for the commonest partition: batches of runs, and their tally as a reduction."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from dask.delayed import Delayed

from cherdask.runtime.graph import batch, batch_size, compute, reduce, share, spans, step
from cherdask.runtime.seeds import generator
from cherdask.starkmeans.search import sampling
from cherdask.starkmeans.search.tally import Tally, merged, ranked
from cherdask.starkmeans.search.target import plainly_apart
from cherdask.starkmeans.settings import MOST_RUNS

logger = logging.getLogger(__name__)

_BATCH_PARTS = 2  # runs share no work, so shorter batches cost nothing and leave fewer workers waiting
_WAVE_SECONDS, _WAVE_GROWTH = 4.0, 6
_FIRST_LOOK, _BRIEF_RUNS = 200, 100
_LONG_SECONDS = 1800


@dataclass(frozen=True)
class Search:
    """The options of one search. Without `runs`, it goes on until the winner is clear."""

    clusters: int
    tries: int
    runs: int | None
    seed: int

    @property
    def brief_runs(self) -> int:
        """The runs behind each of the many clusterings of a scan or a stability analysis."""
        return min(self.runs or _BRIEF_RUNS, _BRIEF_RUNS)

    def reseeded(self, purpose: str, unit: int) -> "Search":
        return replace(self, seed=int(generator(self.seed, purpose, unit).integers(2**31)))


@dataclass(frozen=True)
class _Ready:
    prepared: sampling.Prepared
    clusters: int
    fewest_clusters: int


def looks() -> list[int]:
    """The numbers of runs at which the tally is tested: about a quarter more each time."""
    runs = [_FIRST_LOOK]
    while runs[-1] < MOST_RUNS:
        runs.append(min(runs[-1] + _FIRST_LOOK * max(1, runs[-1] // (4 * _FIRST_LOOK)), MOST_RUNS))
    return runs


def find_modes(points: np.ndarray, search: Search, *, label: str = "*K-means") -> Tally:
    """The ranked tally of the search."""
    _warn_if_long(points.shape, search)
    ends = [search.runs] if search.runs else looks()
    ready = share("points", _ready(points, search.clusters))
    stages = [_run_batches(ready, points.shape, search, range(*span)) for span in pairwise([0, *ends])]
    so_far: list[Tally] = []
    for tally in _in_waves(label, stages):
        so_far = [merged(*so_far, tally)]
        if so_far[0].clear:
            break
    return ranked(so_far[0], points)


def brief_modes(points: Delayed, shape: tuple[int, ...], search: Search) -> Delayed:
    """A task that gives the ranked tally of a short search."""
    batches = _run_batches(step("prepare", _ready, points, search.clusters), shape, search, range(search.brief_runs))
    return step("rank", ranked, reduce("tally", merged, batches), points)


def _in_waves(label: str, stages: list[list[Delayed]]) -> Iterator[Tally]:
    """Each stage's tally in turn. Where stages finish quickly, as on a cluster, several run at once.

    The clock decides only how far ahead of the caller to work, never what the caller is given.
    """
    budget = 0.0
    while stages:
        sizes = np.cumsum([len(stage) for stage in stages])
        width = max(1, int(np.searchsorted(sizes, budget, side="right")))
        wave, stages, start = stages[:width], stages[width:], time.monotonic()
        tallies = compute(label, *(reduce("tally", merged, stage) for stage in wave))
        budget = sizes[width - 1] * _WAVE_SECONDS / max(time.monotonic() - start, _WAVE_SECONDS / _WAVE_GROWTH)
        yield from tallies


def _warn_if_long(shape: tuple[int, ...], search: Search) -> None:
    runs = search.runs or MOST_RUNS
    seconds = runs * sampling.run_cost(shape[0], shape[1], search.clusters, search.tries)
    if seconds > _LONG_SECONDS:
        logger.info(
            f"Up to {runs:,} runs of {search.tries:,} tries may take about {seconds / 3600:.1f} core-hours. "
            "For a first look, lower --tries and --runs."
        )


def _run_batches(ready: Delayed, shape: tuple[int, ...], search: Search, runs: range) -> list[Delayed]:
    seconds = sampling.run_cost(shape[0], shape[1], search.clusters, search.tries)
    return [
        batch("k-means", _tally_runs, ready, search.tries, search.seed, span)
        for span in spans(runs, batch_size(_BATCH_PARTS * seconds))
    ]


def _ready(points: np.ndarray, clusters: int) -> _Ready:
    prepared = sampling.prepare(points)
    # A resample can have fewer distinct rows than the data that the number of clusters was chosen on.
    return _Ready(prepared, min(clusters, len(prepared.rows)), clusters if plainly_apart(points, clusters) else 1)


def _tally_runs(ready: _Ready, tries: int, seed: int, span: range) -> Tally:
    runs = sampling.run_partitions(ready.prepared, ready.clusters, tries, seed, span)
    partitions, ones = runs.labels.astype(np.min_scalar_type(ready.clusters)), np.ones(len(span), np.int64)
    return merged(Tally(partitions, ones, np.array(span), int(runs.capped.sum()), ready.fewest_clusters))
