"""The searches of one task: resampled fits for a round, or the fits on all samples that give the evidence."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import sparse

from cherdask.cher.evidence import SEARCH_DISCOUNT, weigh_terms
from cherdask.cher.kernel_types import KINDS, SHARED, TILE, Design, Fits
from cherdask.cher.resampling import permutation
from cherdask.cher.search import coefficients, search
from cherdask.cher.settings import MIN_CARRIERS, MIN_SIDE, Settings
from cherdask.cher.transfer import prior_bits, transfer_weights
from cherdask.runtime.graph import Arrays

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


def tally(prepared: Arrays, entries: Arrays, settings: Settings) -> Arrays:
    """How often each drug chose each feature, and each split."""
    features, drugs = len(prepared["scale"]), len(prepared["scores"])
    pair = entries["drug"].astype(np.int64) * features + entries["term"] // KINDS
    once_a_fit = np.unique(pair * settings.resamples + entries["resample"]) // settings.resamples
    pair, count = np.unique(once_a_fit, return_counts=True)
    sided = entries["term"] % KINDS != SHARED
    fit = entries["drug"][sided].astype(np.int64) * settings.resamples + entries["resample"][sided]
    fit, first = np.unique(fit, return_index=True)
    split_count = np.zeros((drugs, len(prepared["sides"])))
    np.add.at(split_count, (fit // settings.resamples, entries["split"][sided][first]), 1)
    return {
        "drug": pair // features,
        "feature": pair % features,
        "frequency": count / settings.resamples,
        "split_frequency": split_count / settings.resamples,
    }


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


def concatenate(*parts: Arrays) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def frequency_matrix(tallied: Arrays, features: int) -> sparse.csr_array:
    """(drug, feature) selection frequencies."""
    shape = (len(tallied["split_frequency"]), features)
    return sparse.csr_array((tallied["frequency"], (tallied["drug"], tallied["feature"])), shape)


def _design(prepared: Arrays, share: float) -> Design:
    """`share` is how much of the samples a fit is sure to see, and scales what a term needs of them."""
    arrays = {name: prepared[name] for name in ("tiles", "carrier_row", "carriers", "sides")}
    return Design(**arrays, min_side=math.ceil(MIN_SIDE * share), min_carriers=math.ceil(MIN_CARRIERS * share))


def _responses(prepared: Arrays, drugs: np.ndarray, run: int, seed: int) -> np.ndarray:
    source = permutation(prepared["strata"], prepared["groups"], run, seed)
    return np.ascontiguousarray(prepared["scores"][drugs][:, source])


def prices(prepared: Arrays, drugs: np.ndarray, tallies: Sequence[Arrays]) -> tuple[np.ndarray, np.ndarray]:
    """Bits for each drug's features and splits, from the greatest frequencies in `tallies`.

    A permuted run gets its own tally and the real one. Its own lets shared noise spread between drugs, and
    the real one lets a true marker of one drug tempt a similar drug in which it does nothing.
    """
    features = sparse.csr_array((len(prepared["scores"]), len(prepared["scale"])))
    splits = np.zeros((len(prepared["scores"]), len(prepared["sides"])))
    weights = np.zeros((len(drugs), len(prepared["scores"])))
    if tallies:
        weights = transfer_weights(prepared["similarity"], prepared["scores"], drugs)
    for tallied in tallies:
        features = features.maximum(frequency_matrix(tallied, features.shape[1]))
        splits = np.maximum(splits, tallied["split_frequency"])
    return prior_bits(weights, features), prior_bits(weights, sparse.csr_array(splits))


def _tiled(bits: np.ndarray) -> np.ndarray:
    return np.pad(bits.astype(np.float32), ((0, 0), (0, -bits.shape[1] % TILE)), mode="edge")
