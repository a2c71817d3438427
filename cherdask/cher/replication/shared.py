"""The samples that a fit and another screen both hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.ids import other_ids
from cherdask.io.tables.columns import plain_name
from cherdask.schema.inputs import LIST_SEPARATOR

_LEAST_Z = 3.0  # of the features' mean correlation between twins, which is near 0 if only their ids agree


def twins_in_fit(fit: xr.Dataset, annotations: pd.DataFrame) -> np.ndarray:
    """For each row of the other screen's sample table, the place of a sample of the fit that shares an id, or -1."""
    further = fit["other_ids"].values if "other_ids" in fit else [""] * fit.sizes["sample"]
    known: dict[str, int] = {}
    for place, keys in enumerate(_keys(fit["sample"].values, further)):
        known |= dict.fromkeys(keys, place)
    theirs = _keys(annotations.index.to_numpy(), other_ids(annotations))
    return np.array([next((known[key] for key in keys if key in known), -1) for keys in theirs], int)


def look_alike(own: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether (twin, feature) values bear out that the ids name the same samples. Both may just be S1, S2 and so on."""
    correlations = pd.DataFrame(own).rank().corrwith(pd.DataFrame(theirs).rank()).dropna() if len(own) > 2 else []
    return len(correlations) > 0 and bool(np.mean(correlations) * np.sqrt(len(own)) > _LEAST_Z)


def _keys(samples: np.ndarray, further: np.ndarray | list[str]) -> Iterator[list[str]]:
    """The exact id first: T-T and TT are two cell lines."""
    for sample, ids in zip(samples, further, strict=True):
        yield [f"={sample}", *filter(None, map(plain_name, [sample, *ids.split(LIST_SEPARATOR)]))]
