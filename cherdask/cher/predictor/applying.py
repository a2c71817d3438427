"""A stored fit applied to a screen, one block of features at a time."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from dask.tokenize import tokenize

from cherdask.cher.cohort.blocks import Block, fold_blocks, split_matrix, workers_can_read
from cherdask.cher.cohort.contexts import Contexts
from cherdask.cher.cohort.features import Scaling
from cherdask.cher.cohort.labels import SampleTable, match
from cherdask.cher.cohort.samples import Placement
from cherdask.cher.cohort.survey import check_finite
from cherdask.cher.predictor.graph import DRUGS_PER_PASS
from cherdask.cher.predictor.model import added, contribution
from cherdask.cher.terms import Terms
from cherdask.errors import InputError
from cherdask.runtime.graph import concatenate, spans
from cherdask.schema.blocks import block_width
from cherdask.schema.core import positions
from cherdask.schema.fits import FIT


@dataclass(frozen=True)
class NewBlock:
    """A block of the fit's features: the new samples' values, and how the fit scales them."""

    values: Block
    absent: np.ndarray  # (feature,) the screen lacks it, and `values` holds another in its place
    on_baseline: Block
    shift: np.ndarray
    scale: np.ndarray

    def __dask_tokenize__(self) -> object:
        return tokenize(self.values, self.absent, self.on_baseline, self.shift, self.scale)

    def deviations(self, baseline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(sample, feature) whether each value is known, and its distance from the baseline's fit."""
        values = np.where(self.absent, np.float32(np.nan), self.values.read())
        check_finite(values, "features")
        scaling = Scaling(self.shift, np.ascontiguousarray(self.on_baseline.read().T), self.scale)
        return ~np.isnan(values), scaling.deviations(values, baseline)


@dataclass(frozen=True)
class Applied:
    """Predictions, and how much of each model's squared weights they rest on."""

    predicted: np.ndarray  # (drug, sample)
    measured: np.ndarray  # (drug, sample) on the features that the sample has
    absent: np.ndarray  # (drug,) on those that no sample has
    total: np.ndarray  # (drug,)
    used: np.ndarray  # (feature,) whether any model weighs it


class Application:
    """A fit, in any order and with any of its drugs, lined up with a canonical screen."""

    def __init__(self, fit: xr.Dataset, screen: xr.Dataset, *, terms_only: bool) -> None:
        self._list = "term" if terms_only else "sided"
        fit = FIT.check(fit, whole=("feature", "baseline", "context", self._list)).sortby("baseline")
        self.fit = fit if fit.get_index("feature").is_monotonic_increasing else fit.sortby("feature")
        self.contexts = Contexts.from_json(fit.attrs["contexts"])
        self.table = SampleTable(screen, np.arange(screen.sizes["sample"]), lenient=True)
        self.placement = self._placed()
        self.baseline = self.placement.baseline(fit["baseline_mean"].values)
        self._width = block_width(max(len(self.table), min(fit.sizes["drug"], DRUGS_PER_PASS)))
        self.blocks = self._lined_up(screen)
        lazy = [each for each in (self.blocks[0].values, self.blocks[0].on_baseline) if each.values is None]
        self.on_workers = self.blocks[0].values.values is None and workers_can_read(lazy)

    def apply(self) -> Applied:
        """Unchecked."""
        fit, name = self.fit, self._list
        sets = match(fit[f"{name}_context"].values, self.contexts.set_labels())
        drug, feature = (positions(fit, f"{name}_{dim}", dim) for dim in ("drug", "feature"))
        terms = Terms(drug, feature, sets, fit[f"{name}_coefficient"].values).take(np.lexsort((sets, feature, drug)))
        parts = [self._apply(drugs, terms.of_drugs(drugs)) for drugs in spans(range(fit.sizes["drug"]), DRUGS_PER_PASS)]
        whole = concatenate(*parts)
        intercept = fit["term_intercept" if name == "term" else "intercept"].values
        used = np.any([part.used for part in parts], axis=0)
        return Applied(whole.predicted + intercept @ self.baseline.T, whole.measured, whole.absent, whole.total, used)

    def _apply(self, drugs: range, terms: Terms) -> Applied:
        weights: list[Block] | list[None] = [None] * len(self.blocks)
        on_workers = self.on_workers
        if self._list == "sided":
            weights = split_matrix(self.fit["weights"].data[drugs.start : drugs.stop], self._width)
            on_workers = on_workers and workers_can_read([each for each in weights[:1] if each.values is None])
        arguments = (
            (block, own, terms.in_block(_place(block)), drugs, self.baseline, self.placement.members)
            for block, own in zip(self.blocks, weights, strict=True)
        )
        return fold_blocks("cher-apply", _applied, arguments, _merged, on_workers=on_workers)

    def _placed(self) -> Placement:
        try:
            return self.contexts.place(self.table)
        except InputError as error:
            raise InputError(f"{error} The fit uses that column, so give it to import with --samples.") from error

    def _lined_up(self, screen: xr.Dataset) -> list[NewBlock]:
        places = match(self.fit["feature"].values, self.table.feature_labels)
        matrix = screen["features"].data
        if not np.array_equal(places, np.arange(matrix.shape[1])):
            # An absent feature borrows its neighbour's column, so that no other chunk is read for it.
            matrix = matrix[:, np.maximum(places[np.maximum.accumulate(np.arange(len(places)) * (places >= 0))], 0)]
        fits = split_matrix(self.fit["feature_baseline"].data, self._width)
        shift, scale, blocks = self.fit["shift"].values, self.fit["scale"].values, split_matrix(matrix, self._width)
        return [
            NewBlock(block, places[own] < 0, on_baseline, shift[own], scale[own])
            for block, on_baseline in zip(blocks, fits, strict=True)
            for own in [slice(block.start, block.stop)]
        ]


def _place(block: NewBlock) -> slice:
    return slice(block.values.start, block.values.stop)


def _applied(
    block: NewBlock, dense: Block | None, terms: Terms, drugs: range, baseline: np.ndarray, members: np.ndarray
) -> Applied:
    weights = None if dense is None else dense.read()
    squares = Terms(terms.drug, terms.feature, terms.set, terms.coefficient**2).matrix(drugs, _place(block))
    squares = squares.astype(np.float32).toarray() + (0 if weights is None else weights**2)
    known, deviations = block.deviations(baseline)
    predicted = contribution(drugs, _place(block), np.nan_to_num(deviations, copy=False), members, weights, terms)
    measured = squares @ known.T.astype(np.float32)
    return Applied(predicted, measured, squares @ ~known.any(axis=0), squares.sum(axis=1), squares.any(axis=0))


def _merged(*parts: Applied) -> Applied:
    return Applied(
        added(*(part.predicted for part in parts)),
        added(*(part.measured for part in parts)),
        added(*(part.absent for part in parts)),
        added(*(part.total for part in parts)),
        np.concatenate([part.used for part in parts]),
    )
