"""K-means as one would first write it."""

import numpy as np


def slow_sampling(points, start_centres, tally=None):
    """Hartigan-Wong, one point at a time, with centres averaged afresh. Returns labels and capped.

    `tally` counts the visits and moves of each kind of pass.
    """
    own, second = ((points[:, None] - start_centres) ** 2).sum(2).argsort(1, kind="stable").T[:2].copy()
    centres = np.array([points[own == k].mean(0) for k in range(len(start_centres))])

    def visit(point, full):
        sizes = np.bincount(own)
        if sizes[own[point]] == 1:
            return False
        squares = ((points[point] - centres) ** 2).sum(1)
        costs = squares * sizes / (sizes + 1)
        costs[own[point]] = np.inf
        if full:
            second[point] = costs.argmin()
        pays = costs[second[point]] < squares[own[point]] * sizes[own[point]] / (sizes[own[point]] - 1)
        if pays:
            own[point], second[point] = second[point], own[point]
            for k in own[point], second[point]:
                centres[k] = points[own == k].mean(0)
        if tally is not None:
            tally.update({("visits", full): 1, ("moves", full): int(pays)})
        return pays

    for _ in range(100):
        if not sum(visit(point, True) for point in range(len(points))):
            return own, False
        calm = visits = 0
        while calm < len(points):
            if visits == 50 * len(points):
                return own, True
            calm = 0 if visit(visits % len(points), False) else calm + 1
            visits += 1
    return own, True
