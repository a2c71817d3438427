"""Whether the counts hold anything to cluster.

k-means always returns clusters. On counts drawn from one uneven spectrum it even returns repeatable ones,
which are bands of channels of like abundance. So structure is tested apart from the clustering.
"""

from typing import Any

import numpy as np
from scipy.special import fdtrc

from cherdask.runtime.graph import batch, batch_size, compute, gather, share, spans
from cherdask.runtime.seeds import generator
from cherdask.runtime.tasks import Arrays
from cherdask.starkmeans.matrix import (
    NEGLIGIBLE,
    Cohort,
    centred_logs,
    correlation_eigenvalues,
    effective_rank,
    unit_rows,
)
from cherdask.starkmeans.partitions import indicator

NOISY = 0.3

# Catalogues summed by cancer type have some 30 to 40 columns.
_MOST_TYPES = 80
_STRUCTURE_LEVEL, _GROUP_LEVEL = 0.01, 0.001
_NULL_DRAWS = 299
_FIT_ROUNDS = 10
_SECONDS_PER_CELL = 4e-7


def evidence_in(cohort: Cohort, seed: int) -> dict[str, Any]:
    """The result's variables on whether there are clusters, and how many."""
    eigenvalues = correlation_eigenvalues(centred_logs(cohort.counts))
    noise, p_value = noise_share(cohort.counts, seed), structure_p(cohort.counts, seed)
    singles = (cohort.sizes == 1).mean() > 0.5
    return {
        "eigenvalue": eigenvalues,
        "effective_rank": effective_rank(eigenvalues),
        "noise_share": noise,
        "unpooled": singles and (len(cohort.groups) > _MOST_TYPES or noise > NOISY),
        "structure_p": p_value,
        "structured": p_value <= _STRUCTURE_LEVEL,
    }


def structure_p(counts: np.ndarray, seed: int) -> float:
    """The p-value against one spectrum for all groups, about which each count varies on its own.

    The null's counts are negative binomial, with the spectrum, the groups' depths and the dispersion
    fitted to the data. Two groups leave one degree of freedom per channel, too few to correlate.
    """
    counts = _without_empties(counts)
    if min(counts.shape) < 3:
        return np.nan
    means, dispersion = _fit_one_spectrum(counts)
    null = share("null", {"means": means, "dispersion": np.array(dispersion)})
    draws = spans(range(_NULL_DRAWS), batch_size(counts.size * _SECONDS_PER_CELL))
    (drawn,) = compute("Structure", gather([batch("null", _null_statistics, null, seed, span) for span in draws]))
    return (1 + (drawn["statistics"] >= _covariation(counts) - NEGLIGIBLE).sum()) / (1 + _NULL_DRAWS)


def noise_share(counts: np.ndarray, seed: int) -> float:
    """The share of a channel's variance in R' that is counting noise, averaged over the channels.

    The mutations are dealt into two halves, whose noise is independent; Spearman and Brown's formula
    turns the halves' correlation into the reliability of the whole.
    """
    whole = np.rint(counts).astype(np.int64)
    half = generator(seed, "halves").binomial(whole, 0.5)
    logs = (centred_logs(part)[counts.any(axis=1)] for part in (half, whole - half))
    first, second = (unit_rows(part - part.mean(axis=1, keepdims=True)) for part in logs)
    agreement = np.clip((first * second).sum(axis=1).mean(), 0, 1)
    return float((1 - agreement) / (1 + agreement))


def unstructured_groups(counts: np.ndarray, labels: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
    """The groups whose log counts follow neither the clusters nor, within them, the spectrum `elsewhere`.

    `elsewhere` holds, for each group, R' averaged over groups other than itself. The test is an F test.
    """
    logs, members = centred_logs(counts), indicator(labels)
    channels, clusters = members.shape
    freedom = channels - clusters - 1
    if freedom < 1:
        return np.zeros(counts.shape[1], bool)
    own, others = (part - ((members / members.sum(axis=0)).T @ part)[labels] for part in (logs, elsewhere))
    along = (own.T * unit_rows(others.T)).sum(axis=1).clip(min=0)
    residual = np.maximum((own**2).sum(axis=0) - along**2, NEGLIGIBLE)
    explained = np.maximum((logs**2).sum(axis=0) - residual, 0)
    return fdtrc(clusters, freedom, explained / clusters / (residual / freedom)) > _GROUP_LEVEL


def _null_statistics(null: Arrays, seed: int, draws: range) -> Arrays:
    means, dispersion = null["means"], float(null["dispersion"])
    statistics = np.empty(len(draws))
    for place, draw in enumerate(draws):
        random = generator(seed, "null", draw)
        rates = means * random.gamma(1 / dispersion, dispersion, means.shape) if dispersion else means
        statistics[place] = _covariation(_without_empties(random.poisson(rates).astype(float)))
    return {"statistics": statistics}


def _without_empties(counts: np.ndarray) -> np.ndarray:
    return counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]


def _covariation(counts: np.ndarray) -> float:
    """The mean squared correlation between two channels' departures from the common spectrum."""
    if min(counts.shape) < 2:
        return 1.0
    means, dispersion = _fit_one_spectrum(counts)
    residuals = (counts - means) / np.sqrt(means * (1 + dispersion * means))
    # Ranks within each group keep outliers, or a group that is merely noisier, from passing for a pattern.
    ranks = residuals.argsort(axis=0, kind="stable").argsort(axis=0) - (len(counts) - 1) / 2
    rows = unit_rows(ranks - ranks.mean(axis=1, keepdims=True))
    products = rows.T @ rows if rows.shape[1] < len(rows) else rows @ rows.T
    return float(((products**2).sum() - (rows**2).sum()) / (len(rows) * (len(rows) - 1)))


def _fit_one_spectrum(counts: np.ndarray) -> tuple[np.ndarray, float]:
    """Means spectrum × depth, and the dispersion φ in variance = mean + φ mean², by quasi-likelihood."""
    spectrum, depths = counts.sum(axis=1) / counts.sum(), counts.sum(axis=0)
    freedom, dispersion = (len(spectrum) - 1) * (len(depths) - 1), 0.0
    for _ in range(_FIT_ROUNDS):
        means = np.outer(spectrum, depths)
        weights = 1 / (1 + dispersion * means)
        squares = (counts - means) ** 2 * weights
        chi_squared = (squares / means).sum()
        if not dispersion and chi_squared <= freedom:
            break
        # Newton's step towards chi_squared = freedom, on the reciprocal, which is nearly linear in φ.
        dispersion = max(dispersion + (chi_squared / freedom - 1) * chi_squared / (squares * weights).sum(), 0)
        weights = 1 / (1 + dispersion * means)
        spectrum = (weights * counts).sum(axis=1) / (weights @ depths)
        depths = (weights * counts).sum(axis=0) / (spectrum @ weights)
    return np.outer(spectrum, depths), dispersion
