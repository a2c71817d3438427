"""A few hundred sums of each layer's standardised features, from which the samples' likeness can be told.

Each feature goes into one sum, with a sign that looks random (a count sketch). A small layer is kept whole.
"""

import operator
from dataclasses import dataclass

import numpy as np

from cherdask.runtime.records import map_leaves

WIDTH = 512

_STEPS = 1024  # Sums are rounded, so that they add up exactly, in whatever order the blocks are merged.


@dataclass(frozen=True)
class Sketch:
    """Of one layer, or a part of it. Sketches add up, field by field."""

    sums: np.ndarray  # (sample, WIDTH)
    squares: np.ndarray  # (sample,) over the features; for a call, from its usual value and not from its mean
    fourths: np.ndarray  # (sample,) likewise
    measured: np.ndarray  # (sample,) features with a value
    calls: np.ndarray  # (sample,) mutations and the like that it has
    call_features: int
    features: int  # that vary


def block_sketches(values: np.ndarray, is_call: np.ndarray, layers: np.ndarray, first: int) -> dict[int, Sketch]:
    """By layer, for a block that starts with feature number `first`. It overwrites the (sample, feature) values."""
    sketches = {}
    for layer, start, size in zip(*np.unique(layers, return_index=True, return_counts=True), strict=True):
        own = slice(start, start + size)
        sketches[int(layer)] = _sketch(values[:, own], is_call[own], first + int(start))
    return sketches


def add_sketches(*parts: dict[int, Sketch]) -> dict[int, Sketch]:
    total: dict[int, Sketch] = {}
    for layer, sketch in (each for part in parts for each in part.items()):
        total[layer] = map_leaves(operator.add, total[layer], sketch) if layer in total else sketch
    return total


def _sketch(values: np.ndarray, is_call: np.ndarray, first: int) -> Sketch:
    missing = np.isnan(values)
    known = np.maximum(len(values) - missing.sum(axis=0), 1).astype(np.float32)
    values[missing] = 0
    calls = (values[:, is_call] != 0).sum(axis=1)
    mean = values.sum(axis=0, dtype=float) / known
    values -= mean.astype(np.float32)
    values[missing] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", values, values, dtype=float) / known)
    varies = spread > 1e-6 * np.abs(mean)
    scale = np.where(varies, spread, np.inf)
    values /= scale.astype(np.float32)
    squares = np.square(values + (mean / scale * is_call).astype(np.float32))
    squares[missing] = 0
    values *= _signs(first, values.shape[1])
    sums = np.zeros((len(values), WIDTH), np.float32)
    for start in range(-(first % WIDTH), values.shape[1], WIDTH):
        part = values[:, max(start, 0) : start + WIDTH]
        sums[:, max(-start, 0) :][:, : part.shape[1]] += part
    sums[:] = np.rint(sums * _STEPS) / _STEPS
    fourths = np.rint(np.einsum("ij,ij->i", squares, squares), dtype=float)
    measured = values.shape[1] - missing.sum(axis=1)
    total = np.rint(squares.sum(axis=1), dtype=float)
    return Sketch(sums, total, fourths, measured, calls, int(is_call.sum()), int(varies.sum()))


def _signs(first: int, count: int) -> np.ndarray:
    """The same on every seed, so that what is found cannot depend on it."""
    return np.random.default_rng(first).choice(np.array([-1, 1], np.float32), count)
