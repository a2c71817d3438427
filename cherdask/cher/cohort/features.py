"""Features as the models see them: what is learnt of each from the training samples, a block at a time."""

from dataclasses import dataclass

import numpy as np

from cherdask.cher.cohort.blocks import Block
from cherdask.cher.cohort.samples import Observations, Samples
from cherdask.cher.cohort.sketch import Sketch, block_sketches
from cherdask.cher.cohort.skew import logged, quantiles, shifts
from cherdask.cher.settings import MIN_CARRIERS

_CELLS_AT_ONCE = 1 << 16  # few enough to keep the float64 temporaries in the cache


@dataclass(frozen=True)
class Scaling:
    """All that turns some features' values into a model's inputs, for training samples and new ones alike."""

    shift: np.ndarray  # (feature,) models take log2(value + shift); or the value itself, where this is NaN
    on_baseline: np.ndarray  # (feature, baseline column) its least-squares fit
    scale: np.ndarray  # (feature,) its standard deviation about that fit; 0 if it is unusable

    def deviations(self, values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """(sample, feature) float32 distances from the baseline's fit, in scales. NaN where there is none."""
        deviations = np.empty(values.shape, np.float32)
        slopes, scale = np.ascontiguousarray(self.on_baseline.T), np.where(self.scale > 0, self.scale, np.nan)
        for rows in row_parts(values):
            expected = np.dot(baseline[rows], slopes)  # `@` is slow where the baseline has one column.
            deviations[rows] = np.subtract(logged(values[rows], self.shift), expected, out=expected) / scale
        return deviations

    def adjust(self, values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """The same, with 0 for a missing value and for a feature without a scale."""
        adjusted = self.deviations(values, baseline)
        adjusted[np.isnan(adjusted)] = 0
        return adjusted

    def between(self) -> np.ndarray:
        """(feature, baseline column) the part of each feature that the baseline explains, in scales."""
        return self.on_baseline / np.where(self.scale > 0, self.scale, np.inf)[:, None]


@dataclass(frozen=True)
class Learnt:
    """What the training samples say of some features."""

    scaling: Scaling
    usual: np.ndarray  # (feature,) the value of non-carriers; NaN if the feature is continuous
    rarer: np.ndarray  # (feature,) the fewer of its carriers and non-carriers; all samples if it is continuous
    total_spread: np.ndarray  # (feature,) in scales, with the differences between contexts

    @property
    def discrete(self) -> np.ndarray:
        return ~np.isnan(self.usual)

    @property
    def testable(self) -> np.ndarray:
        return (self.scaling.scale > 0) & (self.rarer >= MIN_CARRIERS)


@dataclass(frozen=True)
class PreparedBlock:
    """A block, ready for passes over the features. It is small: each method reads the values anew."""

    block: Block
    learnt: Learnt

    @property
    def place(self) -> slice:
        """Among all features."""
        return slice(self.block.start, self.block.stop)

    def raw(self, samples: Samples) -> np.ndarray:
        """(sample, feature) values as they were imported, and pooled."""
        return samples.pooled(self.block.read().take(samples.rows, axis=0))

    def adjusted(self, samples: Samples) -> np.ndarray:
        """(sample, feature) float32 inputs of the models, for the training samples or for held-out ones."""
        return self.learnt.scaling.adjust(self.raw(samples), samples.baseline)


def learn_features(block: Block, cohort: Observations, samples: Samples) -> tuple[Learnt, dict[int, Sketch]]:
    """With the block's sketch of each layer."""
    own = slice(block.start, block.stop)
    raw = samples.pooled(block.read().take(samples.rows, axis=0))
    on_baseline = np.empty((raw.shape[1], samples.baseline.shape[1]))
    shift, scale, total_spread, usual = np.full((4, raw.shape[1]), np.nan)
    skewed = cohort.skewed[own]
    shift[skewed] = shifts(raw[:, skewed])
    centred_baseline = samples.baseline - samples.mean(samples.baseline)
    for part in _column_parts(raw):
        values = logged(raw[:, part], shift[part]).astype(np.float64)
        on_baseline[part] = samples.regress(values).T
        residuals = values - np.dot(samples.baseline, on_baseline[part].T)
        scale[part] = samples.spread(residuals, values)
        about_mean = np.where(np.isnan(residuals), 0, residuals) + np.dot(centred_baseline, on_baseline[part].T)
        total_spread[part] = np.sqrt(samples.mean(about_mean**2)) / np.where(scale[part] > 0, scale[part], np.inf)
        usual[part] = usual_values(raw[:, part])
    rarer, discrete = np.full(len(usual), len(raw)), ~np.isnan(usual)
    rarer[discrete] = rarer_state(raw[:, discrete], usual[discrete]).sum(axis=0)
    learnt = Learnt(Scaling(shift, on_baseline, scale), usual, rarer, total_spread)
    return learnt, block_sketches(logged(raw, shift), cohort.is_call[own], cohort.layers[own], block.start)


def carried(raw: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """(sample, discrete feature) whether it is known to differ from the usual value."""
    return (raw != usual.astype(np.float32)) & ~np.isnan(raw)


def rarer_state(raw: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """(sample, discrete feature) the carriers, or the others if those are fewer. The evidence rests on these."""
    carriers, known = carried(raw, usual), ~np.isnan(raw)
    return (carriers != (2 * carriers.sum(axis=0) > known.sum(axis=0))) & known


def row_parts(values: np.ndarray) -> list[slice]:
    height = max(_CELLS_AT_ONCE // values.shape[1], 8)
    return [slice(start, start + height) for start in range(0, len(values), height)]


def _column_parts(values: np.ndarray) -> list[slice]:
    """Larger than rows' parts, since each costs a solve for every pattern of missing values."""
    width = max(4 * _CELLS_AT_ONCE // len(values), 32)
    return [slice(start, start + width) for start in range(0, values.shape[1], width)]


def usual_values(values: np.ndarray) -> np.ndarray:
    """A feature is discrete if half its values are equal. Carriers differ from that value, or from the lower of two."""
    known = ~np.isnan(values)
    counts = known.sum(axis=0)
    lowest, median = quantiles(values, 0, 0.5)
    binary = ((values == lowest) | (values == np.fmax.reduce(values, axis=0)) | ~known).all(axis=0)
    discrete = 2 * (values == median).sum(axis=0) >= counts
    return np.where(discrete, np.nan_to_num(np.where(binary, lowest, median)), np.nan)
