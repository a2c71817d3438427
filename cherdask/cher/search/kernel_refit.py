"""Least squares for one model, and the backward step."""

import math

import numpy as np

from cherdask.cher.search.kernel_types import (
    INSIDE,
    KINDS,
    LEAST_RESIDUAL,
    MAX_TERMS,
    ONE_SIDED_BITS,
    ROWS_PER_TERM,
    SHARED,
    TIE,
    TILE,
    Design,
    Fits,
    Paths,
    Slots,
    Steps,
)
from cherdask.runtime.jit import kernel, step


@step
def append_drawn(rows: np.ndarray, end: int, sample: int, response: np.ndarray, weights: np.ndarray) -> int:
    """Put a measured sample at `end` as often as it was drawn, and return the new end."""
    times = np.int64(weights[sample]) * (response[sample] == response[sample])
    # Written always and kept sometimes, since a branch on a random draw is mispredicted half the time.
    rows[end] = sample
    for repeat in range(1, times):
        rows[end + repeat] = sample
    return end + times


@kernel(no_cpython_wrapper=True)
def _drawn_rows(fits: Fits, fit: int) -> np.ndarray:
    response, weights = fits.responses[fits.response[fit]], fits.weights[fits.resample[fit]]
    most, end = 1, np.int64(0)
    for times in weights:
        most += times
    rows = np.empty(most, np.uint32)
    for sample in range(len(response)):
        end = append_drawn(rows, end, np.uint32(sample), response, weights)
    return rows[:end]


@kernel(fastmath={"reassoc", "contract"}, _nrt=False, no_cpython_wrapper=True)
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@step
def _subtract(target: np.ndarray, times: float, vector: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] -= times * vector[i]


@kernel(no_cpython_wrapper=True)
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
            overlap = dot(vector, vectors[earlier])
            _subtract(vector, overlap, vectors[earlier])
            _subtract(recipe[k], overlap, recipe[earlier])
        if k < size:
            excess = 1 - 1 / math.sqrt(dot(vector, vector))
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


@kernel(no_cpython_wrapper=True)
def settle(design: Design, fits: Fits, paths: Paths, steps: Steps, slots: Slots, path: int, slot: int) -> bool:
    """Refit, dropping terms while that saves bits. Says whether the model may still grow."""
    fit, terms = paths.fit[path], paths.terms[path]
    rows = _drawn_rows(fits, fit)
    drawn = len(rows)
    response = fits.responses[fits.response[fit]]
    feature_bits, split_bits = fits.feature_bits[fits.prices[fit]], fits.split_bits[fits.prices[fit]]
    split, size, floor = -1, _count_terms(terms), 1e-300
    for search in range(1, paths.searches.shape[1]):
        split = search - 1 if paths.searches[path, search] else split
    for row in rows:
        floor += LEAST_RESIDUAL * response[row] ** 2
    while True:
        vectors, _, worth = _least_squares(design, response, rows, terms[:size], split)
        rss = dot(vectors[size], vectors[size])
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
    for k in range(size + 1):
        vector, spread = vectors[k - 1], slots.by_sample[k]
        for i in range(drawn):
            spread[rows[i]] = vector[i]
    for candidate in range(len(split_bits)):
        slots.side_bits[slot, candidate] = ONE_SIDED_BITS + (0.0 if sided else split_bits[candidate])
    slots.size[slot], slots.drawn[slot], slots.rss[slot] = size, drawn, rss
    return rss > floor and size < min(MAX_TERMS, drawn // ROWS_PER_TERM)


@kernel()
def refit(design: Design, fits: Fits, split: np.ndarray, terms: np.ndarray, coefficients: np.ndarray) -> None:
    """Fill in the coefficients that each fit's response gives to terms that are already chosen."""
    for fit in range(len(split)):
        response, rows = fits.responses[fits.response[fit]], _drawn_rows(fits, fit)
        size = _count_terms(terms[fit])
        fitted = _least_squares(design, response, rows, terms[fit, :size], split[fit])[1]
        for k in range(size):
            coefficients[fit, k] = fitted[k]


@step
def _count_terms(terms: np.ndarray) -> int:
    size = 0
    for term in terms:
        size += term >= 0
    return size
