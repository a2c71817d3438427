"""Hartigan-Wong k-means, and the vote of many samplings."""

import numpy as np

from cherdask.runtime.jit import kernel


@kernel()
def _below(state: np.ndarray, bound: int) -> int:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(((z >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@kernel()
def _distance(x: np.ndarray, i: int, centres: np.ndarray, k: int) -> float:
    total = 0.0
    for s in range(x.shape[1]):
        total += (x[i, s] - centres[k, s]) ** 2
    return total


@kernel()
def _starts(x: np.ndarray, clusters: int, state: np.ndarray) -> np.ndarray:
    centres = np.empty((clusters, x.shape[1]))
    drawn = 0
    while drawn < clusters:
        i = _below(state, len(x))
        fresh = True
        for k in range(drawn):
            fresh = fresh and _distance(x, i, centres, k) > 0
        if fresh:
            for s in range(x.shape[1]):
                centres[drawn, s] = x[i, s]
            drawn += 1
    return centres


@kernel()
def _sample(x: np.ndarray, clusters: int, state: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    n, d = x.shape
    centres = _starts(x, clusters, state)
    own, second, size = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(clusters)
    for i in range(n):
        best = other = np.inf
        for k in range(clusters):
            cost = _distance(x, i, centres, k)
            if cost < best:
                other, second[i], best, own[i] = best, own[i], cost, k
            elif cost < other:
                other, second[i] = cost, k
        size[own[i]] += 1
    centres[:] = 0
    for i in range(n):
        for s in range(d):
            centres[own[i], s] += x[i, s] / size[own[i]]
    for _ in range(100):
        for full in (True, False):
            calm = moves = 0
            for visit in range(n if full else 50 * n):
                i = visit % n
                a = own[i]
                calm += 1
                if size[a] > 1:
                    best = np.inf
                    for k in range(clusters):
                        if k != a and (full or k == second[i]):
                            cost = _distance(x, i, centres, k) * size[k] / (size[k] + 1)
                            if cost < best:
                                best, second[i] = cost, k
                    if best * (1 + 1e-9) + 1e-20 < _distance(x, i, centres, a) * size[a] / (size[a] - 1):
                        b = second[i]
                        size[a] -= 1
                        size[b] += 1
                        for s in range(d):
                            centres[a, s] += (centres[a, s] - x[i, s]) / size[a]
                            centres[b, s] -= (centres[b, s] - x[i, s]) / size[b]
                        own[i], second[i], calm, moves = b, a, 0, moves + 1
                if calm == n:
                    break
            if full and moves == 0:
                return own, centres, False
    return own, centres, True


@kernel()
def run(x: np.ndarray, clusters: int, tries: int, state: np.ndarray, votes: np.ndarray) -> int:
    landed = np.empty((tries, len(x)), np.int64)
    stack = np.zeros((tries * clusters, x.shape[1]))
    capped = 0
    for t in range(tries):
        own, _, cap = _sample(x, clusters, state)
        capped += cap
        size = np.zeros(clusters)
        for i in range(len(x)):
            size[own[i]] += 1
        for i in range(len(x)):
            landed[t, i] = t * clusters + own[i]
            for s in range(x.shape[1]):
                stack[landed[t, i], s] += x[i, s] / size[own[i]]
    aligned, _, cap = _sample(stack, clusters, state)
    for t in range(tries):
        for i in range(len(x)):
            votes[i, aligned[landed[t, i]]] += 1
    return capped + cap
