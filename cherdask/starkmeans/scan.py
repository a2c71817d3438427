"""Short searches for each number of clusters around the chosen one."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from cherdask.runtime.graph import compute, share, step
from cherdask.runtime.tasks import Arrays
from cherdask.starkmeans.matrix import distinct_rows
from cherdask.starkmeans.modes import Search, brief_modes
from cherdask.starkmeans.partitions import explained_share, silhouettes

_REACH = 8


def scan_clusters(points: np.ndarray, labels: np.ndarray, search: Search) -> dict[str, Any]:
    most = min(search.clusters + _REACH, distinct_rows(points))
    sought = range(max(2, search.clusters - _REACH), most + 1)
    data, reported = share("points", {"points": points}), share("labels", {"labels": labels})
    tallies = (brief_modes(data, points.shape, replace(search.reseeded("scan", k), clusters=k)) for k in sought)
    rows = compute("Scan", *(step("describe", _describe, tally, data, reported) for tally in tallies))
    return {"scan_k": list(sought)} | {name: [row[name] for row in rows] for name in rows[0]}


def _describe(tally: Arrays, data: Arrays, reported: Arrays) -> dict[str, float]:
    points, labels, counts = data["points"], tally["partitions"][0], tally["counts"]
    found = int(labels.max()) + 1
    agreements = [adjusted_rand_score(labels, other) for other in tally["partitions"]]
    return {
        "scan_found": found,
        "scan_share": counts[0] / counts.sum(),
        "scan_consistency": np.average(agreements, weights=counts),
        "scan_explained": explained_share(points, labels),
        "scan_silhouette": silhouettes(squareform(pdist(points)), labels).mean() if found > 1 else np.nan,
        "scan_ari": adjusted_rand_score(reported["labels"], labels),
    }
