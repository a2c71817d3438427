"""Pools of tumours, from which the channels' biases are first learnt.

Were single tumours to start together with the priors, signatures that patch the biases would become common and stay
so. Were they to teach the biases first, a real signature that only many tumours can show would be taken for a bias.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from cherdask.exposures.blocks import Tumours
from cherdask.exposures.kernel_types import SCALE, TRAITS
from cherdask.exposures.knowledge import Knowledge
from cherdask.exposures.misfit import inexactness
from cherdask.exposures.priors import Experience, Lessons, experience_from

# In a pool of this many mutations, counting noise is well below the misfit of real tumours.
_POOL_MUTATIONS, _LEAST_POOLS, _MOST_POOLS = 20_000, 4, 24
# Signatures patch the part of a bias that a pool's peers have not taught it, and so hide it. That part falls as
# one over their number. With this factor for the fewest pools, 20 real genomes agree best with their whole cohort.
_HIDDEN_FROM_FEWEST = 4.0


def places_in_groups(tumours: Tumours) -> np.ndarray:
    """Each tumour's place in its group, in the order of their keys, which is as good as random."""
    order = np.lexsort((tumours.keys, tumours.groups))
    return (np.arange(len(order)) - np.searchsorted(tumours.groups[order], tumours.groups[order]))[np.argsort(order)]


def pooled(tumours: Tumours) -> Tumours:
    mutations = np.bincount(tumours.groups, tumours.counts.sum(axis=1))
    pools = np.clip(mutations // _POOL_MUTATIONS, _LEAST_POOLS, _MOST_POOLS).astype(int)
    labels = tumours.groups * _MOST_POOLS + places_in_groups(tumours) % pools[tumours.groups]
    firsts = np.unique(labels, return_index=True)[1]
    return Tumours(summed(tumours.counts, labels), tumours.groups[firsts], tumours.keys[firsts])


def summed(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The sums of the rows that share a label, in the labels' order."""
    rows = np.unique(labels, return_inverse=True)[1]
    adder = sparse.csc_array((np.ones(len(rows)), rows, np.arange(len(rows) + 1)))
    return (adder @ values.reshape(len(rows), -1)).reshape(-1, *values.shape[1:])


def experience_for_pools(knowledge: Knowledge, lent: Lessons, taught: Lessons) -> Experience:
    """Pools teach each other the biases, and nothing else."""
    return experience_from(knowledge, Lessons(np.zeros_like(lent.moments), lent.tallies + taught.tallies))


def experience_from_pools(knowledge: Knowledge, lent: Lessons, taught: Lessons) -> Experience:
    """At first, a tumour is given up to even odds of having what its group's pools have.

    Not where the signatures are inexact: what pools have is then as likely a patch, which the group would keep.
    """
    experience = experience_from(knowledge, Lessons(lent.moments, lent.tallies + taught.tallies))
    held = taught.moments[:, 0, :-TRAITS] / (taught.moments[:, 0, [SCALE]] + 1)
    misfit = experience.misfit * _hidden(taught.moments[:, 0, SCALE] + lent.moments[:, 0, SCALE])
    return replace(experience, misfit=misfit, rates=np.maximum(experience.rates, held / 2 * (1 - inexactness(misfit))))


def _hidden(teachers: np.ndarray) -> float:
    """The true misfit over the one seen, given how many pools and lent tumours taught each group its biases."""
    usual = np.average(teachers, weights=teachers)
    return float(np.interp(1 / usual, (1 / _MOST_POOLS, 1 / _LEAST_POOLS), (1, _HIDDEN_FROM_FEWEST)))


def experience_after_pools(knowledge: Knowledge, lessons: Lessons, first: Experience) -> Experience:
    """Single tumours may lower the misfit that their pools showed, but not raise it."""
    experience = experience_from(knowledge, lessons)
    return replace(experience, misfit=min(experience.misfit, first.misfit))
