"""Short searches for each number of clusters around the chosen one."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist, squareform

from cherdask.runtime.graph import compute, gather, share, step
from cherdask.starkmeans.partitions import adjusted_rand_index, explained_share, silhouettes
from cherdask.starkmeans.points import distinct_rows
from cherdask.starkmeans.search.modes import Search, brief_modes
from cherdask.starkmeans.search.tally import Tally

_REACH = 8


@dataclass(frozen=True)
class Scan:
    k: np.ndarray
    found: np.ndarray
    share: np.ndarray
    consistency: np.ndarray
    explained: np.ndarray
    silhouette: np.ndarray
    ari: np.ndarray


def scan_clusters(points: np.ndarray, labels: np.ndarray, search: Search) -> Scan:
    most = min(search.clusters + _REACH, distinct_rows(points))
    data, reported, rows = share("points", points), share("labels", labels), []
    for k in range(max(2, search.clusters - _REACH), most + 1):
        tally = brief_modes(data, points.shape, replace(search.reseeded("scan", k), clusters=k))
        rows.append(step("describe", _describe, k, tally, data, reported))
    return compute("Scan", gather(rows))[0]


def _describe(k: int, tally: Tally, points: np.ndarray, reported: np.ndarray) -> Scan:
    labels, found = tally.winner, tally.winner.max() + 1
    agreements = [adjusted_rand_index(labels, other) for other in tally.partitions]
    return Scan(
        k=np.array([k]),
        found=np.array([found]),
        share=tally.counts[:1] / tally.counts.sum(),
        consistency=np.average(agreements, weights=tally.counts, keepdims=True),
        explained=np.array([explained_share(points, labels)]),
        silhouette=np.array([silhouettes(squareform(pdist(points)), labels).mean() if found > 1 else np.nan]),
        ari=np.array([adjusted_rand_index(reported, labels)]),
    )
