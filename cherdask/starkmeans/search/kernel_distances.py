"""Hartigan-Wong k-means on a table of squared distances between points: the fast path for few points.

No centre is ever formed. For cluster k of n points with centre c, `spread[k, i]` is n |x_i - c|². Point i
would add spread / (n + 1) to the sum of squares by joining k, and saves spread / (n - 1) by leaving it.
A move changes two rows of `spread`, each by the mover's row of distances and a constant.

Points are judged a vector at a time, and the search jumps to the first that moves, so the moves and their
order are those of visiting the points one by one. Each move waits for the last, so two samplings take turns.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features
from numba.core import config

from cherdask.runtime import simd
from cherdask.runtime.jit import entry, step
from cherdask.starkmeans.search.kernel_common import FULL_PASSES, QUICK_PASSES

# One register of the processor that is compiled for. The results are the same.
LANES = 16 if get_host_cpu_features().get("avx512f") and not config.CPU_NAME else 8  # type: ignore[attr-defined]
WIDE = 32
TILE = 3 * WIDE  # twelve AVX2 registers, and exactly the commonest set of channels
NONE = np.uint32(2**32 - 1)  # no point or cluster, and a rank that loses to all others
STAYS = np.float32(np.nan)  # the saving of a point that may not move: no cost compares below it
ZERO = np.float32(0)
RELUCTANCE = np.float32(1 + 2e-6)  # keeps rounding from turning an exact tie into an endless exchange


class Search(NamedTuple):
    """The state of one sampling. Arrays over points are padded to whole tiles."""

    distances: np.ndarray  # points × points
    spread: np.ndarray  # clusters × points
    own: np.ndarray  # per point: its cluster
    second: np.ndarray  # per point: its second choice
    saving: np.ndarray  # per point, in quick passes: what leaving its cluster saves
    cost: np.ndarray  # per point, in quick passes: what joining its second choice costs
    size: np.ndarray  # per cluster
    leave: np.ndarray  # per cluster: 1 / (size - 1)
    join: np.ndarray  # per cluster: 1 / (size + 1), with reluctance
    head: np.ndarray  # per cluster: where the list of its first members starts
    link: np.ndarray  # per point: the next in that list
    reciprocal: np.ndarray  # 1 / n, with STAYS for n = 0, which holds a cluster's last point in place
    tag: np.uint32  # the low bits of a float that are given up to carry a cluster's number


def search(distances: np.ndarray, clusters: int) -> tuple[Search, Search]:
    """Working memory for any number of samplings, two at a time."""
    table = simd.padded(distances.shape, np.float32, TILE)
    table[:, : len(distances)] = distances
    return _search(table, clusters), _search(table, clusters)


def _search(table: np.ndarray, clusters: int) -> Search:
    points = len(table)
    own, second, link = simd.padded((3, points), np.uint32, TILE)
    saving, cost = simd.padded((2, points), np.float32, TILE)
    size, head = np.zeros((2, clusters), np.uint32)
    leave, join = np.zeros((2, clusters), np.float32)
    spread = simd.padded((clusters, points), np.float32, TILE)
    reciprocal = np.append(STAYS, 1 / np.arange(1, points + 2, dtype=np.float32))
    tag = np.uint32(2 ** (clusters - 1).bit_length() - 1)
    return Search(table, spread, own, second, saving, cost, size, leave, join, head, link, reciprocal, tag)


@step
def _ranked(s: Search, costs: Any, cluster: Any) -> Any:
    """Integers that sort as the costs do and end in the cluster's number, so one minimum finds both."""
    return simd.reinterpret(costs) & (0x7FFFFFFF - s.tag) | cluster


@step
def _resize(s: Search, cluster: int, size: int) -> None:
    s.size[cluster] = size
    s.leave[cluster] = s.reciprocal[np.uint32(size - 1)]
    s.join[cluster] = s.reciprocal[np.uint32(size + 1)] * RELUCTANCE


@step
def _assign(s: Search, starts: np.ndarray) -> None:
    """Give every point its nearest start and its second nearest, and list each cluster's members."""
    for block in range(0, len(s.own), WIDE):
        nearest = runner_up = simd.full(WIDE, NONE)
        for cluster in range(len(starts)):
            rank = _ranked(s, simd.load(s.distances, (starts[cluster], block), WIDE), cluster)
            runner_up = simd.minimum(runner_up, simd.maximum(nearest, rank))
            nearest = simd.minimum(nearest, rank)
        real = simd.arange(WIDE) + block < len(s.distances)
        simd.store(s.own, block, simd.where(real, nearest & s.tag, NONE))
        simd.store(s.second, block, runner_up & s.tag)
    for cluster in range(len(starts)):
        s.head[cluster] = NONE
    for point in range(len(s.distances)):
        cluster = s.own[point]
        s.link[point] = s.head[cluster]
        s.head[cluster] = point


@step
def _measure(s: Search, cluster: int) -> None:
    """Fill a cluster's row of `spread`: the distances to its members, less its own sum of squares."""
    size = 0
    for tile in range(0, len(s.own), TILE):
        left = middle = right = simd.full(WIDE, ZERO)  # as one vector, LLVM would not keep them in registers
        member, size = s.head[cluster], 0
        while member != NONE:
            left = left + simd.load(s.distances, (member, tile), WIDE)
            middle = middle + simd.load(s.distances, (member, tile + WIDE), WIDE)
            right = right + simd.load(s.distances, (member, tile + 2 * WIDE), WIDE)
            member, size = s.link[member], size + 1
        simd.store(s.spread, (cluster, tile), left)
        simd.store(s.spread, (cluster, tile + WIDE), middle)
        simd.store(s.spread, (cluster, tile + 2 * WIDE), right)
    _resize(s, cluster, size)
    within = simd.full(WIDE, ZERO)
    for block in range(0, len(s.own), WIDE):
        inside = simd.load(s.own, block, WIDE) == cluster
        within = within + simd.where(inside, simd.load(s.spread, (cluster, block), WIDE), ZERO)
    squares = simd.total(within) * s.reciprocal[np.uint32(size)] * np.float32(0.5)
    for block in range(0, len(s.own), WIDE):
        simd.store(s.spread, (cluster, block), simd.load(s.spread, (cluster, block), WIDE) - squares)


@step
def _start(s: Search, starts: np.ndarray) -> None:
    _assign(s, starts)
    for cluster in range(len(s.size)):
        _measure(s, cluster)


@step
def _transfer(s: Search, point: int, source: int, target: int) -> tuple[float, float]:
    """Resize both clusters of a move, and return what it saves in the source and costs in the target."""
    saving = s.spread[source, point] * s.leave[source]
    cost = s.spread[target, point] * s.reciprocal[s.size[target] + 1]
    _resize(s, source, s.size[source] - 1)
    _resize(s, target, s.size[target] + 1)
    return saving, cost


@step
def _full_move(s: Search, point: int, source: int, target: int) -> None:
    saving, cost = _transfer(s, point, source, target)
    for block in range(0, len(s.own), WIDE):
        mover = simd.load(s.distances, (point, block), WIDE)
        simd.store(s.spread, (source, block), simd.load(s.spread, (source, block), WIDE) - mover + saving)
        simd.store(s.spread, (target, block), simd.load(s.spread, (target, block), WIDE) + mover - cost)


@step
def _judge(s: Search, block: int, own: Any) -> tuple[Any, Any]:
    """For a vector of points: the rank of the best other cluster, and the saving of leaving their own."""
    best = other = simd.full(LANES, NONE)  # They take turns, so that no cluster waits for the one before.
    saving, number = simd.full(LANES, STAYS), simd.full(LANES, np.uint32(0))
    for cluster in range(len(s.size)):
        spread = simd.load(s.spread, (cluster, block), LANES)
        inside = own == number
        best, other = other, simd.minimum(best, simd.where(inside, NONE, _ranked(s, spread * s.join[cluster], number)))
        saving = simd.where(inside, spread * s.leave[cluster], saving)
        number = number + 1
    return simd.minimum(best, other), saving


@step
def _full_step(s: Search, first: int) -> tuple[int, bool]:
    """Offer a vector's points, from `first` on, their best other cluster until one moves.

    Returns the next point to be offered one, and whether there was a move.
    """
    block = first & -LANES
    points = simd.arange(LANES) + block
    own, second = simd.load(s.own, block, LANES), simd.load(s.second, block, LANES)
    best, saving = _judge(s, block, own)
    waiting = (points >= first) & (saving == saving)  # STAYS is unequal to itself
    movers = simd.bits(waiting & (simd.reinterpret(best | s.tag) < saving))
    if not movers:
        simd.store(s.second, block, simd.where(waiting, best & s.tag, second))
        return block + LANES, False
    lane = simd.lowest_bit(movers)
    mover = np.uint32(block + lane)
    _full_move(s, mover, s.own[mover], np.uint32(simd.lane(best, lane) & s.tag))
    second = simd.where(waiting & (points < mover), best & s.tag, second)
    simd.store(s.second, block, simd.where(points == mover, own, second))
    simd.store(s.own, block, simd.where(points == mover, best & s.tag, own))
    return block + lane + 1, True


@step
def _first_mover(s: Search) -> int:
    """Price every point's second choice, and return the first point that it pays to move, or NONE."""
    first = simd.full(LANES, NONE)
    for block in range(0, len(s.own), LANES):
        own, second = simd.load(s.own, block, LANES), simd.load(s.second, block, LANES)
        saving = cost = simd.full(LANES, STAYS)
        number = simd.full(LANES, np.uint32(0))
        for cluster in range(len(s.size)):
            spread = simd.load(s.spread, (cluster, block), LANES)
            saving = simd.where(own == number, spread * s.leave[cluster], saving)
            cost = simd.where(second == number, spread * s.join[cluster], cost)
            number = number + 1
        simd.store(s.saving, block, saving)
        simd.store(s.cost, block, cost)
        first = simd.minimum(first, simd.where(cost < saving, simd.arange(LANES) + block, NONE))
    return simd.smallest(first)


@step
def _swap_choices(s: Search, point: int) -> None:
    """Exchange a point's two clusters. A scalar or masked store would stall the vector loads that follow."""
    block = point & -LANES
    change = simd.where(
        simd.arange(LANES) + block == point, s.second[point] - s.own[point], simd.full(LANES, np.uint32(0))
    )
    simd.store(s.own, block, simd.load(s.own, block, LANES) + change)
    simd.store(s.second, block, simd.load(s.second, block, LANES) - change)


@step
def _quick_move(s: Search, point: int) -> Any:
    """Move a point to its second choice and reprice all points. Returns the next to move, or this one."""
    source, target = s.own[point], s.second[point]
    saved, spent = _transfer(s, point, source, target)
    _swap_choices(s, point)
    leave_source, join_source = s.leave[source], s.join[source]
    leave_target, join_target = s.leave[target], s.join[target]
    # Unsigned, so that earlier points wrap round to the end of the queue, and this one to NONE.
    turn, first = simd.arange(LANES) - (point + 1), simd.full(LANES, NONE)
    for block in range(0, len(s.own), LANES):
        mover = simd.load(s.distances, (point, block), LANES)
        to_source = simd.load(s.spread, (source, block), LANES) - mover + saved
        to_target = simd.load(s.spread, (target, block), LANES) + mover - spent
        own, second = simd.load(s.own, block, LANES), simd.load(s.second, block, LANES)
        saving = simd.where(own == source, to_source * leave_source, simd.load(s.saving, block, LANES))
        saving = simd.where(own == target, to_target * leave_target, saving)
        cost = simd.where(second == source, to_source * join_source, simd.load(s.cost, block, LANES))
        cost = simd.where(second == target, to_target * join_target, cost)
        simd.store(s.spread, (source, block), to_source)
        simd.store(s.spread, (target, block), to_target)
        simd.store(s.saving, block, saving)
        simd.store(s.cost, block, cost)
        first = simd.minimum(first, simd.where(cost < saving, turn, NONE))
        turn = turn + LANES
    return np.uint32(simd.smallest(first) + point + 1)


@step
def _quick_step(s: Search, point: int, passes: int) -> tuple[Any, int]:
    """Make one quick move. Returns the next mover, or NONE if none is left, and the passes completed."""
    following = _quick_move(s, point)
    return NONE if following == point else following, passes + (following < point)


@step
def _full_passes(a: Search, b: Search, a_live: bool, b_live: bool) -> tuple[bool, bool]:
    """A full pass of each live sampling. Returns whether each had a move."""
    end = len(a.distances)
    a_next, b_next, a_moved, b_moved = 0 if a_live else end, 0 if b_live else end, False, False
    while (a_next < end) | (b_next < end):
        if a_next < end:
            a_next, moved = _full_step(a, a_next)
            a_moved |= moved
        if b_next < end:
            b_next, moved = _full_step(b, b_next)
            b_moved |= moved
    return a_moved, b_moved


@step
def _quick_passes(a: Search, b: Search, a_live: bool, b_live: bool) -> tuple[bool, bool]:
    """Offer points their second choice until none takes it. Returns whether the cap ended each sampling first."""
    a_next, b_next = _first_mover(a) if a_live else NONE, _first_mover(b) if b_live else NONE
    a_passes = b_passes = 0
    while True:
        a_goes, b_goes = (a_next != NONE) & (a_passes < QUICK_PASSES), (b_next != NONE) & (b_passes < QUICK_PASSES)
        if not a_goes | b_goes:
            return a_next != NONE, b_next != NONE
        if a_goes:
            a_next, a_passes = _quick_step(a, a_next, a_passes)
        if b_goes:
            b_next, b_passes = _quick_step(b, b_next, b_passes)


@entry
def settle(pair: tuple[Search, Search], starts: np.ndarray, labels: np.ndarray, capped: np.ndarray) -> None:
    """Run one sampling from each row of `starts`, which names points of distinct values."""
    a, b = pair
    for first in range(0, len(starts), 2):
        second = min(first + 1, len(starts) - 1)  # An odd one out is done twice.
        _start(a, starts[first])
        _start(b, starts[second])
        a_live, b_live, a_capped, b_capped = True, True, False, False
        for _ in range(FULL_PASSES):
            a_live, b_live = _full_passes(a, b, a_live, b_live)
            if not a_live | b_live:
                break
            a_cut, b_cut = _quick_passes(a, b, a_live, b_live)
            a_live, b_live, a_capped, b_capped = a_live != a_cut, b_live != b_cut, a_capped | a_cut, b_capped | b_cut
        capped[first], capped[second] = a_capped | a_live, b_capped | b_live
        for point in range(labels.shape[1]):
            labels[first, point], labels[second, point] = a.own[point], b.own[point]
