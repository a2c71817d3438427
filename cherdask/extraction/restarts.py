"""The Dask graph: batches of restarts, gathered and reduced to their consensus, until that is clear."""

from dataclasses import dataclass

import numpy as np

from cherdask.errors import InputError
from cherdask.extraction.cohort import Cohort
from cherdask.extraction.consensus import FOLDS, Candidates, Consensus, consensus_of
from cherdask.extraction.overlap import merged, parted
from cherdask.extraction.search import filled_up, search
from cherdask.extraction.settings import LOOKS, MOST_SIGNATURES, Settings
from cherdask.runtime.graph import batch, batch_size, compute, concatenate, gather, share, spans
from cherdask.runtime.memory import check_worker_memory
from cherdask.runtime.seeds import generator
from cherdask.runtime.work import one_blas_thread
from cherdask.words import counted

LEAST_TUMOURS = 3

_ALIKE_BY_CHANCE = 20  # Tumours with fewer mutations may have the same counts without being copies.
_SECONDS, _SECONDS_PER_CELL = 0.1, 2e-5
# Of one restart: for each count, and for each pair of signatures in each tumour and channel.
_BYTES_PER_CELL, _BYTES_PER_PAIR, _LIKELY_RANK = 150, 25, 50


@dataclass(frozen=True)
class Problem:
    counts: np.ndarray  # (channel, tumour), sorted by group
    groups: np.ndarray
    fixed: np.ndarray  # (signature, channel)


def check_size(channels: int, tumours: int, rank: int | None) -> None:
    if tumours < LEAST_TUMOURS:
        raise InputError(
            f"Signatures are found from how tumours differ, and the catalogue has {counted(tumours, 'tumour')} with "
            f"mutations. Give {LEAST_TUMOURS} at the very least, or look for known signatures with `assign`."
        )
    if rank and rank > min(channels, tumours):
        raise InputError(
            f"{counted(tumours, 'tumour')} and {counted(channels, 'channel')} cannot show {rank:,} signatures. "
            "Ask for fewer, or leave out --rank."
        )


def find_signatures(
    counts: np.ndarray, settings: Settings, *, groups: np.ndarray | None = None, fixed: np.ndarray | None = None
) -> Consensus:
    """The signatures, besides those `fixed`, in channels × tumours that all have mutations. `groups` are numbers."""
    groups = np.zeros(counts.shape[1], int) if groups is None else groups
    fixed = np.empty((0, len(counts))) if fixed is None else fixed
    pairs = (len(fixed) + (settings.rank or _LIKELY_RANK)) ** 2 * sum(counts.shape)
    each_task = _BYTES_PER_CELL * counts.size + _BYTES_PER_PAIR * pairs
    check_worker_memory("Extracting signatures from these tumours", shared=counts.nbytes, each_task=each_task)
    order = np.lexsort((*counts, groups))  # The result must not depend on the tumours' names or order.
    # A copy of a tumour would confirm that tumour's noise as a signature.
    copies = ~np.diff(counts[:, order], axis=1, prepend=-1).any(axis=0)
    order = order[~copies | (counts[:, order].sum(axis=0) < _ALIKE_BY_CHANCE)]
    problem = share("tumours", Problem(counts[:, order], groups[order], fixed))
    size = batch_size(_SECONDS + _SECONDS_PER_CELL * counts.size)

    parts: list[Candidates] = []
    looks = (settings.restarts,) if settings.restarts else LOOKS
    for done, wanted in zip((0, *looks), looks, strict=False):
        numbers = spans(range(done, wanted), size)
        batches = [batch("restart", _restarts, problem, settings.rank, settings.seed, span) for span in numbers]
        parts += compute("Extracting", gather(batches))
        with one_blas_thread():
            consensus = consensus_of(concatenate(*parts), settings.rank, least=0 if len(fixed) else 1)
        if consensus.clear:
            break
    return consensus


def _restarts(problem: Problem, rank: int | None, seed: int, numbers: range) -> Candidates:
    return concatenate(*(_restart(problem, rank, seed, number) for number in numbers))


def _restart(problem: Problem, rank: int | None, seed: int, number: int) -> Candidates:
    """Without one fold of the tumours, so that agreement between restarts says something about other cohorts."""
    tumours = len(problem.groups)
    folds = generator(seed, "folds", number // FOLDS).permutation(tumours) % FOLDS
    kept = (folds != number % FOLDS) | (tumours < FOLDS)
    cohort = Cohort.of(problem.counts[:, kept], problem.groups[kept])
    random = generator(seed, "restart", number)
    fit = search(cohort, problem.fixed, rank or MOST_SIGNATURES, random)
    # A private signature stays in the fit, where it keeps its tumour from bending the others.
    supported = fit.signatures.held + np.flatnonzero(~fit.private())
    fit = filled_up(fit, rank, random) if rank else fit
    profiles, sizes, held = parted(fit), fit.shares.mean(axis=1), fit.signatures.held
    profiles, sizes, rows = (profiles, sizes, np.arange(fit.rank)) if rank else merged(profiles, sizes, held)
    free = rows[held:]
    return Candidates(
        restart=np.full(len(free), number),
        profiles=profiles[held:],
        root_errors=fit.root_errors()[free],
        sizes=sizes[held:],
        supported=np.isin(free, supported),
        done=np.array([number]),
    )
