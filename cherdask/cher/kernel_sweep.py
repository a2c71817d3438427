"""The forward step: the best term to add to each of many paths.

All features are swept in float32, one tile at a time for all paths, so that a tile stays in the cache. The
sweep only rules out what cannot win. Whatever could is scored in float64, so batching changes no decision.
"""

import math

import numpy as np

from cherdask.cher.kernel_types import (
    BLOCK,
    CARRIER,
    INSIDE,
    KINDS,
    LEAST_RESIDUAL,
    LEAST_SIDE_SHARE,
    LEAST_SQUARES,
    MOST_EXPLAINED,
    NON_CARRIER,
    OUTSIDE,
    SHARED,
    TIE,
    TILE,
    Design,
    Fits,
    Paths,
    Slots,
    Steps,
)
from cherdask.cher.lanes import multiply_add
from cherdask.runtime import simd
from cherdask.runtime.jit import kernel

_ROUNDING_MARGIN = 1.01


@kernel()
def lay_out(design: Design, searches: np.ndarray, slots: Slots, slot: int, rows: np.ndarray) -> None:
    """Order the rows in segments. Splits that do not overlap, such as tissues, visit each row only once."""
    laid = slots.rows[slot]
    covered = np.zeros(design.sides.shape[1], np.bool_)
    distinct = _count_distinct(rows)
    segment, end = 0, 0
    slots.least_side_bits[slot] = np.inf
    for split in range(len(design.sides)):
        if not searches[1 + split]:
            continue
        start, inside = end, design.sides[split]
        for row in rows:
            laid[end] = row
            end += inside[row]
        if not design.min_side <= _count_distinct(laid[start:end]) <= distinct - design.min_side:
            end = start
            continue
        disjoint = True
        for position in range(start, end):
            disjoint &= not covered[laid[position]]
        for position in range(start, end):
            covered[laid[position]] |= disjoint
        slots.splits[slot, segment], slots.disjoint[slot, segment] = split, disjoint
        slots.least_side_bits[slot] = min(slots.least_side_bits[slot], slots.side_bits[slot, split])
        segment += 1
        slots.ends[slot, segment] = end
    for row in rows:
        laid[end] = row
        end += not covered[row]
    slots.disjoint[slot, segment], slots.ends[slot, segment + 1] = True, end
    slots.segments[slot] = segment + 1
    for position in range(end):
        slots.residual[slot, position] = slots.basis[slot, 0, laid[position], 0]


@kernel()
def _count_distinct(rows: np.ndarray) -> int:
    count = min(len(rows), 1)
    for i in range(1, len(rows)):
        count += rows[i] != rows[i - 1]
    return count


@kernel()
def sweep(
    design: Design, fits: Fits, paths: Paths, steps: Steps, slots: Slots, first: int, count: int
) -> None:
    """Score every feature that could be the best addition to one of the slots' paths.

    A term explains at most (x·r)² / ((1 − MOST_EXPLAINED) x·x) of the residual r, and to save b bits it must
    explain more than u / (1 + u) of it, with u = 2 b ln 2 / n.
    """
    tiles, rows, residual, ends = design.tiles, slots.rows, slots.residual, slots.ends
    zero = simd.full(TILE, np.float32(0))
    partial = np.empty((ends.shape[1], 2, TILE), np.float32)
    sums = np.empty((ends.shape[1] + 1, slots.basis.shape[1] * BLOCK + 1))
    for tile in range(len(tiles)):
        flat = tiles[tile].ravel()
        for slot in range(count):
            segments, path = slots.segments[slot], first + slot
            if segments == 0:
                continue
            products, squares = zero, zero
            for segment in range(segments):
                product, square = zero, zero
                for position in range(np.uint64(ends[slot, segment]), np.uint64(ends[slot, segment + 1])):
                    x = simd.load(flat, np.int64(rows[slot, position]) * TILE, TILE)
                    product = multiply_add(x, simd.full(TILE, residual[slot, position]), product)
                    square = multiply_add(x, x, square)
                simd.store(partial, (segment, 0, 0), product)
                simd.store(partial, (segment, 1, 0), square)
                if slots.disjoint[slot, segment]:
                    products, squares = products + product, squares + square

            bits = simd.load(fits.feature_bits, (fits.prices[paths.fit[path]], tile * TILE), TILE)
            per_bit = 2 * math.log(2) / slots.drawn[slot]
            room = slots.rss[slot] * (1 - MOST_EXPLAINED if slots.size[slot] else 1.0) / _ROUNDING_MARGIN
            u = (bits + steps.saving[path, 0]) * per_bit
            hopeful = u * room * squares < (u + 1) * products * products
            u = u + slots.least_side_bits[slot] * per_bit
            bar, lift, excess = u * room, u + 1, zero
            for segment in range(segments - 1):
                product, square = (
                    simd.load(partial, (segment, 0, 0), TILE),
                    simd.load(partial, (segment, 1, 0), TILE),
                )
                excess = simd.maximum(excess, lift * product * product - bar * square)
                product, square = products - product, squares - square
                excess = simd.maximum(excess, lift * product * product - bar * square)
            lanes = simd.bits(hopeful | (zero < excess))
            while lanes:
                feature = tile * TILE + simd.lowest_bit(lanes)
                _exact_sums(tiles, slots, slot, feature, sums)
                _score(design, fits, paths.fit[path], steps, slots, path, slot, feature, sums)
                lanes &= lanes - 1


@kernel()
def _exact_sums(tiles: np.ndarray, slots: Slots, slot: int, feature: int, sums: np.ndarray) -> None:
    """For each segment: the feature's products with the basis, and last its own sum of squares."""
    tile, lane = np.uint64(feature // TILE), np.uint64(feature % TILE)
    for block in range(slots.size[slot] // BLOCK + 1):
        for segment in range(slots.segments[slot]):
            products, square = simd.full(BLOCK, 0.0), 0.0
            for position in range(
                np.uint64(slots.ends[slot, segment]), np.uint64(slots.ends[slot, segment + 1])
            ):
                row = slots.rows[slot, position]
                x = np.float64(tiles[tile, row, lane])
                products = products + simd.load(slots.basis, (slot, block, row, 0), BLOCK) * x
                square += x * x
            simd.store(sums, (segment, block * BLOCK), products)
            sums[segment, -1] = square


@kernel()
def _score(
    design: Design,
    fits: Fits,
    fit: int,
    steps: Steps,
    slots: Slots,
    path: int,
    slot: int,
    feature: int,
    sums: np.ndarray,
) -> None:
    """Keep the feature's terms that beat the best additions so far."""
    segments, size, rss = slots.segments[slot], slots.size[slot], slots.rss[slot]
    whole = sums.shape[0] - 1
    for k in range(-1, size + 1):
        sums[whole, k] = 0.0
        for segment in range(segments):
            sums[whole, k] += sums[segment, k] * slots.disjoint[slot, segment]
    for candidate in range(2 * segments - 1):
        segment = max(candidate - 1, 0) // 2
        kind = SHARED if candidate == 0 else INSIDE + (candidate - 1) % 2
        of_whole, of_inside = 1.0 * (kind != INSIDE), 1.0 * (kind == INSIDE) - (kind == OUTSIDE)
        square = of_whole * sums[whole, -1] + of_inside * sums[segment, -1]
        explained = 0.0
        for k in range(1, size + 1):
            explained += (of_whole * sums[whole, k] + of_inside * sums[segment, k]) ** 2
        if (
            square < max(LEAST_SQUARES, LEAST_SIDE_SHARE * sums[whole, -1])
            or explained > MOST_EXPLAINED * square
        ):
            continue
        gain = (of_whole * sums[whole, 0] + of_inside * sums[segment, 0]) ** 2 / (square - explained)
        split = -1 if kind == SHARED else slots.splits[slot, segment]
        bits = fits.feature_bits[fits.prices[fit], feature] + (
            0.0 if kind == SHARED else slots.side_bits[slot, split]
        )
        left = max(rss - gain, LEAST_RESIDUAL * rss)
        best = max(steps.saving[path, 0], steps.saving[path, 1 + split]) + TIE
        if slots.drawn[slot] / (2 * math.log(2)) * gain < (bits + best) * left:
            continue  # ln(1 + t) ≤ t spares most logarithms
        saving = slots.drawn[slot] / 2 * math.log2(rss / left) - bits
        if saving > best and _has_carriers(design, fits, fit, feature, kind, split):
            steps.saving[path, 1 + split], steps.addition[path, 1 + split] = saving, feature * KINDS + kind


@kernel()
def _has_carriers(design: Design, fits: Fits, fit: int, feature: int, kind: int, split: int) -> bool:
    if design.carrier_row[feature] < 0:
        return True
    states = design.carriers[design.carrier_row[feature]]
    response, weights = fits.responses[fits.response[fit]], fits.weights[fits.resample[fit]]
    carriers, others = 0, 0
    for sample in range(len(states)):
        acts = kind == SHARED or design.sides[split, sample] == (kind == INSIDE)
        counts = acts & (weights[sample] > 0) & (response[sample] == response[sample])
        carriers += counts & (states[sample] == CARRIER)
        others += counts & (states[sample] == NON_CARRIER)
    return min(carriers, others) >= design.min_carriers
