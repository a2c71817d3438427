"""Labelled counts as a checked catalogue: canonical channels, sorted samples, and their groups."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.catalogs.grid import Grid, as_text
from cherdask.io.catalogs.layout import channels_by_samples
from cherdask.schema.inputs import CATALOG
from cherdask.words import listed

Groups: TypeAlias = Mapping[Any, Any] | pd.Series

logger = logging.getLogger(__name__)

_GROUP_MARK = "::"


def as_catalog(data: xr.Dataset | pd.DataFrame, *, groups: Groups | None = None) -> xr.Dataset:
    """A catalogue with canonical channel labels, and with its channels and samples sorted.

    `data` is a catalogue, or a frame in any layout that `read_catalog` understands.
    Each sample's group comes from `groups` (sample -> group), or
    else from the catalogue itself, or else from sample names of the form `Type::id`.
    """
    if not isinstance(data, xr.Dataset | pd.DataFrame):
        raise InputError(
            f"Expected a catalog dataset or a labelled DataFrame, not a {type(data).__name__}. "
            "Read a file with cherdask.read_catalog first."
        )
    attrs = {}
    if not isinstance(data, pd.DataFrame):
        dataset = CATALOG.check(data)
        data, attrs = pd.DataFrame(dataset["counts"].to_pandas()), dataset.attrs
        if groups is None and "group" in dataset:
            groups = dataset["group"].to_series()
    counts, record = channels_by_samples(Grid.from_frame(data))
    samples = list(counts.columns)
    arrays = {"channel": list(counts.index), "sample": samples, "counts": counts.to_numpy()}
    pooled_into = _named_groups(samples) if groups is None else _listed_groups(samples, groups)
    if pooled_into:
        arrays["group"] = _spelt_alike(pooled_into)
    return CATALOG.build(arrays, **{"record": record} | attrs)


def _spelt_alike(groups: list[str]) -> list[str]:
    """`lung`, `Lung` and `lung.` are one group, under its commonest spelling."""
    keys = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in groups}
    usual: dict[str, str] = {}
    for name, _ in Counter(groups).most_common():
        if usual.setdefault(keys[name], name) != name:
            logger.warning("The group %r is taken to be %r.", name, usual[keys[name]])
    return [usual[keys[name]] for name in groups]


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
    found: list[str] = []
    unlisted = []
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
