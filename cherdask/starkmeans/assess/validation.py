"""The clustering against a catalogue that it has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from cherdask.starkmeans.assess.reconstruction import GroupFit, group_fit
from cherdask.starkmeans.assess.weights import Clustering
from cherdask.starkmeans.cohort import Cohort
from cherdask.starkmeans.partitions import adjusted_rand_index
from cherdask.starkmeans.points import clustered_points, distinct_rows, varies
from cherdask.starkmeans.search.modes import Search, find_modes
from cherdask.starkmeans.search.target import target_in_counts


@dataclass(frozen=True)
class Validation:
    """The fit of the fixed clusters and weights to the other cohort, and that cohort's own clustering."""

    fit: GroupFit
    label: np.ndarray
    clear: bool = False
    ari: float = np.nan


def validation_on(other: Cohort, clustering: Clustering, search: Search, asked: int | None) -> Validation:
    fit = group_fit(clustering, other, in_sample=False, seed=search.seed)
    if not varies(other.counts):
        return Validation(fit, np.full(len(clustering.labels), -1))
    target = target_in_counts(other.counts, asked and min(asked, distinct_rows(clustered_points(other.counts))))
    tally = find_modes(target.points, replace(search, clusters=target.clusters), label="Validation")
    return Validation(fit, tally.winner, tally.clear, adjusted_rand_index(clustering.labels, tally.winner))
