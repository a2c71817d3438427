"""The work on one block of tumours: a short run of their chains to learn from, or the long run that is reported."""

from dataclasses import dataclass

import numpy as np

from cherdask.exposures.calls import Calls, calls_from
from cherdask.exposures.kernel_chain import run_chains
from cherdask.exposures.kernel_types import DISPERSION, SCALE, TRAITS, Prior, Schedule, new_chain
from cherdask.exposures.misfit import channel_tallies, far_from_fit, fit_of, widening
from cherdask.exposures.priors import Experience, Lessons, priors_for
from cherdask.exposures.replicas import REPLICAS, by_replica, replicated
from cherdask.runtime.records import map_arrays
from cherdask.runtime.seeds import generator

# Sweeps of each replica. Each sweep of the final run gives a draw.
_COLD_START, _WARM_START, _ROUND, _FINAL = 10, 4, 4, 64
# Keeps one stray mutation, in a channel where the signatures are all but 0, from calling for another signature.
_STRAY_SHARE = 1e-4
_LEAST_LIKENESS = 0.02


@dataclass(frozen=True)
class Tumours:
    """Tumours that have mutations."""

    counts: np.ndarray  # (tumour, channel)
    groups: np.ndarray
    keys: np.ndarray  # of each one's random numbers

    @property
    def rows(self) -> np.ndarray:
        """Of each replica's group, among the lessons."""
        return (REPLICAS * self.groups[:, None] + np.arange(REPLICAS)).ravel()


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
    profiles, likeness = (np.array(each, order="C") for each in (job.profiles, job.likeness))
    counts, rows = np.ascontiguousarray(replicated(tumours.counts)), tumours.rows
    own = before.lessons if before else Lessons.none(len(counts), *profiles.shape)
    plain = before.states[:, :-TRAITS] @ profiles if before else None
    fit = fit_of(counts, plain, experience.lessons.tallies[rows] - own.tallies, experience.misfit, job.peers)
    priors = priors_for(experience, rows, counts, profiles, own.moments, fit.misfit)

    states = before.states.copy() if before else _first_states(counts.sum(axis=1), priors)
    seeds = (tumours.keys[:, None] ^ random.integers(2**32, size=REPLICAS, dtype=np.uint32)).ravel()
    schedule = Schedule(job.patience * (_WARM_START * last if before else _COLD_START), job.patience * sweeps)
    moments, draws = np.zeros(own.moments.shape), np.zeros((len(counts), sweeps * last, len(profiles)), np.float32)
    chain = new_chain(*profiles.shape)
    run_chains(counts, profiles, likeness, fit, priors, seeds, schedule, chain, states, moments, draws)

    lessons = Lessons(moments, channel_tallies(counts, profiles, states, fit))
    lessons = map_arrays(lambda values: values.astype(np.float32), lessons)  # Every round's are checkpointed.
    if not last:
        return Progress(states, lessons)
    noises = (fit.misfit, np.exp(priors.centre[:, DISPERSION]), np.exp(moments[:, 1, DISPERSION]))
    misfit, usual, dispersion = (by_replica(values).mean(axis=1) for values in noises)
    counts, draws = tumours.counts, draws.reshape(len(misfit), -1, len(profiles))
    calls = calls_from(draws, counts.sum(axis=1), widening(counts, experience.misfit, misfit))
    far = far_from_fit(counts, profiles[:-1], calls.exposure, usual)
    return Progress(states, lessons, Findings(calls, dispersion + misfit, far))


def _first_states(totals: np.ndarray, priors: Prior) -> np.ndarray:
    """All is put down to an unknown signature, whose noise lets the first real ones in easily."""
    states = np.zeros(priors.centre.shape, np.float32)
    states[:, -TRAITS - 1], states[:, SCALE] = totals, np.log(totals)
    states[:, DISPERSION] = priors.centre[:, DISPERSION]
    return states
