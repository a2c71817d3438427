"""A catalogue's samples, pooled into the groups between which channels vary."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import sparse


@dataclass(frozen=True)
class Cohort:
    """A catalogue's samples, and their sums by group. Groups with no mutations are left out."""

    samples: np.ndarray
    sample_counts: np.ndarray
    sample_groups: np.ndarray
    membership: np.ndarray  # each sample's column in `counts`; -1 if its group is left out
    groups: np.ndarray
    counts: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.membership[self.membership >= 0])


def cohort_of(catalog: xr.Dataset, *, pool: bool) -> Cohort:
    """Pool the samples by group, where the catalogue has groups. Otherwise each sample is a group."""
    samples = catalog["sample"].to_numpy().astype(object)
    sample_groups = catalog["group"].to_numpy().astype(object) if pool and "group" in catalog else samples
    sample_counts = catalog["counts"].to_numpy()
    groups = np.unique(sample_groups[sample_counts.any(axis=0)])
    column = {group: position for position, group in enumerate(groups)}
    membership = np.array([column.get(group, -1) for group in sample_groups])
    return Cohort(samples, sample_counts, sample_groups, membership, groups, pooled(sample_counts, membership))


def pooled(counts: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """The sums of the columns that share a number; those numbered -1 are left out."""
    (kept,) = np.nonzero(membership >= 0)
    shape = (membership.max() + 1, len(membership))
    # A sparse product adds in a fixed order, whatever the number of BLAS threads.
    adder = sparse.csr_array((np.ones(len(kept)), (membership[kept], kept)), shape=shape)
    return np.ascontiguousarray((adder @ counts.T).T)
