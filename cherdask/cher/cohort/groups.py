"""Related samples: those that the user names, and those that are plainly one line entered twice."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph

from cherdask.cher.cohort.labels import SampleTable
from cherdask.cher.cohort.likeness import duplicate_pairs
from cherdask.cher.cohort.sketch import Sketch
from cherdask.cher.settings import MIN_SAMPLES
from cherdask.errors import InputError
from cherdask.words import counted, listed


def related_groups(
    table: SampleTable,
    column: str | None,
    strata: np.ndarray,
    sketches: Sequence[Sketch],
    response: np.ndarray,
    notes: list[str],
) -> np.ndarray:
    """Related samples get one number."""
    named = np.arange(len(table)) if column is None else _named_groups(table, column, strata)
    pairs = duplicate_pairs(sketches, response, strata)
    pairs = pairs[named[pairs[:, 0]] != named[pairs[:, 1]]]
    links = coo_array((np.ones(len(pairs)), named[pairs].T), (named.max() + 1,) * 2)
    count, joined = csgraph.connected_components(links, directed=False)
    if len(pairs):
        samples = table.annotations.index
        examples = listed([f"{samples[one]} and {samples[other]}" for one, other in pairs[:3]])
        if count < MIN_SAMPLES:
            raise InputError(
                f"Many samples are duplicates, such as {examples}. That leaves {count} unrelated ones, "
                f"and a fit needs {MIN_SAMPLES}."
            )
        notes.append(
            f"Near-identical samples are averaged and count once, which leaves {count:,}. "
            f"There {'is' if len(pairs) == 1 else 'are'} {counted(len(pairs), 'such pair')}, as in {examples}."
        )
    return joined[named]


def _named_groups(table: SampleTable, column: str, strata: np.ndarray) -> np.ndarray:
    """A sample without a value is related to no other."""
    values = table.annotation(column)
    groups = pd.factorize(np.array([value or place for place, value in enumerate(values)], object))[0]
    if groups.max() + 1 < MIN_SAMPLES:
        raise InputError(
            f"--group-by {column} leaves {groups.max() + 1} unrelated groups, and a fit needs {MIN_SAMPLES}. "
            "Name a column such as a patient id; a tissue belongs in --context."
        )
    # Groups trade places within their context, so one that fills its context is never permuted.
    if (pd.Series(groups).groupby(strata).transform("nunique") == 1).mean() > 0.5:
        raise InputError(
            f"--group-by {column} makes one group of each context, which leaves nothing to resample or permute. "
            "Name a column such as a patient id, or leave the option out."
        )
    return groups
