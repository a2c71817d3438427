"""Features as the search reads them: a row for each, from blocks that are held in memory or read anew."""

from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.cohort.features import PreparedBlock, rarer_state
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.training import Training
from cherdask.cher.rows import taken
from cherdask.runtime.graph import piecewise, step

BYTES_PER_CELL = 5
_MOST_HELD_CELLS = 80_000_000  # 400 MB on each worker. Beyond that, every pass reads the store.


@dataclass(frozen=True)
class Columns:
    """Some features that can be tested, in ascending order."""

    feature: np.ndarray
    values: np.ndarray  # (feature, sample) float32, from the baseline and with variance 1
    carries: np.ndarray  # (feature, sample) where a discrete feature has its rarer state; throughout for others

    def rows(self, features: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.feature, features)


Source = Columns | PreparedBlock


def is_held(samples: int, features: int) -> bool:
    return samples * features <= _MOST_HELD_CELLS


def sources_of(training: Training) -> Delayed:
    """`list[Source]`"""
    if not is_held(training.count, training.features):
        return step("cher-sources", list, training.blocks)
    return piecewise("cher-sources", training.over_blocks("cher-columns", columns_of, training.samples))


def columns_of(source: Source, samples: Samples, wanted: np.ndarray | None = None) -> Columns:
    """All of a block's features, or those among the `wanted`, which ascend. A block with none of them is not read."""
    if isinstance(source, Columns):
        if wanted is None:
            return source
        rows = _among(source.feature, wanted)
        return Columns(source.feature[rows], source.values[rows], source.carries[rows])
    own = np.flatnonzero(source.learnt.testable)
    own = own if wanted is None else own[_among(own + source.place.start, wanted)]
    if not len(own):
        return Columns(own, np.empty((0, len(samples)), np.float32), np.empty((0, len(samples)), bool))
    raw, learnt = samples.pooled(source.block.read().take(own, axis=1)[samples.rows]), taken(source.learnt, own)
    carries = np.ones((len(own), len(samples)), bool)
    carries[learnt.discrete] = rarer_state(raw[:, learnt.discrete], learnt.usual[learnt.discrete]).T
    return Columns(own + source.place.start, learnt.scaling.adjust(raw, samples.baseline).T.copy(), carries)


def wanted_columns(sources: list[Source], samples: Samples, features: np.ndarray) -> list[Columns]:
    """These features, by block."""
    wanted = np.unique(features)
    return [columns_of(source, samples, wanted) for source in sources]


def _among(features: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The places of the wanted features among these."""
    near = wanted[slice(*np.searchsorted(wanted, [features[0], features[-1] + 1]))] if len(features) else wanted[:0]
    places = np.searchsorted(features, near)
    return places[features[places] == near]
