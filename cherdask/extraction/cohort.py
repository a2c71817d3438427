"""Tumours as the factorisation reads them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cherdask.extraction.kernel import LANES


def padded(values: np.ndarray, axes: int = 1) -> np.ndarray:
    """With zeros that fill the last axes up to whole vectors, and in the order that kernels are compiled for."""
    ends = [-size % LANES if axis >= values.ndim - axes else 0 for axis, size in enumerate(values.shape)]
    return np.pad(np.ascontiguousarray(values), [(0, end) for end in ends])


@dataclass(frozen=True)
class Cohort:
    """Arrays are padded to whole vectors of channels and tumours, and `real` is 0 in the padding."""

    channels: int
    tumours: int
    spectra: np.ndarray  # (channel, tumour), each summing to 1
    totals: np.ndarray
    real: np.ndarray
    groups: np.ndarray  # ascending from 0, without gaps

    @classmethod
    def of(cls, counts: np.ndarray, groups: np.ndarray) -> Self:
        """`counts` is channels × tumours that have mutations, and `groups` must be sorted."""
        filled = padded(counts.astype(np.float32), axes=2)
        totals = filled.sum(axis=0)
        totals[counts.shape[1] :] = 1
        numbers = np.maximum.accumulate(padded(np.unique(groups, return_inverse=True)[1]))
        real = padded(np.ones(counts.shape, np.float32), axes=2)
        return cls(len(counts), counts.shape[1], filled / totals, totals, real, numbers)

    def group_sums(self, values: np.ndarray) -> np.ndarray:
        """Over the last axis, which is the tumours."""
        starts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        return np.add.reduceat(values * self.real[0], starts, axis=-1)
