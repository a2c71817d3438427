"""The float64 score of one feature as an addition to one path's model."""

import math

import numpy as np

from cherdask.cher.cohort.features import CARRIER, NON_CARRIER
from cherdask.cher.search.kernel_refit import dot
from cherdask.cher.search.kernel_types import (
    INSIDE,
    KINDS,
    LEAST_RESIDUAL,
    LEAST_SIDE_SHARE,
    LEAST_SQUARES,
    MOST_EXPLAINED,
    OUTSIDE,
    ROUNDING_MARGIN,
    SHARED,
    TIE,
    TILE,
    Design,
    Fits,
    Slots,
    Steps,
)
from cherdask.runtime.jit import step


@step
def score(
    design: Design,
    fits: Fits,
    fit: int,
    steps: Steps,
    path: int,
    slots: Slots,
    slot: int,
    feature: int,
    rough: np.ndarray,
) -> None:
    """Keep the feature's terms that beat the best additions so far. `rough` is the sweep's, for its tile."""
    size, rss, lane = slots.size[slot], slots.rss[slot], np.uint64(feature % TILE)
    price, bits_per_nat = fits.feature_bits[fits.prices[fit], feature], slots.drawn[slot] / (2 * math.log(2))
    whole, inside = slots.exact[0, : 1 + size], slots.exact[1, : 1 + size]
    _fetch(design, slots, slot, feature, 0, slots.drawn[slot])
    all_squares = _products(slots, slot, 0, slots.drawn[slot], whole)
    all_explained = dot(whole[1:], whole[1:])

    def offer(split: int, kind: int, bits: float, product: float, squares: float, explained: float) -> None:
        if squares < max(LEAST_SQUARES, LEAST_SIDE_SHARE * all_squares) or explained > MOST_EXPLAINED * squares:
            return
        saved = bits_per_nat * math.log(rss / max(rss - product**2 / (squares - explained), LEAST_RESIDUAL * rss))
        best = max(steps.saving[path, 0], steps.saving[path, 1 + split])
        if saved > bits + best + TIE and _has_carriers(design, fits, fit, feature, kind, split):
            steps.saving[path, 1 + split], steps.addition[path, 1 + split] = saved - bits, feature * KINDS + kind

    offer(-1, SHARED, price, whole[0], all_squares, all_explained)
    for split in slots.open_splits[slot, : slots.open_count[slot]]:
        bits = price + slots.side_bits[slot, split]
        needed = bits + max(steps.saving[path, 0], steps.saving[path, 1 + split])
        # The sweep's bounds again, now that the model is known to explain only so much of this feature.
        product, squares = rough[split, 0, lane], rough[split, 1, lane]
        within = slots.leverage[slot, split] * squares
        left_inside = squares - min(within, MOST_EXPLAINED * squares)
        left_outside = (
            all_squares - squares - min(2 * (all_explained + within), MOST_EXPLAINED * (all_squares - squares))
        )
        gain, bar = ROUNDING_MARGIN * (bits_per_nat + needed), needed * rss
        if product**2 * gain <= bar * left_inside and (whole[0] - product) ** 2 * gain <= bar * left_outside:
            continue
        start, end = slots.spans[slot, split]
        if start >= slots.drawn[slot]:
            _fetch(design, slots, slot, feature, start, end)
        squares = _products(slots, slot, start, end, inside)
        offer(split, INSIDE, bits, inside[0], squares, dot(inside[1:], inside[1:]))
        if not design.has_outside[split]:
            continue
        explained = 0.0
        for k in range(1, 1 + size):
            explained += (whole[k] - inside[k]) ** 2
        offer(split, OUTSIDE, bits, whole[0] - inside[0], all_squares - squares, explained)


@step
def _fetch(design: Design, slots: Slots, slot: int, feature: int, start: int, end: int) -> None:
    values, rows, column = design.tiles[feature // TILE], slots.rows[slot, start:end], slots.column[start:end]
    lane = np.uint64(feature % TILE)
    for position in range(len(rows)):
        column[position] = values[rows[position], lane]


@step
def _products(slots: Slots, slot: int, start: int, end: int, products: np.ndarray) -> float:
    """Multiply these positions of the fetched column with each basis vector, and return their sum of squares."""
    column = slots.column[start:end]
    for k in range(len(products)):
        products[k] = dot(column, slots.basis[slot, k, start:end])
    return dot(column, column)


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
