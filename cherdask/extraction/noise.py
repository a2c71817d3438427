"""How far counts stray from their means. Too narrow a form would be made up for by false signatures."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import xlogy

from cherdask.extraction.cohort import Cohort
from cherdask.extraction.kernel_steps import per_share

# No channel of a tumour is trusted to better than 3%, however many mutations it has.
_LEAST_DISPERSION, _FIRST_DISPERSION, _MOST_DISPERSION = 1e-3, 0.1, 2.0
_MOST_GRAIN = 0.1
_MOST_MISFIT = 10  # times the median tumour's, so that a few wild ones do not choose the form of all the noise
_ITERATIONS = 3


@dataclass(frozen=True)
class Noise:
    """A channel's share m of a tumour's mutations has the variance grain × m + dispersion × m².

    With Poisson counts the grain is one mutation's share. It is larger where mutations come in clumps. The dispersion
    is larger where one signature fills the channel, since each tumour has its own version of each signature.
    """

    grain: np.ndarray
    dispersion: np.ndarray  # of each cell
    excess: np.ndarray  # how much noisier each tumour is than the usual one

    @classmethod
    def start(cls, cohort: Cohort) -> Self:
        return cls(1 / cohort.totals, np.full_like(cohort.spectra, _FIRST_DISPERSION), np.ones_like(cohort.totals))

    def per_share(self, shares: np.ndarray) -> np.ndarray:
        return per_share.py_func(self.grain, self.dispersion, shares)

    def log_likelihood(self, spectra: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Of a negative binomial count of grains, less that of a perfect fit."""
        size = 1 / self.dispersion.astype(float)
        counts, means = (each.astype(float) / self.grain for each in (spectra, expected))
        return xlogy(counts, means) - xlogy(counts, counts) - (counts + size) * np.log((means + size) / (counts + size))

    def learnt(self, cohort: Cohort, expected: np.ndarray, squares: np.ndarray, purity: np.ndarray) -> Self:
        """From the squared residuals. A tumour that plainly fits worse gets more noise, and so bends no signature.

        A cell's `purity` is the chance that two of its mutations come from the same signature.
        """
        counting, noise = 1 / cohort.totals, self
        beyond_poisson = squares / expected - counting
        for _ in range(_ITERATIONS):
            weights = cohort.real / noise.per_share(expected)
            # The variance of counts that come in clumps, of a Dirichlet multinomial, and of a negative binomial
            # for the whole channel or for each signature's part of it.
            forms = [form * weights for form in (counting, 1, expected, expected * purity)]
            misfit = (squares / expected * weights).sum(axis=0) + 1e-9
            wild = np.maximum(misfit / (_MOST_MISFIT * np.median(misfit[: cohort.tumours])), 1)
            tamed = beyond_poisson * weights / (noise.excess * wild)
            clumps, constant, whole, parts = _mixture(forms, tamed)
            grain, dispersion = clumps * counting + constant, np.maximum(whole + parts * purity, _LEAST_DISPERSION)

            usual = (grain + dispersion * expected) * weights
            information = (usual**2).sum(axis=0) + 1e-12
            own = (usual * beyond_poisson * weights).sum(axis=0) / information
            # A tumour counts by its channels in which Poisson noise is the lesser part.
            say = ((cohort.real - counting * weights) ** 2).sum(axis=0) + 1e-9 * cohort.real[0]
            median = max(np.quantile(own, 0.5, weights=say, method="inverted_cdf"), 1e-3)
            factors = np.maximum(median, own - 2 * np.sqrt(2 / information))
            noise = type(self)(
                counting + np.minimum(factors * grain, _MOST_GRAIN),
                np.clip(factors * dispersion, _LEAST_DISPERSION, _MOST_DISPERSION),
                factors / median,
            )
        return noise


def _mixture(forms: list[np.ndarray], target: np.ndarray) -> np.ndarray:
    """Least squares without negative weights. `nnls` stops other threads, so it gets a root of the Gram matrix."""
    rows = np.array([*forms, target], float).reshape(len(forms) + 1, -1)
    gram = rows @ rows.T
    lengths = np.sqrt(gram.diagonal()) + 1e-150
    values, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
    root = (vectors * np.sqrt(np.maximum(values, 0))).T * lengths
    return nnls(root[:, :-1], root[:, -1])[0].astype(np.float32)
