"""A clustering set against counts or reference signatures, and the samples that deserve a second look."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from cherdask.starkmeans.matrix import Cohort, centred_logs, unit_rows
from cherdask.starkmeans.partitions import indicator
from cherdask.starkmeans.settings import WEIGHTINGS
from cherdask.starkmeans.structure import unstructured_groups
from cherdask.starkmeans.weights import (
    chance_cosine,
    exposures,
    fit_statistics,
    reconstruction_cosine,
    within_correlations,
)

# Samples with fewer mutations are often equal by chance.
_DUPLICATE_MUTATIONS = 5
_HYPERMUTATED_FOLD = 5


@dataclass(frozen=True)
class Clustering:
    """A partition with its weights, and the pooled counts that they came from."""

    counts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    weighting: str

    @property
    def weight(self) -> np.ndarray:
        return self.weights[WEIGHTINGS.index(self.weighting)]

    @property
    def signatures(self) -> np.ndarray:
        return indicator(self.labels) * self.weight[:, None]


def group_fit(clustering: Clustering, cohort: Cohort, *, in_sample: bool, seed: int) -> dict[str, Any]:
    """How well the clustering fits each group of a cohort: its own, or another."""
    counts, labels = cohort.counts, clustering.labels
    logs = centred_logs(clustering.counts)
    elsewhere = logs.sum(axis=1, keepdims=True) - (logs if in_sample else np.zeros(counts.shape))
    return fit_statistics(counts, labels, clustering.weights) | {
        "group": cohort.groups,
        "group_samples": cohort.sizes,
        "counts": counts,
        "exposure": exposures(counts, labels),
        "cosine": reconstruction_cosine(counts, labels, clustering.weight),
        "chance_cosine": chance_cosine(clustering.counts, counts, labels, clustering.weighting, seed),
        "unstructured": unstructured_groups(counts, labels, elsewhere),
    }


def sample_fit(clustering: Clustering, cohort: Cohort) -> dict[str, Any]:
    counts = cohort.sample_counts
    return _top_samples(cohort) | {
        "sample": cohort.samples,
        "sample_group": cohort.sample_groups,
        "sample_exposure": exposures(counts, clustering.labels),
        "sample_cosine": reconstruction_cosine(counts, clustering.labels, clustering.weight),
        "duplicate_of": _duplicates(cohort),
    }


def reference_matches(reference: xr.Dataset, clustering: Clustering) -> dict[str, Any]:
    profiles = reference["counts"].to_numpy()
    profiles = profiles / profiles.sum(axis=0)
    return {
        "reference": reference["sample"].to_numpy(),
        "reference_signature": profiles,
        "reference_cosine": unit_rows(clustering.signatures.T) @ unit_rows(profiles.T).T,
        "reference_correlation": within_correlations(profiles, clustering.labels, clustering.weight).T,
    }


def distinctive(cohort: Cohort) -> dict[str, bytes]:
    """The counts of each sample that has enough mutations to be recognised by them."""
    columns = zip(cohort.samples, cohort.sample_counts.T, strict=True)
    return {sample: counts.tobytes() for sample, counts in columns if counts.sum() >= _DUPLICATE_MUTATIONS}


def _duplicates(cohort: Cohort) -> list[str]:
    """For each sample, the first one before it with the same counts; otherwise an empty string."""
    seen: dict[bytes, str] = {}
    firsts = {sample: seen.setdefault(counts, sample) for sample, counts in distinctive(cohort).items()}
    return ["" if firsts.get(sample, sample) == sample else firsts[sample] for sample in cohort.samples]


def _top_samples(cohort: Cohort) -> dict[str, Any]:
    totals = cohort.sample_counts.sum(axis=0)
    order = np.lexsort((-totals, cohort.membership))
    members = np.split(order[cohort.membership[order] >= 0], np.cumsum(cohort.sizes)[:-1])
    return {
        "top_sample": [cohort.samples[rows[0]] for rows in members],
        "top_sample_share": [totals[rows[0]] / totals[rows].sum() for rows in members],
        "dominated": [_dominates(totals[rows[0]], totals[rows[1:]]) for rows in members],
    }


def _dominates(top: float, others: np.ndarray) -> bool:
    """More than all the others together, and far more than a typical one: of two, one always has more."""
    return len(others) > 0 and top > others.sum() and top >= _HYPERMUTATED_FOLD * np.median(others)
