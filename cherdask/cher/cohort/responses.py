"""Responses as the search sees them: on an even scale, with censoring undone and wild values reined in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, special

from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.skew import SKEWED, bulk_skew, logged, quantiles, shifts
from cherdask.cher.rows import taken
from cherdask.cher.settings import MIN_SAMPLES
from cherdask.runtime.graph import concatenate

FITTED, TOO_FEW, CONSTANT = 0, 1, 2

_LEAST_CENSORED = 0.02  # the share of responses, and over three, that must tie at an end to count as censored
_LEAST_UNCENSORED = 10  # without which their spread cannot be told
_CENSORING_STEPS = 30
_LEAST_INFORMATION = 0.02  # of a sample whose context is censored throughout


@dataclass(frozen=True)
class Responses:
    """The training samples' responses. Matrices are (drug, sample)."""

    status: np.ndarray  # (drug,) FITTED, or why not
    values: np.ndarray  # NaN where nothing was measured
    scores: np.ndarray  # from the baseline; times the weights' roots, their variance is 1
    weights: np.ndarray  # 0 where nothing was measured, or the drug is not fitted; under 1 near a censoring limit
    typical: np.ndarray  # (drug,) response per unit of score, among the unexceptional samples

    def __len__(self) -> int:
        return len(self.status)

    def standard(self) -> tuple[np.ndarray, np.ndarray]:
        """Scores of variance 1, with 0 for what is missing; and 1 for what is known."""
        return self.scores * np.sqrt(self.weights), (self.weights > 0).astype(np.float32)


class AllResponses:
    """Of all drugs, left in the parts that their tasks made."""

    def __init__(self, parts: list[Responses]) -> None:
        self.parts, self.status = parts, np.concatenate([part.status for part in parts])
        self._starts = np.cumsum([0, *map(len, parts)])

    def __len__(self) -> int:
        return len(self.status)

    def of(self, drugs: ArrayLike) -> Responses:
        """Some drugs', or one's, which then lacks the axis of drugs."""
        wanted = np.asarray(drugs, int)
        part = np.searchsorted(self._starts, wanted, "right") - 1
        if (part == (first := part.max(initial=0))).all():
            return taken(self.parts[first], wanted - self._starts[first])
        found = [taken(self.parts[each], wanted[part == each] - self._starts[each]) for each in np.unique(part)]
        return taken(concatenate(*found), np.argsort(np.argsort(part, kind="stable")))


def responses_of(response: np.ndarray, samples: Samples) -> Responses:
    """Of a (sample of the cohort, drug) matrix."""
    return prepared(samples.pooled(response[samples.places]), samples)


def skip_reasons(status: np.ndarray) -> np.ndarray:
    reasons = {TOO_FEW: f"fewer than {MIN_SAMPLES} responses", CONSTANT: "constant response within contexts"}
    return np.array([f"skipped: {reasons[code]}" if code != FITTED else "" for code in status], object)


def prepared(response: np.ndarray, samples: Samples, *, tame: bool = True) -> Responses:
    """Of (training sample, drug) values. Tails need taming only where features compete to explain them."""
    residual = samples.residuals(response)
    spread = samples.spread(residual, response)
    status = np.select([(~np.isnan(response)).sum(axis=0) < MIN_SAMPLES, spread == 0], [TOO_FEW, CONSTANT], FITTED)
    values = np.where(status == FITTED, response, np.nan)
    weights, sides = (~np.isnan(values)).astype(float), _censored_sides(values)
    censored = np.count_nonzero(sides, axis=0) > 0
    raw = samples.residuals(_reined(values - _medians(values, samples)))
    even = _evened(values / np.where(spread > 0, spread, 1), censored, samples)
    for drug in np.flatnonzero(censored):
        known = weights[:, drug] > 0
        found = _uncensored(even[known, drug], sides[known, drug], samples.baseline[known])
        even[known, drug], weights[known, drug] = found
    even -= _medians(even, samples) * ~censored
    roots = np.sqrt(weights, where=weights > 0, out=np.ones_like(weights))
    scores = samples.residuals(_reined(even * roots))
    scores = samples.residuals(_tamed(scores)) if tame else scores
    scores /= np.maximum(np.sqrt(samples.mean(scores**2)), 1e-300)
    typical = samples.mean(np.abs(raw)) / np.maximum(samples.mean(np.abs(scores)), 1e-300)
    scores, weights = (np.nan_to_num(each).T.astype(np.float32, order="C") for each in (scores / roots, weights))
    return Responses(status, np.ascontiguousarray(response.T), scores, weights, typical)


def _medians(values: np.ndarray, samples: Samples) -> np.ndarray:
    """Of each sample's stratum."""
    return pd.DataFrame(values).groupby(samples.strata).transform("median").to_numpy()


def _reined(deviations: np.ndarray) -> np.ndarray:
    """No value may add over a quarter to the sum of squares, nor lie 8 deviations out, and so move a mean."""
    sizes = np.abs(deviations)
    known = np.maximum((~np.isnan(sizes)).sum(axis=0), 1)
    (most_are_under,) = quantiles(np.where(sizes > 0, sizes, np.nan), 0.95)
    deviation = np.sqrt(np.nansum(np.minimum(sizes, most_are_under) ** 2, axis=0) / known)
    limit = np.clip(np.sqrt(known) / 2, 3, 8) * deviation
    # What lies far beyond even that is more likely a slip than an extreme, and keeps little but its sign.
    return np.where(sizes > 3 * limit, 2 * deviation * np.sign(deviations), np.clip(deviations, -limit, limit))


def _tamed(residuals: np.ndarray) -> np.ndarray:
    """Tails no heavier than exponential. They still show a driver, but fitting the extremes' sizes earns no more."""
    known = np.maximum((~np.isnan(residuals)).sum(axis=0), 1)
    share = (pd.DataFrame(residuals.round(9)).rank().to_numpy() - 0.5) / known
    beyond = np.minimum(share, 1 - share)
    deviation = np.sqrt(np.pi / 2) * np.nansum(np.abs(residuals), axis=0) / known
    limit = np.maximum(-np.log(2 * beyond), 1 - special.ndtri(beyond)) * deviation
    return np.clip(residuals, -limit, limit)


def _evened(values: np.ndarray, censored: np.ndarray, samples: Samples) -> np.ndarray:
    """Logarithms where they are called for, as for raw IC50s; of the distance from the top, where that is the limit.

    A response that looks skewed only because its contexts or covariates differ is left alone.
    """
    skew = np.nan_to_num(bulk_skew(*quantiles(values, 0.1, 0.5, 0.9)))
    if not len(tried := np.flatnonzero((np.abs(skew) > SKEWED) & ~censored)):
        return values.copy()
    sign, even = np.sign(skew[tried]), values.copy()
    shift = shifts(turned := sign * values[:, tried])
    logs = logged(turned, shift)
    plain_spread, log_spread = (samples.mean(np.abs(samples.residuals(each))) for each in (turned, logs))
    likelier = log_spread * np.log(2) * np.exp2(samples.mean(logs)) < plain_spread  # with the Jacobian, as in Box-Cox
    even[:, tried[likelier]] = (sign * logs)[:, likelier]
    return even


def _censored_sides(values: np.ndarray) -> np.ndarray:
    """1 for a response that lies at a ceiling, such as the top dose; -1 at a floor; else 0."""
    known = (~np.isnan(values)).sum(axis=0)
    sides = np.zeros(values.shape, np.int8)
    for side, limit in [(1, np.fmax.reduce(values, axis=0)), (-1, np.fmin.reduce(values, axis=0))]:
        tied = values == limit
        sides[tied & (tied.sum(axis=0) > np.maximum(3, _LEAST_CENSORED * known))] = side
    return sides * (known - np.abs(sides).sum(axis=0) >= _LEAST_UNCENSORED)


def _uncensored(values: np.ndarray, sides: np.ndarray, baseline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The working residuals and weights of a Tobit model of the baseline.

    Least squares on them finds one effect in all contexts, however much of each is censored.
    """
    basis = linalg.orth(baseline / np.maximum(np.linalg.norm(baseline, axis=0), 1e-300), 1e-7)
    filled, variance = values, np.zeros(len(values))
    for _ in range(_CENSORING_STEPS):
        mean = basis @ (basis.T @ filled)
        spread = np.sqrt(np.mean((filled - mean) ** 2 + variance))
        beyond, left = _tail(sides * (values - mean) / spread)
        filled, variance = np.where(sides, mean + sides * spread * beyond, values), np.abs(sides) * left * spread**2
    information = np.ones(len(values))
    for side in set(sides.tolist()) - {0}:
        limit = side * (values[sides == side][0] - mean) / spread
        information -= special.ndtr(-limit) * _tail(limit)[1]
    information = np.maximum(information, _LEAST_INFORMATION)
    return (filled - mean) / information, information


def _tail(limit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of a standard normal value that is known to lie above the limit."""
    mean = np.sqrt(2 / np.pi) / special.erfcx(np.maximum(limit, -20) / np.sqrt(2))
    return mean, np.clip(1 + limit * mean - mean**2, 0, 1)
