"""One side of a factorisation, as many small regressions on the other side: the arrays that the kernel works on."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from cherdask.extraction import kernel
from cherdask.runtime import simd

_HELD_PRECISION = 1e24


@cache
def triangle(count: int) -> tuple[np.ndarray, ...]:
    """The rows and columns of a packed symmetric matrix."""
    return np.tril_indices(count)


def products(rows: np.ndarray) -> np.ndarray:
    """The packed outer product of each column with itself."""
    first, second = triangle(len(rows))
    single = rows.astype(np.float32)
    return single[first] * single[second]


def prior_of(rate: np.ndarray, centre: np.ndarray | float, variance: np.ndarray | float) -> np.ndarray:
    """A coefficient is present at this rate, and its log then has this centre and variance."""
    prior = np.empty((4, *rate.shape))
    prior[kernel.LOG_ABSENT] = np.log1p(-rate)
    prior[kernel.LOG_PRESENT] = np.log(rate * kernel.LOG_STEP / np.sqrt(2 * np.pi * variance))
    prior[kernel.CENTRE], prior[kernel.CURVATURE] = centre, 1 / variance
    return prior


@dataclass(frozen=True)
class Regressions:
    """The last two axes of `prior`, `sites` and `report` are signatures and regressions."""

    prior: np.ndarray
    sites: np.ndarray
    report: np.ndarray
    mean: np.ndarray
    moments: np.ndarray  # the packed E[b b]
    held: int = 0  # the first coefficients are known

    @classmethod
    def start(cls, mean: np.ndarray, prior: np.ndarray, precision: float, held: int = 0) -> Self:
        firmness = np.full(mean.shape, precision)
        firmness[:held] = _HELD_PRECISION
        report = np.zeros((kernel.REPORTS, *mean.shape))
        return cls(prior, np.array([firmness, firmness * mean]), report, mean, products(mean), held)

    def swept(self, gram: np.ndarray, linear: np.ndarray, grid: int) -> Self:
        """One step nearer the posterior, for this likelihood and `grid` points in the slab. It uses up `gram`."""
        sites, report = self.sites.copy(), np.empty_like(self.report)
        report[:, : self.held] = 0
        shapes = [len(gram)], [len(linear), 2, kernel.SLOTS], [grid, 2]
        scratch = [simd.padded((*shape, kernel.LANES), float, kernel.LANES) for shape in shapes]
        kernel.sweep(gram, linear.astype(float), self.prior, sites, self.held, report, *scratch)
        return replace(self, sites=sites, report=report, mean=report[kernel.MEAN], moments=gram)

    def only(self, kept: np.ndarray) -> Self:
        first, second = triangle(len(kept))
        stacks = {name: getattr(self, name).compress(kept, axis=1) for name in ("prior", "sites", "report")}
        moments = self.moments[kept[first] & kept[second]]
        return replace(self, **stacks, mean=self.mean[kept], moments=moments, held=int(kept[: self.held].sum()))

    def joined(self, other: Self) -> Self:
        pairs = (self.prior, other.prior), (self.sites, other.sites), (self.report, other.report)
        prior, sites, report = map(np.hstack, pairs)
        mean = np.vstack([self.mean, other.mean])
        moments = products(mean)
        moments[: len(self.moments)] = self.moments
        return replace(self, prior=prior, sites=sites, report=report, mean=mean, moments=moments)

    @property
    def present(self) -> np.ndarray:
        return self.report[kernel.PRESENT]

    def covariance(self) -> np.ndarray:
        return self.moments - products(self.mean)

    def errors(self, pull: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A draw from the posterior, less its mean. `pull` is a draw of the noise in the likelihood's linear term."""
        pull = pull + np.sqrt(self.sites[kernel.PRECISION]) * random.standard_normal(pull.shape)
        cells = np.empty((len(pull), len(pull)), int)
        cells[triangle(len(pull))] = cells.T[triangle(len(pull))] = np.arange(len(self.moments))
        covariance = self.covariance()
        return np.array([(covariance[row] * pull).sum(axis=0) for row in cells])

    def cost(self) -> np.ndarray:
        """Each free coefficient's part in the log likelihood at the mean less the log evidence."""
        free = self.report[:, self.held :]
        (precision, shift), now, then = self.sites[:, self.held :], free[kernel.MEAN], free[kernel.MEAN_AT_UPDATE]
        since = (now - then) * (shift - precision * (now + then) / 2)
        return -np.log(free[kernel.MASS]) - free[kernel.MISFIT] - since - np.log(free[kernel.VOLUME]) / 2

    def support(self) -> np.ndarray:
        """The log evidence that would be lost if a coefficient had to be 0."""
        return self.report[kernel.GAIN] + np.log(self.report[kernel.MASS])
