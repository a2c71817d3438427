"""The samples that a model learns from, and their baseline.

The baseline of a sample is its stratum and covariates. Features and responses have their least-squares fit on
the baseline taken out, so every context keeps a mean of its own and no shift between contexts earns bits.
"""

from dataclasses import dataclass

import numpy as np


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
    """All that tasks know of a cohort, besides its features' values."""

    rows: np.ndarray  # (sample,) its row in the blocks
    placement: Placement
    groups: np.ndarray  # (sample,) related samples share a number
    weights: np.ndarray  # (sample,) how much it counts in least squares
    response: np.ndarray  # (sample, drug)
    layers: np.ndarray  # (feature,) the number of its layer


@dataclass(frozen=True)
class Samples:
    """Some of a cohort's samples, with the baseline that the training samples define."""

    rows: np.ndarray
    strata: np.ndarray
    groups: np.ndarray
    weights: np.ndarray
    members: np.ndarray  # (set, sample)
    baseline: np.ndarray  # (sample, baseline column)
    baseline_mean: np.ndarray  # (baseline column,) each stratum's share; each covariate's mean
    is_stratum: np.ndarray  # (baseline column,)

    def __len__(self) -> int:
        return len(self.rows)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each column's weighted mean over the samples where it is known; 0 if it is nowhere."""
        return _mean(values, self.weights)

    def regress(self, values: np.ndarray) -> np.ndarray:
        """Each column's coefficients on the baseline, over the samples where it is known.

        A stratum with no known value gets the column's overall mean.
        """
        known, mean = ~np.isnan(values), self.mean(values)
        # Covariates may be in any unit, and the cut for collinear columns must not depend on it.
        length = np.linalg.norm(self.baseline, axis=0)
        length[length == 0] = np.inf
        unit = self.baseline / length
        weighted = unit * self.weights[:, None]
        moments = weighted.T @ np.where(known, values - mean, 0)
        coefficients = np.empty_like(moments)
        patterns: dict[bytes, list[int]] = {}
        for column, pattern in enumerate(np.packbits(known, axis=0).T):
            patterns.setdefault(pattern.tobytes(), []).append(column)
        for columns in patterns.values():
            used = known[:, columns[0]]
            gram = weighted[used].T @ unit[used]
            coefficients[:, columns] = np.linalg.pinv(gram, 1e-10, hermitian=True) @ moments[:, columns]
        return coefficients / length[:, None] + np.outer(self.is_stratum, mean)

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return values - self.baseline @ self.regress(values)

    def spread(self, residuals: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The residuals' standard deviation where known, or 0 if it is only the values' rounding."""
        spread = np.sqrt(self.mean(residuals**2))
        return np.where(spread > 1e-7 * np.fmax.reduce(np.abs(values), axis=0), spread, 0)


def take_samples(cohort: Observations, places: np.ndarray, train: np.ndarray) -> Samples:
    """The cohort's samples at `places`, on the baseline of those at `train`."""
    everyone, weights = cohort.placement, cohort.weights[train]
    shares = np.bincount(everyone.strata[train], weights, everyone.strata.max() + 1) / weights.sum()
    mean = np.append(shares, _mean(everyone.covariates[train], weights))
    placed = everyone.take(places)
    return Samples(
        rows=cohort.rows[places],
        strata=placed.strata,
        groups=cohort.groups[places],
        weights=cohort.weights[places],
        members=placed.members,
        baseline=placed.baseline(mean),
        baseline_mean=mean,
        is_stratum=np.arange(len(mean)) < len(shares),
    )


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    counted = np.einsum("i,ij->j", weights, known)
    return np.einsum("i,ij->j", weights, np.where(known, values, 0)) / np.where(counted > 0, counted, 1)
