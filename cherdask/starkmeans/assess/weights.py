"""The weights within clusters, and how well they fit counts."""

from dataclasses import dataclass

import numpy as np

from cherdask.runtime.records import map_leaves
from cherdask.runtime.seeds import generator
from cherdask.starkmeans.partitions import indicator
from cherdask.starkmeans.points import centred_logs, row_scales, unit_rows
from cherdask.starkmeans.settings import WEIGHTINGS

_SHUFFLES = 20


@dataclass(frozen=True)
class Clustering:
    """A partition with its weights under each weighting, and the pooled counts that they came from."""

    counts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    weighting: str

    @property
    def weight(self) -> np.ndarray:
        return self.weights[WEIGHTINGS.index(self.weighting)]

    @property
    def signatures(self) -> np.ndarray:
        return indicator(self.labels) * self.weight[:, None]


@dataclass(frozen=True)
class FitStatistics:
    """The paper's measures of fit."""

    within_correlation: np.ndarray
    overall_correlation: np.ndarray
    r2: np.ndarray
    adjusted_r2: np.ndarray
    f_statistic: np.ndarray


def all_weights(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    logs = centred_logs(counts)
    return np.array([_weights(logs, labels, weighting) for weighting in WEIGHTINGS])


def fit_statistics(counts: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> FitStatistics:
    """For each weighting (a row of `weights`) and each column of `counts`."""
    each = [_statistics(counts, labels, *pair) for pair in zip(weights, WEIGHTINGS, strict=True)]
    return map_leaves(lambda *rows: np.array(rows), *each)


def cluster_counts(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Columns × clusters: the mutations in each cluster's channels."""
    return counts.T @ indicator(labels)


def reconstruction_cosine(counts: np.ndarray, labels: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return cosines(counts.T, cluster_counts(counts, labels)[:, labels] * weight)


def chance_cosine(clustering: Clustering, counts: np.ndarray, seed: int) -> np.ndarray:
    """How well random clusters of the same sizes, with weights of their own, reconstruct `counts`."""
    logs = centred_logs(clustering.counts)
    shuffles = (generator(seed, "chance", index).permutation(clustering.labels) for index in range(_SHUFFLES))
    return np.mean(
        [reconstruction_cosine(counts, s, _weights(logs, s, clustering.weighting)) for s in shuffles], axis=0
    )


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


def _weights(logs: np.ndarray, labels: np.ndarray, weighting: str) -> np.ndarray:
    """Each channel's slope on its cluster's profile, scaled to sum to 1 within the cluster."""
    slopes = (np.exp(logs) * _paper_exposures(logs, labels, weighting)[labels]).sum(axis=1)
    return slopes / np.bincount(labels, slopes)[labels]


def _statistics(counts: np.ndarray, labels: np.ndarray, weight: np.ndarray, weighting: str) -> FitStatistics:
    logs = centred_logs(counts)
    levels, basis = np.exp(logs), indicator(labels) * weight[:, None]
    channels, clusters = basis.shape
    # The columns of `basis` are orthogonal, so least squares works one cluster at a time.
    residuals = levels - basis @ (basis.T @ levels / (basis**2).sum(axis=0)[:, None])
    unexplained = (residuals**2).sum(axis=0) / (levels**2).sum(axis=0)
    freedom = (channels - clusters) or np.nan
    with np.errstate(divide="ignore"):
        f_statistic = (1 - unexplained) / clusters / (unexplained / freedom)
    return FitStatistics(
        within_correlation=within_correlations(levels, labels, weight),
        overall_correlation=correlations(levels.T, _paper_fit(logs, labels, weight, weighting).T),
        r2=1 - unexplained,
        adjusted_r2=1 - unexplained * channels / freedom,
        f_statistic=f_statistic,
    )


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
