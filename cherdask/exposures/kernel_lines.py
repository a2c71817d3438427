"""The lines that sizes move along.

Signatures overlap, so one can seldom change alone. Some of the others, the helpers, make room for it, by the amounts
that least squares suggests. That is a shear, whose Jacobian is 1.
"""

import math

import numpy as np

from cherdask.exposures.kernel_model import expect
from cherdask.exposures.kernel_types import LANES, SCALE, WIDE, ZERO, Chain, Prior
from cherdask.runtime import simd
from cherdask.runtime.jit import step

NOBODY, EVERYBODY = -1, -2

_LEAST_VARIANCE = 0.1
# Lets float32 invert the products of signatures that are nearly the same.
_RIDGE = 1e-4


@step
def tune(chain: Chain, prior: Prior) -> None:
    """Fit the quadratic to where the chain stands. Its members must then be surveyed."""
    mix, quadratic = chain.mix, chain.quadratic
    expect(chain, mix.sizes, mix.length[0])
    for channel in range(len(chain.counts)):
        quadratic.weights[channel] = 1 / (chain.mean[channel] + chain.excess[channel] + _LEAST_VARIANCE)
    for component in range(len(chain.profiles)):
        typical = math.exp(prior.centre[component] + chain.traits[SCALE])
        quadratic.resistance[component] = (typical * prior.spread[component]) ** -2
    for place in range(mix.length[0]):
        member = mix.members[place]
        quadratic.resistance[member] = min(
            quadratic.resistance[member], (mix.sizes[place] * prior.spread[member]) ** -2
        )


@step
def seat(chain: Chain, prior: Prior, place: int, component: int) -> None:
    """Give the component this place, with its prior and its products with those before it."""
    mix, quadratic, profile = chain.mix, chain.quadratic, chain.profiles[component]
    mix.members[place], mix.odds[place] = component, prior.odds[component]
    mix.centre[place], mix.spread[place] = prior.centre[component], prior.spread[component]
    for other in range(place + 1):
        product = _weighted(quadratic.weights, profile, chain.profiles[mix.members[other]])
        quadratic.products[place, other] = quadratic.products[other, place] = product
    quadratic.targets[place] = _weighted(quadratic.weights, profile, chain.counts)
    quadratic.stiffness[place] = quadratic.resistance[component] + _RIDGE * quadratic.products[place, place]


@step
def survey(chain: Chain, prior: Prior) -> None:
    """Seat all the members afresh, and invert their products by Gauss and Jordan's elimination."""
    quadratic, length = chain.quadratic, chain.mix.length[0]
    inverse, blocks = quadratic.inverse, range(0, length + 1, LANES)
    for place in range(length):
        seat(chain, prior, place, chain.mix.members[place])
    for place in range(length):
        for block in blocks:
            places, products = simd.arange(LANES) + block, simd.load(quadratic.products, (place, block), LANES)
            products = simd.where(places == place, products + quadratic.stiffness[place], products)
            simd.store(inverse, (place, block), simd.where(places < length, products, 0))
    for pivot in range(length):
        divisor = inverse[pivot, pivot]
        for block in blocks:
            row = simd.where(simd.arange(LANES) + block == pivot, 1, simd.load(inverse, (pivot, block), LANES))
            simd.store(inverse, (pivot, block), row / divisor)
        for place in range(length):
            if place != pivot:
                factor = inverse[place, pivot]
                for block in blocks:
                    row = simd.where(simd.arange(LANES) + block == pivot, 0, simd.load(inverse, (place, block), LANES))
                    simd.store(inverse, (place, block), row - simd.load(inverse, (pivot, block), LANES) * factor)


@step
def aim(chain: Chain, place: int, helper: int, line: np.ndarray) -> None:
    """Set how each size changes when that in `place` grows by 1. The helper is a place, NOBODY or EVERYBODY."""
    quadratic, length = chain.quadratic, chain.mix.length[0]
    products, inverse = quadratic.products, quadratic.inverse
    for block in range(0, length + 1, LANES):
        places, changes = simd.arange(LANES) + block, simd.full(LANES, ZERO)
        if helper >= 0:
            given = products[place, helper] / (products[helper, helper] + quadratic.stiffness[helper])
            changes = simd.where(places == helper, -given, changes)
        elif helper == EVERYBODY and place < length:
            changes = simd.load(inverse, (place, block), LANES) / inverse[place, place]
        elif helper == EVERYBODY:
            for other in range(length):
                changes = simd.multiply_add(simd.load(inverse, (other, block), LANES), -products[place, other], changes)
        simd.store(line, block, simd.where(places == place, 1, changes))


@step
def slide(chain: Chain, start: np.ndarray, line: np.ndarray, distance: float, end: np.ndarray) -> None:
    for block in range(0, chain.mix.length[0] + 1, LANES):
        simd.store(end, block, simd.load(start, block, LANES) + simd.load(line, block, LANES) * distance)


@step
def measure(chain: Chain, place: int, line: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """How far along the line of `place` the quadratic's top is from these sizes, and its curvature."""
    quadratic, length = chain.quadratic, chain.mix.length[0]
    slope = curvature = simd.full(LANES, ZERO)
    for block in range(0, length + 1, LANES):
        changes, pushed = simd.load(line, block, LANES), simd.full(LANES, ZERO)
        for other in range(max(length, place + 1)):
            pushed = simd.multiply_add(simd.load(quadratic.products, (other, block), LANES), line[other], pushed)
        stiffness = simd.where(simd.arange(LANES) + block == place, 0, simd.load(quadratic.stiffness, block, LANES))
        curvature = curvature + changes * (pushed + changes * stiffness)
        slope = slope + changes * simd.load(quadratic.targets, block, LANES) - pushed * simd.load(sizes, block, LANES)
    return np.float64(simd.total(slope) / simd.total(curvature)), np.float64(simd.total(curvature))


@step
def _weighted(weights: np.ndarray, left: np.ndarray, right: np.ndarray) -> float:
    total = simd.full(WIDE, ZERO)
    for block in range(0, len(weights), WIDE):
        weighted = simd.load(weights, block, WIDE) * simd.load(left, block, WIDE)
        total = simd.multiply_add(weighted, simd.load(right, block, WIDE), total)
    return simd.total(total)
