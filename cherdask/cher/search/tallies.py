"""How often a round's models chose each feature and split, and the prices that this sets for the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cherdask.cher.cohort.sets import ALL
from cherdask.cher.search.gathered import Gathered, split_of
from cherdask.cher.search.transfer import prior_bits, transfer_weights
from cherdask.cher.terms import Models


@dataclass(frozen=True)
class Tally:
    """The pairs of drug and feature that a round's models held, and the splits that they used."""

    drug: np.ndarray
    feature: np.ndarray
    frequency: np.ndarray
    split_frequency: np.ndarray  # (drug, split)


def tally(prepared: Gathered, models: Models, resamples: int) -> Tally:
    features, drugs = len(prepared.scale), len(prepared.responses)
    pair = models.drug.astype(np.int64) * features + models.feature
    pair, count = np.unique(np.unique(pair * resamples + models.resample) // resamples, return_counts=True)
    sided = models.take(models.set != ALL)
    fit, first = np.unique(sided.drug.astype(np.int64) * resamples + sided.resample, return_index=True)
    split_count = np.zeros((drugs, len(prepared.sides)))
    np.add.at(split_count, (fit // resamples, split_of(sided.set[first])), 1)
    return Tally(pair // features, pair % features, count / resamples, split_count / resamples)


def frequency_matrix(tallied: Tally, features: int) -> sparse.csr_array:
    """(drug, feature) selection frequencies."""
    shape = (len(tallied.split_frequency), features)
    return sparse.csr_array((tallied.frequency, (tallied.drug, tallied.feature)), shape)


def prices(prepared: Gathered, drugs: np.ndarray, tallies: Sequence[Tally]) -> tuple[np.ndarray, np.ndarray]:
    """Bits for each drug's features and splits, from the greatest frequencies in `tallies`.

    A permuted run gets its own tally and the real one. Its own lets shared noise spread between drugs, and
    the real one lets a true marker of one drug tempt a similar drug in which it does nothing.
    """
    features = sparse.csr_array((len(prepared.responses.scores), len(prepared.scale)))
    splits = np.zeros((len(prepared.responses.scores), len(prepared.sides)))
    weights = np.zeros((len(drugs), len(prepared.responses.scores)))
    if tallies:
        weights = transfer_weights(prepared.responses.scores, drugs)
    for tallied in tallies:
        features = features.maximum(frequency_matrix(tallied, features.shape[1]))
        splits = np.maximum(splits, tallied.split_frequency)
    return prior_bits(weights, features), prior_bits(weights, sparse.csr_array(splits))
