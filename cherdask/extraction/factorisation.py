"""A Bayesian factorisation of negative binomial counts, and its evidence.

Given the signatures, each tumour's exposures are a small regression; given the exposures, so is each channel of the
signatures. The two sides take turns, and each sees the other's uncertainty. docs/extraction-method.md has the model.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cherdask.extraction.cohort import Cohort, padded
from cherdask.extraction.departures import LEAST_PRICE, price_of
from cherdask.extraction.kernel_priors import SURE
from cherdask.extraction.kernel_steps import LEAST_EXPECTED, UNIT, Cells, refine
from cherdask.extraction.noise import Noise
from cherdask.extraction.regressions import Regressions, even_prior, products, triangle

# The slabs reach down to 1/2000 of a tumour's mutations, and to 1/500 of a signature's mean channel.
_EXPOSURE_GRID, _CHANNEL_DEPTH = 14, 10
_FIRST_PRECISION = 1e4
# In effect, by their evidence: two tumours will do if one gives at least half of what the other does.
_LEAST_WITNESSES = 1.8


@dataclass(frozen=True)
class Fit:
    """The posterior so far. Each step gives a new one, so a trial is undone by dropping it."""

    cohort: Cohort
    signatures: Regressions  # signature × channel
    exposures: Regressions  # signature × tumour, in `UNIT`s
    expected: np.ndarray  # the spectra about which the likelihood is taken to be Gaussian
    noise: Noise
    price: float = LEAST_PRICE  # of each free signature, in log evidence

    @classmethod
    def start(cls, cohort: Cohort, profiles: np.ndarray, *, held: bool) -> Self:
        pooled = cohort.spectra.sum(axis=1, keepdims=True) / np.float32(cohort.tumours)
        expected = (cohort.spectra + pooled) / 2 + LEAST_EXPECTED / cohort.totals
        return cls(cohort, *_sides(cohort, profiles, held * len(profiles)), expected, Noise.start(cohort))

    @property
    def rank(self) -> int:
        return len(self.signatures.mean)

    @property
    def profiles(self) -> np.ndarray:
        return self.signatures.mean[:, : self.cohort.channels]

    @property
    def shares(self) -> np.ndarray:
        """Of each tumour's mutations."""
        return UNIT * np.maximum(self.exposures.mean[:, : self.cohort.tumours], 0)

    @property
    def present(self) -> np.ndarray:
        return self.exposures.present[:, : self.cohort.tumours]

    def root_errors(self) -> np.ndarray:
        """The posterior's standard error of the profiles' square roots."""
        variances = self.signatures.covariance()[np.equal(*triangle(self.rank)), : self.cohort.channels]
        return np.sqrt(self.profiles + np.sqrt(np.maximum(variances, 0))) - np.sqrt(self.profiles)

    def adding(self, profiles: np.ndarray) -> Self:
        signatures, exposures = _sides(self.cohort, profiles, 0)
        return replace(self, signatures=self.signatures.joined(signatures), exposures=self.exposures.joined(exposures))

    def only(self, kept: np.ndarray) -> Self:
        return replace(self, signatures=self.signatures.only(kept), exposures=self.exposures.only(kept))

    def precision(self) -> np.ndarray:
        """Of each cell of the spectra."""
        return self.cohort.real / (self.expected * self.noise.per_share(self.expected))

    def refined(self, steps: int, momentum: float = 0.7) -> Self:
        cohort, (signatures, exposures, expected) = (
            self.cohort,
            deepcopy((self.signatures, self.exposures, self.expected)),
        )
        cells = Cells(**vars(cohort), grain=self.noise.grain, dispersion=self.noise.dispersion, expected=expected)
        scratch = signatures.scratch(cohort.channels.bit_length() + _CHANNEL_DEPTH), exposures.scratch(_EXPOSURE_GRID)
        refine(cells, signatures, exposures, scratch, steps, momentum)
        return replace(self, signatures=signatures, exposures=exposures, expected=expected)

    def evidence(self) -> float:
        """The log probability of the counts, up to a term that depends only on the noise."""
        cohort, cells = self.cohort, self.noise.log_likelihood(self.cohort.spectra, self.expected)
        costs = self.exposures.cost()[:, : cohort.tumours].sum() + self.signatures.cost()[:, : cohort.channels].sum()
        # Both sides have paid for the product of their uncertainties.
        paid_twice = (self._uncertainty(self.signatures.covariance()) * self.precision()).sum() / 2
        return float((cells * cohort.real).sum() - costs + paid_twice) - self.price * (self.rank - self.signatures.held)

    def margins(self) -> np.ndarray:
        """Roughly the evidence that each free signature adds, if the others could not change."""
        support = self.exposures.support()[self.signatures.held :, : self.cohort.tumours]
        return support.sum(axis=1) - self.signatures.cost()[:, : self.cohort.channels].sum(axis=1) - self.price

    def private(self) -> np.ndarray:
        """The free signatures that rest on one tumour. Each is a blend of all that sets that tumour apart."""
        support = np.maximum(self.exposures.support()[self.signatures.held :, : self.cohort.tumours], 0)
        alone = support.sum(axis=1) ** 2 < _LEAST_WITNESSES * (support**2).sum(axis=1)
        return alone & (self.margins() < support.max(axis=1))

    def with_learnt_noise(self) -> Self:
        squares = (self.cohort.spectra - self.expected) ** 2 + self._uncertainty(products(self.signatures.mean))
        profiles, sizes = self.signatures.mean.T + 1e-12, np.maximum(self.exposures.mean, 1e-12)
        purity = (profiles**2 @ sizes**2 / (profiles @ sizes) ** 2).astype(np.float32)
        return replace(self, noise=self.noise.learnt(self.cohort, self.expected, squares, purity))

    def with_learnt_price(self, random: np.random.Generator) -> Self:
        """From the residuals of a draw of the exposures. Those of their mean are correlated even if the model holds."""
        scale, profiles = np.sqrt(self.precision()), UNIT * self.signatures.mean
        errors = self.exposures.errors(profiles @ (scale * random.standard_normal(scale.shape)), random)
        residuals = (self.cohort.spectra - self.expected - profiles.T @ errors) * scale
        return replace(self, price=price_of(residuals[: self.cohort.channels, : self.cohort.tumours]))

    def _uncertainty(self, moments: np.ndarray) -> np.ndarray:
        """The variance of each cell that comes from the exposures', for signatures with these packed moments."""
        first, second = triangle(self.rank)
        both_halves = np.where(first == second, UNIT**2, 2 * UNIT**2).astype(np.float32)
        return (moments.T * both_halves) @ self.exposures.covariance()


def plain_exposures(counts: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """Columns × signatures: the mutations expected from each. It is quick, and makes no calls; `assign` does."""
    fit = Fit.start(Cohort.of(counts, np.zeros(counts.shape[1])), profiles, held=True)
    shares = fit.refined(10).with_learnt_noise().refined(10).shares
    return (shares / np.maximum(shares.sum(axis=0), 1e-9) * counts.sum(axis=0)).T


def _sides(cohort: Cohort, profiles: np.ndarray, held: int) -> tuple[Regressions, Regressions]:
    """A new signature is expected in a fifth of the tumours, with about a seventh of their mutations."""
    profiles = padded(profiles / profiles.sum(axis=1, keepdims=True))
    absent = np.zeros((len(profiles), len(cohort.totals)))
    of_channels = even_prior(profiles.shape, SURE, -np.log(profiles.shape[1]) - 1, 2.0)
    of_exposures = even_prior(absent.shape, 0.2, np.log(1 / 7 / UNIT), 1.5)
    return (
        Regressions.start(profiles, of_channels, _FIRST_PRECISION, held),
        Regressions.start(absent, of_exposures, _FIRST_PRECISION),
    )
