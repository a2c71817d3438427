"""Exposures as plain tables."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.exposures.attribution import channel_probabilities, mutation_probabilities
from cherdask.exposures.sigprofiler import sigprofiler_tables
from cherdask.exposures.summary import writes_probabilities
from cherdask.schema.exposures import checked


def core_tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    """The tables of any result that holds exposures."""
    result = checked(result, whole=["channel"])
    samples, names = result["sample"].to_numpy(), result["signature"].to_numpy()
    whole = {name: result[name].to_numpy().astype(np.int64) for name in ("exposure", "low", "high")}
    exposures = pd.DataFrame(whole["exposure"], columns=names)
    exposures.insert(0, "sample", samples, allow_duplicates=True)
    activities = {  # As text, the names would be most of this table's memory.
        "sample": pd.Categorical(samples).repeat(len(names)),
        "signature": pd.Categorical(names).take(np.tile(np.arange(len(names)), len(samples))),
        "probability": result["probability"].to_numpy().astype(float).round(4).ravel(),
        "mutations": whole["exposure"].ravel(),
        "low": whole["low"].ravel(),
        "high": whole["high"].ravel(),
    }
    by_sample = {
        "sample": samples,
        "group": result["group"].to_numpy(),
        "mutations": result["counts"].to_numpy().sum(axis=0).round().astype(np.int64),
        "cosine": result["cosine"].to_numpy().round(4),
        "explained": result["explained"].to_numpy(),
        "unexplained": result["unexplained"].to_numpy().round().astype(np.int64),
        "dispersion": result["dispersion"].to_numpy().round(5),
        "ambiguous": result["ambiguous"].to_numpy(),
    }
    return {
        "exposures.csv": exposures,
        "activities.csv": pd.DataFrame(activities, copy=False),
        "samples.csv": pd.DataFrame(by_sample),
    }


def exposure_tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    """With some signatures selected away, only the tables that do not rest on all of them."""
    tables, result = core_tables(result), checked(result)
    if result.sizes["signature"] < result.attrs["sizes"]["signature"]:
        return tables
    by_channel = channel_probabilities(result) if writes_probabilities(result) else None
    by_mutation = mutation_probabilities(result) if "mutation_sample" in result else None
    if by_mutation is not None:
        tables["mutations.csv"] = by_mutation
    return tables | sigprofiler_tables(result, tables["exposures.csv"], by_channel, by_mutation)
