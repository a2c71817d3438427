"""The Dask graph: rounds that learn the priors, then one long run of each tumour's chain.

In each round, blocks of tumours carry their chains on, and their lessons are summed by group to give new priors.
"""

from operator import itemgetter

import numpy as np
from dask.delayed import Delayed

from cherdask.exposures.blocks import Findings, Progress, Tumours, finish, job_for, learn
from cherdask.exposures.knowledge import Knowledge
from cherdask.exposures.priors import Lessons, experience_from
from cherdask.runtime.graph import batch, batch_size, compute, gather, reduce, share, spans, step
from cherdask.runtime.records import map_arrays, map_leaves

# The channels' biases are learnt first, or signatures that patch them would become common and stay so.
ROUNDS, BIAS_ROUNDS = 20, 6
# More tumours of one group than this would hardly change its priors.
MOST_TEACHERS = 1000

# Few tumours take no time, so their chains run up to this many times longer.
_MOST_PATIENCE, _FEW = 4, 40
_SECONDS_PER_CHANNEL = 1e-4


def fit_tumours(
    tumours: Tumours, signatures: np.ndarray, knowledge: Knowledge, lent: Lessons, *, together: bool, seed: int
) -> tuple[Findings, Lessons]:
    """Each tumour's findings, and each group's lessons with those `lent`. `signatures` is (signature, channel)."""
    count, channels = tumours.counts.shape
    teaches = _teachers(tumours) if together and count > 1 else np.zeros(count, bool)
    patience = int(np.clip(_FEW // count, 1, _MOST_PATIENCE)) if together else _MOST_PATIENCE
    size = batch_size(_SECONDS_PER_CHANNEL * channels * patience)
    teaching, waiting = (
        [rows[span.start : span.stop] for span in spans(range(len(rows)), size)]
        for rows in (np.flatnonzero(teaches), np.flatnonzero(~teaches))
    )
    blocks = [share("tumours", map_arrays(itemgetter(rows), tumours)) for rows in teaching + waiting]
    job = share("signatures", job_for(signatures, patience, seed))
    known, borrowed = share("knowledge", knowledge), share("lent", lent)

    def pooled(progress: list[Delayed]) -> Delayed:
        sums = [step("lessons", _by_group, *pair, len(lent.moments)) for pair in zip(blocks, progress, strict=False)]
        return reduce("pool", _added, [borrowed, *sums])

    progress: list[Delayed] = []
    for number in range(ROUNDS if teaching else 0):
        experience = step("priors", experience_from, known, pooled(progress))
        pairs = zip(blocks, progress or [None] * len(teaching), strict=False)
        progress = [batch("learn", learn, *pair, job, experience, number, number >= BIAS_ROUNDS - 1) for pair in pairs]
    experience = step("priors", experience_from, known, pooled(progress))
    pairs = zip(blocks, [*progress, *[None] * len(waiting)], strict=True)
    finished = [batch("assign", finish, *pair, job, experience) for pair in pairs]
    gathered = gather([step("findings", getattr, each, "findings") for each in finished])
    findings, lessons = compute("Assigning", gathered, pooled(finished))
    return map_arrays(itemgetter(np.argsort(np.concatenate(teaching + waiting))), findings), lessons


def _teachers(tumours: Tumours) -> np.ndarray:
    """The tumours that priors are learnt from. Their keys are hashes, so those of a large group are a random sample."""
    order = np.lexsort((tumours.keys, tumours.groups))
    place_in_group = np.arange(len(order)) - np.searchsorted(tumours.groups[order], tumours.groups[order])
    return (place_in_group < MOST_TEACHERS)[np.argsort(order)]


def _by_group(tumours: Tumours, progress: Progress, groups: int) -> Lessons:
    def summed(values: np.ndarray) -> np.ndarray:
        sums = np.zeros((groups, *values.shape[1:]))
        np.add.at(sums, tumours.groups, values)
        return sums

    return map_arrays(summed, progress.lessons)


def _added(*lessons: Lessons) -> Lessons:
    return map_leaves(lambda *values: np.sum(values, axis=0), *lessons)
