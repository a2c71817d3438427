"""The forward step: the best term to add to each of many paths.

All features are swept in float32, one tile at a time for all paths, so that a tile stays in the cache. The
sweep only rules out what cannot win. Whatever could is scored in float64, so batching changes no decision.
"""

import math
from typing import Any

import numpy as np

from cherdask.cher.search.kernel_layout import by_subtraction
from cherdask.cher.search.kernel_score import score
from cherdask.cher.search.kernel_types import (
    MOST_EXPLAINED,
    ROUNDING_MARGIN,
    TILE,
    Design,
    Fits,
    Paths,
    Segments,
    Slots,
    Steps,
)
from cherdask.runtime import simd
from cherdask.runtime.jit import entry, step

_HALF = TILE // 2  # lanes whose bounds fit the registers, and a cache line


@entry
def sweep(
    design: Design, segments: Segments, fits: Fits, paths: Paths, steps: Steps, slots: Slots, first: int, count: int
) -> None:
    """Score every feature that could be the best addition to one of the slots' paths."""
    for tile in range(len(design.tiles)):
        _rough_sums(design.tiles[tile], segments, slots, count)
        for slot in range(count):
            if slots.cuts[slot, -1] == 0:
                continue
            # A second half's sums take the place of the first half's, which are still in the nearest cache.
            rough, whole = slots.rough[slot], slots.mirror[slot]
            if by_subtraction(slots, slot):
                rough = slots.rough[slot - 1]
                _combine(rough, slots.rough[whole], -1)
            path, fit = first + slot, paths.fit[first + slot]
            for lane in range(0, TILE, _HALF):
                bits = simd.load(fits.feature_bits, (fits.prices[fit], tile * TILE + lane), _HALF)
                lanes = _hopeful(rough, lane, segments, slots, slot, bits + steps.saving[path, 0])
                while lanes:
                    feature = tile * TILE + lane + simd.lowest_bit(lanes)
                    score(design, fits, fit, steps, path, slots, slot, feature, rough)
                    lanes &= lanes - 1
            if whole == slot:
                _combine(rough, slots.rough[slot - 1], 1)


@step
def _rough_sums(values: np.ndarray, segments: Segments, slots: Slots, count: int) -> None:
    """x·r and x·x for each slot, segment and feature of a tile. Most of a fit's time is spent here.

    Slots are the inner loop, so that a piece's rows come from the nearest cache. The next tile is fetched meanwhile.
    """
    rows, residuals, cuts, rough = slots.queued_rows, slots.queued_residuals, slots.cuts, slots.rough
    end = np.uint64(0)
    ahead, stride = len(values), -(-len(values) // (count * len(segments.owner)))
    for piece, segment in enumerate(segments.owner):
        continued = piece > 0 and segments.owner[piece - 1] == segment
        for slot in range(count):
            for row in range(ahead, ahead + stride):
                simd.prefetch(values, (row, 0))
                simd.prefetch(values, (row, _HALF))
            ahead += stride
            if by_subtraction(slots, slot):
                continue
            product = square = simd.full(TILE, np.float32(0))
            if continued:
                product = simd.load(rough, (slot, segment, 0, 0), TILE)
                square = simd.load(rough, (slot, segment, 1, 0), TILE)
            start, end = end, end + cuts[slot, piece + 1] - cuts[slot, piece]
            for place in range(start, end):
                x = simd.load(values, (0, rows[place]), TILE)
                product = simd.multiply_add(x, residuals[place], product)
                square = simd.multiply_add(x, x, square)
            simd.store(rough, (slot, segment, 0, 0), product)
            simd.store(rough, (slot, segment, 1, 0), square)


@step
def _combine(sums: np.ndarray, other: np.ndarray, sign: int) -> None:
    """Replace `sums` by `other` plus or minus them."""
    for segment in range(len(sums)):
        for part in range(2):
            own, others = simd.load(sums, (segment, part, 0), TILE), simd.load(other, (segment, part, 0), TILE)
            simd.store(sums, (segment, part, 0), simd.multiply_add(own, sign, others))


@step
def _hopeful(rough: np.ndarray, lane: int, segments: Segments, slots: Slots, slot: int, bits: Any) -> int:
    """Of the lanes from `lane` on, as the bits of a number, those with a term that might save more than `bits`.

    A term explains at most (x·r)² / ((1 − MOST_EXPLAINED) x·x) of the residual r, and to save b bits it must
    explain more than u / (1 + u) of it, with u = 2 b ln 2 / n.
    """
    zero = products = squares = simd.full(_HALF, np.float32(0))
    for segment in segments.disjoint:
        products = products + simd.load(rough, (segment, 0, lane), _HALF)
        squares = squares + simd.load(rough, (segment, 1, lane), _HALF)
    slack = np.float32(1 / (1 - MOST_EXPLAINED) if slots.size[slot] else 1)
    shared = products * products * _rate(slots, slot, bits) * slack
    rate = _rate(slots, slot, bits + slots.least_side_bits[slot])
    outside_rate, inside, outside = rate * slack, zero, shared
    for split in slots.open_splits[slot, : slots.open_count[slot]]:
        product, square = simd.load(rough, (split, 0, lane), _HALF), simd.load(rough, (split, 1, lane), _HALF)
        rest = products - product
        outside = simd.maximum(outside, simd.multiply_add(rest * rest, outside_rate, square))
        inside = simd.maximum(inside, product * product * slots.inside_slack[slot, split] * rate - square)
    return simd.bits((zero < inside) | (squares < outside))


@step
def _rate(slots: Slots, slot: int, bits: Any) -> Any:
    """A term saves these bits only if what it explains, times this, exceeds 1."""
    per_rss = np.float32(ROUNDING_MARGIN / slots.rss[slot])
    return simd.full(_HALF, per_rss * np.float32(slots.drawn[slot] / (2 * math.log(2)))) / bits + per_rss
