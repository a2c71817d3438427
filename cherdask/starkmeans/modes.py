"""The search for the commonest partition: batches of runs, and their tally as a reduction.

A tally holds each distinct partition (`partitions`), its `counts`, the run that `first` gave it, and the
number of `capped` samplings. Once ranked, it has the winner first, and says which partitions are `eligible`.

A run aligns its samplings with a single k-means, which often merges clusters that are far apart, and such a
merger can be the commonest outcome. So where K clusters are plainly apart, only partitions into K may win.
"""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from dask.delayed import Delayed

from cherdask.runtime.graph import batch, batch_size, compute, reduce, share, spans, step
from cherdask.runtime.seeds import generator
from cherdask.runtime.tasks import Arrays
from cherdask.starkmeans import sampling, sequential
from cherdask.starkmeans.matrix import distinct_rows
from cherdask.starkmeans.partitions import explained_share, plainly_apart
from cherdask.starkmeans.settings import MOST_RUNS

logger = logging.getLogger(__name__)

_BATCH_PARTS = 2  # runs share no work, so shorter batches cost nothing and leave fewer workers waiting
_WAVE_SECONDS, _WAVE_GROWTH = 4.0, 6
_BRIEF_RUNS = 100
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


def find_modes(points: np.ndarray, search: Search, *, label: str = "*K-means") -> Arrays:
    """The ranked tally of the search."""
    _warn_if_long(points.shape, search)
    prepared = step("prepare", _prepare, share("points", {"points": points}))
    looks = [search.runs] if search.runs else sequential.looks()
    stages = [_run_batches(prepared, points.shape, search, range(*ends)) for ends in pairwise([0, *looks])]
    fewest = _fewest_clusters({"points": points}, search.clusters)
    tallies: list[Arrays] = []
    for tally in _in_waves(label, stages):
        tallies = [_merge(*tallies, tally)]
        if is_clear(_with_eligible(tallies[0], fewest)):
            break
    return _ranked(tallies[0], {"points": points}, fewest)


def brief_modes(data: Delayed, shape: tuple[int, ...], search: Search) -> Delayed:
    """A task that gives the ranked tally of a short search of `data["points"]`."""
    batches = _run_batches(step("prepare", _prepare, data), shape, search, range(search.brief_runs))
    fewest = step("separation", _fewest_clusters, data, search.clusters)
    return step("rank", _ranked, reduce("tally", _merge, batches), data, fewest)


def is_clear(tally: Arrays) -> bool:
    return sequential.is_clear(tally["counts"] * tally["eligible"], tally["first"])


def _in_waves(label: str, stages: list[list[Delayed]]) -> Iterator[Arrays]:
    """Each stage's tally in turn. Where stages finish quickly, as on a cluster, several run at once.

    The clock decides only how far ahead of the caller to work, never what the caller is given.
    """
    budget = 0.0
    while stages:
        sizes = np.cumsum([len(stage) for stage in stages])
        width = max(1, int(np.searchsorted(sizes, budget, side="right")))
        wave, stages, start = stages[:width], stages[width:], time.monotonic()
        tallies = compute(label, *(reduce("tally", _merge, stage) for stage in wave))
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


def _run_batches(prepared: Delayed, shape: tuple[int, ...], search: Search, runs: range) -> list[Delayed]:
    seconds = sampling.run_cost(shape[0], shape[1], search.clusters, search.tries)
    return [
        batch("k-means", _tally_runs, prepared, search.clusters, search.tries, search.seed, span)
        for span in spans(runs, batch_size(_BATCH_PARTS * seconds))
    ]


def _prepare(data: Arrays) -> Arrays:
    return sampling.prepare(data["points"]) | {"most_clusters": np.array(distinct_rows(data["points"]))}


def _tally_runs(prepared: Arrays, clusters: int, tries: int, seed: int, span: range) -> Arrays:
    # A resample can have fewer distinct rows than the data that the number of clusters was chosen on.
    clusters = min(clusters, int(prepared["most_clusters"]))
    runs = sampling.run_partitions(prepared, clusters, tries, seed, span)
    return _merge(
        {
            "partitions": runs["labels"].astype(np.min_scalar_type(clusters)),
            "counts": np.ones(len(span), np.int64),
            "first": np.array(span),
            "capped": np.array(runs["capped"].sum()),
        }
    )


def _merge(*tallies: Arrays) -> Arrays:
    """One tally from tallies of consecutive runs, given in order."""
    partitions, counts, first = (
        np.concatenate([tally[name] for tally in tallies]) for name in ("partitions", "counts", "first")
    )
    rows = np.ascontiguousarray(partitions).view(f"V{partitions[0].nbytes}").ravel()
    _, earliest, which = np.unique(rows, return_index=True, return_inverse=True)
    return {
        "partitions": partitions[earliest],
        "counts": np.bincount(which, counts).astype(np.int64),
        "first": first[earliest],
        "capped": np.array(sum(tally["capped"] for tally in tallies)),
    }


def _fewest_clusters(data: Arrays, clusters: int) -> int:
    return clusters if plainly_apart(data["points"], clusters) else 1


def _with_eligible(tally: Arrays, fewest_clusters: int) -> Arrays:
    return tally | {"eligible": tally["partitions"].max(axis=1) >= fewest_clusters - 1}


def _ranked(tally: Arrays, data: Arrays, fewest_clusters: int) -> Arrays:
    """Eligible partitions first, then the commonest. Of those level at the top, the tightest leads."""
    tally = _with_eligible(tally, fewest_clusters)
    standing = tally["counts"] + tally["eligible"] * tally["counts"].sum()
    tightness = np.zeros(len(standing))
    (leaders,) = np.nonzero(standing == standing.max())
    if len(leaders) > 1:
        tightness[leaders] = [explained_share(data["points"], tally["partitions"][row]) for row in leaders]
    order = np.lexsort((tally["first"], -tightness.round(9), -standing))
    return tally | {name: tally[name][order] for name in ("partitions", "counts", "first", "eligible")}
