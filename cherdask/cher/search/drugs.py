"""Each drug as one search takes it: its response, what that is adjusted for, and its companion."""

from dataclasses import dataclass, replace

import numpy as np

from cherdask.cher.cohort.responses import FITTED
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.kernel_types import Target

_POWER = 4  # of a neighbour's correlation, which is its weight: a twin at 0.6 outweighs a dozen drugs at 0.3


@dataclass(frozen=True)
class Drug:
    number: int
    target: Target
    neighbours: np.ndarray  # the drugs that are like it, closest first
    likeness: np.ndarray  # their correlations with it, apart from general sensitivity
    companion: np.ndarray  # their weighted mean score; 0 without any

    def permuted(self, source: np.ndarray) -> "Drug":
        """With all that belongs to its responses moved together, away from the features."""
        target = Target(*(each.take(source, -1) for each in self.target))
        return replace(self, target=target, companion=self.companion[source])


def drugs_of(bench: Bench, numbers: np.ndarray) -> list[Drug]:
    """Those of these drugs that can be fitted."""
    own = bench.responses.of(numbers := numbers[bench.responses.status[numbers] == FITTED])
    targets = targets_of(bench, own.scores, own.weights)
    found = []
    for number, target in zip(numbers.tolist(), targets, strict=True):
        neighbours, alike = bench.neighbours.of(number)
        (scores, known), weight = bench.responses.of(neighbours).standard(), alike**_POWER
        found.append(Drug(number, target, neighbours, alike, weight @ scores / (weight @ known + 1e-9)))
    return found


def targets_of(bench: Bench, scores: np.ndarray, weights: np.ndarray) -> list[Target]:
    """For (response, sample) scores and weights as `Responses` has them."""
    general, precision = bench.common.given_to(scores * np.sqrt(weights), (weights > 0).astype(np.float32))
    fixed = [np.vstack([covariates(bench), own]) if own.any() else covariates(bench) for own in general]
    return [Target(*each) for each in zip(scores.astype(float), weights * precision, fixed, strict=True)]


def covariates(bench: Bench) -> np.ndarray:
    """(column, sample)"""
    return np.ascontiguousarray(bench.samples.baseline[:, ~bench.samples.is_stratum].T)
