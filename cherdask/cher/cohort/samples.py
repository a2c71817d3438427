"""The samples that a model learns from, and their baseline.

The baseline of a sample is its stratum and covariates. Features and responses have their least-squares fit on
the baseline taken out, so every context keeps a mean of its own and no shift between contexts earns bits.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Placement:
    """Where some samples stand among a fit's contexts."""

    strata: np.ndarray  # (sample,) -1 if unseen
    covariates: np.ndarray  # (sample, covariate column) NaN if missing or unseen
    members: np.ndarray  # (set, sample); set 0 holds all samples

    def take(self, places: np.ndarray) -> "Placement":
        return Placement(self.strata[places], self.covariates[places], self.members.take(places, axis=1))

    def baseline(self, mean: np.ndarray) -> np.ndarray:
        """Stratum indicators, then centred covariates. What is missing or unseen gets the training `mean`."""
        shares, centre = np.split(mean, [len(mean) - self.covariates.shape[1]])
        seen = (self.strata >= 0) & (shares[self.strata] > 0)
        indicators = np.where(seen[:, None], self.strata[:, None] == np.arange(len(shares)), shares)
        return np.hstack([indicators, np.nan_to_num(self.covariates - centre)])


@dataclass(frozen=True)
class Observations:
    """All that tasks know of a cohort, besides its features' values and its responses."""

    rows: np.ndarray  # (sample,) its row in the blocks
    placement: Placement
    groups: np.ndarray  # (sample,) related samples share a number
    panel: np.ndarray  # (sample, drug) responses that show what is common to the screen, whichever drugs were chosen
    one_class: bool  # The screen's drugs are known to be of one class.
    axes: np.ndarray  # (set,) the number of the column or feature that it is a level of; -1 for all samples
    layers: np.ndarray  # (feature,) the number of its layer
    upstream: np.ndarray  # (feature,) whether it is a mutation, fusion or copy number
    skewed: np.ndarray  # (feature,) whether models take its logarithm
    is_call: np.ndarray  # (feature,) whether it holds only whole numbers from -2 to 2


@dataclass(frozen=True)
class Samples:
    """Some of a cohort's samples, with the baseline that the training samples define.

    In training, the related samples of a stratum are pooled into one, so that all stages count groups.
    """

    places: np.ndarray  # in the cohort, before pooling, like `rows` in the blocks
    rows: np.ndarray
    starts: np.ndarray  # (sample,) the first of the places that it pools
    strata: np.ndarray
    groups: np.ndarray
    members: np.ndarray  # (set, sample)
    baseline: np.ndarray  # (sample, baseline column)
    baseline_mean: np.ndarray  # (baseline column,) each stratum's share; each covariate's mean
    is_stratum: np.ndarray  # (baseline column,)

    def __len__(self) -> int:
        return len(self.starts)

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """(sample, column) means of the known values, given a row for each of `places`."""
        return _pooled(values, self.starts)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each column's mean over the samples where it is known; 0 if it is nowhere."""
        return _mean(values)

    def regress(self, values: np.ndarray) -> np.ndarray:
        """Each column's coefficients on the baseline, over the samples where it is known.

        A stratum with no known value gets the column's overall mean.
        """
        known, mean = ~np.isnan(values), self.mean(values)
        # Covariates may be in any unit, and the cut for collinear columns must not depend on it.
        length = np.linalg.norm(self.baseline, axis=0)
        length[length == 0] = np.inf
        unit = self.baseline / length
        moments = unit.T @ np.where(known, values - mean, 0)
        coefficients = np.empty_like(moments)
        patterns: dict[bytes, list[int]] = {}
        for column, pattern in enumerate(np.packbits(known, axis=0).T):
            patterns.setdefault(pattern.tobytes(), []).append(column)
        for columns in patterns.values():
            used = known[:, columns[0]]
            gram = unit[used].T @ unit[used]
            coefficients[:, columns] = np.linalg.pinv(gram, 1e-10, hermitian=True) @ moments[:, columns]
        return coefficients / length[:, None] + np.outer(self.is_stratum, mean)

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return values - self.baseline @ self.regress(values)

    def spread(self, residuals: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The residuals' standard deviation where known, or 0 if it is only the values' rounding."""
        spread = np.sqrt(self.mean(residuals**2))
        return np.where(spread > 1e-7 * np.fmax.reduce(np.abs(values), axis=0), spread, 0)


def training_samples(cohort: Observations, train: np.ndarray) -> Samples:
    """The cohort's samples at the places `train`, pooled, and sorted so that each stratum lies together."""
    everyone = cohort.placement
    places = train[np.lexsort((cohort.groups[train], everyone.strata[train]))]
    changes = np.diff(cohort.groups[places], prepend=-1) | np.diff(everyone.strata[places], prepend=-1)
    starts = np.flatnonzero(changes)
    placed = replace(everyone.take(places[starts]), covariates=_pooled(everyone.covariates[places], starts))
    shares = np.bincount(placed.strata, minlength=everyone.strata.max() + 1) / len(starts)
    mean = np.append(shares, _mean(placed.covariates))
    return _samples(cohort, places, starts, placed, mean)


def other_samples(cohort: Observations, places: np.ndarray, train: Samples) -> Samples:
    """The cohort's samples at `places`, each by itself, on the baseline of the training samples."""
    return _samples(cohort, places, np.arange(len(places)), cohort.placement.take(places), train.baseline_mean)


def _samples(
    cohort: Observations, places: np.ndarray, starts: np.ndarray, placed: Placement, mean: np.ndarray
) -> Samples:
    return Samples(
        places=places,
        rows=cohort.rows[places],
        starts=starts,
        strata=placed.strata,
        groups=cohort.groups[places[starts]],
        members=placed.members,
        baseline=placed.baseline(mean),
        baseline_mean=mean,
        is_stratum=np.arange(len(mean)) < len(mean) - placed.covariates.shape[1],
    )


def _pooled(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    if len(starts) == len(values):
        return values
    pools = sparse.csr_array((np.ones(len(values), values.dtype), np.arange(len(values)), [*starts, len(values)]))
    # As differences from a pool's highest value, so that equal values stay exactly equal.
    highest = np.fmax.reduceat(values, starts, axis=0)
    lower = values - np.repeat(highest, np.diff(pools.indptr), axis=0)
    known = ~np.isnan(lower)
    return highest + pools @ np.where(known, lower, 0) / np.maximum(pools @ known, 1)


def _mean(values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    return np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
