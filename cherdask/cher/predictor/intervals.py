"""90% intervals for a measured response, from the errors that a predictor makes on samples that it has not seen.

Their ends are order statistics of those errors, as in conformal prediction, so skewed errors give a skewed interval.
"""

import numpy as np
import xarray as xr

from cherdask.cher.cohort.samples import Samples

BOUNDS = ["low", "high"]

_TAILS = np.array([0.05, 0.95])
_PRIOR_SAMPLES = 20  # A context's own spread counts for half when it has so many samples.
# Arrays and RNA-seq agree on a gene at about 0.87, and the error then regains 2 (1 - 0.87) of what features explain.
_KEPT_ACROSS_PLATFORMS = 0.75
_UNTOLD = 0.5  # of the variance between contexts; an unseen context's features tell the rest


def margins(samples: Samples, errors: np.ndarray) -> np.ndarray:
    """(drug, baseline column, bound) from (sample, drug) errors, which are NaN where unknown. Covariates get 0."""
    known, inside = ~np.isnan(errors), samples.baseline * samples.is_stratum
    sizes = np.nan_to_num(np.abs(errors))
    sums = inside.T @ sizes + _PRIOR_SAMPLES * samples.mean(np.abs(errors))
    counts = inside.T @ known + _PRIOR_SAMPLES
    # Each error is measured against its context's other errors, as a new one will be.
    others = (sums[samples.strata] - sizes) / (counts[samples.strata] - 1)
    ordered, count = np.sort((errors / np.maximum(others, 1e-300)).T), known.sum(axis=0)[:, None]
    # Weibull's quantiles, of all drugs at once
    place = np.clip(_TAILS * (count + 1) - 1, 0, np.maximum(count - 1, 0))
    below, above = (np.take_along_axis(ordered, whole(place).astype(int), axis=1) for whole in (np.floor, np.ceil))
    ends = below + (above - below) * (place % 1)
    return ((sums / counts).T * samples.is_stratum)[:, :, None] * ends[:, None, :]


def least_squares_margins(samples: Samples, left: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Where the baseline is fitted to the (sample, drug) values `left` by each drug's number of `terms`."""
    known = ~np.isnan(left)
    peers = ((samples.baseline * samples.is_stratum).T @ known)[samples.strata]
    leverage = 1 / np.maximum(peers, 1) + (terms + np.sum(~samples.is_stratum)) / np.maximum(known.sum(axis=0), 1)
    return margins(samples, samples.residuals(left) / np.where(leverage < 1, 1 - leverage, np.nan))


def new_margins(fit: xr.Dataset, name: str, strata: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """(sample, drug, bound) for new samples, which have the (drug, sample) share `measured` of each model.

    What a sample lacks moves its interval towards that of the baseline alone. An unseen context widens it, the more
    the known ones differ.
    """
    fit = fit.sel(bound=BOUNDS)
    shares = fit["baseline_mean"].values[: max(fit.attrs["contexts"]["strata"]) + 1]
    mix = np.where(strata[:, None] < 0, shares, strata[:, None] == np.arange(len(shares)))
    own, bare = (np.tensordot(mix, fit[each].values[:, : len(shares)], (1, 1)) for each in (name, "bare_margin"))
    lost = 1 - measured.T[:, :, None] * (_KEPT_ACROSS_PLATFORMS if "platform_gain" in fit else 1)
    means = fit["term_intercept"].values[:, : len(shares)]
    between = np.outer(strata < 0, (means - (means @ shares)[:, None]) ** 2 @ shares)[:, :, None]
    middle = own.mean(axis=2, keepdims=True)
    half, bare_half = (np.diff(each, axis=2) / 2 for each in (own, bare))
    widened = half**2 + lost * np.maximum(bare_half**2 - half**2, 0) + 1.645**2 * _UNTOLD * between
    return middle + np.sqrt(widened) * [-1, 1]
