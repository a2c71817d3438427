"""The work on one block of tumours: a short run of their chains to learn from, or the long run that is reported."""

from dataclasses import dataclass

import numpy as np

from cherdask.exposures.calls import Calls, calls_from
from cherdask.exposures.kernel_chain import run_chains
from cherdask.exposures.kernel_types import DISPERSION, SCALE, TRAITS, Components, Prior, Schedule, new_chain
from cherdask.exposures.misfit import channel_tallies, misfits
from cherdask.exposures.priors import Experience, Lessons, credible, priors_for
from cherdask.runtime.records import map_leaves
from cherdask.runtime.seeds import generator

# In sweeps.
_COLD_START, _WARM_START, _ROUND, _FINAL = 80, 12, 20, 400
_DRAWS = 400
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
    seed: int


@dataclass(frozen=True)
class Findings:
    calls: Calls
    dispersion: np.ndarray
    misfits: np.ndarray  # the spectrum is far from its reconstruction


@dataclass(frozen=True)
class Progress:
    """Where a block's chains stand after a run, what they teach, and after the last run what they found."""

    states: np.ndarray
    lessons: Lessons
    findings: Findings | None = None


def job_for(signatures: np.ndarray, patience: int, seed: int) -> Job:
    """`signatures` is (signature, channel). The stand-in for unknown ones is half their mean and half flat."""
    unknown = (signatures.mean(axis=0) + 1 / signatures.shape[1]) / 2
    profiles = (1 - _STRAY_SHARE) * np.vstack([signatures, unknown]) + _STRAY_SHARE * unknown
    units = profiles / np.linalg.norm(profiles, axis=1, keepdims=True)
    return Job(profiles, np.einsum("ic,jc->ij", units, units) ** 2 + _LEAST_LIKENESS, patience, seed)


def learn(
    tumours: Tumours, before: Progress | None, job: Job, experience: Experience, number: int, whole: bool
) -> Progress:
    """One round. Unless its lessons are to be `whole`, it teaches only the channels' biases."""
    schedule = Schedule(0 if before else _COLD_START * job.patience, _ROUND * job.patience)
    after, _, _ = _run(tumours, before, job, experience, schedule, 0, generator(job.seed, "learn", number))
    return Progress(after.states, Lessons(after.lessons.moments * whole, after.lessons.tallies))


def finish(tumours: Tumours, before: Progress | None, job: Job, experience: Experience) -> Progress:
    schedule = Schedule((_WARM_START if before else _COLD_START) * job.patience, _FINAL * job.patience)
    after, priors, draws = _run(tumours, before, job, experience, schedule, _DRAWS, generator(job.seed, "assign"))
    calls = map_leaves(lambda *values: np.stack(values), *map(calls_from, draws, tumours.counts.sum(axis=1)))
    far = misfits(tumours.counts, job.profiles[:-1], calls.exposure, np.exp(priors.centre[:, DISPERSION]))
    dispersion = np.exp(after.lessons.moments[:, 1, DISPERSION]) + experience.misfit
    return Progress(after.states, after.lessons, Findings(calls, dispersion, far))


def _run(
    tumours: Tumours,
    before: Progress | None,
    job: Job,
    experience: Experience,
    schedule: Schedule,
    draw_count: int,
    random: np.random.Generator,
) -> tuple[Progress, Prior, np.ndarray]:
    # Arrays that come from another process are read-only, and for those the kernel would be compiled again.
    counts, profiles, likeness = (np.array(each, order="C") for each in (tumours.counts, job.profiles, job.likeness))
    blank = Lessons.none(len(counts), *profiles.shape)
    priors = priors_for(experience, tumours.groups, counts, profiles, before.lessons if before else blank)
    states = before.states.copy() if before else _first_states(counts.sum(axis=1), priors)
    seeds = tumours.keys ^ random.integers(2**32, dtype=np.uint32)
    draws = np.zeros((len(counts), draw_count, len(profiles)), np.float32)
    components, chain = Components(profiles, likeness, experience.misfit), new_chain(*profiles.shape)
    run_chains(counts, components, priors, seeds, schedule, chain, states, blank.moments, draws)
    tallies = channel_tallies(counts, profiles, states, priors.bias, experience.misfit)
    return Progress(states, Lessons(credible(blank.moments, counts.sum(axis=1), experience), tallies)), priors, draws


def _first_states(totals: np.ndarray, priors: Prior) -> np.ndarray:
    """All is put down to an unknown signature, whose noise lets the first real ones in easily."""
    states = np.zeros(priors.centre.shape)
    states[:, -TRAITS - 1], states[:, SCALE] = totals, np.log(totals)
    states[:, DISPERSION] = priors.centre[:, DISPERSION]
    return states
