"""How sure the commonest partition is, as a whole and channel by channel."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from cherdask.runtime import sequential
from cherdask.runtime.graph import batch, compute, reduce, share
from cherdask.runtime.records import map_leaves
from cherdask.starkmeans.partitions import kept_in_place
from cherdask.starkmeans.search.tally import Tally

# Each block returns a channels × channels matrix, so their number is capped.
_BLOCK_PARTITIONS, _MOST_BLOCKS = 1000, 32
_PRODUCT_PARTITIONS = 64


@dataclass(frozen=True)
class Certainty:
    label: np.ndarray
    runs: int
    capped: int
    clear: bool
    share: float
    share_low: float
    share_high: float
    lead: float
    mode_count: np.ndarray
    mode_partition: np.ndarray
    mode_eligible: np.ndarray
    mode_tied: np.ndarray
    certainty: np.ndarray
    tied: np.ndarray
    coclustering: np.ndarray


@dataclass(frozen=True)
class _Block:
    winner: np.ndarray
    partitions: np.ndarray
    counts: np.ndarray
    tied: np.ndarray


@dataclass(frozen=True)
class _Sums:
    kept: np.ndarray  # per channel: the runs that have it where the winner has
    disputed: np.ndarray  # per channel: the tied partitions that do not
    together: np.ndarray


def certainty_of(tally: Tally) -> Certainty:
    """From a ranked tally."""
    counts, first_run, eligible = tally.counts, int(tally.first[0]), tally.eligible
    runs, count = int(counts.sum()), int(counts[0])
    # With no eligible partition yet, nothing is settled.
    mode_tied = eligible & ~sequential.beats(count, first_run, counts) if eligible[0] else ~eligible
    low, high = sequential.share_interval(count, first_run, runs)
    sums = _sum_over_partitions(tally.partitions, counts, mode_tied)
    return Certainty(
        label=tally.winner,
        runs=runs,
        capped=tally.capped,
        clear=tally.clear,
        share=count / runs,
        share_low=low,
        share_high=high,
        lead=float(count - counts[1:][eligible[1:] == eligible[0]].max(initial=0)) / runs,
        mode_count=counts,
        mode_partition=tally.partitions,
        mode_eligible=eligible,
        mode_tied=mode_tied,
        certainty=sums.kept / runs,
        tied=sums.disputed > 0,
        coclustering=np.divide(sums.together, runs, dtype=np.float32),
    )


def _sum_over_partitions(partitions: np.ndarray, counts: np.ndarray, tied: np.ndarray) -> _Sums:
    parts = np.array_split(np.arange(len(counts)), min(ceil(len(counts) / _BLOCK_PARTITIONS), _MOST_BLOCKS))
    blocks = (share("partitions", _Block(partitions[0], partitions[rows], counts[rows], tied[rows])) for rows in parts)
    return compute("Certainty", reduce("add", _add, [batch("certainty", _sum_block, block) for block in blocks]))[0]


def _sum_block(block: _Block) -> _Sums:
    kept = np.array([kept_in_place(block.winner, other) for other in block.partitions])
    return _Sums(
        kept=np.einsum("p,pc->c", block.counts, kept),
        disputed=(~kept[block.tied]).sum(axis=0),
        together=_times_together(block.partitions, block.counts),
    )


def _times_together(partitions: np.ndarray, counts: np.ndarray) -> np.ndarray:
    # Whole numbers below 2**24 add exactly in float32, so the order of the additions does not matter.
    channels, clusters = partitions.shape[1], int(partitions.max()) + 1
    together = np.zeros((channels, channels), np.float32)
    for start in range(0, len(counts), _PRODUCT_PARTITIONS):
        rows = slice(start, start + _PRODUCT_PARTITIONS)
        members = np.eye(clusters, dtype=np.float32)[partitions[rows].T].reshape(channels, -1)
        together += (members * counts[rows].astype(np.float32).repeat(clusters)) @ members.T
    return together


def _add(*parts: _Sums) -> _Sums:
    return map_leaves(lambda *arrays: sum(arrays), *parts)
