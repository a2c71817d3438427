"""The Dask graph: rounds on pools, rounds on tumours, then one long run of each tumour's chain.

In each round, blocks carry their chains on, and their lessons are summed by group to give the next round's priors.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import zip_longest
from operator import itemgetter

import numpy as np
from dask.delayed import Delayed

from cherdask.exposures import pools
from cherdask.exposures.blocks import Findings, Progress, Tumours, finish, job_for, learn
from cherdask.exposures.kernel_types import SCALE
from cherdask.exposures.knowledge import Knowledge
from cherdask.exposures.priors import Lessons, experience_from
from cherdask.exposures.replicas import by_replica, replicated
from cherdask.runtime.graph import batch, batch_size, compute, concatenate, gather, reduce, share, spans, step
from cherdask.runtime.records import map_arrays

# Twice as many rounds gain under 0.01 of the score.
POOL_ROUNDS, ROUNDS = 6, 18
# More tumours of one group than this would hardly change its priors.
MOST_TEACHERS = 300

# Few tumours take no time, so their chains run up to this many times longer.
_MOST_PATIENCE, _FEW = 4, 40
_SECONDS_PER_CHANNEL = 5e-5


@dataclass(frozen=True)
class _Sums:
    """The lessons of some groups only, so that a block's work does not grow with their number."""

    rows: np.ndarray
    lessons: Lessons


@dataclass(frozen=True)
class _Stage:
    """Blocks of tumours, and how far they have come. Before their first run there is no progress."""

    blocks: list[Delayed]
    progress: list[Delayed]

    def after(self, run: Callable[..., Progress], *args: object) -> "_Stage":
        pairs = zip_longest(self.blocks, self.progress)
        return replace(self, progress=[batch(run.__name__, run, *pair, *args) for pair in pairs])

    def lessons(self, base: Delayed) -> Delayed:
        parts = [step("group", _by_group, *pair) for pair in zip(self.blocks, self.progress, strict=False)]
        return step("lessons", _on_top, base, reduce("add", _added, parts)) if parts else base


def fit_tumours(
    tumours: Tumours, signatures: np.ndarray, knowledge: Knowledge, lent: Lessons, *, together: bool, seed: int
) -> tuple[Findings, Lessons]:
    """Each tumour's findings, and each group's lessons with those `lent`. `signatures` is (signature, channel)."""
    (count, channels), groups = tumours.counts.shape, len(lent.moments)
    teaches = (pools.places_in_groups(tumours) < MOST_TEACHERS) & (together and count > 1)
    patience = int(np.clip(_FEW // count, 1, _MOST_PATIENCE)) if together else _MOST_PATIENCE
    size = batch_size(_SECONDS_PER_CHANNEL * channels * patience)

    def stage_of(some: Tumours) -> _Stage:
        parts = [slice(span.start, span.stop) for span in spans(range(len(some.keys)), size)]
        return _Stage([share("tumours", map_arrays(itemgetter(part), some)) for part in parts], [])

    order = np.lexsort((tumours.groups, ~teaches))
    teachers, others = (map_arrays(itemgetter(rows), tumours) for rows in np.split(order, [teaches.sum()]))
    teaching, waiting = stage_of(teachers), stage_of(others)
    members = lent.moments[:, 0, SCALE].round() + np.bincount(teachers.groups, minlength=groups)
    job = share("signatures", job_for(signatures, patience, int(np.maximum(members - 1, 0).sum()), seed))
    known = share("knowledge", replace(knowledge, rates=replicated(knowledge.rates)))
    lent = map_arrays(replicated, lent)
    borrowed = share("lent", lent)

    if teaches.any():
        pooling, nothing = stage_of(pools.pooled(teachers)), share("nothing", map_arrays(np.zeros_like, lent))
        for number in range(POOL_ROUNDS):
            experience = step("biases", pools.experience_for_pools, known, borrowed, pooling.lessons(nothing))
            pooling = pooling.after(learn, job, experience, number, True)
        experience = first = step("priors", pools.experience_from_pools, known, borrowed, pooling.lessons(nothing))
        for number in range(POOL_ROUNDS, POOL_ROUNDS + ROUNDS):
            teaching = teaching.after(learn, job, experience, number, False)
            experience = step("priors", pools.experience_after_pools, known, teaching.lessons(borrowed), first)
    else:
        experience = step("priors", experience_from, known, borrowed)

    teaching, waiting = (stage.after(finish, job, experience) for stage in (teaching, waiting))
    gathered = gather([step("findings", getattr, each, "findings") for each in teaching.progress + waiting.progress])
    findings, lessons = compute("Assigning", gathered, teaching.lessons(waiting.lessons(borrowed)))
    lessons = map_arrays(lambda values: by_replica(values).mean(axis=1), lessons)
    return map_arrays(itemgetter(np.argsort(order)), findings), lessons


def _by_group(tumours: Tumours, progress: Progress) -> _Sums:
    return _added(_Sums(tumours.rows, progress.lessons))


def _added(*parts: _Sums) -> _Sums:
    every = concatenate(*parts)
    return _Sums(np.unique(every.rows), map_arrays(lambda values: pools.summed(values, every.rows), every.lessons))


def _on_top(base: Lessons, sums: _Sums) -> Lessons:
    lessons = map_arrays(np.copy, base)
    lessons.moments[sums.rows] += sums.lessons.moments
    lessons.tallies[sums.rows] += sums.lessons.tallies
    return lessons
