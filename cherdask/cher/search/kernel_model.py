"""Weighted least squares for one model: its columns, and what it leaves of the response."""

import math

import numpy as np

from cherdask.cher.search.kernel_likelihood import cumulants_of, dot
from cherdask.cher.search.kernel_types import Model, Parts, Residual, Rules, Shortlist, Target
from cherdask.runtime.jit import entry, kernel

_NEGLIGIBLE = 1e-8  # of a column's squared length, once the others are taken out


@entry
def add(to: np.ndarray, times: float, values: np.ndarray) -> None:
    for i in range(len(to)):
        to[i] += times * values[i]


@entry
def whiten(column: np.ndarray, root: np.ndarray, strata: np.ndarray, basis: np.ndarray) -> float:
    """Weigh the column, take out the strata's means and the basis, and scale it to length 1, in place.

    Returns its length before scaling. A column that those explain becomes 0.
    """
    for i in range(len(column)):
        column[i] *= root[i]
    before = dot(column, column)
    for stratum in range(len(strata) - 1):
        own, roots = column[strata[stratum] : strata[stratum + 1]], root[strata[stratum] : strata[stratum + 1]]
        add(own, -dot(own, roots) / max(dot(roots, roots), 1e-300), roots)
    for row in range(len(basis)):
        add(column, -dot(column, basis[row]), basis[row])
    after = dot(column, column)
    length = math.sqrt(after) if after > _NEGLIGIBLE * before else 0.0
    scale = 1 / length if length else 0.0
    for i in range(len(column)):
        column[i] *= scale
    return length


@entry
def fill_column(column: np.ndarray, values: np.ndarray, where: np.ndarray, parts: Parts) -> None:
    """A term's column: the feature's values in its parts, and 0 elsewhere."""
    for i in range(len(column)):
        column[i] = 0.0
    for part in range(len(where)):
        if where[part]:
            start, stop = parts.span[part, 0], parts.span[part, 1]
            own, taken, member = column[start:stop], values[start:stop], parts.member[part, start:stop]
            for i in range(len(own)):
                own[i] += taken[i] * member[i]


@kernel()
def basis_of(
    root: np.ndarray, fixed: np.ndarray, shortlist: Shortlist, parts: Parts, model: Model, terms: int
) -> np.ndarray:
    basis = np.zeros((len(fixed) + terms, len(root)))
    for row in range(len(basis)):
        term = row - len(fixed)
        if term < 0:
            add(basis[row], 1.0, fixed[row])
        else:
            fill_column(basis[row], shortlist.values[shortlist.row[model.feature[term]]], model.where[term], parts)
        whiten(basis[row], root, parts.strata, basis[:row])
    return basis


@kernel()
def residual_of(target: Target, shortlist: Shortlist, parts: Parts, rules: Rules, model: Model, terms: int) -> Residual:
    """Fit the model. Each stratum's spread is its own, drawn towards that of all."""
    samples, strata = len(target.weight), parts.strata
    root, counts = np.zeros(samples), np.zeros(len(strata) - 1)
    freedom = -float(len(target.fixed) + terms)
    for stratum in range(len(counts)):
        for i in range(strata[stratum], strata[stratum + 1]):
            root[i] = math.sqrt(target.weight[i])
            counts[stratum] += root[i] > 0
        counts[stratum] = max(counts[stratum] - 1, 0.0)
        freedom += counts[stratum]
    freedom, room = max(freedom, 1.0), max(dot(counts, np.ones(len(counts))), 1.0)
    score, spread = np.zeros(samples), np.zeros(samples)
    add(score, 1.0, target.response)
    basis = basis_of(root, target.fixed, shortlist, parts, model, terms)
    overall = whiten(score, root, strata, basis) / math.sqrt(freedom)
    for stratum in range(len(counts)):
        own = score[strata[stratum] : strata[stratum + 1]]
        counts[stratum] += rules.spread_freedom
        relative = math.sqrt((rules.spread_freedom + room * dot(own, own)) / counts[stratum])
        for i in range(strata[stratum], strata[stratum + 1]):
            score[i] *= math.sqrt(freedom) / relative
            spread[i] = max(overall, 1e-6) * relative
    return Residual(root, basis, spread, counts, score, freedom, cumulants_of(score, root))


@kernel()
def coefficients_of(
    response: np.ndarray,
    root: np.ndarray,
    fixed: np.ndarray,
    shortlist: Shortlist,
    parts: Parts,
    model: Model,
    terms: int,
) -> np.ndarray:
    """The terms' least-squares coefficients, by substituting backwards."""
    basis = basis_of(root, fixed, shortlist, parts, model, terms)
    coefficients, column, left = np.zeros(terms), np.zeros(len(root)), np.zeros(len(root))
    for i in range(len(root)):
        left[i] = response[i] * root[i]
    for term in range(terms - 1, -1, -1):
        fill_column(column, shortlist.values[shortlist.row[model.feature[term]]], model.where[term], parts)
        for i in range(len(root)):
            column[i] *= root[i]
        length = dot(basis[len(fixed) + term], column)
        if length > 0:
            coefficients[term] = dot(basis[len(fixed) + term], left) / length
            add(left, -coefficients[term], column)
    return coefficients
