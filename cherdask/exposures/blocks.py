"""The work on one block of tumours: a short run of their chains to learn from, or the long run that is reported."""

from dataclasses import dataclass

import numpy as np

from cherdask.exposures.calls import Calls, calls_from
from cherdask.exposures.kernel_chain import run_chains
from cherdask.exposures.kernel_types import DISPERSION, SCALE, TRAITS, Prior, Schedule, new_chain
from cherdask.exposures.misfit import channel_tallies, far_from_fit, fit_of
from cherdask.exposures.priors import Experience, Lessons, credible, priors_for
from cherdask.runtime.records import map_arrays, map_leaves
from cherdask.runtime.seeds import generator

# In sweeps.
_COLD_START, _WARM_START, _ROUND, _FINAL = 48, 8, 12, 240
_DRAWS = 240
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
class Job:
    """What all blocks have in common."""

    profiles: np.ndarray  # (component, channel)
    likeness: np.ndarray
    patience: int  # multiplies the length of every run
    peers: int  # tumours that share a group with another, less one for each group
    seed: int


@dataclass(frozen=True)
class Findings:
    calls: Calls
    dispersion: np.ndarray
    far: np.ndarray  # the spectrum is far from its reconstruction


@dataclass(frozen=True)
class Progress:
    """Where a block's chains stand after a run, what they teach, and after the last run what they found."""

    states: np.ndarray
    lessons: Lessons
    findings: Findings | None = None


def job_for(signatures: np.ndarray, patience: int, peers: int, seed: int) -> Job:
    """`signatures` is (signature, channel). The stand-in for unknown ones is half their mean and half flat."""
    unknown = (signatures.mean(axis=0) + 1 / signatures.shape[1]) / 2
    profiles = (1 - _STRAY_SHARE) * np.vstack([signatures, unknown]) + _STRAY_SHARE * unknown
    units = profiles / np.linalg.norm(profiles, axis=1, keepdims=True)
    return Job(profiles, np.einsum("ic,jc->ij", units, units) ** 2 + _LEAST_LIKENESS, patience, peers, seed)


def learn(
    tumours: Tumours, before: Progress | None, job: Job, experience: Experience, number: int, pools: bool
) -> Progress:
    """One round. The moments of `pools` are not in the experience, and so are not taken out of it."""
    if before and pools:
        before = Progress(before.states, Lessons(np.zeros_like(before.lessons.moments), before.lessons.tallies))
    return _run(tumours, before, job, experience, _ROUND, generator(job.seed, "learn", number))


def finish(tumours: Tumours, before: Progress | None, job: Job, experience: Experience) -> Progress:
    """The long run. Tumours that took no part in the rounds are first fitted once, to see their misfit."""
    if before is None:
        first = _run(tumours, None, job, experience, _ROUND, generator(job.seed, "start"))
        before = Progress(first.states, map_arrays(np.zeros_like, first.lessons))
    return _run(tumours, before, job, experience, _FINAL, generator(job.seed, "assign"), last=True)


def _run(
    tumours: Tumours,
    before: Progress | None,
    job: Job,
    experience: Experience,
    sweeps: int,
    random: np.random.Generator,
    last: bool = False,
) -> Progress:
    # Arrays that come from another process are read-only, and for those the kernel would be compiled again.
    counts, profiles, likeness = (np.array(each, order="C") for each in (tumours.counts, job.profiles, job.likeness))
    own = before.lessons if before else Lessons.none(len(counts), *profiles.shape)
    plain = before.states[:, :-TRAITS] @ profiles if before else None
    fit = fit_of(counts, plain, experience.lessons.tallies[tumours.groups] - own.tallies, experience.misfit, job.peers)
    priors = priors_for(experience, tumours.groups, counts, profiles, own.moments, fit.misfit)

    totals = counts.sum(axis=1)
    states = before.states.copy() if before else _first_states(totals, priors)
    seeds = tumours.keys ^ random.integers(2**32, dtype=np.uint32)
    schedule = Schedule(job.patience * (_WARM_START * last if before else _COLD_START), job.patience * sweeps)
    moments, draws = np.zeros(own.moments.shape), np.zeros((len(counts), _DRAWS * last, len(profiles)), np.float32)
    chain = new_chain(*profiles.shape)
    run_chains(counts, profiles, likeness, fit, priors, seeds, schedule, chain, states, moments, draws)

    tallies = channel_tallies(counts, profiles, states, fit)
    lessons = Lessons(credible(moments, totals, likeness, experience.knowledge, fit.misfit), tallies)
    lessons = map_arrays(lambda values: values.astype(np.float32), lessons)  # Every round's are checkpointed.
    if not last:
        return Progress(states, lessons)
    calls = map_leaves(lambda *values: np.stack(values), *map(calls_from, draws, totals))
    far = far_from_fit(counts, profiles[:-1], calls.exposure, np.exp(priors.centre[:, DISPERSION]))
    return Progress(states, lessons, Findings(calls, np.exp(moments[:, 1, DISPERSION]) + fit.misfit, far))


def _first_states(totals: np.ndarray, priors: Prior) -> np.ndarray:
    """All is put down to an unknown signature, whose noise lets the first real ones in easily."""
    states = np.zeros(priors.centre.shape)
    states[:, -TRAITS - 1], states[:, SCALE] = totals, np.log(totals)
    states[:, DISPERSION] = priors.centre[:, DISPERSION]
    return states
