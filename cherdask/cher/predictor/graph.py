"""Learning the predictors as Dask tasks, each of which takes one block of features or a few drugs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.cohort.features import PreparedBlock
from cherdask.cher.cohort.responses import FITTED, AllResponses
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.training import Training
from cherdask.cher.predictor import ridge
from cherdask.cher.predictor.ensemble import Average
from cherdask.cher.predictor.intervals import least_squares_margins, margins
from cherdask.cher.predictor.model import Predictor, added, block_weights, contribution, term_sums
from cherdask.cher.search.columns import Source, sources_of
from cherdask.cher.search.graph import drugs_in_a_batch
from cherdask.cher.terms import Terms
from cherdask.runtime.graph import batch, gather, spans, step

DRUGS_PER_PASS = 1008  # whose (drug, sample) sums travel together

_DRUGS_PER_SOLVE = 48  # which are each other's prior for the penalty
_BATCHES_PER_SUM = 4  # The terms of so many batches of searches are about as many features as one batch shortlists.


@dataclass(frozen=True)
class _Averaged:
    """Of the drugs from `first` on."""

    first: int
    terms: Terms
    sums: np.ndarray  # (2, drug, sample) of those, and of the stable ones alone


class Predictors:
    """Methods that learn give one task for each group of drugs, whose result is a `Predictor`."""

    def __init__(self, training: Training) -> None:
        self.training, self._sources = training, sources_of(training)
        solves = spans(range(training.drugs), _DRUGS_PER_SOLVE)
        together = -(-_BATCHES_PER_SUM * drugs_in_a_batch(training.count, training.features) // _DRUGS_PER_SOLVE)
        groups = _runs(solves, DRUGS_PER_PASS // _DRUGS_PER_SOLVE).values()
        self._groups = [_runs(group, together) for group in groups]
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
        given = training.samples, training.responses, self._kernel, self._spectrum
        for group in self._groups:
            solved = []
            for drugs, solves in group.items():
                own = step("cher-term-sums", _averaged, self._sources, training.samples, drugs, average)
                solved += [batch("cher-ridge", _solve, span, *given, own) for span in solves]
            predictors.append(gather(solved))
        return predictors

    def from_terms(self, terms: Delayed) -> list[Delayed]:
        """These `Terms` as they are, on the baseline that fits best under them."""
        given = self._sources, self.training.samples, self.training.responses, terms
        return [gather([step("cher-terms-alone", _alone, drugs, *given) for drugs in group]) for group in self._groups]

    def weights(self, predictor: Delayed) -> list[Delayed]:
        """Each block's (drug, feature) weights."""
        return self.training.over_blocks("cher-weights", block_weights, self.training.samples, self.gains, predictor)

    def predict(self, predictors: Sequence[Delayed], test: Delayed) -> Delayed:
        """(drug, sample) predictions for other `Samples` of the cohort."""
        given = self.training.samples, test, self.gains
        sums = [
            self.training.summed("cher-contribution", added, _held_out, *given, predictor) for predictor in predictors
        ]
        return gather([batch("cher-predict", _predicted, test, *each) for each in zip(predictors, sums, strict=True)])


def _runs(parts: list[range], count: int) -> dict[range, list[range]]:
    """So many parts at a time, under the range that they fill."""
    runs = (parts[start : start + count] for start in range(0, len(parts), count))
    return {range(run[0].start, run[-1].stop): run for run in runs}


def _averaged(sources: list[Source], samples: Samples, drugs: range, average: Average) -> _Averaged:
    own = average.of_drugs(drugs)
    return _Averaged(drugs.start, own.terms, term_sums(sources, samples, drugs, own.terms, own.stable))


def _solve(
    span: range,
    samples: Samples,
    responses: AllResponses,
    kernel: ridge.Kernel,
    spectrum: ridge.Spectrum,
    averaged: _Averaged,
) -> Predictor:
    own = responses.of(span)
    left, left_by_stable = own.values - averaged.sums[:, span.start - averaged.first : span.stop - averaged.first]
    # Ridge's share of the signal is judged without the stable terms only: the others have fitted some noise too.
    # For the same reason, so are the errors on new samples.
    variances = ridge.learn_variances(samples, spectrum, left_by_stable.T)
    errors = ridge.left_out_errors(samples, kernel, spectrum, variances, left_by_stable.T)
    errors[:, skipped := own.status != FITTED] = np.nan
    targets = ridge.completed(samples, kernel, variances, left.T, errors)
    solution = ridge.solve_ridge(samples, kernel, variances, targets)
    solution.intercept[skipped] = np.nan
    terms, dual = averaged.terms.of_drugs(span), solution.dual.astype(np.float32)
    return Predictor(span.start, solution.intercept, margins(samples, errors), terms, dual)


def _alone(drugs: range, sources: list[Source], samples: Samples, responses: AllResponses, terms: Terms) -> Predictor:
    own, terms = responses.of(drugs), terms.of_drugs(drugs)
    left = (own.values - term_sums(sources, samples, drugs, terms)[0]).T
    intercept = samples.regress(left).T
    intercept[own.status != FITTED] = np.nan
    margin = least_squares_margins(samples, left, np.bincount(terms.drug - drugs.start, minlength=len(drugs)))
    return Predictor(drugs.start, intercept, margin, terms)


def _held_out(block: PreparedBlock, train: Samples, test: Samples, gains: np.ndarray, model: Predictor) -> np.ndarray:
    if model.dual is None:
        return term_sums([block], test, model.drugs, model.terms)[0]
    weights = block_weights(block, train, gains, model)
    return contribution(model.drugs, block.place, block.adjusted(test), test.members, weights, model.sided)


def _predicted(test: Samples, predictor: Predictor, sums: np.ndarray) -> np.ndarray:
    return predictor.intercept @ test.baseline.T + sums
