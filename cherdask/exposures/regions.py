"""Signatures for exomes and panels, whose trinucleotides are not those of the whole genome."""

from dataclasses import dataclass, field

import pandas as pd
import xarray as xr


@dataclass(frozen=True)
class Fitted:
    """The signatures to fit, with what was done to them and what to beware of."""

    profiles: pd.DataFrame
    record: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def for_regions(profiles: pd.DataFrame, catalog: xr.Dataset) -> Fitted:
    return Fitted(profiles)
