"""A wide matrix as blocks that tasks read for themselves, so that no process has to hold it.

A task reads its block and lets go of it. A block that was a task's result would stay in memory until the last pass
over the features had used it.
"""

import functools
import logging
import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import dask
import numpy as np
from dask.local import get_sync
from dask.optimization import cull

from cherdask.errors import InputError
from cherdask.runtime.graph import active_client, compute, reduce, step
from cherdask.runtime.memory import return_freed_memory
from cherdask.schema.blocks import block_fingerprint

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_BLOCKS_BETWEEN_TRIMS = 16


@dataclass(frozen=True)
class Block:
    """All rows of the columns `start` to `stop`: their `values`, or else a Dask `graph` whose `key` gives them."""

    start: int
    stop: int
    values: np.ndarray | None = None
    graph: dict[Any, Any] | None = None
    key: Any = None
    fingerprint: str | None = None  # once the block has been read

    def read(self) -> np.ndarray:
        if self.values is not None:
            return self.values
        if (self.start // (self.stop - self.start) + 1) % _BLOCKS_BETWEEN_TRIMS == 0:
            return_freed_memory()
        values = np.asarray(get_sync(self.graph or {}, self.key, callbacks=[]))
        if self.fingerprint and block_fingerprint(values) != self.fingerprint:
            raise InputError("The screen's features have changed during the run, or differ between machines.")
        return values

    def __dask_tokenize__(self) -> object:
        """By content where that is known, so that checkpoints outlast a move or a rechunking of the store."""
        return self.start, self.stop, self.fingerprint or self.key or block_fingerprint(self.read())


def split_matrix(matrix: Any, width: int) -> list[Block]:
    """The blocks of a NumPy or Dask array, whatever its chunks. Nothing is read or copied."""
    bounds = [(start, min(start + width, matrix.shape[1])) for start in range(0, matrix.shape[1], width)]
    if isinstance(matrix, np.ndarray) or _is_persisted(matrix):
        matrix = np.asarray(matrix)
        return [Block(start, stop, matrix[:, start:stop]) for start, stop in bounds]
    (matrix,) = dask.optimize(matrix.rechunk((-1, width), method="tasks"))
    graph, (keys,) = dict(matrix.__dask_graph__()), matrix.__dask_keys__()
    return [Block(*bound, graph=cull(graph, [key])[0], key=key) for bound, key in zip(bounds, keys, strict=True)]


def read_columns(matrix: Any, columns: Sequence[int]) -> np.ndarray:
    """A few columns, in this process."""
    return split_matrix(matrix[:, list(columns)], len(columns))[0].read()


def workers_can_read(blocks: Iterable[Block]) -> bool:
    """Whether these blocks, one of each matrix, read the same where tasks run as here."""
    if active_client() is None:
        return True
    for block in blocks:
        if block.values is not None:
            return False
        try:
            (there,) = compute("Reading", step("cher-probe", _fingerprint_if_readable, block))
        except (TypeError, pickle.PicklingError):  # It reads from a file that is open here.
            there = None
        if there != block_fingerprint(block.read()):
            logger.info("The workers cannot read the features where they are stored, so this process reads them.")
            return False
    return True


def fold_blocks(
    name: str,
    function: Callable[..., Result],
    arguments: Iterable[tuple[Any, ...]],
    merge: Callable[..., Result],
    *,
    on_workers: bool,
) -> Result:
    """One pass: `merge` of `function(*each)` for each block's arguments, as tasks or else in this process."""
    if not on_workers:
        return functools.reduce(merge, (function(*each) for each in arguments))
    return compute("Reading", reduce(name, merge, [step(name, function, *each) for each in arguments]))[0]


def _fingerprint_if_readable(block: Block) -> str | None:
    try:
        return block_fingerprint(block.read())
    except (InputError, OSError):
        return None


def _is_persisted(matrix: Any) -> bool:
    """Chunks that live on a cluster can be fetched by its client only."""
    if active_client() is None:
        return False
    from distributed import futures_of

    return bool(futures_of(matrix))
