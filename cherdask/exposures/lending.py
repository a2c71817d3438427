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
from cherdask.schema.exposures import PRIOR_VARIABLES
from cherdask.words import counted, listed

_MOMENTS, _QUANTITIES = ["count", "sum", "squares"], ["unknown", "scale", "dispersion"]


@dataclass(frozen=True)
class Loan:
    """`moments` has a row for each of the `groups`: the catalogue's, then the others of the earlier result."""

    groups: list[str]
    moments: np.ndarray
    record: list[str]
    notes: list[str]


def prior_variables(groups: Sequence[str], moments: np.ndarray) -> dict[str, Any]:
    by_moment = np.moveaxis(moments, 1, 0)
    return {
        "prior_group": groups,
        "prior_moment": _MOMENTS,
        "prior_quantity": _QUANTITIES,
        "prior_sizes": by_moment[..., : -len(_QUANTITIES)],
        "prior_others": by_moment[..., -len(_QUANTITIES) :],
    }


def borrow(earlier: xr.Dataset | None, groups: list[str], names: Sequence[str]) -> Loan:
    """What an earlier result teaches about these groups and signatures."""
    if earlier is None:
        return Loan(groups, np.zeros((len(groups), len(_MOMENTS), len(names) + len(_QUANTITIES))), [], [])
    if not isinstance(earlier, xr.Dataset) or not PRIOR_VARIABLES.keys() <= set(earlier.variables):
        kind = getattr(earlier, "attrs", {}).get("kind", type(earlier).__name__)
        raise InputError(f"--prior takes an earlier result of assign, not a {kind}.")
    theirs = np.atleast_1d(earlier["signature"]).tolist()
    if set(theirs) != set(names):
        raise InputError(
            f"--prior was learnt with other signatures: only one of the two has {listed(sorted({*theirs} ^ {*names}))}. "
            "Give the same --signatures to both runs; --allow can narrow them."
        )
    earlier = earlier if "prior_group" in earlier.dims else earlier.expand_dims("prior_group")
    earlier = earlier.sel(signature=list(names), prior_moment=_MOMENTS, prior_quantity=_QUANTITIES)
    parts = [earlier[name].transpose("prior_group", "prior_moment", ...) for name in ("prior_sizes", "prior_others")]
    moments, lenders = np.concatenate(parts, axis=2), earlier["prior_group"].to_numpy().tolist()

    ours = {group.casefold(): group for group in groups}
    renamed = [ours.get(lender.casefold(), lender) for lender in lenders]
    if len(lenders) == len(groups) == 1 and NO_GROUP in (*lenders, *groups):
        renamed = groups
    every = [*groups, *(lender for lender in renamed if lender not in groups)]
    lent = np.zeros((len(every), *moments.shape[1:]))
    lent[pd.Index(every).get_indexer(pd.Index(renamed))] = moments
    record = [f"Priors were borrowed from {counted(round(lent[:, 0, SCALE].sum()), 'tumour')} of {listed(lenders)}."]
    notes = [
        f"The earlier result (--prior) has the groups {listed(lenders)}, and none is named {listed(strangers)}. "
        "Those samples borrow only what its groups have in common. For more, name their groups alike with --groups."
        for strangers in [[group for group in groups if group not in renamed]]
        if strangers
    ]
    return Loan(every, lent, record, notes)
