"""Named sets of samples. A term is a feature and one of these."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cherdask.cher.cohort.labels import SampleTable
from cherdask.cher.search.kernel_types import EVERYONE


@dataclass(frozen=True)
class SampleSet:
    """The samples whose `source`, a sample column or a binary feature, has one of `levels`; or, if `negated`, none.

    A sample in which the feature was not measured is in neither kind of set.
    """

    label: str
    source: str
    levels: list[str]
    is_feature: bool = False
    negated: bool = False

    @classmethod
    def of(cls, source: str, levels: list[str], *, is_feature: bool = False, negated: bool = False) -> "SampleSet":
        return cls(f"{source}{'!=' if negated else '='}{','.join(levels)}", source, levels, is_feature, negated)

    def members(self, table: SampleTable) -> np.ndarray:
        if not self.source:
            return np.ones(len(table), bool)
        if not self.is_feature:
            return np.isin(table.annotation(self.source), self.levels) != self.negated
        values = table.feature(self.source)
        return (np.isin(values, np.array(self.levels, np.float32)) != self.negated) & ~np.isnan(values)


ALL_SAMPLES = SampleSet("all", "", [], negated=True)  # the first in any list of sets


class Sides(NamedTuple):
    """A term's samples and the others. Each side is a signed sum of a fit's sets: all samples, less some, say."""

    inside: np.ndarray
    outside: np.ndarray
    side: int  # where the term acts: 0 in all samples, 1 inside, 2 outside

    @property
    def acting(self) -> np.ndarray:
        return [np.arange(len(self.inside)) == EVERYONE, self.inside, self.outside][self.side].astype(int)


def axis_bounds(axes: np.ndarray) -> np.ndarray:
    """Where each axis's levels start among the sets, and the last ends, given the number of each set's axis."""
    return np.searchsorted(axes, np.arange(axes.max() + 2))


def sides_of(where: np.ndarray, axes: np.ndarray) -> Sides:
    """For the sets that are marked in `where`, given the bounds of each axis among all sets.

    The inside is the side with fewer levels, since that is the shorter to name; or the first of an axis's two.
    """
    each = np.eye(len(where), dtype=int)
    if where[EVERYONE]:
        return Sides(0 * each[EVERYONE], 0 * each[EVERYONE], 0)
    stop = axes[np.searchsorted(axes, where.argmax(), "right")]
    levels = np.arange(axes[axes < stop][-1], stop)
    if len(levels) == 2:
        return Sides(each[levels[0]], each[levels[1]], 1 if where[levels[0]] else 2)
    is_inside = 2 * where.sum() <= len(levels)
    inside = each[levels[where[levels] == is_inside]].sum(axis=0)
    return Sides(inside, each[EVERYONE] - inside, 1 if is_inside else 2)


def named_set(signs: np.ndarray, sets: list[SampleSet]) -> SampleSet:
    """A side of `Sides`, by name."""
    chosen = [sets[place] for place in np.flatnonzero(signs)]
    if len(chosen) == 1:
        return chosen[0]
    levels = [level for each in chosen for level in each.levels]
    return SampleSet.of(chosen[-1].source, levels, negated=bool(signs[EVERYONE]))
