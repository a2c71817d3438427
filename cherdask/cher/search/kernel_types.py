"""What the kernels are given. Samples are sorted by stratum, and one without a response has weight 0."""

from typing import NamedTuple

import numpy as np

EVERYONE = 0  # the part that holds all samples
BARRED = -1e30  # log odds; finite, so that two of them can be subtracted


class Parts(NamedTuple):
    """The sets of samples that terms are made of: everyone, and then the levels of each axis.

    An axis is a context column or a binary feature. A term acts on everyone, or on some levels of one axis.
    """

    strata: np.ndarray  # where each stratum starts, and the last ends
    member: np.ndarray  # (part, sample) float32, 0 or 1
    span: np.ndarray  # (part, 2) the range that holds its samples
    axes: np.ndarray  # where each axis's levels start, and the last ends


class Target(NamedTuple):
    """One drug's response, as the search sees it."""

    response: np.ndarray
    weight: np.ndarray  # precision
    fixed: np.ndarray  # (column, sample) what every model holds besides the strata's means


class Shortlist(NamedTuple):
    """The features that one drug's search may choose from, as rows of arrays that many drugs share."""

    values: np.ndarray  # (row, sample) float32
    carries: np.ndarray  # (row, sample) true throughout for a continuous feature
    row: np.ndarray
    dependence: np.ndarray  # (feature,) the variance of its z where it has no effect
    log_prior: np.ndarray  # (feature, 2) log odds, were its effect negative and were it positive


class Rules(NamedTuple):
    """The priors that are not a feature's own, and the least that a term needs."""

    part_log_prior: np.ndarray  # that a term acts on this part alone
    set_log_prior: np.ndarray  # (axis, levels) that it acts on any one set of so many levels, from 2
    strong_share: float  # of effects; the others are weak
    spread_freedom: float  # how many samples the belief that contexts spread alike is worth
    least_side: int
    least_carriers: int


class Model(NamedTuple):
    """Room for a model's terms, of which the callers know how many are in use."""

    feature: np.ndarray  # place in the shortlist
    where: np.ndarray  # (term, part) true for the parts that it acts on


class Residual(NamedTuple):
    """What a model leaves, whitened. It is all that is needed to rate a further term."""

    root: np.ndarray  # square root of each sample's precision
    basis: np.ndarray  # (column, sample) orthonormal, for the fixed columns and the terms
    spread: np.ndarray  # the residual's standard deviation in each sample's stratum
    counts: np.ndarray  # the samples that each stratum's spread rests on, the prior's included
    score: np.ndarray  # the residual over its spread
    freedom: float
    cumulants: np.ndarray  # of the scores; see `kernel_likelihood`
