"""Labelled counts as a checked catalogue: canonical channels, sorted samples, and their groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.channels.layout import as_text, channels_by_samples
from cherdask.channels.spellings import listed, repeated
from cherdask.errors import InputError
from cherdask.schema.inputs import CATALOG

Groups = Mapping[Any, Any] | pd.Series

_GROUP_MARK = "::"


def as_catalog(data: xr.Dataset | pd.DataFrame, *, groups: Groups | None = None) -> xr.Dataset:
    """A catalogue with canonical channel labels, and with its channels and samples sorted.

    `data` is a catalogue, or a frame with the labels of a standard channel set along either axis. Any other
    frame of counts has its channels in rows. Each sample's group comes from `groups` (sample -> group), or
    else from the catalogue itself, or else from sample names of the form `Type::id`.
    """
    if isinstance(data, pd.DataFrame):
        counts, record = channels_by_samples(data)
        attrs: dict[str, Any] = {"record": record}
    else:
        data = CATALOG.check(data)
        counts, record = channels_by_samples(data["counts"].to_pandas())
        attrs = {"record": record} | data.attrs
        if groups is None and "group" in data:
            groups = data["group"].to_series()
    _check_names(list(counts.index), "channel")
    _check_names(list(counts.columns), "sample")
    counts = counts.loc[sorted(counts.index), sorted(counts.columns)]
    samples = list(counts.columns)
    arrays = {"channel": list(counts.index), "sample": samples, "counts": _numbers(counts)}
    pooled_into = _named_groups(samples) if groups is None else _listed_groups(samples, groups)
    return CATALOG.build(arrays | ({"group": pooled_into} if pooled_into else {}), **attrs)


def _check_names(names: list[str], what: str) -> None:
    if not names:
        raise InputError(f"The catalogue has no {what}s. It needs counts, labelled by channel and sample.")
    if "" in names:
        place = names.index("")
        where = f"The {what} after {names[place - 1]!r}" if place else f"The first {what}"
        raise InputError(f"{where} has counts but no name. Name it or remove it.")
    if twice := repeated(names):
        raise InputError(f"Duplicate {what} ids: {listed(twice)}. Give each {what} once, or rename one.")


def _numbers(counts: pd.DataFrame) -> np.ndarray:
    cells = counts.to_numpy()
    values = np.asarray(pd.to_numeric(cells.ravel(), errors="coerce"), float).reshape(cells.shape)
    bad = np.argwhere(~(np.isfinite(values) & (values >= 0)))
    if not len(bad):
        return values
    row, column = bad[0]
    cell = as_text(cells[row, column])
    if not cell:
        fault = "is missing. Write 0 where there are no mutations"
    elif values[row, column] < 0:
        fault = f"is negative ({cell}). Give counts, not differences or logarithms"
    else:
        fault = f"is {cell!r}, which is not a number. Correct it"
    others = f" ({len(bad) - 1:,} more cells are not counts either)" if len(bad) > 1 else ""
    raise InputError(
        f"The count of {counts.index[row]} in sample {counts.columns[column]!r} {fault}{others}."
    )


def _named_groups(samples: Sequence[str]) -> list[str]:
    """The types in `Type::id` names; none where no sample is named so."""
    types = [sample.partition(_GROUP_MARK)[0].strip() if _GROUP_MARK in sample else "" for sample in samples]
    plain = [sample for sample, name in zip(samples, types, strict=True) if not name]
    if len(plain) == len(samples):
        return []
    if plain:
        raise InputError(
            f"Some samples are named Type::id, but not {listed(plain)}. "
            "Name them all that way, or give every sample's group with --groups."
        )
    return types


def _listed_groups(samples: Sequence[str], groups: Groups) -> list[str]:
    """Each sample's group, found by its name, or else by that name or its id part in any letter case."""
    exact: dict[str, set[str]] = {}
    any_case: dict[str, set[str]] = {}
    for sample, group in groups.items():
        if name := as_text(group):
            exact.setdefault(as_text(sample), set()).add(name)
            any_case.setdefault(as_text(sample).casefold(), set()).add(name)
    found, unlisted = [], []
    for sample in samples:
        key = sample.casefold()
        names = exact.get(sample) or any_case.get(key) or any_case.get(key.partition(_GROUP_MARK)[2])
        if not names:
            unlisted.append(sample)
        elif len(names) > 1:
            raise InputError(f"Sample {sample!r} is listed in the groups {listed(sorted(names))}. Keep one.")
        else:
            found.extend(names)
    if unlisted:
        raise InputError(
            f"No group is given for {len(unlisted):,} of the {len(samples):,} samples: {listed(unlisted)}. "
            "List them with the groups, or remove them from the catalogue."
        )
    return found
