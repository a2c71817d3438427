"""One pass over all features, which lists for many responses at once those that could enter their models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cherdask.cher.rows import taken
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.columns import Columns
from cherdask.cher.search.kernel_types import EVERYONE, Parts, Residual
from cherdask.runtime.graph import concatenate

_LEVEL_TOLL = 5.0  # of z², about what naming one context among a dozen costs
_LEAST_SCORE = 5.0  # under which no prior, however lent, makes a term


@dataclass(frozen=True)
class Listed:
    """Pairs of a response, by its number in the pass, and a feature. A pair may be listed twice."""

    response: np.ndarray
    feature: np.ndarray
    score: np.ndarray  # about the z² of its best term


def probe(residual: Residual) -> np.ndarray:
    """What a feature's values are multiplied with, to give its moment with what a model leaves."""
    return residual.score * residual.spread * residual.root


class QuickTests:
    """Least squares for many responses at once, without what their models take from a feature."""

    def __init__(self, residuals: Sequence[Residual]) -> None:
        self._probes = np.array([probe(each) for each in residuals], np.float32)
        self._precisions = np.array([(each.root * each.spread) ** 2 for each in residuals], np.float32)

    def z(self, values: np.ndarray) -> np.ndarray:
        """(response, feature) for (feature, sample) values."""
        return self._probes @ values.T / np.sqrt(self._precisions @ np.square(values).T + 1e-9)


def scan(bench: Bench, probes: Sequence[np.ndarray], lengths: np.ndarray) -> Listed:
    """The best features for each probe: at most its length from each layer, so that none crowds out another.

    Half as many again are the best within contexts, where a single wild sample can give a high score.
    """
    lengths = np.append(lengths, lengths // 2)
    space, by_part = bench.space, _scaled_by_part(np.array(probes, np.float32), bench.space.parts)
    kinds = 2 * space.layer + space.upstream
    found = [Listed(np.empty(0, int), np.empty(0, int), np.empty(0, np.float32))]
    floor = np.full((len(lengths), kinds.max() + 1), _LEAST_SCORE, np.float32)
    for block in bench.blocks():
        score, own = _scores(block, by_part, space.parts), kinds[block.feature]
        response, column = np.nonzero(score > floor[:, own[:1] if (own == own[0]).all() else own])
        found.append(Listed(response, block.feature[column], score[response, column]))
        if sum(len(each.response) for each in found[1:]) > len(found[0].response):
            found = [_best(found, kinds, lengths, floor)]
    listed = _best(found, kinds, lengths, floor)
    return replace(listed, response=listed.response % len(probes))


def _scaled_by_part(probes: np.ndarray, parts: Parts) -> list[np.ndarray]:
    """Over each part's span, with a variance halfway between the part's own, which its terms swell, and that of all."""
    squares = probes**2 @ parts.member.T / np.maximum(parts.member.sum(axis=1), 1)
    spread = np.sqrt((squares + squares[:, :1]) / 2 + np.float32(1e-12))
    return [
        probes[:, start:stop] * parts.member[part, start:stop] / spread[:, part, None]
        for part, (start, stop) in enumerate(parts.span)
    ]


def _scores(block: Columns, by_part: list[np.ndarray], parts: Parts) -> np.ndarray:
    """(2 × probe, feature) z² in all samples; and then its sum over the levels that pay their toll."""
    inverse = 1 / (parts.member @ np.square(block.values).T + np.float32(1e-3))
    whole, levels, z = np.zeros((3, len(by_part[0]), len(block.feature)), np.float32)
    for part, (start, stop) in enumerate(parts.span):
        own = whole if part == EVERYONE else z
        np.matmul(by_part[part], block.values[:, start:stop].T, out=own)
        own *= own
        own *= inverse[part]
        if part != EVERYONE:
            levels += np.maximum(own, _LEVEL_TOLL, out=own)
    return np.vstack([whole, levels - _LEVEL_TOLL * (len(by_part) - 1)])


def _best(found: list[Listed], kinds: np.ndarray, lengths: np.ndarray, floor: np.ndarray) -> Listed:
    """It also raises the `floor` of each list that is full."""
    every = concatenate(*found)
    response, feature, score = every.response, every.feature, every.score
    lists = response * floor.shape[1] + kinds[feature]
    order = np.lexsort((-score, lists))
    rank = np.arange(len(order)) - np.searchsorted(lists[order], lists[order])
    last, kept = order[rank == lengths[response[order]] - 1], order[rank < lengths[response[order]]]
    floor.flat[lists[last]] = score[last]
    return taken(every, kept)
