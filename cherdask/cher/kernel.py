"""One step of the description-length search, compiled, for many paths at once.

A path is a model under construction. A step refits it, drops the terms that no longer pay, and finds the
best term to add: a shared one, and a one-sided one for each split that is still open on the path.
"""

import numpy as np

from cherdask.cher.kernel_refit import settle
from cherdask.cher.kernel_sweep import lay_out, sweep
from cherdask.cher.kernel_types import BLOCK, PIECE, TILE, Design, Fits, Paths, Segments, Slots, Steps
from cherdask.runtime import simd
from cherdask.runtime.jit import kernel, step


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
    room = min(max(2**17 // samples, 24), 64)  # paths that share a sweep; each holds a basis over the samples
    positions = 1 + int(fits.weights[:, segments.samples].sum(axis=1).max())
    slots = Slots(
        rows=np.empty((room, positions), np.uint32),
        residual=np.empty((room, positions), np.float32),
        cuts=np.zeros((room, len(segments.cuts)), np.uint64),
        ends=np.zeros((room, splits + 2), np.uint64),
        basis=simd.padded((room, width // BLOCK + 1, samples, BLOCK), np.float64, BLOCK),
        mirror=np.empty(room, np.int64),
        size=np.empty(room, np.int64),
        drawn=np.empty(room),
        rss=np.empty(room),
        side_bits=np.empty((room, splits)),
        inside_slack=np.empty((room, splits), np.float32),
        rough=simd.padded((room, splits + 1, 2, TILE), np.float32, TILE),
        exact=np.empty((splits + 2, (width // BLOCK + 1) * BLOCK + 1)),
    )
    _advance(design, segments, fits, paths, steps, slots)
    return steps


def _segments(sides: np.ndarray) -> Segments:
    left, disjoint = np.ones(sides.shape[1], bool), np.ones(len(sides) + 1, bool)
    for split, inside in enumerate(sides):
        disjoint[split] = left[inside].all()
        left &= ~(inside & disjoint[split])
    members = [np.flatnonzero(inside) for inside in [*sides, left]]
    pieces = [np.array_split(samples, 1 + len(samples) // PIECE) for samples in members]
    cuts = np.cumsum([0, *(len(piece) for segment in pieces for piece in segment)])
    owner = np.repeat(np.arange(len(pieces)), [len(segment) for segment in pieces])
    return Segments(np.concatenate(members).astype(np.uint32), cuts, owner, disjoint)


@kernel()
def _advance(design: Design, segments: Segments, fits: Fits, paths: Paths, steps: Steps, slots: Slots) -> None:
    for first in range(0, len(paths.fit), len(slots.size)):
        count = min(len(slots.size), len(paths.fit) - first)
        for slot in range(count):
            growing = settle(design, fits, paths, steps, slots, first + slot, slot)
            lay_out(design, segments, fits, paths, slots, first + slot, slot, growing)
        _find_mirrors(fits, paths, slots, first, count)
        sweep(design, segments, fits, paths, steps, slots, first, count)


@step
def _find_mirrors(fits: Fits, paths: Paths, slots: Slots, first: int, count: int) -> None:
    """Two halves of a response add up to the whole, so after one pair, each second half is a subtraction."""
    whole = -1
    for slot in range(count):
        slots.mirror[slot] = -1
        fit, before = paths.fit[first + slot], paths.fit[first + max(slot - 1, 0)]
        if slot == 0 or paths.terms.shape[1] or fits.response[fit] != fits.response[before]:
            whole = -1
            continue
        paired = slots.ends[slot, -1] > 0 and slots.ends[slot - 1, -1] > 0
        for sample in range(fits.weights.shape[1]):
            paired &= fits.weights[fits.resample[fit], sample] + fits.weights[fits.resample[before], sample] == 1
        if paired:
            slots.mirror[slot] = whole
            whole = slot if whole < 0 else whole
