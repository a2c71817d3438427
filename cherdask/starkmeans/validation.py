"""The clustering against a catalogue that it has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from cherdask.starkmeans.fit import Clustering, group_fit
from cherdask.starkmeans.matrix import Cohort, choose_clusters, clustered_points, distinct_rows, varies
from cherdask.starkmeans.modes import Search, find_modes, is_clear


def validation_on(other: Cohort, clustering: Clustering, search: Search, *, same_k: bool) -> dict[str, Any]:
    """The fit of the fixed clusters and weights to the other cohort, and that cohort's own clustering."""
    found = group_fit(clustering, other, in_sample=False, seed=search.seed)
    found |= {"label": np.full(len(clustering.labels), -1), "clear": False, "ari": np.nan}
    if varies(other.counts):
        points = clustered_points(other.counts)
        clusters = min(search.clusters, distinct_rows(points)) if same_k else choose_clusters(points, None)
        tally = find_modes(points, replace(search, clusters=clusters), label="Validation")
        found["label"] = tally["partitions"][0]
        found["clear"] = is_clear(tally)
        found["ari"] = adjusted_rand_score(clustering.labels, found["label"])
    return {f"validation_{name}": values for name, values in found.items()}
