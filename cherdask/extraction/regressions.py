"""One side of a factorisation, as many small regressions on the other side: the arrays that the kernel works on."""

from functools import cache
from typing import Self

import numpy as np

from cherdask.extraction import kernel
from cherdask.extraction.kernel_priors import set_prior
from cherdask.extraction.kernel_steps import Scratch, Side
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


def even_prior(shape: tuple[int, ...], rate: float, centre: float, variance: float) -> np.ndarray:
    """The same for all coefficients."""
    set_prior.py_func(prior := np.empty((4, *shape)), slice(None), slice(None), rate, centre, variance)
    return prior


class Regressions(Side):
    __slots__ = ()

    @classmethod
    def start(cls, mean: np.ndarray, prior: np.ndarray, precision: float, held: int = 0) -> Self:
        firmness = np.full(mean.shape, precision)
        firmness[:held] = _HELD_PRECISION
        report = np.zeros((kernel.REPORTS, *mean.shape))
        return cls(prior, np.array([firmness, firmness * mean]), report, mean, products(mean), held)

    def scratch(self, grid: int) -> Scratch:
        """For a sweep with `grid` points in the slab."""
        shapes = [len(self.moments)], [len(self.mean), 2, kernel.SLOTS], [grid, 2]
        return Scratch(*(simd.padded((*shape, kernel.LANES), float, kernel.LANES) for shape in shapes))

    def only(self, kept: np.ndarray) -> Self:
        first, second = triangle(len(kept))
        stacks = {name: getattr(self, name).compress(kept, axis=1) for name in ("prior", "sites", "report")}
        moments = self.moments[kept[first] & kept[second]]
        return self._replace(**stacks, mean=self.mean[kept], moments=moments, held=int(kept[: self.held].sum()))

    def joined(self, other: Self) -> Self:
        pairs = (self.prior, other.prior), (self.sites, other.sites), (self.report, other.report)
        prior, sites, report = map(np.hstack, pairs)
        mean = np.vstack([self.mean, other.mean])
        moments = products(mean)
        moments[: len(self.moments)] = self.moments
        return self._replace(prior=prior, sites=sites, report=report, mean=mean, moments=moments)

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
