"""How sure the commonest partition is, as a whole and channel by channel."""

from math import ceil
from typing import Any

import numpy as np

from cherdask.runtime.graph import batch, compute, reduce, share
from cherdask.runtime.tasks import Arrays
from cherdask.starkmeans import sequential
from cherdask.starkmeans.modes import is_clear
from cherdask.starkmeans.partitions import kept_in_place

# Each block returns a channels × channels matrix, so their number is capped.
_BLOCK_PARTITIONS, _MOST_BLOCKS = 1000, 32
_PRODUCT_PARTITIONS = 64


def certainty_of(tally: Arrays) -> dict[str, Any]:
    """The result's variables on the modes, from a ranked tally."""
    partitions, counts, first_run = tally["partitions"], tally["counts"], int(tally["first"][0])
    runs, count = int(counts.sum()), int(counts[0])
    eligible = tally["eligible"]
    # With no eligible partition yet, nothing is settled.
    mode_tied = eligible & ~sequential.beats(count, first_run, counts) if eligible[0] else ~eligible
    low, high = sequential.share_interval(count, first_run, runs)
    sums = _sum_over_partitions(partitions, counts, mode_tied)
    return {
        "label": partitions[0].astype(np.int64),
        "runs": runs,
        "capped": tally["capped"],
        "clear": is_clear(tally),
        "share": count / runs,
        "share_low": low,
        "share_high": high,
        "lead": (count - counts[1:][eligible[1:] == eligible[0]].max(initial=0)) / runs,
        "mode_count": counts,
        "mode_partition": partitions,
        "mode_eligible": eligible,
        "mode_tied": mode_tied,
        "certainty": sums["kept"] / runs,
        "tied": sums["disputed"] > 0,
        "coclustering": np.divide(sums["together"], runs, dtype=np.float32),
    }


def _sum_over_partitions(partitions: np.ndarray, counts: np.ndarray, tied: np.ndarray) -> Arrays:
    blocks = min(ceil(len(counts) / _BLOCK_PARTITIONS), _MOST_BLOCKS)
    shared = (
        {"winner": partitions[0], "partitions": partitions[rows], "counts": counts[rows], "tied": tied[rows]}
        for rows in np.array_split(np.arange(len(counts)), blocks)
    )
    parts = [batch("certainty", _sum_block, share("partitions", block)) for block in shared]
    return compute("Certainty", reduce("add", _add, parts))[0]


def _sum_block(block: Arrays) -> Arrays:
    partitions, counts = block["partitions"], block["counts"]
    kept = np.array([kept_in_place(block["winner"], other) for other in partitions])
    return {
        "kept": np.einsum("p,pc->c", counts, kept),
        "disputed": (~kept[block["tied"]]).sum(axis=0),
        "together": _times_together(partitions, counts),
    }


def _times_together(partitions: np.ndarray, counts: np.ndarray) -> np.ndarray:
    # Whole numbers below 2**24 add exactly in float32, so the order of the additions does not matter.
    channels, clusters = partitions.shape[1], int(partitions.max()) + 1
    together = np.zeros((channels, channels), np.float32)
    for start in range(0, len(counts), _PRODUCT_PARTITIONS):
        rows = slice(start, start + _PRODUCT_PARTITIONS)
        members = np.eye(clusters, dtype=np.float32)[partitions[rows].T].reshape(channels, -1)
        together += (members * counts[rows].astype(np.float32).repeat(clusters)) @ members.T
    return together


def _add(*parts: Arrays) -> Arrays:
    return {name: np.asarray(sum(part[name] for part in parts)) for name in parts[0]}
