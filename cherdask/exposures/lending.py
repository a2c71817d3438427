"""Priors as a result keeps them, and as a later run borrows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.exposures.inputs import NO_GROUP
from cherdask.exposures.kernel_types import SCALE
from cherdask.exposures.priors import Lessons
from cherdask.schema.exposures import PRIOR_VARIABLES
from cherdask.words import counted, listed

_MOMENTS, _QUANTITIES = ["count", "sum", "squares"], ["unknown", "scale", "dispersion"]
_TALLIES = ["seen", "expected"]


@dataclass(frozen=True)
class Loan:
    """`lessons` has a row for each of the `groups`: the catalogue's, then the others of the earlier result."""

    groups: list[str]
    lessons: Lessons
    record: list[str]
    notes: list[str]


def prior_variables(groups: Sequence[str], lessons: Lessons) -> dict[str, Any]:
    by_moment = np.moveaxis(lessons.moments, 1, 0)
    return {
        "prior_group": groups,
        "prior_moment": _MOMENTS,
        "prior_quantity": _QUANTITIES,
        "prior_tally": _TALLIES,
        "prior_channels": np.moveaxis(lessons.tallies, 1, 0),
        "prior_sizes": by_moment[..., : -len(_QUANTITIES)],
        "prior_others": by_moment[..., -len(_QUANTITIES) :],
    }


def borrow(earlier: xr.Dataset | None, groups: list[str], profiles: pd.DataFrame) -> Loan:
    """What an earlier result teaches about these groups and signatures."""
    names, channels = list(profiles.columns), list(profiles.index)
    if earlier is None:
        return Loan(groups, Lessons.none(len(groups), len(names) + 1, len(channels)), [], [])
    if not isinstance(earlier, xr.Dataset) or not PRIOR_VARIABLES.keys() <= set(earlier.variables):
        kind = getattr(earlier, "attrs", {}).get("kind", type(earlier).__name__)
        raise InputError(f"--prior takes an earlier result of assign, not a {kind}.")
    for dim, labels in (("signature", names), ("channel", channels)):
        if odd := set(np.atleast_1d(earlier[dim]).tolist()) ^ set(labels):
            raise InputError(
                f"--prior was learnt with other {dim}s: only one of the two runs has {listed(sorted(odd))}. "
                "Give the same --signatures to both; --allow can narrow them."
            )
    kept = earlier[["prior_sizes", "prior_others", "prior_channels"]]
    kept = kept if "prior_group" in kept.dims else kept.expand_dims("prior_group")
    order = {"prior_moment": _MOMENTS, "prior_quantity": _QUANTITIES, "prior_tally": _TALLIES}
    kept = kept.sel(order | {"signature": names, "channel": channels})
    sizes, others, tallies = kept.transpose("prior_group", "prior_moment", "prior_tally", ...).values()
    lenders = kept["prior_group"].to_numpy().tolist()

    ours = {group.casefold(): group for group in groups}
    renamed = [ours.get(lender.casefold(), lender) for lender in lenders]
    if len(lenders) == len(groups) == 1 and NO_GROUP in (*lenders, *groups):
        renamed = groups
    every = [*groups, *(lender for lender in renamed if lender not in groups)]
    lent, rows = Lessons.none(len(every), len(names) + 1, len(channels)), pd.Index(every).get_indexer(pd.Index(renamed))
    lent.moments[rows], lent.tallies[rows] = np.concatenate([sizes, others], axis=2), tallies
    record = [
        f"Priors were borrowed from {counted(round(lent.moments[:, 0, SCALE].sum()), 'tumour')} of {listed(lenders)}."
    ]
    strangers = [group for group in groups if group not in renamed]
    note = (
        f"The earlier result (--prior) has the groups {listed(lenders)}, and none is named {listed(strangers)}. "
        "Those samples borrow only what its groups have in common. For more, name their groups alike with --groups."
    )
    return Loan(every, lent, record, [note] if strangers else [])
