"""Extracted signatures as plain tables."""

import pandas as pd
import xarray as xr

from cherdask.channels import display_order
from cherdask.exposures.tables import core_tables
from cherdask.extraction.summary import halves_of, is_flat, mixtures_of, nearest_of
from cherdask.schema.extraction import EXTRACTION


def extraction_tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    result = EXTRACTION.check(result, whole=["channel", "reference"])
    result = result.sel(channel=display_order(result["channel"].to_numpy()))
    signatures = pd.DataFrame(result["profile"].to_numpy(), columns=result["signature"].to_numpy())
    signatures.insert(0, "Type", result["channel"].to_numpy(), allow_duplicates=True)
    ends = {"profile": "weight", "profile_low": "low", "profile_high": "high"}
    intervals = result[list(ends)].to_dataframe(["signature", "channel"]).rename(columns=ends).reset_index()
    made = {
        "signatures.tsv": signatures,
        "stability.csv": _by_signature(result, "share tumours agreement stable fixed").round(4),
        "intervals.csv": intervals,
    }
    return made | ({"matches.csv": _matches(result)} if "verdict" in result else {}) | core_tables(result)


def _by_signature(result: xr.Dataset, names: str) -> pd.DataFrame:
    return pd.DataFrame({name: result[name].to_numpy() for name in ["signature", *names.split()]})


def _matches(result: xr.Dataset) -> pd.DataFrame:
    table = _by_signature(result, "verdict mixture_cosine mixture_needed mixture_chance stable")
    table.insert(2, "nearest", nearest_of(result))
    table.insert(3, "cosine", result["reference_cosine"].to_numpy().max(axis=1))
    table.insert(4, "mixture", mixtures_of(result))
    rival = {"rival": mixtures_of(result, "rival"), "rival_cosine": result["rival_cosine"].to_numpy()}
    return table.assign(part_of=halves_of(result), **rival, flat=is_flat(result)).round(4)
