"""One step of the description-length search, compiled, for many paths at once.

A path is a model under construction. A step refits it, drops the terms that no longer pay, and finds the
best term to add: a shared one, and a one-sided one for each split that is still open on the path.

All features are swept in float32, one tile at a time for all paths, so that a tile stays in the cache. The
sweep only rules out what cannot win. Whatever could is scored in float64, so batching changes no decision.
"""

import math
from typing import NamedTuple

import numpy as np

from cherdask.cher.lanes import multiply_add
from cherdask.runtime import simd
from cherdask.runtime.jit import kernel

TILE = 32  # features side by side in memory
SHARED, INSIDE, OUTSIDE = 0, 1, 2
KINDS = 3  # a term is coded as feature × KINDS + its kind
UNKNOWN, NON_CARRIER, CARRIER = 0, 1, 2

ONE_SIDED_BITS = 1.0
TIE = 1e-9  # bits; the earlier candidate wins within this
MOST_EXPLAINED = 0.5  # a candidate that the model's terms explain better than this adds nothing new
LEAST_SQUARES = 1e-6  # a candidate with a smaller sum of squares is constant
LEAST_SIDE_SHARE = 1e-3  # and so is one with less of its sum of squares on its side
LEAST_RESIDUAL = 1e-10  # of the total sum of squares; the fit is then perfect
ROWS_PER_TERM = 5
MAX_TERMS = 50

_BLOCK = 8  # basis vectors side by side in memory
_SLOTS = 32  # paths that share one sweep
_ROUNDING_MARGIN = 1.01


class Design(NamedTuple):
    """The features and splits, and how many samples a term needs."""

    tiles: np.ndarray  # (tile, sample, TILE) float32
    carrier_row: np.ndarray  # (feature,) its row in `carriers`, or -1 if it is continuous
    carriers: np.ndarray  # (discrete feature, sample) UNKNOWN, NON_CARRIER or CARRIER
    sides: np.ndarray  # (split, sample) true inside
    min_side: int
    min_carriers: int


class Fits(NamedTuple):
    """Each fit is one response, one resample and one list of prices."""

    responses: np.ndarray  # (response, sample), NaN where missing
    weights: np.ndarray  # (resample, sample) times drawn
    feature_bits: np.ndarray  # (price list, tile × TILE) float32
    split_bits: np.ndarray  # (price list, split)
    response: np.ndarray  # (fit,) and the next two: rows of the above
    resample: np.ndarray
    prices: np.ndarray


class Paths(NamedTuple):
    """The models under construction. Search 0 has no split, and search 1 + t has split t."""

    fit: np.ndarray  # (path,)
    searches: np.ndarray  # (path, search) true for the searches that have come this way
    terms: np.ndarray  # (path, width), padded with -1


class Steps(NamedTuple):
    """What a step finds. Column 0 of the additions is the shared term, and 1 + t the one-sided of split t."""

    split: np.ndarray  # (path,) the split in use, or -1
    bits: np.ndarray  # (path,)
    coefficients: np.ndarray  # (path, width)
    addition: np.ndarray  # (path, search), -1 where nothing saves bits
    saving: np.ndarray  # (path, search)


class _Slots(NamedTuple):
    """The paths in one sweep. Rows come in segments: the inside of each open split, then all others."""

    rows: np.ndarray  # (slot, position) samples, repeated as often as drawn
    residual: np.ndarray  # (slot, position) float32
    ends: np.ndarray  # (slot, segment + 1) positions
    splits: np.ndarray  # (slot, segment) whose inside it is
    disjoint: np.ndarray  # (slot, segment) true for those that add up to the whole resample
    segments: np.ndarray  # (slot,) 0 where no term can be added
    basis: np.ndarray  # (slot, block, sample, _BLOCK) the residual, then the model's orthonormal columns
    size: np.ndarray  # (slot,) terms
    drawn: np.ndarray  # (slot,) the sum of the weights
    rss: np.ndarray  # (slot,)
    side_bits: np.ndarray  # (slot, split) what a one-sided term costs beyond a shared one
    least_side_bits: np.ndarray  # (slot,)


def advance(design: Design, fits: Fits, paths: Paths) -> Steps:
    """Take one step on every path. Terms that no longer pay are removed from `paths.terms`."""
    count, width = paths.terms.shape
    splits, samples = design.sides.shape
    steps = Steps(
        split=np.empty(count, np.int64),
        bits=np.empty(count),
        coefficients=np.zeros((count, width)),
        addition=np.full((count, 1 + splits), -1),
        saving=np.zeros((count, 1 + splits)),
    )
    positions = int((fits.weights @ (1 + design.sides.sum(axis=0))).max()) + 1
    slots = _Slots(
        rows=np.empty((_SLOTS, positions), np.uint32),
        residual=np.empty((_SLOTS, positions), np.float32),
        ends=np.zeros((_SLOTS, splits + 2), np.int64),
        splits=np.empty((_SLOTS, splits + 1), np.int64),
        disjoint=np.empty((_SLOTS, splits + 1), np.bool_),
        segments=np.empty(_SLOTS, np.int64),
        basis=simd.padded((_SLOTS, width // _BLOCK + 1, samples, _BLOCK), np.float64, _BLOCK),
        size=np.empty(_SLOTS, np.int64),
        drawn=np.empty(_SLOTS),
        rss=np.empty(_SLOTS),
        side_bits=np.empty((_SLOTS, splits)),
        least_side_bits=np.empty(_SLOTS),
    )
    _advance(design, fits, paths, steps, slots)
    return steps


@kernel()
def _advance(design: Design, fits: Fits, paths: Paths, steps: Steps, slots: _Slots) -> None:
    for first in range(0, len(paths.fit), _SLOTS):
        count = min(_SLOTS, len(paths.fit) - first)
        for slot in range(count):
            fit = paths.fit[first + slot]
            rows = _drawn_rows(fits.responses[fits.response[fit]], fits.weights[fits.resample[fit]])
            slots.segments[slot] = 0
            if _settle(design, fits, paths, steps, slots, first + slot, slot, rows):
                _lay_out(design, paths.searches[first + slot], slots, slot, rows)
        _sweep(design, fits, paths, steps, slots, first, count)


@kernel()
def _drawn_rows(response: np.ndarray, weights: np.ndarray) -> np.ndarray:
    size = 0
    for times in weights:
        size += times
    rows = np.empty(size + 1, np.uint32)
    size = 0
    for sample in range(len(response)):
        # Written always and kept sometimes, since a branch on a random draw is mispredicted half the time.
        rows[size] = sample
        times = weights[sample] * (response[sample] == response[sample])
        for repeat in range(1, times):
            rows[size + repeat] = sample
        size += times
    return rows[:size]


@kernel(fastmath={"reassoc", "contract"})
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel()
def _subtract(target: np.ndarray, times: float, vector: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] -= times * vector[i]


@kernel()
def _least_squares(
    design: Design, response: np.ndarray, rows: np.ndarray, terms: np.ndarray, split: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By Gram-Schmidt: the orthonormal columns then the residual, the coefficients, and each term's worth."""
    size = len(terms)
    vectors = np.empty((size + 1, len(rows)))
    recipe = np.zeros((size + 1, size + 1))  # each vector, in the original columns
    for k in range(size + 1):
        vector = vectors[k]
        if k == size:
            for i in range(len(rows)):
                vector[i] = response[rows[i]]
        else:
            feature, kind = terms[k] // KINDS, terms[k] % KINDS
            tile, lane = design.tiles[feature // TILE], feature % TILE
            for i in range(len(rows)):
                acts = kind == SHARED or design.sides[split, rows[i]] == (kind == INSIDE)
                vector[i] = tile[rows[i], lane] * acts
        recipe[k, k] = 1.0
        for earlier in range(k):
            overlap = _dot(vector, vectors[earlier])
            _subtract(vector, overlap, vectors[earlier])
            _subtract(recipe[k], overlap, recipe[earlier])
        if k < size:
            excess = 1 - 1 / math.sqrt(_dot(vector, vector))
            _subtract(vector, excess, vector)
            _subtract(recipe[k], excess, recipe[k])
    coefficients, worth = np.empty(size), np.empty(size)
    for k in range(size):
        variance = 0.0
        for later in range(k, size):
            variance += recipe[later, k] ** 2
        coefficients[k] = -recipe[size, k]
        worth[k] = coefficients[k] ** 2 / variance
    return vectors, coefficients, worth


@kernel()
def _settle(
    design: Design,
    fits: Fits,
    paths: Paths,
    steps: Steps,
    slots: _Slots,
    path: int,
    slot: int,
    rows: np.ndarray,
) -> bool:
    """Refit, dropping terms while that saves bits. Says whether the model may still grow."""
    fit, terms, drawn = paths.fit[path], paths.terms[path], len(rows)
    response = fits.responses[fits.response[fit]]
    feature_bits, split_bits = fits.feature_bits[fits.prices[fit]], fits.split_bits[fits.prices[fit]]
    split, size, floor = -1, 0, 1e-300
    for search in range(1, paths.searches.shape[1]):
        split = search - 1 if paths.searches[path, search] else split
    for term in terms:
        size += term >= 0
    for row in rows:
        floor += LEAST_RESIDUAL * response[row] ** 2
    while True:
        vectors, coefficients, worth = _least_squares(design, response, rows, terms[:size], split)
        rss = _dot(vectors[size], vectors[size])
        sided = 0
        for k in range(size):
            sided += terms[k] % KINDS != SHARED
        price = split_bits[split] if sided else 0.0
        weakest, best_saving = -1, 0.0
        for k in range(size):
            is_sided = terms[k] % KINDS != SHARED
            bits = feature_bits[terms[k] // KINDS] + ONE_SIDED_BITS * is_sided
            price += bits
            refund = bits + (split_bits[split] if is_sided and sided == 1 else 0.0)
            saving = refund - drawn / 2 * math.log2(max(rss + worth[k], floor) / max(rss, floor))
            if saving > best_saving + TIE:
                weakest, best_saving = k, saving
        if weakest < 0:
            break
        size -= 1
        for k in range(weakest, size):
            terms[k] = terms[k + 1]
        terms[size] = -1

    steps.split[path] = split if sided else -1
    steps.bits[path] = drawn / 2 * math.log2(max(rss, floor) / max(drawn, 1)) + price
    for k in range(size):
        steps.coefficients[path, k] = coefficients[k]
    for k in range(size + 1):
        vector, block = vectors[k - 1], slots.basis[slot, k // _BLOCK]
        for i in range(drawn):
            block[rows[i], k % _BLOCK] = vector[i]
    for candidate in range(len(split_bits)):
        slots.side_bits[slot, candidate] = ONE_SIDED_BITS + (0.0 if sided else split_bits[candidate])
    slots.size[slot], slots.drawn[slot], slots.rss[slot] = size, drawn, rss
    return rss > floor and size < min(MAX_TERMS, drawn // ROWS_PER_TERM)


@kernel()
def _lay_out(design: Design, searches: np.ndarray, slots: _Slots, slot: int, rows: np.ndarray) -> None:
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
def _sweep(
    design: Design, fits: Fits, paths: Paths, steps: Steps, slots: _Slots, first: int, count: int
) -> None:
    """Score every feature that could be the best addition to one of the slots' paths.

    A term explains at most (x·r)² / ((1 − MOST_EXPLAINED) x·x) of the residual r, and to save b bits it must
    explain more than u / (1 + u) of it, with u = 2 b ln 2 / n.
    """
    tiles, rows, residual, ends = design.tiles, slots.rows, slots.residual, slots.ends
    zero = simd.full(TILE, np.float32(0))
    partial = np.empty((ends.shape[1], 2, TILE), np.float32)
    sums = np.empty((ends.shape[1] + 1, slots.basis.shape[1] * _BLOCK + 1))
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
def _exact_sums(tiles: np.ndarray, slots: _Slots, slot: int, feature: int, sums: np.ndarray) -> None:
    """For each segment: the feature's products with the basis, and last its own sum of squares."""
    tile, lane = np.uint64(feature // TILE), np.uint64(feature % TILE)
    for block in range(slots.size[slot] // _BLOCK + 1):
        for segment in range(slots.segments[slot]):
            products, square = simd.full(_BLOCK, 0.0), 0.0
            for position in range(
                np.uint64(slots.ends[slot, segment]), np.uint64(slots.ends[slot, segment + 1])
            ):
                row = slots.rows[slot, position]
                x = np.float64(tiles[tile, row, lane])
                products = products + simd.load(slots.basis, (slot, block, row, 0), _BLOCK) * x
                square += x * x
            simd.store(sums, (segment, block * _BLOCK), products)
            sums[segment, -1] = square


@kernel()
def _score(
    design: Design,
    fits: Fits,
    fit: int,
    steps: Steps,
    slots: _Slots,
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
