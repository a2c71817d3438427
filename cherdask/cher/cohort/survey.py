"""The first pass over the features: what must be known of them before the fit's tasks can be laid out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from cherdask.cher.cohort.blocks import Block, fold_blocks, split_matrix, workers_can_read
from cherdask.cher.cohort.sketch import Sketch, add_sketches, block_sketches
from cherdask.cher.cohort.skew import SKEWED, bulk_skew, quantiles
from cherdask.errors import InputError
from cherdask.runtime.graph import fingerprint, share
from cherdask.runtime.memory import check_memory
from cherdask.schema.blocks import block_fingerprint, block_width

_ROWS_FOR_SKEW = 200
_LARGEST_LOGARITHM = 30


@dataclass(frozen=True)
class Survey:
    """What some blocks hold for the cohort's samples."""

    fingerprints: tuple[str, ...]  # of each block
    sketches: dict[int, Sketch]  # by layer
    smaller_side: np.ndarray  # (feature,) the fewer of its 0s and 1s; 0 if it has other values
    is_call: np.ndarray  # (feature,) whether it holds only whole numbers from -2 to 2, as mutations and GISTIC's do
    skew: np.ndarray  # (feature,) of its bulk; NaN where most of that is one value
    is_large: np.ndarray  # (feature,) whether its values are too large to be logarithms


@dataclass(frozen=True)
class Features:
    """A screen's matrix, surveyed."""

    blocks: list[Block]
    survey: Survey
    on_workers: bool  # Tasks can read the blocks for themselves.

    @property
    def count(self) -> int:
        return self.blocks[-1].stop

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.survey.fingerprints)

    def for_tasks(self) -> list[Block] | list[Delayed]:
        """Each block as an argument of a task. Workers that cannot read it are sent it."""
        if self.on_workers:
            return self.blocks
        check_memory(4 * len(self.survey.sketches[0].sums) * self.count, "Sending the features to the workers")
        return [share("cher-features", Block(block.start, block.stop, block.read())) for block in self.blocks]


def survey_features(matrix: np.ndarray, rows: np.ndarray, layers: np.ndarray) -> Features:
    """`matrix` may be a Dask array. `layers` numbers each feature's layer, in ascending order."""
    blocks = split_matrix(matrix, block_width(len(matrix)))
    on_workers = workers_can_read(blocks[:1])
    arguments = ((block, rows, layers[block.start : block.stop]) for block in blocks)
    survey = fold_blocks("cher-survey", _survey, arguments, _merged, on_workers=on_workers and blocks[0].values is None)
    known = [replace(block, fingerprint=each) for block, each in zip(blocks, survey.fingerprints, strict=True)]
    return Features(known, survey, on_workers)


def check_finite(values: np.ndarray, name: str) -> None:
    if np.isinf(values).any():
        raise InputError(f"The screen's {name} holds infinite values. Replace them, or make them NaN.")


def skewed_features(survey: Survey, layers: np.ndarray) -> np.ndarray:
    """Those of a layer whose typical feature is skewed, and any other that is skewed and cannot be a logarithm.

    A gene that is off in most samples looks skewed on a logarithmic scale too, so the layer has the first word.
    """
    typical = pd.Series(survey.skew).groupby(layers).transform("median").to_numpy()
    return ((typical > SKEWED) | ((survey.skew > SKEWED) & survey.is_large)) & ~survey.is_call


def _survey(block: Block, rows: np.ndarray, layers: np.ndarray) -> Survey:
    stored = block.read()
    check_finite(stored, "features")
    values = stored[rows]
    low, middle, high = quantiles(values[:: -(-len(rows) // _ROWS_FOR_SKEW)], 0.1, 0.5, 0.9)
    skew, is_large = bulk_skew(low, middle, high), (low >= 0) & (high > _LARGEST_LOGARITHM)
    is_call, smaller = ~(middle % 1 > 0), np.zeros(len(middle), int)
    whole = values[:, is_call]
    known, ones, zeros = (~np.isnan(whole)).sum(axis=0), (whole == 1).sum(axis=0), (whole == 0).sum(axis=0)
    smaller[is_call] = np.where(ones + zeros == known, np.minimum(ones, zeros), 0)
    is_call[is_call] = ones + zeros + np.isin(whole, (-2, -1, 2)).sum(axis=0) == known
    counts = (skew > SKEWED) & is_large
    values[:, counts] = np.log1p(np.maximum(values[:, counts], 0))
    sketches = block_sketches(values, is_call, layers, block.start)
    return Survey((block_fingerprint(stored),), sketches, smaller, is_call, skew, is_large)


def _merged(*parts: Survey) -> Survey:
    by_feature = zip(*((part.smaller_side, part.is_call, part.skew, part.is_large) for part in parts), strict=True)
    return Survey(
        tuple(each for part in parts for each in part.fingerprints),
        add_sketches(*(part.sketches for part in parts)),
        *map(np.concatenate, by_feature),
    )
