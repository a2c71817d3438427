"""From a catalogue to the matrix whose rows are clustered, and to the number of clusters."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.special import entr

from cherdask.errors import InputError

# A spread of logarithms, or an eigenvalue, below this is rounding error.
NEGLIGIBLE = 1e-10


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


def centred_logs(counts: np.ndarray) -> np.ndarray:
    """R': ln(1 + counts) without the overall mode, which is each column's mean."""
    logs = np.log1p(counts)
    return logs - logs.mean(axis=0)


def varies(counts: np.ndarray) -> bool:
    """Whether there are groups that differ, without which there is nothing to cluster."""
    return bool(np.ptp(centred_logs(counts), axis=1).max() > 1e3 * NEGLIGIBLE)


def row_scales(values: np.ndarray) -> np.ndarray:
    """Each row's standard deviation. A constant row takes the median of the others', so it stays finite."""
    scales = values.std(axis=1, ddof=1) if values.shape[1] > 1 else np.zeros(len(values))
    usable = scales > NEGLIGIBLE
    return np.where(usable, scales, np.median(scales[usable]) if usable.any() else 1.0)


def clustered_points(counts: np.ndarray) -> np.ndarray:
    """X: the rows of R', each divided by its standard deviation."""
    logs = centred_logs(counts)
    return logs / row_scales(logs)[:, None]


def unit_rows(values: np.ndarray) -> np.ndarray:
    """The rows scaled to length 1. Rows of zeros stay zero."""
    lengths = np.linalg.norm(values, axis=-1, keepdims=True)
    return np.divide(values, lengths, out=np.zeros(values.shape), where=lengths > NEGLIGIBLE)


def correlation_eigenvalues(values: np.ndarray) -> np.ndarray:
    """The positive eigenvalues of the correlations between the rows that vary, largest first."""
    eigenvalues = np.linalg.svd(unit_rows(values - values.mean(axis=1, keepdims=True)), compute_uv=False) ** 2
    return eigenvalues[eigenvalues > NEGLIGIBLE]


def effective_rank(eigenvalues: np.ndarray) -> float:
    return float(np.exp(entr(eigenvalues / eigenvalues.sum()).sum()))


def distinct_rows(points: np.ndarray) -> int:
    return len(np.unique(points, axis=0))


def choose_clusters(points: np.ndarray, clusters: int | None) -> int:
    """The number asked for, or else the rounded effective rank, but at least 2."""
    distinct = distinct_rows(points)
    if clusters is None:
        return min(max(2, round(effective_rank(correlation_eigenvalues(points)))), distinct)
    if clusters > distinct:
        equal = f", of which only {distinct} differ from each other" if distinct < len(points) else ""
        raise InputError(
            f"{clusters} clusters were asked for, but there are {len(points)} channels (rows){equal}. "
            f"Ask for at most {distinct} clusters."
        )
    return clusters
