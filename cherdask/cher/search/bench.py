"""All that a batch of searches reads, as one task's result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cherdask.cher.cohort.common import Common
from cherdask.cher.cohort.features import Learnt
from cherdask.cher.cohort.programmes import Programmes, find_programmes
from cherdask.cher.cohort.relatives import inflation
from cherdask.cher.cohort.responses import AllResponses
from cherdask.cher.cohort.samples import Observations, Samples
from cherdask.cher.cohort.sets import axis_bounds
from cherdask.cher.cohort.sketch import Sketch
from cherdask.cher.search.columns import Columns, Source, columns_of, wanted_columns
from cherdask.cher.search.kernel_types import Parts
from cherdask.cher.search.neighbours import Neighbours
from cherdask.runtime.graph import concatenate


@dataclass(frozen=True)
class Space:
    """What the search chooses from. Programmes are numbered after the features, and are a layer after theirs."""

    parts: Parts
    layer: np.ndarray  # (feature or programme,)
    upstream: np.ndarray  # (feature or programme,)
    layer_sizes: np.ndarray  # features that can be tested
    programmes: Programmes
    covariates: int  # the first so many of a target's fixed columns; one more is general sensitivity
    inflation: np.ndarray  # (layer,) of z², by samples that are alike
    dependence: np.ndarray  # (feature or programme,) that, or the samples for each group where groups span strata

    @property
    def features(self) -> int:
        return len(self.layer) - len(self.programmes.layer)

    @property
    def programme_columns(self) -> Columns:
        values = self.programmes.values
        return Columns(np.arange(self.features, len(self.layer)), values, np.ones(values.shape, bool))


@dataclass(frozen=True)
class Bench:
    samples: Samples
    space: Space
    responses: AllResponses
    common: Common
    neighbours: Neighbours
    sources: list[Source]

    def blocks(self) -> Iterator[Columns]:
        """One pass over all features."""
        return (block for source in self.sources if len((block := columns_of(source, self.samples)).feature))

    def columns(self, features: np.ndarray) -> Columns:
        """These features, and all programmes."""
        return concatenate(*wanted_columns(self.sources, self.samples, features), self.space.programme_columns)


def space_of(
    cohort: Observations, samples: Samples, learnt: Learnt, sketches: Mapping[int, Sketch], common: Common, splits: bool
) -> Space:
    layers = len(sketches)
    mostly_upstream = 2 * np.bincount(cohort.layers, cohort.upstream) > np.bincount(cohort.layers)
    programmes = find_programmes(sketches, mostly_upstream, samples)
    sizes = np.append(np.bincount(cohort.layers[learnt.testable], minlength=layers), len(programmes.layer))
    rows_of_group = np.bincount(samples.groups)[samples.groups]
    inflated = np.array([inflation(sketches[layer], programmes, common, samples) for layer in range(layers)])
    return Space(
        parts=_parts(samples if splits else replace(samples, members=samples.members[:1]), cohort.axes),
        layer=np.append(cohort.layers, np.full(len(programmes.layer), layers)),
        upstream=np.append(cohort.upstream, programmes.number < 1),
        layer_sizes=sizes,
        programmes=programmes,
        covariates=int(np.sum(~samples.is_stratum)),
        inflation=inflated,
        dependence=np.maximum(inflated[np.append(cohort.layers, programmes.layer)], rows_of_group.mean()),
    )


def _parts(samples: Samples, axes: np.ndarray) -> Parts:
    members, axes = samples.members, axes[: len(samples.members)]
    span = np.column_stack([members.argmax(axis=1), len(samples) - members[:, ::-1].argmax(axis=1)])
    span[~members.any(axis=1)] = 0
    strata = np.append(np.flatnonzero(np.diff(samples.strata, prepend=-1)), len(samples))
    return Parts(strata, members.astype(np.float32), span, axis_bounds(axes))
