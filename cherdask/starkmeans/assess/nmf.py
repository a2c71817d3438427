"""Overlapping signatures of the same counts, by the code of `extract`, as a yardstick."""

from dataclasses import dataclass

import numpy as np

from cherdask.starkmeans.assess.weights import Clustering, cosines
from cherdask.starkmeans.points import unit_rows


@dataclass(frozen=True)
class Factorisation:
    nmf: list[str]
    nmf_signature: np.ndarray
    nmf_exposure: np.ndarray
    nmf_cosine: np.ndarray
    nmf_share: np.ndarray
    nmf_stability: np.ndarray
    nmf_mass: np.ndarray
    nmf_cluster_cosine: np.ndarray


def nmf_comparison(clustering: Clustering, seed: int) -> Factorisation:
    """With as many signatures as there are clusters."""
    # Loading these kernels takes longer than many a search.
    from cherdask.extraction.factorisation import plain_exposures
    from cherdask.extraction.restarts import find_signatures
    from cherdask.extraction.settings import MOST_SIGNATURES, Settings

    counts, clusters = clustering.counts, clustering.signatures
    found = find_signatures(counts, Settings(rank=min(clusters.shape[1], MOST_SIGNATURES), seed=seed))
    exposures = plain_exposures(counts, found.profiles)
    return Factorisation(
        nmf=[f"N{number}" for number in range(len(found.profiles))],
        nmf_signature=found.profiles.T,
        nmf_exposure=exposures,
        nmf_cosine=cosines(counts.T, exposures @ found.profiles),
        nmf_share=found.share,
        nmf_stability=found.agreement,
        nmf_mass=found.profiles @ (clusters > 0),
        nmf_cluster_cosine=unit_rows(found.profiles) @ unit_rows(clusters.T).T,
    )
