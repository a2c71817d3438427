"""The weights within clusters, and how well they fit counts."""

import numpy as np

from cherdask.runtime.seeds import generator
from cherdask.runtime.tasks import Arrays
from cherdask.starkmeans.matrix import centred_logs, row_scales, unit_rows
from cherdask.starkmeans.partitions import indicator
from cherdask.starkmeans.settings import WEIGHTINGS

_SHUFFLES = 20


def cluster_weights(counts: np.ndarray, labels: np.ndarray, weighting: str) -> np.ndarray:
    """Each channel's slope on its cluster's exposure, scaled to sum to 1 within the cluster."""
    logs = centred_logs(counts)
    slopes = (np.exp(logs) * _paper_exposures(logs, labels, weighting)[labels]).sum(axis=1)
    return slopes / np.bincount(labels, slopes)[labels]


def all_weights(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.array([cluster_weights(counts, labels, weighting) for weighting in WEIGHTINGS])


def fit_statistics(counts: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Arrays:
    """The paper's measures of fit for each weighting (a row of `weights`) and each column of `counts`."""
    each = [_statistics(counts, labels, *pair) for pair in zip(weights, WEIGHTINGS, strict=True)]
    return {name: np.array([statistics[name] for statistics in each]) for name in each[0]}


def exposures(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Columns × clusters. As clusters do not overlap, the likeliest exposure is a plain sum of mutations."""
    return counts.T @ indicator(labels)


def reconstruction_cosine(counts: np.ndarray, labels: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return cosines(counts.T, exposures(counts, labels)[:, labels] * weight)


def chance_cosine(
    trained_on: np.ndarray, counts: np.ndarray, labels: np.ndarray, weighting: str, seed: int
) -> np.ndarray:
    """How well random clusters of the same sizes, with weights of their own, reconstruct `counts`."""
    shuffles = (generator(seed, "chance", index).permutation(labels) for index in range(_SHUFFLES))
    found = [reconstruction_cosine(counts, s, cluster_weights(trained_on, s, weighting)) for s in shuffles]
    return np.mean(found, axis=0)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Along the last axis; NaN where either is all zeros."""
    first, second = unit_rows(first), unit_rows(second)
    defined = first.any(axis=-1) & second.any(axis=-1)
    return np.where(defined, (first * second).sum(axis=-1).clip(-1, 1), np.nan)


def correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Along the last axis; NaN where either is constant, and under 3 values, which always give 1 or -1."""
    found = cosines(first - first.mean(axis=-1, keepdims=True), second - second.mean(axis=-1, keepdims=True))
    return found if first.shape[-1] > 2 else np.full_like(found, np.nan)


def within_correlations(spectra: np.ndarray, labels: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Columns × clusters: the correlation with the weights, over the cluster's channels."""
    clusters = (labels == cluster for cluster in range(labels.max() + 1))
    return np.column_stack([correlations(spectra[inside].T, weight[inside]) for inside in clusters])


def _statistics(counts: np.ndarray, labels: np.ndarray, weight: np.ndarray, weighting: str) -> Arrays:
    logs = centred_logs(counts)
    levels, basis = np.exp(logs), indicator(labels) * weight[:, None]
    channels, clusters = basis.shape
    # The columns of `basis` are orthogonal, so least squares works one cluster at a time.
    residuals = levels - basis @ (basis.T @ levels / (basis**2).sum(axis=0)[:, None])
    unexplained = (residuals**2).sum(axis=0) / (levels**2).sum(axis=0)
    freedom = (channels - clusters) or np.nan
    with np.errstate(divide="ignore"):
        f_statistic = (1 - unexplained) / clusters / (unexplained / freedom)
    return {
        "within_correlation": within_correlations(levels, labels, weight),
        "overall_correlation": correlations(levels.T, _paper_fit(logs, labels, weight, weighting).T),
        "r2": 1 - unexplained,
        "adjusted_r2": 1 - unexplained * channels / freedom,
        "f_statistic": f_statistic,
    }


def _paper_fit(logs: np.ndarray, labels: np.ndarray, weight: np.ndarray, weighting: str) -> np.ndarray:
    """Weights times exposures, each exposure taking up the factor that scaled its weights to sum to 1."""
    exposure = _paper_exposures(logs, labels, weighting)
    factors = (exposure * (indicator(labels).T @ np.exp(logs))).sum(axis=1) / (exposure**2).sum(axis=1)
    return weight[:, None] * (exposure * factors[:, None])[labels]


def _paper_exposures(logs: np.ndarray, labels: np.ndarray, weighting: str) -> np.ndarray:
    """H, clusters × groups, up to a factor for each cluster, which cancels wherever H is used."""
    geometric, members = weighting.startswith("geometric"), indicator(labels)
    averaged = logs if geometric else np.exp(logs)
    mixing = members / row_scales(averaged)[:, None] if weighting.endswith("normalised") else members
    means = (mixing / mixing.sum(axis=0)).T @ averaged
    return np.exp(means) if geometric else means
