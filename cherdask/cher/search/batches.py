"""The searches of one task: resampled fits for a round, or fits on all samples."""

import math
from collections.abc import Sequence

import numpy as np

from cherdask.cher.cohort.resampling import permutation
from cherdask.cher.search.gathered import Gathered, set_of
from cherdask.cher.search.greedy import Best, coefficients, search
from cherdask.cher.search.kernel_types import KINDS, SHARED, TILE, Design, Fits
from cherdask.cher.search.tallies import Tally, prices
from cherdask.cher.search.transfer import transfer_weights
from cherdask.cher.settings import MIN_CARRIERS, MIN_SIDE, Settings
from cherdask.cher.terms import Models


def resampled_models(
    prepared: Gathered, draws: np.ndarray, settings: Settings, run: int, span: range, *tallies: Tally
) -> Models:
    """The fits numbered `span`, where a fit is drug × resamples + resample. Permuted runs get no coefficients."""
    drug, resample = np.divmod(np.array(span), settings.resamples)
    drugs = np.arange(drug[0], drug[-1] + 1)
    if run > 0:
        # A permuted run resamples only to pass on priors, and nobody takes them from a drug unlike all others.
        heard = transfer_weights(prepared.responses.scores, drugs).sum(axis=1)[drug - drugs[0]] > 0
        drug, resample = drug[heard], resample[heard]
    feature_bits, split_bits = prices(prepared, drugs, tallies)
    design, parent = _design(prepared, share=0.5)
    scores, own = run_scores(prepared, drugs, run, settings.seed), drug - drugs[0]
    fits = Fits(
        scores, draws, _tiled(settings.cost * feature_bits), split_bits.take(parent, axis=1), own, resample, own
    )
    best = search(design, fits)
    sizes = np.zeros(best.terms.shape)
    if run == 0:
        # Normal scores choose the terms, but predictions need the response's own scale.
        sizes = coefficients(design, fits._replace(responses=prepared.responses.residuals[drugs]), best)
    best = _by_split(best, parent, len(prepared.sides))
    fit, place = np.nonzero(best.terms >= 0)
    feature, kind = np.divmod(best.terms[fit, place], KINDS)
    sets = set_of(kind, best.split[fit]).astype(np.int16)
    return Models(
        drug[fit].astype(np.int32), feature.astype(np.int32), sets, sizes[fit, place], resample[fit].astype(np.int16)
    )


def whole_models(prepared: Gathered, scores: np.ndarray, feature_bits: np.ndarray, split_bits: np.ndarray) -> Best:
    """One model on all samples for each row of scores and prices."""
    design, parent = _design(prepared, share=1)
    each, everyone = np.arange(len(scores)), np.ones((1, scores.shape[1]), np.uint8)
    fits = Fits(scores, everyone, _tiled(feature_bits), split_bits.take(parent, axis=1), each, 0 * each, each)
    return _by_split(search(design, fits), parent, len(prepared.sides))


def run_scores(prepared: Gathered, drugs: Sequence[int] | np.ndarray, run: int, seed: int) -> np.ndarray:
    source = permutation(prepared.samples.strata, prepared.samples.groups, run, seed)
    return np.ascontiguousarray(prepared.responses.scores[drugs][:, source])


def _design(prepared: Gathered, share: float) -> tuple[Design, np.ndarray]:
    """The design, and the split that each of its rows of sides belongs to.

    `share` is how much of the samples a fit is sure to see, and scales what a term needs of them. The kernel takes
    a split's outside for all that is not inside. Where some samples are on neither side, each side gets a row.
    """
    complete = (prepared.sides | prepared.rests).all(axis=1)
    parent = np.append(np.arange(len(complete)), np.flatnonzero(~complete))
    sides = np.vstack([prepared.sides, prepared.rests[~complete]])
    least = math.ceil(MIN_SIDE * share), math.ceil(MIN_CARRIERS * share)
    return Design(prepared.tiles, prepared.carrier_row, prepared.carriers, sides, *least, complete[parent]), parent


def _by_split(best: Best, parent: np.ndarray, splits: int) -> Best:
    """The inside of an added row is the outside of its split, which is the next kind."""
    turned = (best.split >= splits)[:, None] & (best.terms >= 0) & (best.terms % KINDS != SHARED)
    return Best(best.bits, np.append(parent, -1)[best.split], best.terms + turned)


def _tiled(bits: np.ndarray) -> np.ndarray:
    return np.pad(bits.astype(np.float32), ((0, 0), (0, -bits.shape[1] % TILE)), mode="edge")
