"""Priors as a result keeps them, and as a later run borrows them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.exposures.inputs import NO_GROUP
from cherdask.exposures.kernel_types import SCALE
from cherdask.exposures.priors import Lessons
from cherdask.exposures.strata import LOADS
from cherdask.runtime.records import map_arrays
from cherdask.schema.exposures import PRIOR_VARIABLES
from cherdask.words import counted, listed

_LABELS = {
    "prior_load": list(LOADS),
    "prior_end": ["least", "most"],
    "prior_moment": ["count", "sum", "squares"],
    "prior_quantity": ["unknown", "scale", "dispersion"],
    "prior_tally": ["seen", "expected"],
}
_VALUES = ["prior_range", "prior_sizes", "prior_others", "prior_channels"]


@dataclass(frozen=True)
class Loan:
    """For each of the `groups`: the catalogue's, and then the others of the earlier result."""

    groups: list[str]
    ranges: np.ndarray
    lessons: Lessons  # a row for each group and load
    record: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def prior_variables(groups: Sequence[str], ranges: np.ndarray, lessons: Lessons) -> dict[str, Any]:
    by_load = map_arrays(lambda values: values.reshape(len(groups), len(LOADS), *values.shape[1:]), lessons)
    sizes, others = np.split(by_load.moments, [-len(_LABELS["prior_quantity"])], axis=-1)
    return _LABELS | {"prior_group": groups} | dict(zip(_VALUES, (ranges, sizes, others, by_load.tallies), strict=True))


def borrow(earlier: xr.Dataset | None, groups: list[str], profiles: pd.DataFrame) -> Loan:
    """What an earlier result teaches about these groups and signatures."""
    if earlier is None:
        nothing = Lessons.none(len(LOADS) * len(groups), profiles.shape[1] + 1, len(profiles))
        return Loan(groups, np.full((len(groups), len(LOADS), 2), np.nan), nothing)
    learnt = _learnt(earlier, profiles)
    lenders = learnt["prior_group"].to_numpy().tolist()
    ours = {group.casefold(): group for group in groups}
    renamed = [ours.get(lender.casefold(), lender) for lender in lenders]
    if len(lenders) == len(groups) == 1 and NO_GROUP in (*lenders, *groups):
        renamed = groups
    every = [*groups, *(lender for lender in renamed if lender not in groups)]
    fills = dict.fromkeys(_VALUES, 0) | {"prior_range": np.nan}
    learnt = learnt.assign_coords(prior_group=renamed).reindex(prior_group=every, fill_value=fills)
    ranges, sizes, others, tallies = (
        learnt[name].transpose(*PRIOR_VARIABLES[name].dims).to_numpy() for name in _VALUES
    )
    lent = map_arrays(np.concatenate, Lessons(np.concatenate([sizes, others], axis=-1), tallies))

    record = (
        f"Priors were borrowed from {counted(round(lent.moments[:, 0, SCALE].sum()), 'tumour')} of {listed(lenders)}."
    )
    strangers = [group for group in groups if group not in renamed]
    note = (
        f"The earlier result (--prior) has the groups {listed(lenders)}, and none is named {listed(strangers)}. "
        "Those samples borrow only what its groups have in common. For more, name their groups alike with --groups."
    )
    return Loan(every, ranges, lent, [record], [note] if strangers else [])


def _learnt(earlier: xr.Dataset, profiles: pd.DataFrame) -> xr.Dataset:
    """The earlier result's priors, in the order of these channels and signatures."""
    if not isinstance(earlier, xr.Dataset) or not PRIOR_VARIABLES.keys() <= set(earlier.variables):
        kind = getattr(earlier, "attrs", {}).get("kind", type(earlier).__name__)
        raise InputError(f"--prior takes an earlier result of assign, not a {kind}.")
    order = _LABELS | {"signature": list(profiles.columns), "channel": list(profiles.index)}
    for dim, labels in order.items():
        if odd := set(np.atleast_1d(earlier[dim]).tolist()) ^ set(labels):
            raise InputError(
                f"--prior was learnt with other {dim}s: only one of the two runs has {listed(sorted(odd))}. "
                "Give the same --signatures to both; --allow can narrow them."
            )
    learnt = earlier[_VALUES].sel(order)
    return learnt if "prior_group" in learnt.dims else learnt.expand_dims("prior_group")
