"""Learning the predictors as Dask tasks, each of which takes one block of features and a group of drugs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.cohort.features import PreparedBlock
from cherdask.cher.cohort.responses import FITTED, Responses
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.training import Training
from cherdask.cher.predictor import ridge
from cherdask.cher.predictor.ensemble import Average
from cherdask.cher.predictor.intervals import least_squares_margins, margins
from cherdask.cher.predictor.model import Predictor, added, block_weights, contribution, term_sums
from cherdask.cher.terms import Terms
from cherdask.runtime.graph import batch, gather, spans, step

DRUGS_PER_PASS = 1008  # whose (drug, sample) sums travel together

_DRUGS_PER_SOLVE = 48  # which are each other's prior for the penalty


@dataclass(frozen=True)
class _Solved:
    solution: ridge.Solution
    margin: np.ndarray


class Predictors:
    """Methods that learn give one task for each group of drugs, whose result is a `Predictor`."""

    def __init__(self, training: Training) -> None:
        self.training = training
        solves, together = spans(range(training.drugs), _DRUGS_PER_SOLVE), DRUGS_PER_PASS // _DRUGS_PER_SOLVE
        groups = [solves[start : start + together] for start in range(0, len(solves), together)]
        self._groups = {range(group[0].start, group[-1].stop): group for group in groups}
        self.gains = step("cher-gains", ridge.feature_gains, training.learnt, training.cohort.shared)
        of_baseline = step("cher-kernel", ridge.baseline_kernel, training.samples, training.features)
        of_features = training.summed(
            "cher-kernel", ridge.add_kernels, ridge.block_kernel, training.samples, self.gains
        )
        self._kernel = step("cher-kernel", ridge.add_kernels, of_baseline, of_features)
        self._spectrum = step("cher-spectrum", ridge.spectrum, self._kernel, training.samples)

    def from_average(self, average: Delayed) -> list[Delayed]:
        """The `Average` of the resampled models; then ridge regression on what that leaves."""
        training, predictors = self.training, []
        for drugs, solves in self._groups.items():
            averaged = step("cher-average", _of_drugs, average, drugs)
            sums = self._summed("cher-term-sums", _average_sums, training.samples, drugs, averaged)
            given = training.samples, training.responses, self._kernel, self._spectrum, sums, drugs.start
            solved = gather([batch("cher-ridge", _solve, span, *given) for span in solves])
            predictors.append(step("cher-predictor", _with_ridge, drugs, averaged, solved))
        return predictors

    def from_terms(self, terms: Delayed) -> list[Delayed]:
        """These `Terms` as they are, on the baseline that fits best under them."""
        samples, responses = self.training.samples, self.training.responses
        sums = {drugs: self._summed("cher-term-sums", term_sums, samples, drugs, terms) for drugs in self._groups}
        return [step("cher-predictor", _alone, drugs, samples, responses, terms, sums[drugs]) for drugs in sums]

    def weights(self, predictor: Delayed) -> list[Delayed]:
        """Each block's (drug, feature) weights."""
        return self.training.over_blocks("cher-weights", block_weights, self.training.samples, self.gains, predictor)

    def predict(self, predictors: Sequence[Delayed], test: Delayed) -> Delayed:
        """(drug, sample) predictions for other `Samples` of the cohort."""
        given = self.training.samples, test, self.gains
        sums = [self._summed("cher-contribution", _held_out, *given, predictor) for predictor in predictors]
        return gather([batch("cher-predict", _predicted, test, *each) for each in zip(predictors, sums, strict=True)])

    def _summed(self, name: str, *call: Any) -> Delayed:
        return self.training.summed(name, added, *call)


def _of_drugs(average: Average, drugs: range) -> Average:
    return average.of_drugs(drugs)


def _average_sums(block: PreparedBlock, samples: Samples, drugs: range, averaged: Average) -> np.ndarray:
    return term_sums(block, samples, drugs, averaged.terms, averaged.stable)


def _solve(
    span: range,
    samples: Samples,
    responses: Responses,
    kernel: ridge.Kernel,
    spectrum: ridge.Spectrum,
    sums: np.ndarray,
    first: int,
) -> _Solved:
    left, left_by_stable = responses.values[span] - sums[:, span.start - first : span.stop - first]
    # Ridge's share of the signal is judged without the stable terms only: the others have fitted some noise too.
    # For the same reason, so are the errors on new samples.
    variances = ridge.learn_variances(samples, spectrum, left_by_stable.T)
    errors = ridge.left_out_errors(samples, kernel, spectrum, variances, left_by_stable.T)
    errors[:, skipped := responses.status[span] != FITTED] = np.nan
    targets = ridge.completed(samples, kernel, variances, left.T, errors)
    solution = ridge.solve_ridge(samples, kernel, variances, targets)
    solution.intercept[skipped] = np.nan
    return _Solved(solution, margins(samples, errors))


def _with_ridge(drugs: range, averaged: Average, solved: _Solved) -> Predictor:
    return Predictor(drugs.start, solved.solution.intercept, solved.margin, averaged.terms, solved.solution.dual)


def _alone(drugs: range, samples: Samples, responses: Responses, terms: Terms, sums: np.ndarray) -> Predictor:
    left, own = (responses.values[drugs] - sums[0]).T, terms.of_drugs(drugs)
    intercept = samples.regress(left).T
    intercept[responses.status[drugs] != FITTED] = np.nan
    margin = least_squares_margins(samples, left, np.bincount(own.drug - drugs.start, minlength=len(drugs)))
    return Predictor(drugs.start, intercept, margin, own)


def _held_out(block: PreparedBlock, train: Samples, test: Samples, gains: np.ndarray, model: Predictor) -> np.ndarray:
    if model.dual is None:
        return term_sums(block, test, model.drugs, model.terms)[0]
    weights = block_weights(block, train, gains, model)
    return contribution(model.drugs, block.place, block.adjusted(test), test.members, weights, model.sided)


def _predicted(test: Samples, predictor: Predictor, sums: np.ndarray) -> np.ndarray:
    return predictor.intercept @ test.baseline.T + sums
