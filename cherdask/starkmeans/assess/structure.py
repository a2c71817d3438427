"""Whether the counts hold anything to cluster.

k-means always returns clusters. On counts drawn from one uneven spectrum it even returns repeatable ones,
which are bands of channels of like abundance. So structure is tested apart from the clustering.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from cherdask.runtime.graph import batch, batch_size, compute, gather, share, spans
from cherdask.runtime.seeds import generator
from cherdask.starkmeans.cohort import Cohort
from cherdask.starkmeans.partitions import indicator
from cherdask.starkmeans.points import (
    NEGLIGIBLE,
    centred_logs,
    correlation_eigenvalues,
    effective_rank,
    unit_rows,
)
from cherdask.starkmeans.settings import MOST_TYPES

NOISY = 0.3

_STRUCTURE_LEVEL, _GROUP_LEVEL = 0.01, 0.001
_LOOKS = (19, 59, 139, 299)  # numbers of null catalogues after which the test may end
_ENOUGH_HITS = 10  # null statistics as large as the observed one, at which Besag and Clifford's test stops
# From this many channels and groups the null statistic is near normal, and ten deviations estimated from 19 draws
# are exceeded by chance less than once in a million.
_NEAR_NORMAL, _OVERWHELMING = 10, 10
_GLANCED_GROUPS = 250  # where real tumours already show overwhelming structure
_FIT_ROUNDS, _FIT_TOLERANCE = 10, 1e-4
# Groups differ in their noise if this share have a chi-squared so many standard errors out: thrice what chance gives.
_MANY_UNLIKE, _UNLIKE_ERRORS = 0.15, 2
# Among fewer groups, their own dispersions would take up real structure.
_FEWEST_UNLIKE = 10
# No group's dispersion is under this share of the common one, or the spectrum could become that group's own.
_LEAST_OWN_SHARE = 0.01
_SECONDS_PER_CELL = 4e-7


@dataclass(frozen=True)
class Evidence:
    """Whether there are clusters, and how many."""

    eigenvalue: np.ndarray
    effective_rank: float
    noise_share: float
    unpooled: bool
    structure_p: float
    structured: bool

    @property
    def structureless(self) -> bool:
        """Tested, and found wanting."""
        return self.structure_p > _STRUCTURE_LEVEL


@dataclass(frozen=True)
class _OneSpectrum:
    means: np.ndarray
    dispersion: np.ndarray  # φ in variance = mean + φ mean²: one for all groups, or one for each


def evidence_in(cohort: Cohort, seed: int) -> Evidence:
    eigenvalues = correlation_eigenvalues(centred_logs(cohort.counts))
    noise, p_value = noise_share(cohort.counts, seed), structure_p(cohort.counts, seed)
    singles = (cohort.sizes == 1).mean() > 0.5
    return Evidence(
        eigenvalue=eigenvalues,
        effective_rank=effective_rank(eigenvalues),
        noise_share=noise,
        unpooled=singles and (len(cohort.groups) > MOST_TYPES or noise > NOISY),
        structure_p=p_value,
        structured=p_value <= _STRUCTURE_LEVEL,
    )


def structure_p(counts: np.ndarray, seed: int) -> float:
    """The p-value against one spectrum for all groups, about which each count varies on its own.

    The null's counts are negative binomial, with the spectrum, the groups' depths and their dispersions
    fitted to the data. Two groups leave one degree of freedom per channel, too few to correlate.
    """
    counts, least_p = _without_empties(counts), 1 / (1 + _LOOKS[-1])
    if min(counts.shape) < 3:
        return np.nan
    if counts.shape[1] > 2 * _GLANCED_GROUPS:
        some = _without_empties(generator(seed, "glance").choice(counts, _GLANCED_GROUPS, replace=False, axis=1))
        if _is_overwhelming(_covariation(some), next(_null_statistics(some, seed)), some.shape):
            return least_p
    observed = _covariation(counts)
    for drawn in _null_statistics(counts, seed):
        (hits,) = np.nonzero(drawn >= observed - NEGLIGIBLE)
        if len(hits) >= _ENOUGH_HITS:
            return _ENOUGH_HITS / (1 + hits[_ENOUGH_HITS - 1])
        if _is_overwhelming(observed, drawn, counts.shape):
            break
    return (1 + len(hits)) * least_p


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


def _is_overwhelming(observed: float, drawn: np.ndarray, shape: tuple[int, ...]) -> bool:
    return min(shape) >= _NEAR_NORMAL and observed > drawn.mean() + _OVERWHELMING * drawn.std(ddof=1) + NEGLIGIBLE


def _null_statistics(counts: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """At each look, the statistics of all null catalogues so far."""
    null, drawn = share("null", _fit_one_spectrum(counts)), np.empty(0)
    for look in _LOOKS:
        draws = spans(range(len(drawn), look), batch_size(counts.size * _SECONDS_PER_CELL))
        drawn = np.append(
            drawn, compute("Structure", gather([batch("null", _draw, null, seed, span) for span in draws]))
        )
        yield drawn


def _draw(null: _OneSpectrum, seed: int, draws: range) -> np.ndarray:
    statistics = np.empty(len(draws))
    for place, draw in enumerate(draws):
        random, spread = generator(seed, "null", draw), null.dispersion
        rates = null.means * random.gamma(1 / spread, spread, null.means.shape) if spread.any() else null.means
        statistics[place] = _covariation(_without_empties(random.poisson(rates).astype(float)))
    return statistics


def _without_empties(counts: np.ndarray) -> np.ndarray:
    return counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]


def _covariation(counts: np.ndarray) -> float:
    """The mean squared correlation between two channels' departures from the common spectrum."""
    if min(counts.shape) < 2:
        return 1.0
    null = _fit_one_spectrum(counts)
    residuals = (counts - null.means) / np.sqrt(null.means * (1 + null.dispersion * null.means))
    # Ranks within each group keep outliers, or a group that is merely noisier, from passing for a pattern.
    ranks = _ranks(residuals.T).T
    rows = unit_rows(ranks - ranks.mean(axis=1, keepdims=True))
    products = rows.T @ rows if rows.shape[1] < len(rows) else rows @ rows.T
    return float(((products**2).sum() - (rows**2).sum()) / (len(rows) * (len(rows) - 1)))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Within each row, with ties in order. A plain sort of keys that end in their place is the fastest stable one."""
    places, keys = np.arange(values.shape[1]), values.astype(np.float32, order="C").view(np.int32).astype(np.int64)
    keys = np.where(keys < 0, -(keys & (2**31 - 1)), keys) << 32 | places  # A float's first bit is its sign.
    keys.sort()
    ranks = np.empty(keys.shape)
    np.put_along_axis(ranks, keys & (2**32 - 1), places, axis=1)
    return ranks


def _fit_one_spectrum(counts: np.ndarray) -> _OneSpectrum:
    """Means spectrum × depth, and the dispersions, by quasi-likelihood.

    Where groups differ in their noise, each gets its own. Otherwise the noisy ones would blur the spectrum, and the
    quiet ones would all depart from it in the same way.
    """
    channels, groups = counts.shape
    freedom, means = (channels - 1) * (groups - 1) / groups, np.outer(counts.sum(axis=1), counts.sum(axis=0))
    shared, chi_squared = _refit(counts, _OneSpectrum(means / counts.sum(), np.zeros(1)), freedom, least=0)
    unlike = np.abs(chi_squared - freedom) > _UNLIKE_ERRORS * np.sqrt(2 * freedom)
    if not shared.dispersion.any() or groups < _FEWEST_UNLIKE or unlike.mean() < _MANY_UNLIKE:
        return shared
    each = _OneSpectrum(shared.means, shared.dispersion.repeat(groups))
    return _refit(counts, each, freedom, least=_LEAST_OWN_SHARE * shared.dispersion[0])[0]


def _refit(counts: np.ndarray, start: _OneSpectrum, freedom: float, least: float) -> tuple[_OneSpectrum, np.ndarray]:
    """The fit, with as many dispersions as the `start` has, and each group's chi-squared."""
    means, dispersion = start.means, start.dispersion
    for _ in range(_FIT_ROUNDS):
        weights = 1 / (1 + dispersion * means)
        squares = (counts - means) ** 2 * weights
        by_group = (squares / means).sum(axis=0)
        sums = (by_group, (squares * weights).sum(axis=0))
        chi_squared, slope = (values.reshape(len(dispersion), -1).mean(axis=1) for values in sums)
        excess = chi_squared / freedom - 1
        if ((np.abs(excess) < _FIT_TOLERANCE) | ((excess < 0) & (dispersion == least))).all():
            break
        # Newton's step towards chi_squared = freedom, on the reciprocal, which is nearly linear in φ.
        dispersion = np.maximum(dispersion + excess * chi_squared / np.maximum(slope, NEGLIGIBLE), least)
        weights, depths = 1 / (1 + dispersion * means), means.sum(axis=0)
        spectrum = (weights * counts).sum(axis=1) / (weights @ depths)
        means = np.outer(spectrum, (weights * counts).sum(axis=0) / (spectrum @ weights))
    return _OneSpectrum(means, dispersion), by_group
