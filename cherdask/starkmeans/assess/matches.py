"""Clusters set against reference signatures, and which likenesses mean something."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import betainc

from cherdask.starkmeans.assess.weights import Clustering, within_correlations
from cherdask.starkmeans.points import unit_rows

FEWEST_CHANNELS = 3  # Fewer have no shape: they resemble any reference with a peak there.
# At these cosines the cluster accounts for a half, and a quarter, of the reference's sum of squares.
_LEAST_ALONE, _LEAST_IF_CORRELATED = 0.5**0.5, 0.5
_LEVEL = 0.05


@dataclass(frozen=True)
class Comparison:
    reference: np.ndarray
    reference_signature: np.ndarray
    reference_cosine: np.ndarray
    reference_correlation: np.ndarray


def comparison_with(reference: xr.Dataset, clustering: Clustering) -> Comparison:
    profiles = reference["counts"].to_numpy()
    profiles = profiles / profiles.sum(axis=0)
    return Comparison(
        reference=reference["sample"].to_numpy(),
        reference_signature=profiles,
        reference_cosine=unit_rows(clustering.signatures.T) @ unit_rows(profiles.T).T,
        reference_correlation=within_correlations(profiles, clustering.labels, clustering.weight).T,
    )


def counted_channels(result: xr.Dataset) -> np.ndarray:
    """Each cluster's channels that have mutations. Here and below, the result is `arranged`."""
    return np.bincount(result["label"].to_numpy(), ~result["empty"].to_numpy())


def alike(result: xr.Dataset) -> np.ndarray:
    """Clusters × references: the pairs whose cosine is high, and whose shapes within the cluster are not opposed."""
    return _overlapping(result, _LEAST_ALONE) & ~(result["reference_correlation"].to_numpy() < 0)


def correlated(result: xr.Dataset) -> np.ndarray:
    """The pairs that correlate within the cluster more than the best of so many references would by chance."""
    correlation = result["reference_correlation"].to_numpy().clip(min=0)
    freedom = np.maximum(counted_channels(result) - 2, 1)[:, None]
    one_sided_p = betainc(freedom / 2, 0.5, 1 - correlation**2) / 2
    return _overlapping(result, _LEAST_IF_CORRELATED) & (one_sided_p * result.attrs["sizes"]["reference"] <= _LEVEL)


def _overlapping(result: xr.Dataset, least: float) -> np.ndarray:
    return (result["reference_cosine"].to_numpy() >= least) & (counted_channels(result) >= FEWEST_CHANNELS)[:, None]
