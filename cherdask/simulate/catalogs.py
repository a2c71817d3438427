"""Mutation catalogues with planted clusters of channels."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.channels import CHANNELS, as_catalog
from cherdask.errors import InputError

_GROUP_SPREAD, _SAMPLE_SPREAD, _DEPTH_SPREAD = 1.0, 0.3, 0.5


def simulate_catalog(
    *,
    clusters: int = 6,
    groups: int = 30,
    samples_per_group: int = 10,
    mutations: float = 5000,
    weight_spread: float = 0.2,
    seed: int = 0,
) -> tuple[xr.Dataset, np.ndarray]:
    """A catalogue of SBS96 counts with samples named `Type::id`, and each channel's planted cluster.

    Each group has its own mix of the clusters, and its samples vary a little about that mix. `mutations` is
    the median per sample: about 5,000 in a genome and 100 in an exome. `weight_spread` is the standard
    deviation of the log weights within a cluster. With one cluster all samples share one spectrum, so there
    is no structure to find. The labels are in the order of the catalogue's channels.
    """
    channels = sorted(CHANNELS["SBS96"])
    if not 1 <= clusters <= len(channels) or min(groups, samples_per_group) < 1 or mutations <= 0:
        raise InputError(f"Simulate 1 to {len(channels)} clusters, and some groups, samples and mutations.")
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(len(channels)) % clusters)
    weights = random.lognormal(0, weight_spread, len(channels))
    weights /= np.bincount(labels, weights)[labels]

    mixes = random.lognormal(0, _GROUP_SPREAD, (clusters, groups)).repeat(samples_per_group, axis=1)
    mixes *= random.lognormal(0, _SAMPLE_SPREAD, mixes.shape)
    depths = mutations * random.lognormal(0, _DEPTH_SPREAD, mixes.shape[1])
    counts = random.poisson(weights[:, None] * (mixes / mixes.sum(axis=0) * depths)[labels])

    names = [f"Type{g + 1:02}::S{s + 1:03}" for g in range(groups) for s in range(samples_per_group)]
    return as_catalog(pd.DataFrame(counts, index=channels, columns=names)), labels
