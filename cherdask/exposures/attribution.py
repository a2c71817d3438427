"""The chance that a mutation came from each signature, given its channel and its tumour's exposures."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.channels import display_order
from cherdask.errors import InputError
from cherdask.schema.core import positions
from cherdask.schema.exposures import MUTATION_COLUMNS, checked
from cherdask.words import examples, listed

_DIGITS = 6


def channel_probabilities(result: xr.Dataset) -> pd.DataFrame:
    """For each sample and channel of a result of `assign` or `extract`: each signature's share of such mutations."""
    result = checked(result, whole=["signature"])
    result = result.sel(channel=display_order(result["channel"].to_numpy()))
    samples, channels = np.indices((result.sizes["sample"], result.sizes["channel"])).reshape(2, -1)
    labels = {"sample": result["sample"].to_numpy()[samples], "channel": result["channel"].to_numpy()[channels]}
    return pd.concat([pd.DataFrame(labels), _shares(result, samples, channels)], axis=1)


def mutation_probabilities(result: xr.Dataset) -> pd.DataFrame:
    """The same for each mutation that `assign` was given."""
    result = checked(result, whole=["signature"])
    labels = pd.DataFrame({name: result[f"mutation_{name}"].to_numpy() for name in MUTATION_COLUMNS})
    places = (positions(result, f"mutation_{dim}", dim) for dim in ("sample", "channel"))
    return pd.concat([labels, _shares(result, *places)], axis=1)


def mutation_variables(mutations: pd.DataFrame, catalog: xr.Dataset) -> dict[str, Any]:
    """A list of mutations as a result keeps it. They must be of the catalogue's samples and channels."""
    if not isinstance(mutations, pd.DataFrame):
        raise InputError(f"Expected the mutations as a frame, from list_mutations, not a {type(mutations).__name__}.")
    mutations = mutations.rename(columns=lambda name: str(name).strip().lower())
    if lacking := [name for name in MUTATION_COLUMNS if name not in mutations]:
        raise InputError(f"The mutations lack the columns {listed(lacking)}. List them with `catalog --mutations`.")
    columns = {name: mutations[name].astype(str).to_numpy(object) for name in MUTATION_COLUMNS}
    for dim in ("sample", "channel"):
        if strangers := set(columns[dim]) - set(catalog[dim].to_numpy()):
            raise InputError(
                f"The mutations name {dim}s that the catalogue lacks: {examples(strangers)}. "
                "Write both with one `cherdask catalog` command."
            )
    places = pd.to_numeric(pd.Series(columns["position"]), errors="coerce")
    if (bad := (places % 1 != 0).to_numpy()).any():
        raise InputError(f"Some mutations' positions are not whole numbers: {examples(set(columns['position'][bad]))}.")
    return {f"mutation_{name}": values for name, values in (columns | {"position": places}).items()}


def _shares(result: xr.Dataset, samples: np.ndarray, channels: np.ndarray) -> pd.DataFrame:
    """A row is all 0 where no called signature makes such mutations."""
    exposure, profile = result["exposure"].to_numpy(), result["profile"].to_numpy()
    expected = np.einsum("ts,cs->tc", exposure, profile)[samples, channels]
    expected[expected == 0] = 1
    nothing = np.zeros(len(samples), np.int8)
    return pd.DataFrame(
        {
            name: (sizes[samples] * shape[channels] / expected).round(_DIGITS) if sizes.any() else nothing
            for name, sizes, shape in zip(result["signature"].to_numpy(), exposure.T, profile.T, strict=True)
        }
    )
