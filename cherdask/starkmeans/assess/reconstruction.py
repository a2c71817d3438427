"""How well a clustering reconstructs counts."""

from dataclasses import dataclass

import numpy as np

from cherdask.starkmeans.assess.structure import unstructured_groups
from cherdask.starkmeans.assess.weights import (
    Clustering,
    FitStatistics,
    chance_cosine,
    cluster_counts,
    fit_statistics,
    reconstruction_cosine,
)
from cherdask.starkmeans.cohort import Cohort
from cherdask.starkmeans.points import centred_logs


@dataclass(frozen=True)
class GroupFit:
    group: np.ndarray
    group_samples: np.ndarray
    counts: np.ndarray
    exposure: np.ndarray
    cosine: np.ndarray
    chance_cosine: np.ndarray
    unstructured: np.ndarray
    statistics: FitStatistics


@dataclass(frozen=True)
class SampleFit:
    sample: np.ndarray
    sample_group: np.ndarray
    sample_exposure: np.ndarray
    sample_cosine: np.ndarray


def group_fit(clustering: Clustering, cohort: Cohort, *, in_sample: bool, seed: int) -> GroupFit:
    """How well the clustering fits each group of a cohort: its own, or another."""
    counts, labels = cohort.counts, clustering.labels
    logs = centred_logs(clustering.counts)
    elsewhere = logs.sum(axis=1, keepdims=True) - (logs if in_sample else np.zeros(counts.shape))
    return GroupFit(
        group=cohort.groups,
        group_samples=cohort.sizes,
        counts=counts,
        exposure=cluster_counts(counts, labels),
        cosine=reconstruction_cosine(counts, labels, clustering.weight),
        chance_cosine=chance_cosine(clustering, counts, seed),
        unstructured=unstructured_groups(counts, labels, elsewhere),
        statistics=fit_statistics(counts, labels, clustering.weights),
    )


def sample_fit(clustering: Clustering, cohort: Cohort) -> SampleFit:
    return SampleFit(
        sample=cohort.samples,
        sample_group=cohort.sample_groups,
        sample_exposure=cluster_counts(cohort.sample_counts, clustering.labels),
        sample_cosine=reconstruction_cosine(cohort.sample_counts, clustering.labels, clustering.weight),
    )
