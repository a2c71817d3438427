"""One step of the description-length search, compiled, for many paths at once.

A path is a model under construction. A step refits it, drops the terms that no longer pay, and finds the
best term to add: a shared one, and a one-sided one for each split that is still open on the path.
"""

import numpy as np

from cherdask.cher.search.kernel_layout import find_mirrors, lay_out, queue_rows
from cherdask.cher.search.kernel_refit import settle
from cherdask.cher.search.kernel_sweep import sweep
from cherdask.cher.search.kernel_types import PIECE, TILE, Design, Fits, Paths, Segments, Slots, Steps
from cherdask.runtime import simd
from cherdask.runtime.jit import kernel

# Paths share each reading of the features, but each holds a basis over its samples.
_FEWEST_SLOTS, _MOST_SLOTS, _BASIS_CELLS = 8, 100, 2**22


def advance(design: Design, fits: Fits, paths: Paths) -> Steps:
    """Take one step on every path. Terms that no longer pay are removed from `paths.terms`."""
    count, width = paths.terms.shape
    splits, samples = design.sides.shape
    steps = Steps(
        split=np.empty(count, np.int64),
        bits=np.empty(count),
        addition=np.full((count, 1 + splits), -1),
        saving=np.zeros((count, 1 + splits)),
    )
    segments = _segments(design.sides)
    positions = 1 + int(fits.weights[:, segments.samples].sum(axis=1).max())
    room = min(max(_BASIS_CELLS // (positions * (1 + width)), _FEWEST_SLOTS), _MOST_SLOTS, count)
    slots = Slots(
        rows=np.empty((room, positions), np.uint32),
        cuts=np.zeros((room, len(segments.cuts)), np.uint32),
        spans=np.empty((room, splits + 1, 2), np.uint32),
        basis=np.empty((room, 1 + width, positions)),
        queued_rows=np.empty(room * positions, np.uint32),
        queued_residuals=np.empty(room * positions, np.float32),
        mirror=np.empty(room, np.int64),
        size=np.empty(room, np.int64),
        drawn=np.empty(room, np.int64),
        rss=np.empty(room),
        side_bits=np.empty((room, splits)),
        least_side_bits=np.empty(room),
        open_splits=np.empty((room, splits), np.uint32),
        open_count=np.empty(room, np.int64),
        leverage=np.empty((room, splits)),
        inside_slack=np.empty((room, splits), np.float32),
        rough=simd.padded((room, splits + 1, 2, TILE), np.float32, TILE),
        by_sample=np.empty((1 + width, samples)),
        column=np.empty(positions),
        exact=np.empty((2, 1 + width)),
    )
    _advance(design, segments, fits, paths, steps, slots)
    return steps


def _segments(sides: np.ndarray) -> Segments:
    left, disjoint = np.ones(sides.shape[1], bool), np.ones(len(sides) + 1, bool)
    for split, inside in enumerate(sides):
        disjoint[split] = left[inside].all()
        left &= ~(inside & disjoint[split])
    order = np.argsort(~disjoint, kind="stable")
    members = [np.flatnonzero(inside) for inside in np.vstack([sides, left])[order]]
    pieces = [np.array_split(samples, 1 + len(samples) // PIECE) for samples in members]
    cuts = np.cumsum([0, *(len(piece) for segment in pieces for piece in segment)])
    owner = np.repeat(order, [len(segment) for segment in pieces]).astype(np.uint32)
    samples = np.concatenate(members).astype(np.uint32)
    return Segments(samples, cuts, owner, np.flatnonzero(disjoint).astype(np.uint32), int(disjoint[owner].sum()))


@kernel()
def _advance(design: Design, segments: Segments, fits: Fits, paths: Paths, steps: Steps, slots: Slots) -> None:
    for first in range(0, len(paths.fit), len(slots.size)):
        count = min(len(slots.size), len(paths.fit) - first)
        for slot in range(count):
            growing = settle(design, fits, paths, steps, slots, first + slot, slot)
            lay_out(design, segments, fits, paths, slots, first + slot, slot, growing)
        find_mirrors(fits, paths, slots, first, count)
        queue_rows(slots, count)
        sweep(design, segments, fits, paths, steps, slots, first, count)
