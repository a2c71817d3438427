"""The tasks that prepare one set of training samples: a whole cohort, or the training part of a fold."""

import functools
from collections.abc import Callable
from operator import getitem
from typing import Any

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.cohort.blocks import Block
from cherdask.cher.cohort.features import Learnt, PreparedBlock, learn_features
from cherdask.cher.cohort.responses import AllResponses, responses_of
from cherdask.cher.cohort.samples import Observations, Samples, other_samples, training_samples
from cherdask.cher.cohort.selection import Cohort
from cherdask.cher.cohort.sketch import Sketch, add_sketches
from cherdask.runtime.graph import batch, concatenate, gather, inline, piecewise, reduce, spans, step

_MOST_SUMS = 32


class Training:
    """The tasks that every later stage starts from. Each attribute's comment names the type of its result."""

    def __init__(self, cohort: Cohort, train: np.ndarray) -> None:
        self.cohort = cohort
        self.drugs, self.features = cohort.screen.sizes["drug"], cohort.features.count
        self.count = len(train)
        self.samples = step("cher-samples", training_samples, cohort.shared, train)  # Samples
        parts = [step("cher-responses", responses_of, part, self.samples) for part in cohort.shared_responses]
        self.responses = inline(AllResponses, piecewise("cher-all-responses", parts))  # AllResponses
        self.joined_responses = step("cher-responses", concatenate, *parts)  # Responses
        given = cohort.shared, self.samples
        # Many blocks go in a task, so that few of its large sums wait for their turn.
        self._groups = spans(range(len(cohort.blocks)), -(-len(cohort.blocks) // _MOST_SUMS))
        both = [batch("cher-prepare", _learn, cohort.blocks[each.start : each.stop], *given) for each in self._groups]
        learnt, sketches = ([inline(getitem, each, place) for each in both] for place in (0, 1))
        by_block = [
            step("cher-learnt", getitem, own, place)
            for own, group in zip(learnt, self._groups, strict=True)
            for place in range(len(group))
        ]
        self.sketches = reduce("cher-sketches", add_sketches, sketches)  # dict[int, Sketch], by layer
        self.learnt = gather(by_block)  # Learnt, of all features
        # PreparedBlock
        self.blocks = [step("cher-block", PreparedBlock, *each) for each in zip(cohort.blocks, by_block, strict=True)]

    def others(self, places: np.ndarray) -> Delayed:
        """The `Samples` at these places in the cohort, such as held-out ones, on the training samples' baseline."""
        return step("cher-samples", other_samples, self.cohort.shared, places, self.samples)

    def over_blocks(self, name: str, function: Callable[..., Any], *args: Any) -> list[Delayed]:
        """One pass over the features: `function(block, *args)` for each `PreparedBlock`, for `reduce` or `gather`."""
        return [step(name, function, block, *args) for block in self.blocks]

    def summed(self, name: str, add: Callable[..., Any], function: Callable[..., Any], *args: Any) -> Delayed:
        """Such a pass, added up."""
        groups = (self.blocks[each.start : each.stop] for each in self._groups)
        parts = [step(name, _sum_over, blocks, add, function, *args) for blocks in groups]
        return reduce(name, add, parts)

    def over_drugs(self, name: str, function: Callable[..., Any], size: int, *args: Any) -> Delayed:
        """`function(span, *args)` for spans of at most `size` drugs, joined."""
        return gather([batch(name, function, span, *args) for span in spans(range(self.drugs), size)])


def _learn(blocks: list[Block], cohort: Observations, samples: Samples) -> tuple[list[Learnt], dict[int, Sketch]]:
    learnt, total = [], add_sketches()
    for own, sketches in (learn_features(block, cohort, samples) for block in blocks):
        learnt.append(own)
        total = add_sketches(total, sketches)
    return learnt, total


def _sum_over(blocks: list[PreparedBlock], add: Callable[..., Any], function: Callable[..., Any], *args: Any) -> Any:
    return functools.reduce(add, (function(block, *args) for block in blocks))
