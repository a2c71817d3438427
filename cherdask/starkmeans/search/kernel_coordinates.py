"""Hartigan-Wong k-means on float64 coordinates: for the stack of centres, and for many or ill-scaled points.

Points with equal values share one row, and with it the distances measured so far. A centre that has
travelled a path of length t since then is nearer or farther by at most t, which settles most visits without
a new measurement. And a clock runs at least as fast as any two costs can draw together, so a verdict won by a
margin m holds for all the row's points until the clock has gained m.

Bounds and verdicts only spare work: points still move one at a time, as they would without them.
"""

from typing import Any, NamedTuple

import numpy as np

from cherdask.runtime import simd
from cherdask.runtime.jit import entry, step
from cherdask.starkmeans.search.kernel_common import FULL_PASSES, QUICK_PASSES

LANES = 8
RELUCTANCE = 1 + 1e-10  # keeps rounding from turning an exact tie into an endless exchange


class Verdicts(NamedTuple):
    """Per row: a point with these two clusters keeps them until the clock shows this much."""

    own: np.ndarray
    second: np.ndarray
    until: np.ndarray


class Search(NamedTuple):
    """The state of one sampling. Distances are not squared here, for the triangle inequality."""

    rows: np.ndarray  # distinct rows × dimensions, padded
    row_of: np.ndarray  # per point
    own: np.ndarray  # per point: its cluster
    second: np.ndarray  # per point: its second choice
    nearest: np.ndarray  # per row: its two nearest starts
    copies: np.ndarray  # per row: how many points have it
    centres: np.ndarray  # clusters × dimensions, padded
    size: np.ndarray  # per cluster
    travel: np.ndarray  # per cluster, padded: the length of its centre's path
    leave: np.ndarray  # per cluster: √(size / (size - 1)), or 0 for a last point, which never moves
    join: np.ndarray  # per cluster, padded: √(size / (size + 1)), with reluctance
    floor: np.ndarray  # rows × clusters, padded: the distance is at least this less `travel`
    ceiling: np.ndarray  # rows × clusters, padded: the distance is at most this plus `travel`
    factors: np.ndarray  # per size of a cluster: its `leave`, its `join`, and 1 / size
    full: Verdicts  # of full passes, which also vouch that the second choice is the best
    quick: Verdicts
    clock: np.ndarray  # one number
    diameter: np.ndarray  # one number: no row is farther than this from any centre


def search(rows: np.ndarray, row_of: np.ndarray, clusters: int) -> Search:
    """Working memory for any number of samplings, one after another. `rows` is padded to whole vectors."""
    own, second = np.empty((2, len(row_of)), np.uint32)
    nearest, copies = np.empty((len(rows), 2), np.uint32), np.empty(len(rows), np.uint32)
    centres = simd.padded((clusters, rows.shape[1]), np.float64, LANES)
    size, (travel, leave, join) = np.empty(clusters, np.uint32), simd.padded((3, clusters), np.float64, LANES)
    join[clusters:] = np.nan  # padding never compares as a rival
    floor, ceiling = simd.padded((2, len(rows), clusters), np.float64, LANES)
    full, quick = (Verdicts(np.zeros_like(copies), np.zeros_like(copies), np.empty(len(rows))) for _ in range(2))
    sizes = np.arange(len(row_of) + 1.0).clip(min=1)
    leaving, joining = np.sqrt(sizes / (sizes - 1).clip(min=1)) * (sizes > 1), np.sqrt(sizes / (sizes + 1)) * RELUCTANCE
    bounds = (floor, ceiling, np.column_stack([leaving, joining, 1 / sizes]), full, quick, np.zeros(1), np.zeros(1))
    return Search(rows, row_of, own, second, nearest, copies, centres, size, travel, leave, join, *bounds)


@step
def _distance(s: Search, row: int, cluster: int) -> float:
    """Measure from a row to a centre, and reset the bounds."""
    squares = simd.full(LANES, 0.0)
    for block in range(0, s.rows.shape[1], LANES):
        gap = simd.load(s.rows, (row, block), LANES) - simd.load(s.centres, (cluster, block), LANES)
        squares = squares + gap * gap
    distance = np.sqrt(simd.total(squares))
    s.floor[row, cluster] = distance + s.travel[cluster]
    s.ceiling[row, cluster] = distance - s.travel[cluster]
    return distance


@step
def _blend(s: Search, cluster: int, row: int, share: float) -> None:
    """Take a centre a share of the way to a row, or away from it if the share is negative."""
    for block in range(0, s.rows.shape[1], LANES):
        centre = simd.load(s.centres, (cluster, block), LANES)
        simd.store(s.centres, (cluster, block), centre + (simd.load(s.rows, (row, block), LANES) - centre) * share)


@step
def _resize(s: Search, cluster: int, size: int) -> None:
    s.size[cluster], s.leave[cluster], s.join[cluster] = size, s.factors[size, 0], s.factors[size, 1]


@step
def _find_nearest(s: Search, starts: np.ndarray) -> None:
    for cluster in range(len(starts)):
        s.size[cluster], s.travel[cluster] = 0, 0.0
        for dimension in range(s.rows.shape[1]):
            s.centres[cluster, dimension] = s.rows[starts[cluster], dimension]
    s.clock[0] = s.diameter[0] = 0.0
    for row in range(len(s.rows)):
        least = next_least = np.inf
        nearest = runner_up = 0
        for cluster in range(len(starts)):
            distance = _distance(s, row, cluster)
            if row == starts[cluster]:
                distance = -1.0  # even if rounding has made two starts equal, neither cluster is empty
            if distance < least:
                least, nearest, next_least, runner_up = distance, cluster, least, nearest
            elif distance < next_least:
                next_least, runner_up = distance, cluster
        s.nearest[row, 0], s.nearest[row, 1], s.copies[row] = nearest, runner_up, 0
        s.diameter[0] = max(s.diameter[0], 2 * s.floor[row, 0])
        s.full.until[row] = s.quick.until[row] = 0.0


@step
def _assign(s: Search, starts: np.ndarray) -> None:
    """Give every point its nearest start and its second nearest, and take the centres to the means."""
    _find_nearest(s, starts)
    for point in range(len(s.row_of)):
        row = s.row_of[point]
        s.own[point], s.second[point] = s.nearest[row, 0], s.nearest[row, 1]
        s.copies[row] += 1
    for row in range(len(s.rows)):
        cluster = s.nearest[row, 0]
        s.size[cluster] += s.copies[row]
        _blend(s, cluster, row, s.copies[row] / s.size[cluster])
    for cluster in range(len(starts)):
        _resize(s, cluster, s.size[cluster])
        s.travel[cluster] = _distance(s, starts[cluster], cluster)


@step
def _at_least(s: Search, row: int, cluster: int) -> float:
    return s.floor[row, cluster] - s.travel[cluster]


@step
def _at_most(s: Search, row: int, cluster: int) -> float:
    return s.ceiling[row, cluster] + s.travel[cluster]


@step
def _margin(s: Search, row: int, own: int, second: int) -> float:
    """The least that moving to the second choice would lose, by the bounds."""
    return _at_least(s, row, second) * s.join[second] - _at_most(s, row, own) * s.leave[own]


@step
def _least_costs(s: Search, row: int, block: int) -> Any:
    """For a vector of clusters: the least that joining could cost."""
    at_least = simd.load(s.floor, (row, block), LANES) - simd.load(s.travel, block, LANES)
    return at_least * simd.load(s.join, block, LANES)


@step
def _lead(s: Search, row: int, own: int, second: int) -> float:
    """The least by which the second choice is cheaper than any third."""
    third = simd.full(LANES, np.inf)
    for block in range(0, len(s.join), LANES):
        numbers = simd.arange(LANES) + block
        costs = simd.where((numbers == own) | (numbers == second), np.inf, _least_costs(s, row, block))
        third = simd.minimum(costs, third)  # in this order, padding loses
    return simd.smallest(third) - _at_most(s, row, second) * s.join[second]


@step
def _note(s: Search, verdicts: Verdicts, point: int, margin: float) -> None:
    row = s.row_of[point]
    verdicts.own[row], verdicts.second[row], verdicts.until[row] = s.own[point], s.second[point], s.clock[0] + margin


@step
def _best_other(s: Search, row: int, own: int, second: int) -> int:
    """The cheapest cluster to join, measuring only those that could be."""
    best, least = second, _distance(s, row, second) * s.join[second]
    for block in range(0, len(s.join), LANES):
        numbers = simd.arange(LANES) + block
        rivals = simd.bits(_least_costs(s, row, block) <= least) & ~simd.bits((numbers == own) | (numbers == second))
        while rivals:
            rival = np.uint32(block + simd.lowest_bit(rivals))
            rivals &= rivals - 1
            cost = _distance(s, row, rival) * s.join[rival]
            if cost < least:
                best, least = rival, cost  # type: ignore[assignment]
    return best


@step
def _offer(s: Search, point: int) -> bool:
    """Move the point to its second choice if that pays. Returns whether it did."""
    row, source, target = s.row_of[point], s.own[point], s.second[point]
    if _margin(s, row, source, target) >= 0:
        return False
    to_source, to_target = _distance(s, row, source), _distance(s, row, target)
    if to_target * s.join[target] >= to_source * s.leave[source]:
        return False
    for cluster, change, distance in ((source, -1, to_source), (target, 1, to_target)):
        leave, join = s.leave[cluster], s.join[cluster]
        _resize(s, cluster, np.uint32(s.size[cluster] + change))
        share = s.factors[s.size[cluster], 2]
        _blend(s, cluster, row, change * share)
        s.travel[cluster] += distance * share
        rescaling = abs(s.leave[cluster] - leave) + abs(s.join[cluster] - join)
        s.clock[0] += distance * share * max(leave, join) + rescaling * s.diameter[0]
    s.own[point], s.second[point] = target, source
    return True


@step
def _full_pass(s: Search) -> bool:
    """Offer every point its best other cluster. Returns whether any moved."""
    moved = False
    for point in range(len(s.row_of)):
        row, own = s.row_of[point], s.own[point]
        if (s.full.own[row] == own) & (s.full.until[row] > s.clock[0]):
            s.second[point] = s.full.second[row]
        elif s.size[own] > 1:
            lead = _lead(s, row, own, s.second[point])
            if lead <= 0:
                s.second[point] = _best_other(s, row, own, s.second[point])
                lead = _lead(s, row, own, s.second[point])
            if _offer(s, point):
                moved = True
            else:
                _note(s, s.full, point, min(lead, _margin(s, row, own, s.second[point])))
    return moved


@step
def _quick_passes(s: Search) -> bool:
    """Offer points their second choice until none takes it. Returns whether that came before the cap."""
    last_mover = len(s.row_of) - 1
    for _ in range(QUICK_PASSES):
        for point in range(len(s.row_of)):
            row, own, second = s.row_of[point], s.own[point], s.second[point]
            if not (s.quick.own[row] == own) & (s.quick.second[row] == second) & (s.quick.until[row] > s.clock[0]):
                if _offer(s, point):
                    last_mover = point
                    continue
                _note(s, s.quick, point, _margin(s, row, own, second))
            if point == last_mover:
                return True
    return False


@entry
def settle(s: Search, starts: np.ndarray, labels: np.ndarray, capped: np.ndarray) -> None:
    """Run one sampling from each row of `starts`, which names distinct rows."""
    for sampling in range(len(starts)):
        _assign(s, starts[sampling])
        capped[sampling] = True
        for _ in range(FULL_PASSES):
            if not _full_pass(s):
                capped[sampling] = False
                break
            if not _quick_passes(s):
                break
        for point in range(labels.shape[1]):
            labels[sampling, point] = s.own[point]
