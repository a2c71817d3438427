"""Looking things up in a screen by the names that users type."""

import difflib
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.schema.inputs import SCREEN, annotations


def canonical(screen: xr.Dataset) -> xr.Dataset:
    """The screen in memory, checked and sorted, so that the order of the user's files cannot matter."""
    screen = SCREEN.check(screen).compute()
    if not screen.sizes["feature"]:
        raise InputError("This screen holds no features. Import it again with --features.")
    labels = {
        "sample": pd.Index(screen["sample"].values),
        "drug": pd.Index(screen["drug"].values),
        "feature": pd.MultiIndex.from_arrays([screen["layer"].values, screen["feature_name"].values]),
    }
    for dimension, index in labels.items():
        if index.has_duplicates:
            raise InputError(f"The {dimension} {index[index.duplicated()][0]!r} is in the screen twice.")
        if not index.is_monotonic_increasing:
            screen = screen.isel({dimension: index.argsort()})
    for name in ("response", "features"):
        values = screen[name].values
        if values.size and np.isinf([np.fmin.reduce(values, None), np.fmax.reduce(values, None)]).any():
            raise InputError(f"The screen's {name} holds infinite values. Replace them, or make them NaN.")
    return screen


def feature_labels(dataset: xr.Dataset) -> np.ndarray:
    """`LAYER:FEATURE` for each feature."""
    return dataset["layer"].values.astype(object) + ":" + dataset["feature_name"].values.astype(object)


def fold_case(name: str) -> str:
    """A name as it is compared where it has no exact match."""
    return name.strip().casefold()


def match(names: Sequence[str] | np.ndarray, known: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each name's place among the known ones, or -1. Letter case counts only where it tells two apart."""
    folded = pd.Series(range(len(known)), [fold_case(name) for name in known], int)
    loose = folded[~folded.index.duplicated(keep=False)].to_dict()
    exact = {name: place for place, name in enumerate(known)}
    return np.array([exact.get(name, loose.get(fold_case(name), -1)) for name in names], int)


def find(name: str, known: Sequence[str] | np.ndarray, what: str) -> int:
    """One name's place among the known ones, or an error with the nearest of them."""
    if (place := int(match([str(name)], known)[0])) >= 0:
        return place
    if len(known) <= 12:
        hint = f"It has: {', '.join(known) or 'none'}."
    else:
        containing = [other for other in known if fold_case(str(name)) in fold_case(other)]
        nearest = containing[:5] or difflib.get_close_matches(str(name), list(known), 5, 0)
        hint = f"The nearest are: {', '.join(nearest)}."
    raise InputError(f"The screen has no {what} {name!r}. {hint}")


def annotation(screen: xr.Dataset, column: str) -> np.ndarray:
    """One column of the sample table, as text."""
    table = annotations(screen)
    return table.iloc[:, find(column, table.columns, "sample column")].to_numpy()


def feature(screen: xr.Dataset, label: str) -> np.ndarray:
    """The values of the feature `LAYER:FEATURE`."""
    return screen["features"].values[:, find(label, feature_labels(screen), "LAYER:FEATURE")]


def as_list(names: str | Sequence[str] | None) -> list[str]:
    """An option that takes one name or several."""
    if names is None:
        return []
    return [str(name) for name in (names if pd.api.types.is_list_like(names) else [names])]
