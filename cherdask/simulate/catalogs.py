"""Mutation catalogues with planted clusters of channels, or with planted signatures that overlap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.channels import CHANNELS
from cherdask.errors import InputError
from cherdask.io.catalogs import as_catalog

_GROUP_SPREAD, _SAMPLE_SPREAD, _DEPTH_SPREAD = 1.0, 0.3, 0.5
# Gamma shapes of a signature's channels: COSMIC's run from a few tall peaks to nearly flat.
_PEAKED, _FLAT = 0.15, 2.5
_SIZE_SPREAD, _SIGNATURES_OF_A_GROUP, _RARE_RATE = 0.6, 3, 0.02


@dataclass(frozen=True)
class SimulatedTumours:
    """A catalogue, its `signatures` (channels × signatures) and its true `exposures` (samples × signatures)."""

    catalog: xr.Dataset
    signatures: pd.DataFrame
    exposures: pd.DataFrame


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

    names = _sample_names(groups, samples_per_group)
    return as_catalog(pd.DataFrame(counts, index=channels, columns=names)), labels


def simulate_signatures(count: int = 8, *, channels: str = "SBS96", seed: int = 0) -> pd.DataFrame:
    """Overlapping signatures SIM1, SIM2, ... as channels × signatures. The first is flat, and the rest have peaks."""
    if channels not in CHANNELS or count < 1:
        raise InputError(f"Simulate at least one signature, on one of {', '.join(CHANNELS)}.")
    random = np.random.default_rng(seed)
    labels = list(CHANNELS[channels])
    shapes = np.geomspace(_PEAKED, 1, count)[random.permutation(count)]
    shapes[0] = _FLAT
    # Real signatures favour one or two of the six runs of channels that plots colour alike.
    favour = random.gamma(2 * shapes, size=(6, count)) + 0.02
    weights = random.gamma(shapes, size=(len(labels), count)) * favour[np.arange(len(labels)) * 6 // len(labels)]
    weights += 0.01 * weights.mean(axis=0)
    return pd.DataFrame(weights / weights.sum(axis=0), labels, [f"SIM{number + 1}" for number in range(count)])


def simulate_tumours(
    signatures: int | pd.DataFrame = 8,
    *,
    groups: int = 4,
    samples_per_group: int = 30,
    mutations: float = 5000,
    dispersion: float = 0.01,
    seed: int = 0,
) -> SimulatedTumours:
    """Tumours named `Type::id`, each a sparse mix of `signatures`: a table, or how many to simulate.

    All tumours have the first signature. The others are dealt out to the groups, where they are common; elsewhere
    they are rare. `mutations` is about the median per tumour. For `dispersion`, see `tumours_from`.
    """
    if min(groups, samples_per_group) < 1 or mutations <= 0:
        raise InputError("Simulate some groups, samples and mutations.")
    if not isinstance(signatures, pd.DataFrame):
        signatures = simulate_signatures(signatures, seed=seed)
    random = np.random.default_rng([seed, 1])
    count = signatures.shape[1]
    rates = np.full((groups, count), _RARE_RATE)
    dealt = np.resize(1 + random.permutation(count - 1), (groups, _SIGNATURES_OF_A_GROUP))
    np.put_along_axis(rates, dealt, random.uniform(0.4, 0.9, dealt.shape), axis=1)
    rates[:, 0] = 1
    typical = random.lognormal(0, _SIZE_SPREAD, rates.shape)
    typical *= mutations / (rates * typical).sum(axis=1, keepdims=True)

    sizes = random.lognormal(np.log(typical).repeat(samples_per_group, axis=0), _SIZE_SPREAD)
    sizes *= random.random(sizes.shape) < rates.repeat(samples_per_group, axis=0)
    sizes *= random.lognormal(0, _DEPTH_SPREAD, (len(sizes), 1))
    expected = pd.DataFrame(sizes, _sample_names(groups, samples_per_group), signatures.columns)
    return tumours_from(signatures, expected, dispersion=dispersion, seed=seed)


def tumours_from(
    signatures: pd.DataFrame, expected: pd.DataFrame, *, dispersion: float = 0.0, seed: int = 0
) -> SimulatedTumours:
    """Tumours drawn around the `expected` mutations (samples × signatures). Their exposures are those drawn.

    In each tumour, each signature's part of each channel varies by a gamma factor whose variance is `dispersion`.
    With 0, the counts are Poisson.
    """
    random = np.random.default_rng([seed, 2])
    counts = np.zeros((len(signatures), len(expected)))
    drawn = {}
    for name in expected:
        means = np.outer(signatures[name], expected[name])
        part = random.poisson(random.gamma(1 / dispersion, dispersion * means) if dispersion else means)
        counts += part
        drawn[name] = part.sum(axis=0)
    catalog = as_catalog(pd.DataFrame(counts, signatures.index, expected.index))
    return SimulatedTumours(catalog, signatures, pd.DataFrame(drawn, expected.index).loc[catalog["sample"].to_numpy()])


def _sample_names(groups: int, samples_per_group: int) -> list[str]:
    return [f"Type{g + 1:02}::S{s + 1:03}" for g in range(groups) for s in range(samples_per_group)]
