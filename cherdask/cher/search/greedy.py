"""The greedy description-length search, with no split and with each candidate, for many fits at once.

The searches of one fit travel as one path for as long as they choose the same terms.
"""

from typing import NamedTuple

import numpy as np

from cherdask.cher.search.kernel import advance
from cherdask.cher.search.kernel_refit import refit
from cherdask.cher.search.kernel_types import MAX_TERMS, TIE, Design, Fits, Paths, Steps


class Best(NamedTuple):
    """One model for each fit."""

    bits: np.ndarray  # (fit,)
    split: np.ndarray  # (fit,) or -1
    terms: np.ndarray  # (fit, MAX_TERMS) coded as in the kernel, padded with -1


def search(design: Design, fits: Fits) -> Best:
    """The cheapest model that any of a fit's searches ends in."""
    count = len(fits.response)
    best = Best(np.full(count, np.inf), np.full(count, -1), np.full((count, MAX_TERMS), -1))
    paths = Paths(np.arange(count), np.ones((count, 1 + len(design.sides)), bool), np.empty((count, 0), int))
    while len(paths.fit):
        steps = advance(design, fits, paths)
        forking = paths.searches & (steps.saving > steps.saving[:, :1] + TIE)
        staying = paths.searches & ~forking
        moving = steps.addition[:, 0] >= 0
        _keep_cheapest(best, paths, steps, np.flatnonzero(staying.any(axis=1) & ~moving))
        paths = _extend(paths, steps, forking, staying & moving[:, None])
    return best


def coefficients(design: Design, fits: Fits, models: Best) -> np.ndarray:
    """(fit, MAX_TERMS) by least squares. The responses need not be those that chose the terms."""
    fitted = np.zeros(models.terms.shape)
    refit(design, fits, models.split, models.terms, fitted)
    return fitted


def _keep_cheapest(best: Best, paths: Paths, steps: Steps, ended: np.ndarray) -> None:
    """Between equally cheap models, the one with no split wins, then the one with the earlier split."""
    ended = ended[np.lexsort((steps.split[ended], steps.bits[ended].round(6), paths.fit[ended]))]
    fit, first = np.unique(paths.fit[ended], return_index=True)
    ended = ended[first]
    saved = best.bits[fit].round(6) - steps.bits[ended].round(6)
    better = (saved > 0) | ((saved == 0) & (steps.split[ended] < best.split[fit]))
    fit, ended, width = fit[better], ended[better], paths.terms.shape[1]
    best.bits[fit], best.split[fit] = steps.bits[ended], steps.split[ended]
    best.terms[fit] = -1
    best.terms[fit, :width] = paths.terms[ended]


def _extend(paths: Paths, steps: Steps, forking: np.ndarray, together: np.ndarray) -> Paths:
    """One path for the searches that add the shared term, and one for each that adds its own."""
    starts = forking.copy()
    starts[:, 0] = together.any(axis=1)
    parent, column = np.nonzero(starts)
    searches = np.where(column[:, None] == 0, together[parent], column[:, None] == np.arange(starts.shape[1]))
    sizes = (paths.terms[parent] >= 0).sum(axis=1)
    terms = np.pad(paths.terms[parent], ((0, 0), (0, 1)), constant_values=-1)
    terms[np.arange(len(parent)), sizes] = steps.addition[parent, column]
    return Paths(paths.fit[parent], searches, np.ascontiguousarray(terms[:, : sizes.max(initial=0) + 1]))
