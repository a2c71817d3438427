"""What the usual models are given: the features, contexts and covariates, standardised by the training samples.

They come in parts, one for each block of features and a last one for the baseline.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cherdask.cher.cohort.blocks import Block
from cherdask.cher.cohort.samples import Samples


@dataclass(frozen=True)
class Matrices:
    """A fold's (sample, column) inputs of a model."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class HeldPart:
    start: int
    values: np.ndarray

    def read(self, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(column, training and then held-out sample) float32 values."""
        return self.values[columns]


@dataclass(frozen=True)
class StoredPart:
    """Read and standardised anew each time."""

    block: Block
    train: Samples
    test: Samples

    @property
    def start(self) -> int:
        return self.block.start

    def read(self, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        values = self.block.read()[:, columns]
        both = np.vstack([self.train.pooled(values[self.train.rows]), values[self.test.rows]], dtype=np.float32)
        return _standardised(both, len(self.train)).T


Part = HeldPart | StoredPart


def feature_part(block: Block, train: Samples, test: Samples, held: bool) -> Part:
    part = StoredPart(block, train, test)
    return HeldPart(part.start, np.ascontiguousarray(part.read())) if held else part


def baseline_part(start: int, train: Samples, test: Samples) -> Part:
    both = np.vstack([train.baseline, test.baseline], dtype=np.float32)
    return HeldPart(start, np.ascontiguousarray(_standardised(both, len(train)).T))


def chosen_columns(parts: list[Part], columns: np.ndarray) -> np.ndarray:
    """These columns, which ascend. A part that has none of them is not read."""
    bounds = [*np.searchsorted(columns, [part.start for part in parts]), len(columns)]
    values = np.empty((len(columns), parts[-1].read().shape[1]), np.float32)
    for part, (first, last) in zip(parts, pairwise(bounds), strict=True):
        if first < last:
            values[first:last] = part.read(columns[first:last] - part.start)
    return values


def whole_matrices(parts: list[Part], train: Samples) -> Matrices:
    """All columns at once, which is how scikit-learn takes them."""
    last = parts[-1].read()
    x = np.empty((last.shape[1], parts[-1].start + len(last)), np.float32)
    for part in parts:
        values = part.read()
        x[:, part.start : part.start + len(values)] = values.T
    return Matrices(x[: len(train)], x[len(train) :])


def _standardised(x: np.ndarray, count: int) -> np.ndarray:
    """In place, by the first `count` rows, with their mean for what is missing."""
    missing, seen = np.isnan(x), x[:count]
    varies = np.fmax.reduce(seen) > np.fmin.reduce(seen)
    x[missing] = 0
    x -= seen.sum(axis=0, dtype=float) / np.maximum(count - missing[:count].sum(axis=0), 1)
    x[missing] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", seen, seen) / count)
    x /= np.where(varies & (spread > 0), spread, np.inf)
    return x
