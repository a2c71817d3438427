"""Samples that are alike without being duplicates, such as one patient's biopsies or the lines of one plate.

Where they respond alike too, any feature goes with the response more than chance allows: the variance of its z grows by
the product of the two likenesses, summed over such pairs. Real effects make responses alike as well, but in proportion
to the features' likeness all along its range. So their part is told from the pairs that are unlike, and is not counted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cherdask.cher.cohort.common import Common
from cherdask.cher.cohort.likeness import cosines_onwards, effective_dimensions, unit_rows
from cherdask.cher.cohort.programmes import Programmes, adjusted
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.sketch import Sketch

_ALIKE = 2.0  # in standard deviations of the cosines; fainter pairs add more noise than they tell
_MOST_DEVIATIONS = 2.0  # of one value, so that the carriers of one rare driver do not pass for relatives
_LEAST_NOISE = 1 / 3  # of the responses' variance; the real effects' share is rough, and can come out above 1


class _Sums(NamedTuple):
    """Over some pairs of samples."""

    products: float  # of the features' likeness and the responses'
    squares: float  # of the features' likeness
    selves: float  # the same two, of each sample with itself
    self_squares: float


def inflation(sketch: Sketch, programmes: Programmes, common: Common, samples: Samples) -> float:
    """The variance of a z in this layer, where a feature has no effect and the model holds the programmes."""
    measured = sketch.measured > 0
    if np.count_nonzero(measured) < 2:
        return 1.0
    scores = common.specific(common.scores, common.known).T * np.sqrt(common.counts)
    features, responses = (
        each[measured].astype(np.float32) for each in (adjusted(sketch.sums, sketch, samples), scores)
    )
    unlike = _summed(features, responses, lambda likeness: likeness < 0)
    broad = np.linalg.qr(programmes.values.T[measured])[0]
    features, responses = (each - broad @ (broad.T @ each) for each in (features, responses))
    alike = _summed(features, responses, lambda likeness: likeness > _ALIKE)
    real = max(unlike.products, 0) / (unlike.squares or 1)  # the responses' likeness for each unit of the features'
    noise = max(alike.selves - real * alike.self_squares, _LEAST_NOISE * alike.selves)
    return 1 + max(alike.products - real * alike.squares, 0) / (noise or 1)


def _summed(features: np.ndarray, responses: np.ndarray, chosen: Callable[[np.ndarray], np.ndarray]) -> _Sums:
    """Both have a row for each sample. Pairs are `chosen` by their cosine, in standard deviations."""
    limit = _MOST_DEVIATIONS * features.std(axis=0)
    features = np.clip(features, -limit, limit)
    lengths, rows = np.linalg.norm(features, axis=1), unit_rows(features)
    per_cosine, products, squares = effective_dimensions(rows) ** 0.5, 0.0, 0.0
    for start, cosine in cosines_onwards(rows):
        own = slice(start, start + len(cosine))
        likeness = cosine * chosen(cosine * per_cosine) * np.outer(lengths[own], lengths[start:])
        products += 2 * float(np.vdot(likeness @ responses[start:], responses[own]))
        squares += 2 * float(np.vdot(likeness, likeness))
    return _Sums(products, squares, float(lengths**2 @ np.square(responses).sum(axis=1)), float(np.sum(lengths**4)))
