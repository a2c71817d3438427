"""A path's samples, in the order in which the sweep reads them."""

import numpy as np

from cherdask.cher.search.kernel_refit import append_drawn, dot
from cherdask.cher.search.kernel_types import MOST_EXPLAINED, TILE, Design, Fits, Paths, Segments, Slots
from cherdask.runtime.jit import entry, step


@entry
def lay_out(
    design: Design, segments: Segments, fits: Fits, paths: Paths, slots: Slots, path: int, slot: int, growing: bool
) -> None:
    """List a path's drawn rows and its basis by segment, and the splits that are open to it and large enough."""
    fit, rows, cuts, spans = paths.fit[path], slots.rows[slot], slots.cuts[slot], slots.spans[slot]
    response, weights = fits.responses[fits.response[fit]], fits.weights[fits.resample[fit]]
    end = np.int64(0)
    for piece, segment in enumerate(segments.owner):
        if piece == 0 or segments.owner[piece - 1] != segment:
            spans[segment, 0] = end
        if growing and (piece < segments.whole or paths.searches[path, 1 + segment]):
            for sample in segments.samples[segments.cuts[piece] : segments.cuts[piece + 1]]:
                end = append_drawn(rows, end, sample, response, weights)
        cuts[piece + 1] = spans[segment, 1] = end
    for k in range(1 + slots.size[slot]):
        vector, by_sample = slots.basis[slot, k], slots.by_sample[k]
        for position in range(end):
            vector[position] = by_sample[rows[position]]
    _open_splits(design, paths.searches[path], slots, slot, _count_distinct(rows[: cuts[segments.whole]]))


@step
def _open_splits(design: Design, searches: np.ndarray, slots: Slots, slot: int, distinct: int) -> None:
    slots.open_count[slot], slots.least_side_bits[slot] = 0, np.inf
    for split in range(len(design.sides)):
        start, end = slots.spans[slot, split]
        inside = _count_distinct(slots.rows[slot, start:end])
        if not (searches[1 + split] and design.min_side <= inside <= distinct - design.min_side):
            continue
        slots.open_splits[slot, slots.open_count[slot]] = split
        slots.open_count[slot] += 1
        slots.least_side_bits[slot] = min(slots.least_side_bits[slot], slots.side_bits[slot, split])
        leverage = 0.0
        for vector in slots.basis[slot, 1 : 1 + slots.size[slot]]:
            leverage += dot(vector[start:end], vector[start:end])
        slots.leverage[slot, split] = leverage
        slots.inside_slack[slot, split] = 1 / (1 - min(leverage, MOST_EXPLAINED))


@step
def _count_distinct(rows: np.ndarray) -> int:
    count = min(len(rows), 1)
    for i in range(1, len(rows)):
        count += rows[i] != rows[i - 1]
    return count


@step
def find_mirrors(fits: Fits, paths: Paths, slots: Slots, first: int, count: int) -> None:
    """Two halves of a response add up to the whole, so after one pair, each second half is a subtraction."""
    whole = -1
    for slot in range(count):
        slots.mirror[slot] = -1
        fit, before = paths.fit[first + slot], paths.fit[first + max(slot - 1, 0)]
        if slot == 0 or paths.terms.shape[1] or fits.response[fit] != fits.response[before]:
            whole = -1
            continue
        paired = slots.mirror[slot - 1] < 0 and slots.cuts[slot, -1] > 0 and slots.cuts[slot - 1, -1] > 0
        for sample in range(fits.weights.shape[1]):
            paired &= fits.weights[fits.resample[fit], sample] + fits.weights[fits.resample[before], sample] == 1
        if paired:
            slots.mirror[slot] = whole = slot if whole < 0 else whole


@step
def by_subtraction(slots: Slots, slot: int) -> bool:
    return 0 <= slots.mirror[slot] < slot


@step
def queue_rows(slots: Slots, count: int) -> None:
    """As one list, which the processor can fetch ahead of the sweep."""
    place = np.uint64(0)
    for piece in range(slots.cuts.shape[1] - 1):
        for slot in range(count):
            if not by_subtraction(slots, slot):
                for position in range(slots.cuts[slot, piece], slots.cuts[slot, piece + 1]):
                    slots.queued_rows[place] = slots.rows[slot, position] * TILE
                    slots.queued_residuals[place] = slots.basis[slot, 0, position]
                    place += np.uint64(1)
