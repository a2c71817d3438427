"""The forward step: the best term to add to each of many paths.

All features are swept in float32, one tile at a time for all paths, so that a tile stays in the cache. The
sweep only rules out what cannot win. Whatever could is scored in float64, so batching changes no decision.
"""

import math
from typing import Any

import numpy as np

from cherdask.cher.kernel_refit import append_drawn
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
    PIECE,
    SHARED,
    TIE,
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

_ROUNDING_MARGIN = 1.01


@entry
def lay_out(
    design: Design, segments: Segments, fits: Fits, paths: Paths, slots: Slots, path: int, slot: int, growing: bool
) -> None:
    """List a path's drawn rows by segment, and bar the splits that are closed to it or too small."""
    fit, rows, ends, basis = paths.fit[path], slots.rows[slot], slots.ends[slot], slots.basis[slot]
    response, weights = fits.responses[fits.response[fit]], fits.weights[fits.resample[fit]]
    end, distinct = np.int64(0), 0
    for piece, segment in enumerate(segments.owner):
        start = end
        if growing and (segments.disjoint[segment] or paths.searches[path, 1 + segment]):
            for sample in segments.samples[segments.cuts[piece] : segments.cuts[piece + 1]]:
                end = append_drawn(rows, end, sample, response, weights)
        slots.cuts[slot, piece + 1] = ends[segment + 1] = end
        distinct += _count_distinct(rows[start:end]) * segments.disjoint[segment]
    for position in range(end):
        slots.residual[slot, position] = basis[0, rows[position], 0]
    for split in range(len(design.sides)):
        inside = rows[ends[split] : ends[split + 1]]
        large = design.min_side <= _count_distinct(inside) <= distinct - design.min_side
        if not (large and paths.searches[path, 1 + split]):
            slots.side_bits[slot, split] = np.inf
        # Of a column that is 0 outside, the model explains at most the sum of its basis's squares inside.
        share = 0.0
        for k in range(1, slots.size[slot] + 1):
            for row in inside:
                share += basis[k // BLOCK, row, k % BLOCK] ** 2
        slots.inside_slack[slot, split] = 1 / (1 - min(share, MOST_EXPLAINED))


@step
def _count_distinct(rows: np.ndarray) -> int:
    count = min(len(rows), 1)
    for i in range(1, len(rows)):
        count += rows[i] != rows[i - 1]
    return count


@entry
def sweep(
    design: Design, segments: Segments, fits: Fits, paths: Paths, steps: Steps, slots: Slots, first: int, count: int
) -> None:
    """Score every feature that could be the best addition to one of the slots' paths."""
    for tile in range(len(design.tiles)):
        _rough_sums(design.tiles, tile, segments, slots, count)
        for slot in range(count):
            if slots.ends[slot, -1] == 0:
                continue
            path, fit = first + slot, paths.fit[first + slot]
            bits = simd.load(fits.feature_bits, (fits.prices[fit], tile * TILE), TILE) + steps.saving[path, 0]
            lanes = _hopeful(segments, slots, slot, bits)
            while lanes:
                feature = tile * TILE + simd.lowest_bit(lanes)
                _exact_sums(design.tiles, segments, slots, slot, feature)
                _score(design, fits, fit, steps, path, slots, slot, feature)
                lanes &= lanes - 1


@step
def _rough_sums(tiles: np.ndarray, tile: int, segments: Segments, slots: Slots, count: int) -> None:
    """x·r and x·x for each slot, segment and feature of a tile. Most of a fit's time is spent here.

    Slots are the inner loop, so that a piece's rows come from the nearest cache. Later rows are fetched meanwhile.
    """
    rows, residual, cuts, rough, values = slots.rows, slots.residual, slots.cuts, slots.rough, tiles[tile]
    places = len(segments.samples)
    for piece, segment in enumerate(segments.owner):
        ahead, last = segments.cuts[piece] + min(PIECE, places), segments.cuts[piece + 1] + min(PIECE, places)
        share, continued = -((ahead - last) // count), piece > 0 and segments.owner[piece - 1] == segment
        for slot in range(count):
            for place in range(ahead, min(ahead + share, last)):
                beyond = np.int64(place >= places)
                row = segments.samples[np.uint64(place - beyond * places)]
                simd.prefetch(tiles, (tile + beyond, row, 0))
                simd.prefetch(tiles, (tile + beyond, row, TILE // 2))
            ahead += share
            if slots.mirror[slot] >= 0:
                _mirror_sums(rough, slot, slots.mirror[slot], segment)
                continue
            product = square = simd.full(TILE, np.float32(0))
            if continued:
                product, square = (
                    simd.load(rough, (slot, segment, 0, 0), TILE),
                    simd.load(rough, (slot, segment, 1, 0), TILE),
                )
            for position in range(cuts[slot, piece], cuts[slot, piece + 1]):
                x = simd.load(values, (rows[slot, position], 0), TILE)
                product = simd.multiply_add(x, residual[slot, position], product)
                square = simd.multiply_add(x, x, square)
            simd.store(rough, (slot, segment, 0, 0), product)
            simd.store(rough, (slot, segment, 1, 0), square)


@step
def _mirror_sums(rough: np.ndarray, slot: int, whole: int, segment: int) -> None:
    for part in range(2):
        both = simd.load(rough, (whole, segment, part, 0), TILE) + simd.load(rough, (whole - 1, segment, part, 0), TILE)
        simd.store(rough, (slot, segment, part, 0), both - simd.load(rough, (slot - 1, segment, part, 0), TILE))


@step
def _hopeful(segments: Segments, slots: Slots, slot: int, bits: Any) -> int:
    """The lanes, as the bits of a number, that have a term which might save more than `bits`.

    A term explains at most (x·r)² / ((1 − MOST_EXPLAINED) x·x) of the residual r, and to save b bits it must
    explain more than u / (1 + u) of it, with u = 2 b ln 2 / n.
    """
    zero = products = squares = simd.full(TILE, np.float32(0))
    for segment in range(len(segments.disjoint)):
        if segments.disjoint[segment]:
            products = products + simd.load(slots.rough, (slot, segment, 0, 0), TILE)
            squares = squares + simd.load(slots.rough, (slot, segment, 1, 0), TILE)
    side_bits = np.inf
    for split in range(slots.side_bits.shape[1]):
        side_bits = min(side_bits, slots.side_bits[slot, split])
    per_bit, room = 2 * math.log(2) / slots.drawn[slot], slots.rss[slot] / _ROUNDING_MARGIN
    slack = np.float32(1 / (1 - MOST_EXPLAINED) if slots.size[slot] else 1)
    u = bits * per_bit
    excess = products * products * slack - u / (u + 1) * room * squares
    u = u + side_bits * per_bit
    bar = u / (u + 1) * room
    for split in range(slots.side_bits.shape[1]):
        if slots.side_bits[slot, split] < np.inf:
            product = simd.load(slots.rough, (slot, split, 0, 0), TILE)
            square = simd.load(slots.rough, (slot, split, 1, 0), TILE)
            inside = product * product * slots.inside_slack[slot, split] - bar * square
            product, square = products - product, squares - square
            excess = simd.maximum(excess, simd.maximum(inside, product * product * slack - bar * square))
    return simd.bits(zero < excess)


@step
def _exact_sums(tiles: np.ndarray, segments: Segments, slots: Slots, slot: int, feature: int) -> None:
    """For each segment, and last for all: the feature's products with the basis, and last its sum of squares."""
    values, lane = tiles[feature // TILE], np.uint64(feature % TILE)
    rows, ends, sums = slots.rows[slot], slots.ends[slot], slots.exact
    for block in range(slots.size[slot] // BLOCK + 1):
        basis, all_products, all_squares = slots.basis[slot, block], simd.full(BLOCK, 0.0), 0.0
        for segment in range(len(ends) - 1):
            products, squares = simd.full(BLOCK, 0.0), 0.0
            for position in range(ends[segment], ends[segment + 1]):
                x = np.float64(values[rows[position], lane])
                products = products + simd.load(basis, (rows[position], 0), BLOCK) * x
                squares += x * x
            simd.store(sums, (segment, block * BLOCK), products)
            sums[segment, -1] = squares
            if segments.disjoint[segment]:
                all_products, all_squares = all_products + products, all_squares + squares
        simd.store(sums, (len(sums) - 1, block * BLOCK), all_products)
        sums[-1, -1] = all_squares


@step
def _score(
    design: Design, fits: Fits, fit: int, steps: Steps, path: int, slots: Slots, slot: int, feature: int
) -> None:
    """Keep the feature's terms that beat the best additions so far."""
    sums, whole, rss = slots.exact, slots.exact[-1], slots.rss[slot]
    price, bits_per_nat = fits.feature_bits[fits.prices[fit], feature], slots.drawn[slot] / (2 * math.log(2))
    for candidate in range(-1, 2 * len(design.sides)):
        split = candidate >> 1
        kind = SHARED if split < 0 else INSIDE + (candidate & 1)
        bits = price + (0.0 if kind == SHARED else slots.side_bits[slot, split])
        needed = bits + max(steps.saving[path, 0], steps.saving[path, 1 + split]) + TIE
        of_whole, of_inside = 1.0 * (kind != INSIDE), 1.0 * (kind == INSIDE) - (kind == OUTSIDE)
        square = of_whole * whole[-1] + of_inside * sums[split, -1]
        fitted = (of_whole * whole[0] + of_inside * sums[split, 0]) ** 2
        if not fitted * (bits_per_nat + needed) > needed * rss * square * (1 - MOST_EXPLAINED):
            continue  # the sweep's bound, term by term
        explained = 0.0
        for k in range(1, slots.size[slot] + 1):
            explained += (of_whole * whole[k] + of_inside * sums[split, k]) ** 2
        if square < max(LEAST_SQUARES, LEAST_SIDE_SHARE * whole[-1]) or explained > MOST_EXPLAINED * square:
            continue
        saved = bits_per_nat * math.log(rss / max(rss - fitted / (square - explained), LEAST_RESIDUAL * rss))
        if saved > needed and _has_carriers(design, fits, fit, feature, kind, split):
            steps.saving[path, 1 + split], steps.addition[path, 1 + split] = saved - bits, feature * KINDS + kind


@step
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
