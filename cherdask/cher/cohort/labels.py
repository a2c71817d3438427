"""Looking things up in a screen by the names that users type."""

import difflib
import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.blocks import read_columns
from cherdask.errors import InputError
from cherdask.schema.inputs import SCREEN, annotations, labels_of

_LABELS_AT_ONCE = 65_536


def canonical(screen: xr.Dataset) -> xr.Dataset:
    """The screen checked and sorted, so that the order of the user's files cannot matter. Features stay lazy."""
    screen = SCREEN.check(screen)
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
    if screen["features"].dtype != np.float32:
        screen = screen.assign(features=screen["features"].astype(np.float32))
    return screen


def fold_case(name: str) -> str:
    """A name as it is compared where it has no exact match."""
    return name.strip().casefold()


def match(names: Sequence[str] | np.ndarray, known: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each name's place among the known ones, or -1. Letter case counts only where it tells two apart."""
    if (index := pd.Index(known, object)).is_unique and ((places := index.get_indexer(names)) >= 0).all():
        return places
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


class SampleTable:
    """Some samples' annotations, and any single feature of theirs, by name.

    With `lenient`, a feature that the screen lacks counts as not measured.
    """

    def __init__(self, screen: xr.Dataset, rows: np.ndarray, *, lenient: bool = False) -> None:
        self.annotations = annotations(screen).iloc[rows].copy()
        self._screen, self._rows, self._lenient = screen, rows, lenient
        self._features: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._rows)

    @functools.cached_property
    def feature_labels(self) -> pd.Index:
        return pd.Index(feature_labels(self._screen), object)

    def has_column(self, name: str) -> bool:
        return bool(match([name], self.annotations.columns)[0] >= 0)

    def column(self, name: str) -> str:
        """The sample column as the screen spells it."""
        return self.annotations.columns[find(name, self.annotations.columns, "sample column")]

    def annotation(self, name: str) -> np.ndarray:
        return self.annotations[self.column(name)].to_numpy()

    def feature(self, label: str) -> np.ndarray:
        """The values of the feature `LAYER:FEATURE`."""
        if self._lenient and match([label], self.feature_labels)[0] < 0:
            return np.full(len(self), np.nan, np.float32)
        if label not in self._features:
            place = find(label, self.feature_labels, "LAYER:FEATURE")
            self._features[label] = read_columns(self._screen["features"].data, [place])[self._rows, 0]
        return self._features[label]


def feature_labels(screen: xr.Dataset) -> np.ndarray:
    """`LAYER:FEATURE` for each feature, by its present layer and name, which a user may have changed."""
    labels, layers, names = (screen[name].values for name in ("feature", "layer", "feature_name"))
    parts = [slice(start, start + _LABELS_AT_ONCE) for start in range(0, len(labels), _LABELS_AT_ONCE)]
    same = all(np.array_equal(labels_of(layers[part], names[part]), labels[part]) for part in parts)
    return labels if same else labels_of(layers, names)


def as_list(names: str | Sequence[str] | None) -> list[str]:
    """An option that takes one name or several."""
    if names is None:
        return []
    return [str(name) for name in (names if pd.api.types.is_list_like(names) else [names])]
