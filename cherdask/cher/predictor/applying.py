"""A stored fit applied to a screen, one block of features at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import xarray as xr
from dask.tokenize import tokenize

from cherdask.cher.cohort.blocks import Block, fold_blocks, split_matrix, workers_can_read
from cherdask.cher.cohort.contexts import Contexts
from cherdask.cher.cohort.features import Scaling
from cherdask.cher.cohort.labels import match
from cherdask.cher.cohort.survey import check_finite
from cherdask.cher.predictor.graph import DRUGS_PER_PASS
from cherdask.cher.predictor.model import added, contribution
from cherdask.cher.predictor.placing import likely_strata, place_samples
from cherdask.cher.predictor.storing import stored_weights
from cherdask.cher.settings import Relabel
from cherdask.cher.terms import Terms
from cherdask.runtime.graph import concatenate, spans
from cherdask.schema.blocks import block_width
from cherdask.schema.core import in_order, positions
from cherdask.schema.fits import FIT

Result = TypeVar("Result")


@dataclass(frozen=True)
class NewBlock:
    """A block of the fit's features: the new samples' values, and how the fit scales them."""

    values: Block
    absent: np.ndarray  # (feature,) the screen lacks it, and `values` holds another in its place
    on_baseline: Block
    shift: np.ndarray
    scale: np.ndarray
    gain: np.ndarray  # With the offset, it takes another platform's values to the training scale.
    offset: np.ndarray

    def __dask_tokenize__(self) -> object:
        return tokenize(*vars(self).values())

    @property
    def place(self) -> slice:
        return slice(self.values.start, self.values.stop)

    def deviations(self, baseline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(sample, feature) whether each value is known, and its distance from the baseline's fit."""
        values = np.where(self.absent, np.float32(np.nan), self.values.read())
        check_finite(values, "features")
        gain = np.where(self.gain > 0, self.gain, np.inf)
        on_baseline = np.vstack([self.on_baseline.read(), -self.offset]) / gain
        scaling = Scaling(self.shift, np.ascontiguousarray(on_baseline.T), self.scale / gain)
        return ~np.isnan(values), scaling.deviations(values, np.column_stack([baseline, np.ones(len(baseline))]))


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

    def __init__(
        self, fit: xr.Dataset, screen: xr.Dataset, *, terms_only: bool, relabel: Relabel | None = None
    ) -> None:
        self._list = "term" if terms_only else "sided"
        fit = FIT.check(fit, whole=("feature", "baseline", "ridge", "bound", "context", self._list))
        self.fit = fit = in_order(fit, "baseline", "feature")
        self.contexts = Contexts.from_json(fit.attrs["contexts"])
        labels = {**fit.attrs["parameters"].get("relabel", {}), **(relabel or {})}
        self.table, self.placement = place_samples(self.contexts, screen, labels)
        self.is_stratum = np.arange(fit.sizes["baseline"]) <= max(self.contexts.strata)
        self.baseline = self.placement.baseline(fit["baseline_mean"].values)
        self._width = block_width(max(len(self.table), min(fit.sizes["drug"], DRUGS_PER_PASS)))
        self.blocks = self._lined_up(screen)
        lazy = [each for each in (self.blocks[0].values, self.blocks[0].on_baseline) if each.values is None]
        self.on_workers = self.blocks[0].values.values is None and workers_can_read(lazy)
        if (unseen := self.placement.strata < 0).any():
            self.baseline[np.ix_(unseen, self.is_stratum)] = self._likely_strata()[unseen]

    def apply(self) -> Applied:
        """Unchecked."""
        parts = self.passes("cher-apply", _applied, _merged)
        whole, used = concatenate(*parts), np.any([part.used for part in parts], axis=0)
        return Applied(whole.predicted + self.baseline_response(), whole.measured, whole.absent, whole.total, used)

    def baseline_response(self) -> np.ndarray:
        """(drug, sample) the predictions where every feature is at its mean for the sample's context."""
        return self.fit["term_intercept" if self._list == "term" else "intercept"].values @ self.baseline.T

    def passes(self, name: str, function: Callable[..., Result], merge: Callable[..., Result]) -> list[Result]:
        """For each group of drugs, `function(block, weights, terms, drugs, baseline, members)` merged over blocks."""
        terms, results = self._terms(), []
        for drugs in spans(range(self.fit.sizes["drug"]), DRUGS_PER_PASS):
            weights: list[Block] | list[None] = [None] * len(self.blocks)
            on_workers, own = self.on_workers, terms.of_drugs(drugs)
            if self._list == "sided":
                weights = split_matrix(stored_weights(self.fit, drugs), self._width)
                on_workers = on_workers and workers_can_read([each for each in weights[:1] if each.values is None])
            arguments = (
                (block, dense, own.in_block(block.place), drugs, self.baseline, self.placement.members)
                for block, dense in zip(self.blocks, weights, strict=True)
            )
            results.append(fold_blocks(name, function, arguments, merge, on_workers=on_workers))
        return results

    def _likely_strata(self) -> np.ndarray:
        shares = self.fit["baseline_mean"].values[self.is_stratum]
        used = self.fit["continuous"].values & (self.fit["scale"].values > 0)
        arguments = ((block, used[block.place], self.baseline, shares) for block in self.blocks)
        sums = fold_blocks("cher-likeness", _likeness, arguments, added, on_workers=self.on_workers)
        products, gram = np.split(sums, [len(self.table)])
        return likely_strata(products, gram, shares, used.sum(), self.fit.attrs["sizes"]["sample"])

    def _terms(self) -> Terms:
        fit, name = self.fit, self._list
        sets = match(fit[f"{name}_context"].values, self.contexts.set_labels())
        drug, feature = (positions(fit, f"{name}_{dim}", dim) for dim in ("drug", "feature"))
        return Terms(drug, feature, sets, fit[f"{name}_coefficient"].values).take(np.lexsort((sets, feature, drug)))

    def _lined_up(self, screen: xr.Dataset) -> list[NewBlock]:
        places = match(self.fit["feature"].values, self.table.feature_labels)
        matrix = screen["features"].data
        if not np.array_equal(places, np.arange(matrix.shape[1])):
            # An absent feature borrows its neighbour's column, so that no other chunk is read for it.
            matrix = matrix[:, np.maximum(places[np.maximum.accumulate(np.arange(len(places)) * (places >= 0))], 0)]
        fits = split_matrix(self.fit["feature_baseline"].data, self._width)
        scale, blocks = self.fit["scale"].values, split_matrix(matrix, self._width)
        shift, gain, offset = self.fit["shift"].values, np.ones(len(scale)), np.zeros(len(scale))
        if "platform_gain" in self.fit:
            shift, gain, offset = (self.fit[f"platform_{name}"].values for name in ("shift", "gain", "offset"))
        return [
            NewBlock(block, places[own] < 0, on_baseline, shift[own], scale[own], gain[own], offset[own])
            for block, on_baseline in zip(blocks, fits, strict=True)
            for own in [slice(block.start, block.stop)]
        ]


def mean_slopes(fit: xr.Dataset, *, terms_only: bool) -> np.ndarray:
    """(drug, feature) the response per unit of each feature as it enters the model, over the training samples."""
    name = "term" if terms_only else "sided"
    slopes = np.zeros((fit.sizes["drug"], fit.sizes["feature"]))
    if not terms_only:
        slopes += np.nan_to_num(np.asarray(stored_weights(fit, range(len(slopes)))))
    drug, feature, context = (positions(fit, f"{name}_{dim}", dim) for dim in ("drug", "feature", "context"))
    np.add.at(slopes, (drug, feature), fit[f"{name}_coefficient"].values * fit["member"].values.mean(axis=1)[context])
    return slopes / np.where(fit["scale"].values > 0, fit["scale"].values, np.inf)


def _likeness(block: NewBlock, used: np.ndarray, baseline: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(sample and then stratum, stratum) products with the strata's means, about the overall mean."""
    used, means = used & ~block.absent, block.on_baseline.read()[: len(shares)]
    means = (means - shares @ means)[:, used] / block.scale[used]
    return np.vstack([np.nan_to_num(block.deviations(baseline)[1][:, used]), means]) @ means.T


def _applied(
    block: NewBlock, dense: Block | None, terms: Terms, drugs: range, baseline: np.ndarray, members: np.ndarray
) -> Applied:
    weights = None if dense is None else dense.read()
    squares = Terms(terms.drug, terms.feature, terms.set, terms.coefficient**2).matrix(drugs, block.place)
    squares = squares.astype(np.float32).toarray() + (0 if weights is None else weights**2)
    known, deviations = block.deviations(baseline)
    predicted = contribution(drugs, block.place, np.nan_to_num(deviations, copy=False), members, weights, terms)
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
