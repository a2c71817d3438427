"""The stages' findings, and the labelled dataset that holds them."""

from dataclasses import dataclass, is_dataclass
from typing import Any

import numpy as np
import xarray as xr

from cherdask.schema.signatures import SIGNATURES, numbering
from cherdask.starkmeans.assess.matches import Comparison
from cherdask.starkmeans.assess.nmf import Factorisation
from cherdask.starkmeans.assess.reconstruction import GroupFit, SampleFit
from cherdask.starkmeans.assess.samples import OddSamples
from cherdask.starkmeans.assess.scan import Scan
from cherdask.starkmeans.assess.stability import Stability
from cherdask.starkmeans.assess.structure import Evidence
from cherdask.starkmeans.assess.validation import Validation
from cherdask.starkmeans.assess.weights import Clustering
from cherdask.starkmeans.search.certainty import Certainty
from cherdask.starkmeans.search.target import Target
from cherdask.starkmeans.settings import WEIGHTINGS


@dataclass(frozen=True)
class Findings:
    """Past the first two, each stage's fields are variables of the schema, which says what they mean."""

    target: Target
    clustering: Clustering
    evidence: Evidence
    certainty: Certainty
    groups: GroupFit
    samples: SampleFit
    odd_samples: OddSamples
    comparison: Comparison | None
    scan: Scan | None
    stability: Stability | None
    validation: Validation | None
    nmf: Factorisation | None


def as_result(found: Findings, channels: np.ndarray, **attrs: Any) -> xr.Dataset:
    clustering, numbers = found.clustering, range(found.clustering.labels.max() + 1)
    variables = {
        "channel": channels,
        "partner": channels,
        "cluster": numbers,
        "cluster_name": [f"C{number}" for number in numbers],
        "clusters_sought": found.target.clusters,
        "plain": found.target.plain,
        "weighting": WEIGHTINGS,
        "weights": clustering.weights,
        "weight": clustering.weight,
        "signature": clustering.signatures,
        "empty": ~clustering.counts.any(axis=1),
    }
    for stage in (found.evidence, found.certainty, found.groups, found.samples, found.odd_samples):
        variables |= _variables(stage)
    variables |= _variables(found.comparison) | _variables(found.nmf) | _variables(found.scan, "scan_")
    variables |= _variables(found.stability, "stability_") | _variables(found.validation, "validation_")
    return SIGNATURES.build(variables | numbering(variables), **attrs)


def _variables(stage: Any, prefix: str = "") -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for name, value in vars(stage).items() if stage else ():
        variables |= _variables(value, prefix) if is_dataclass(value) else {prefix + name: value}
    return variables
