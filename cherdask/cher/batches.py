"""The searches of one task: resampled fits for a round, or the fits on all samples that give the evidence."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from cherdask.cher.evidence import SEARCH_DISCOUNT, weigh_terms
from cherdask.cher.kernel_types import TILE, Design, Fits
from cherdask.cher.preparation import aligned_tiles
from cherdask.cher.resampling import permutation
from cherdask.cher.search import coefficients, search
from cherdask.cher.settings import MIN_CARRIERS, MIN_SIDE, Settings
from cherdask.cher.tallies import prices
from cherdask.cher.transfer import transfer_weights
from cherdask.runtime.graph import concatenate
from cherdask.runtime.tasks import Arrays

_OWN_BITS = 4.0  # a term must save this much in its own drug, however many similar drugs chose it


def resampled_models(
    prepared: Arrays, draws: Arrays, settings: Settings, run: int, span: range, *tallies: Arrays
) -> Arrays:
    """One entry for each term of the fits numbered `span`, where a fit is drug × resamples + resample."""
    drug, resample = np.divmod(np.array(span), settings.resamples)
    drugs = np.arange(drug[0], drug[-1] + 1)
    if run > 0:
        # A permuted run resamples only to pass on priors, and nobody takes them from a drug unlike all others.
        heard = transfer_weights(prepared["similarity"], prepared["scores"], drugs).sum(axis=1)[drug - drugs[0]] > 0
        drug, resample = drug[heard], resample[heard]
    feature_bits, split_bits = prices(prepared, drugs, tallies)
    fits = Fits(
        _responses(prepared, drugs, run, settings.seed),
        draws["weights"],
        _tiled(settings.cost * feature_bits),
        split_bits,
        drug - drugs[0],
        resample,
        drug - drugs[0],
    )
    design = _design(prepared, share=0.5)
    models = search(design, fits)
    fit, place = np.nonzero(models.terms >= 0)
    entries: Arrays = {
        "drug": drug[fit].astype(np.int32),
        "resample": resample[fit].astype(np.int16),
        "split": models.split[fit].astype(np.int16),
        "term": models.terms[fit, place].astype(np.int32),
    }
    if run == 0:
        # Normal scores choose the terms, but predictions need the response's own scale.
        raw = fits._replace(responses=prepared["residuals"][drugs])
        entries["coefficient"] = coefficients(design, raw, models)[fit, place]
    return entries


def evidence(prepared: Arrays, seed: int, runs: range, span: range, tallies: Sequence[Sequence[Arrays]]) -> Arrays:
    """One entry for each feature with some evidence on all samples, for each run and the drugs numbered `span`."""
    drugs = np.array(span)
    responses = np.vstack([_responses(prepared, drugs, run, seed) for run in runs])
    feature_bits, split_bits = map(np.vstack, zip(*(prices(prepared, drugs, own) for own in tallies), strict=True))
    each, everyone = np.arange(len(responses)), np.ones((1, responses.shape[1]), np.uint8)
    discounted = _tiled(np.maximum(feature_bits - SEARCH_DISCOUNT, _OWN_BITS))
    models = search(_design(prepared, share=1), Fits(responses, everyone, discounted, split_bits, each, 0 * each, each))
    parts = []
    for k, (run, drug) in enumerate(product(runs, span)):
        terms = models.terms[k][models.terms[k] >= 0]
        found = weigh_terms(prepared, responses[k], terms, models.split[k], feature_bits[k], split_bits[k])
        parts.append(found | {"run": np.full_like(found["feature"], run), "drug": np.full_like(found["feature"], drug)})
    return concatenate(*parts)


def _design(prepared: Arrays, share: float) -> Design:
    """`share` is how much of the samples a fit is sure to see, and scales what a term needs of them."""
    arrays = {name: prepared[name] for name in ("carrier_row", "carriers", "sides")}
    return Design(
        aligned_tiles(prepared),
        **arrays,
        min_side=math.ceil(MIN_SIDE * share),
        min_carriers=math.ceil(MIN_CARRIERS * share),
    )


def _responses(prepared: Arrays, drugs: np.ndarray, run: int, seed: int) -> np.ndarray:
    source = permutation(prepared["strata"], prepared["groups"], run, seed)
    return np.ascontiguousarray(prepared["scores"][drugs][:, source])


def _tiled(bits: np.ndarray) -> np.ndarray:
    return np.pad(bits.astype(np.float32), ((0, 0), (0, -bits.shape[1] % TILE)), mode="edge")
