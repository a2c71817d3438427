"""The first pass over the features: what must be known of them before the fit's tasks can be laid out."""

from dataclasses import dataclass, replace

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.cohort.blocks import Block, fold_blocks, split_matrix, workers_can_read
from cherdask.errors import InputError
from cherdask.runtime.graph import fingerprint, share
from cherdask.runtime.memory import check_memory
from cherdask.schema.blocks import block_fingerprint, block_width


@dataclass(frozen=True)
class Survey:
    """What some blocks hold for the cohort's samples."""

    fingerprints: tuple[str, ...]  # of each block
    measured: np.ndarray  # (layer, sample) whether it has any value
    smaller_side: np.ndarray  # (feature,) the fewer of its 0s and 1s; 0 if it has other values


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
        check_memory(4 * self.survey.measured.shape[1] * self.count, "Sending the features to the workers")
        return [share("cher-features", Block(block.start, block.stop, block.read())) for block in self.blocks]


def survey_features(matrix: np.ndarray, rows: np.ndarray, layers: np.ndarray) -> Features:
    """`matrix` may be a Dask array. `layers` numbers each feature's layer, in ascending order."""
    blocks = split_matrix(matrix, block_width(len(matrix)))
    on_workers = workers_can_read(blocks[:1])
    arguments = ((block, rows, layers[block.start : block.stop], int(layers[-1]) + 1) for block in blocks)
    survey = fold_blocks("cher-survey", _survey, arguments, _merged, on_workers=on_workers and blocks[0].values is None)
    known = [replace(block, fingerprint=each) for block, each in zip(blocks, survey.fingerprints, strict=True)]
    return Features(known, survey, on_workers)


def check_finite(values: np.ndarray, name: str) -> None:
    if np.isinf(values).any():
        raise InputError(f"The screen's {name} holds infinite values. Replace them, or make them NaN.")


def _survey(block: Block, rows: np.ndarray, layers: np.ndarray, layer_count: int) -> Survey:
    stored = block.read()
    check_finite(stored, "features")
    values = stored[rows]
    known = ~np.isnan(values)
    present, starts = np.unique(layers, return_index=True)
    measured = np.zeros((layer_count, len(rows)), bool)
    measured[present] = np.logical_or.reduceat(known, starts, axis=1).T
    ones, zeros = (values == 1).sum(axis=0), (values == 0).sum(axis=0)
    smaller = np.where(ones + zeros == known.sum(axis=0), np.minimum(ones, zeros), 0)
    return Survey((block_fingerprint(stored),), measured, smaller)


def _merged(*parts: Survey) -> Survey:
    return Survey(
        tuple(each for part in parts for each in part.fingerprints),
        np.any([part.measured for part in parts], axis=0),
        np.concatenate([part.smaller_side for part in parts]),
    )
