"""One step of the description-length search, compiled, for many paths at once.

A path is a model under construction. A step refits it, drops the terms that no longer pay, and finds the
best term to add: a shared one, and a one-sided one for each split that is still open on the path.
"""

import numpy as np

from cherdask.cher.kernel_refit import drawn_rows, settle
from cherdask.cher.kernel_sweep import lay_out, sweep
from cherdask.cher.kernel_types import (
    BLOCK,
    Design,
    Fits,
    Paths,
    Slots,
    Steps,
)
from cherdask.runtime import simd
from cherdask.runtime.jit import kernel

_SLOTS = 32  # paths that share one sweep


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
    positions = int((fits.weights @ (1 + design.sides.sum(axis=0))).max()) + 1
    slots = Slots(
        rows=np.empty((_SLOTS, positions), np.uint32),
        residual=np.empty((_SLOTS, positions), np.float32),
        ends=np.zeros((_SLOTS, splits + 2), np.int64),
        splits=np.empty((_SLOTS, splits + 1), np.int64),
        disjoint=np.empty((_SLOTS, splits + 1), np.bool_),
        segments=np.empty(_SLOTS, np.int64),
        basis=simd.padded((_SLOTS, width // BLOCK + 1, samples, BLOCK), np.float64, BLOCK),
        size=np.empty(_SLOTS, np.int64),
        drawn=np.empty(_SLOTS),
        rss=np.empty(_SLOTS),
        side_bits=np.empty((_SLOTS, splits)),
        least_side_bits=np.empty(_SLOTS),
    )
    _advance(design, fits, paths, steps, slots)
    return steps


@kernel()
def _advance(design: Design, fits: Fits, paths: Paths, steps: Steps, slots: Slots) -> None:
    for first in range(0, len(paths.fit), _SLOTS):
        count = min(_SLOTS, len(paths.fit) - first)
        for slot in range(count):
            fit = paths.fit[first + slot]
            rows = drawn_rows(fits.responses[fits.response[fit]], fits.weights[fits.resample[fit]])
            slots.segments[slot] = 0
            if settle(design, fits, paths, steps, slots, first + slot, slot, rows):
                lay_out(design, paths.searches[first + slot], slots, slot, rows)
        sweep(design, fits, paths, steps, slots, first, count)
