"""How often a round's models chose each feature and split, and the prices that this sets for the next."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from cherdask.cher.kernel_types import KINDS, SHARED
from cherdask.cher.settings import Settings
from cherdask.cher.transfer import prior_bits, transfer_weights
from cherdask.runtime.tasks import Arrays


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


def frequency_matrix(tallied: Arrays, features: int) -> sparse.csr_array:
    """(drug, feature) selection frequencies."""
    shape = (len(tallied["split_frequency"]), features)
    return sparse.csr_array((tallied["frequency"], (tallied["drug"], tallied["feature"])), shape)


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
