"""The Dask graph: rounds that learn the priors, then one long run of each tumour's chain.

each round: blocks of tumours carry their chains on → their moments are summed by group → new priors
"""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from dask.delayed import Delayed

from cherdask.exposures.calls import Calls, calls_from
from cherdask.exposures.kernel_chain import run_chains
from cherdask.exposures.kernel_types import DISPERSION, SCALE, TRAITS, Components, Schedule, new_chain
from cherdask.exposures.priors import Experience, Knowledge, experience_from, priors_for
from cherdask.runtime.graph import batch, batch_size, compute, gather, reduce, share, spans, step
from cherdask.runtime.records import map_arrays, map_leaves
from cherdask.runtime.seeds import generator

ROUNDS = 20
# More tumours of one group than this would hardly change its priors.
MOST_TEACHERS = 1000

_COLD_START, _WARM_START = 100, 12
_ROUND_SWEEPS, _FINAL_SWEEPS, _DRAWS = 25, 400, 400
# Few tumours take no time, so their chains run up to this many times longer.
_MOST_PATIENCE, _FEW = 4, 100
_SECONDS_PER_CHANNEL = 1e-4
# Keeps one stray mutation, in a channel where the signatures are all but 0, from calling for another signature.
_STRAY_SHARE = 1e-4
_LEAST_LIKENESS = 0.02


@dataclass(frozen=True)
class Tumours:
    """Tumours that have mutations."""

    counts: np.ndarray  # (tumour, channel)
    groups: np.ndarray
    keys: np.ndarray  # of each one's random numbers


@dataclass(frozen=True)
class Progress:
    """Where a block's chains stand after a round, and what they saw in it."""

    states: np.ndarray
    moments: np.ndarray


@dataclass(frozen=True)
class Findings:
    calls: Calls
    dispersion: np.ndarray


@dataclass(frozen=True)
class Finished:
    findings: Findings
    moments: np.ndarray


def fit_tumours(
    tumours: Tumours, profiles: np.ndarray, knowledge: Knowledge, lent: np.ndarray, *, learn: bool, seed: int
) -> tuple[Findings, np.ndarray]:
    """Each tumour's findings, and each group's moments with those `lent`. `profiles` is (signature, channel)."""
    count, channels = tumours.counts.shape
    teaches = _teachers(tumours) if learn and count > 1 else np.zeros(count, bool)
    patience = int(np.clip(_FEW // count, 1, _MOST_PATIENCE)) if teaches.any() or count < _FEW else 1
    size = batch_size(_SECONDS_PER_CHANNEL * channels * patience)
    teaching, waiting = (
        [rows[span.start : span.stop] for span in spans(range(len(rows)), size)]
        for rows in (np.flatnonzero(teaches), np.flatnonzero(~teaches))
    )
    blocks = [share("tumours", map_arrays(itemgetter(rows), tumours)) for rows in teaching + waiting]
    components, known, borrowed = (
        share("signatures", _components(profiles)),
        share("known", knowledge),
        share("lent", lent),
    )

    def pooled(results: list[Delayed]) -> Delayed:
        tallies = [step("tally", _tally, *pair, len(lent)) for pair in zip(blocks, results, strict=False)]
        return reduce("pool", _added, [borrowed, *tallies])

    progress: list[Delayed] = []
    for number in range(ROUNDS if teaching else 0):
        experience = step("priors", experience_from, known, pooled(progress))
        before = zip(blocks, progress or [None] * len(teaching), strict=False)
        progress = [batch("learn", _learn, *pair, components, experience, patience, seed, number) for pair in before]
    experience = step("priors", experience_from, known, pooled(progress))
    before = zip(blocks, [*progress, *[None] * len(waiting)], strict=True)
    finished = [batch("assign", _finish, *pair, components, experience, patience, seed) for pair in before]
    gathered = gather([step("findings", getattr, each, "findings") for each in finished])
    findings, moments = compute("Assigning", gathered, pooled(finished))
    order = np.argsort(np.concatenate(teaching + waiting))
    return map_arrays(itemgetter(order), findings), moments


def _teachers(tumours: Tumours) -> np.ndarray:
    """The tumours that priors are learnt from. Their keys are hashes, so those of a large group are a random sample."""
    order = np.lexsort((tumours.keys, tumours.groups))
    place_in_group = np.arange(len(order)) - np.searchsorted(tumours.groups[order], tumours.groups[order])
    return (place_in_group < MOST_TEACHERS)[np.argsort(order)]


def _components(profiles: np.ndarray) -> Components:
    unknown = (profiles.mean(axis=0) + 1 / profiles.shape[1]) / 2
    every = np.ascontiguousarray((1 - _STRAY_SHARE) * np.vstack([profiles, unknown]) + _STRAY_SHARE * unknown)
    units = every / np.linalg.norm(every, axis=1, keepdims=True)
    return Components(every, np.einsum("ic,jc->ij", units, units) ** 2 + _LEAST_LIKENESS)


def _tally(tumours: Tumours, result: Progress | Finished, groups: int) -> np.ndarray:
    sums = np.zeros((groups, *result.moments.shape[1:]))
    np.add.at(sums, tumours.groups, result.moments)
    return sums


def _added(*moments: np.ndarray) -> np.ndarray:
    return np.sum(moments, axis=0)


def _learn(
    tumours: Tumours,
    before: Progress | None,
    components: Components,
    experience: Experience,
    patience: int,
    seed: int,
    number: int,
) -> Progress:
    schedule = Schedule(0 if before else _COLD_START * patience, _ROUND_SWEEPS * patience)
    return _run(tumours, before, components, experience, schedule, 0, generator(seed, "learn", number))[0]


def _finish(
    tumours: Tumours, before: Progress | None, components: Components, experience: Experience, patience: int, seed: int
) -> Finished:
    schedule = Schedule((_WARM_START if before else _COLD_START) * patience, _FINAL_SWEEPS * patience)
    after, draws = _run(tumours, before, components, experience, schedule, _DRAWS, generator(seed, "assign"))
    each = map(calls_from, draws, tumours.counts.sum(axis=1))
    calls = map_leaves(lambda *values: np.stack(values), *each)
    return Finished(Findings(calls, np.exp(after.moments[:, 1, DISPERSION])), after.moments)


def _run(
    tumours: Tumours,
    before: Progress | None,
    components: Components,
    experience: Experience,
    schedule: Schedule,
    draw_count: int,
    random: np.random.Generator,
) -> tuple[Progress, np.ndarray]:
    count, width = len(tumours.counts), len(components.profiles)
    totals, moments = tumours.counts.sum(axis=1), np.zeros((count, 3, width + TRAITS))
    priors = priors_for(experience, tumours.groups, totals, before.moments if before else moments)
    if before:
        states = before.states.copy()
    else:
        # All is put down to an unknown signature, whose noise lets the first real ones in easily.
        states = np.zeros((count, width + TRAITS))
        states[:, width - 1], states[:, SCALE] = totals, np.log(totals)
        states[:, DISPERSION] = priors.centre[:, DISPERSION]
    seeds = tumours.keys ^ random.integers(2**32, dtype=np.uint32)
    draws = np.zeros((count, draw_count, width), np.float32)
    chain = new_chain(*components.profiles.shape)
    # Arrays that come from another process are read-only, and for those the kernel would be compiled again.
    counts, components = tumours.counts.copy(), map_arrays(np.array, components)
    run_chains(counts, components, priors, seeds, schedule, chain, states, moments, draws)
    return Progress(states, moments), draws
