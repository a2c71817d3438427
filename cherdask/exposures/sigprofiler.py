"""The tables under the names, and in the layout, that SigProfilerAssignment gives them."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import rel_entr

from cherdask.channels import channel_set, display_order

_FOLDER = "Assignment_Solution"
_BY_MUTATION = "Decomposed_Mutation_Probabilities"
_SAMPLE, _CHANNEL = "Sample Names", "MutationType"
_INFINITE_DIVERGENCE = 1000
_LONGEST_NAME = 100


def sigprofiler_tables(
    result: xr.Dataset, exposures: pd.DataFrame, by_channel: pd.DataFrame | None, by_mutation: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    channels = result["channel"].to_numpy()
    # Its own catalogues list indels as plots do, and other channels alphabetically.
    order = display_order(channels) if channel_set(channels) == "ID83" else sorted(channels)
    profiles = pd.DataFrame(result["profile"].sel(channel=order).to_pandas())
    tables = {
        f"Activities/{_FOLDER}_Activities.txt": _renamed(exposures, "Samples"),
        f"Signatures/{_FOLDER}_Signatures.txt": profiles.reset_index(names=_CHANNEL, allow_duplicates=True),
        f"Solution_Stats/{_FOLDER}_Samples_Stats.txt": _statistics(result),
    }
    if by_channel is not None:
        places = pd.Index(by_channel.iloc[: len(order), 1]).get_indexer(pd.Index(order))
        rows = (np.arange(0, len(by_channel), len(order))[:, None] + places).ravel()
        tables["Activities/Decomposed_MutationType_Probabilities.txt"] = _renamed(
            by_channel.iloc[rows], _SAMPLE, _CHANNEL
        )
    if by_mutation is not None:
        listing = _renamed(by_mutation.drop(columns=["ref", "alt"]), _SAMPLE, "Chr", "Pos", _CHANNEL)
        listing["Chr"] = listing["Chr"].str.removeprefix("chr")
        files = _file_names(result["sample"].to_numpy().tolist())
        for sample, table in listing.groupby(_SAMPLE):
            tables[f"Activities/{_BY_MUTATION}/{_BY_MUTATION}_{files[str(sample)]}.txt"] = table
    return {f"{_FOLDER}/{name}": table for name, table in tables.items()}


def _renamed(table: pd.DataFrame, *first: str) -> pd.DataFrame:
    return table.set_axis([*first, *table.columns[len(first) :]], axis=1).reset_index(drop=True)


def _statistics(result: xr.Dataset) -> pd.DataFrame:
    seen = result["counts"].to_numpy()
    rebuilt = np.einsum("cs,ts->ct", result["profile"].to_numpy(), result["exposure"].to_numpy())
    table = {_SAMPLE: result["sample"].to_numpy(), "Total Mutations": seen.sum(axis=0).round().astype(np.int64)}
    table["Cosine Similarity"] = result["cosine"].fillna(0).to_numpy().round(3)
    with np.errstate(invalid="ignore", divide="ignore"):
        for power in (1, 2):
            distance = np.linalg.norm(seen - rebuilt, power, axis=0).round(3)
            percent = np.nan_to_num(100 * distance / np.linalg.norm(seen, power, axis=0)).round(3)
            table |= {f"L{power} Norm": distance, f"L{power}_Norm_%": np.array([f"{each}%" for each in percent])}
        divergence = rel_entr(seen / seen.sum(axis=0), rebuilt / rebuilt.sum(axis=0)).sum(axis=0)
        table["KL Divergence"] = np.where(np.isinf(divergence), _INFINITE_DIVERGENCE, divergence).round(5)
        one, other = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (seen, rebuilt))
        table["Correlation"] = (one * other).mean(axis=0).round(3)
    return pd.DataFrame(table)


def _file_names(samples: Sequence[str]) -> dict[str, str]:
    """Each sample's name as part of a file's. Those that would clash, whatever the letter case, get a checksum."""
    safe = {sample: re.sub(r"[^A-Za-z0-9_.+-]", "_", sample)[:_LONGEST_NAME] for sample in samples}
    uses = Counter(name.lower() for name in safe.values())
    return {s: name if uses[name.lower()] == 1 else f"{name}_{zlib.crc32(s.encode()):08x}" for s, name in safe.items()}
