"""All prepared blocks in one worker's memory, laid out as the compiled search reads them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cherdask.cher.cohort.features import PreparedBlock
from cherdask.cher.cohort.responses import Responses
from cherdask.cher.cohort.samples import Samples
from cherdask.cher.cohort.sets import ALL
from cherdask.cher.search.kernel_types import SHARED, TILE
from cherdask.runtime.records import map_arrays
from cherdask.runtime.simd import padded


@dataclass(frozen=True)
class Gathered:
    """What a search reads."""

    samples: Samples
    responses: Responses
    tiles: np.ndarray  # (tile, sample, TILE) adjusted features
    scale: np.ndarray  # (feature,)
    carrier_row: np.ndarray  # (feature,) its row in `carriers`, or -1 if it is continuous
    carriers: np.ndarray  # (discrete feature, sample)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Tiles from another worker would lie across cache lines, which slows the sweep.

        The other arrays are copied too, since they would keep alive the buffer that all arrived in.
        """
        tiles = padded(state["tiles"].shape, np.float32, TILE)
        tiles[:] = state["tiles"]
        vars(self).update(map_arrays(lambda values: tiles if values is state["tiles"] else values.copy("K"), state))

    @property
    def sides(self) -> np.ndarray:
        """(split, sample) true inside."""
        return self.samples.members[1::2]

    @property
    def rests(self) -> np.ndarray:
        """(split, sample) true outside."""
        return self.samples.members[2::2]

    def columns(self, features: np.ndarray) -> np.ndarray:
        """(sample, feature) adjusted values."""
        return self.tiles[features // TILE, :, features % TILE].T.astype(np.float64)

    def term_columns(self, features: np.ndarray, kind: np.ndarray, split: np.ndarray) -> np.ndarray:
        """The same, with 0 where each term does not act."""
        return self.columns(features) * self.samples.members[set_of(kind, split)].T

    def times_samples(self, by_sample: np.ndarray) -> np.ndarray:
        """(feature, column) products of the adjusted features with (sample, column) values."""
        products = self.tiles.transpose(0, 2, 1) @ by_sample.astype(np.float32)
        return products.reshape(TILE * len(products), -1)[: len(self.scale)]


def gather_blocks(blocks: list[PreparedBlock], samples: Samples, responses: Responses, splits: bool) -> Gathered:
    tiles, carriers = padded((-(-blocks[-1].place.stop // TILE), len(samples), TILE), np.float32, TILE), []
    tiles[-1] = 0
    for block in blocks:
        raw = block.raw(samples)
        adjusted = block.learnt.scaling.adjust(raw, samples.baseline)
        for offset in range(0, adjusted.shape[1], TILE):
            part = adjusted[:, offset : offset + TILE]
            tiles[(block.place.start + offset) // TILE, :, : part.shape[1]] = part
        carriers.append(block.carriers(raw))
    scale = np.concatenate([block.learnt.scaling.scale for block in blocks])
    discrete = np.concatenate([block.learnt.discrete for block in blocks])
    rows = np.where(discrete, discrete.cumsum() - 1, -1)
    searched = samples if splits else replace(samples, members=samples.members[:1])
    return Gathered(searched, responses, tiles, scale, rows, np.ascontiguousarray(np.vstack(carriers)))


def set_of(kind: np.ndarray, split: np.ndarray) -> np.ndarray:
    """Where a term of this kind and split acts, among the cohort's sets."""
    return np.where(kind == SHARED, ALL, 2 * split + kind)


def split_of(sets: np.ndarray) -> np.ndarray:
    return (sets - 1) // 2
