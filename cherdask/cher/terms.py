"""Terms, the parts of every sparse model: a feature, the set of samples in which it acts, and its size there."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from cherdask.cher.rows import taken


@dataclass(frozen=True)
class Terms:
    """A flat list. A drug may have several terms of one feature, in different sets."""

    drug: np.ndarray
    feature: np.ndarray
    set: np.ndarray
    coefficient: np.ndarray  # response per scale of the feature

    def __len__(self) -> int:
        return len(self.drug)

    def take(self, which: np.ndarray) -> Self:
        return taken(self, which)

    def of_drugs(self, drugs: range) -> Self:
        return self.take((drugs.start <= self.drug) & (self.drug < drugs.stop))

    def in_block(self, place: slice) -> Self:
        return self.take((place.start <= self.feature) & (self.feature < place.stop))

    def matrix(self, drugs: range, place: slice) -> sparse.csr_array:
        """(drug, feature) summed coefficients, for terms that all lie within these drugs and features."""
        cells = self.drug - drugs.start, self.feature - place.start
        return sparse.csr_array((self.coefficient, cells), (len(drugs), place.stop - place.start))

    def sum(self, drugs: range, place: slice, adjusted: np.ndarray, members: np.ndarray) -> np.ndarray:
        """(drug, sample) what such terms add up to, given the (sample, feature) values of the block at `place`."""
        total = np.zeros((len(drugs), len(adjusted)))
        for each in np.unique(self.set):
            matrix = self.take(self.set == each).matrix(drugs, place)
            used, acting = np.unique(matrix.indices), members[each]
            total[:, acting] += matrix[:, used] @ adjusted[np.ix_(acting, used)].T
        return total


@dataclass(frozen=True)
class Models(Terms):
    """The terms of resampled models, one model for each drug and resample."""

    resample: np.ndarray
