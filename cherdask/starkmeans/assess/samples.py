"""The samples that deserve a second look."""

from dataclasses import dataclass

import numpy as np

from cherdask.starkmeans.cohort import Cohort

# Samples with fewer mutations are often equal by chance.
_DUPLICATE_MUTATIONS = 5
_HYPERMUTATED_FOLD = 5


@dataclass(frozen=True)
class OddSamples:
    duplicate_of: list[str]
    top_sample: list[str]
    top_sample_share: list[float]
    dominated: list[bool]


def odd_samples(cohort: Cohort) -> OddSamples:
    totals = cohort.sample_counts.sum(axis=0)
    order = np.lexsort((-totals, cohort.membership))
    members = np.split(order[cohort.membership[order] >= 0], np.cumsum(cohort.sizes)[:-1])
    return OddSamples(
        duplicate_of=_duplicates(cohort),
        top_sample=[cohort.samples[rows[0]] for rows in members],
        top_sample_share=[totals[rows[0]] / totals[rows].sum() for rows in members],
        dominated=[_dominates(totals[rows[0]], totals[rows[1:]]) for rows in members],
    )


def distinctive(cohort: Cohort) -> dict[str, bytes]:
    """The counts of each sample that has enough mutations to be recognised by them."""
    columns = zip(cohort.samples, cohort.sample_counts.T, strict=True)
    return {sample: counts.tobytes() for sample, counts in columns if counts.sum() >= _DUPLICATE_MUTATIONS}


def _duplicates(cohort: Cohort) -> list[str]:
    """For each sample, the first one before it with the same counts; otherwise an empty string."""
    seen: dict[bytes, str] = {}
    firsts = {sample: seen.setdefault(counts, sample) for sample, counts in distinctive(cohort).items()}
    return ["" if firsts.get(sample, sample) == sample else firsts[sample] for sample in cohort.samples]


def _dominates(top: float, others: np.ndarray) -> bool:
    """More than all the others together, and far more than a typical one: of two, one always has more."""
    return len(others) > 0 and top > others.sum() and top >= _HYPERMUTATED_FOLD * np.median(others)
