"""What *K-means refuses, before any long work starts."""

from numbers import Integral

import pandas as pd
import xarray as xr

from cherdask.channels import as_catalog, channel_set
from cherdask.channels.grid import proportion_total
from cherdask.errors import InputError
from cherdask.starkmeans.matrix import Cohort, cohort_of, varies
from cherdask.starkmeans.settings import MOST_CHANNELS, MOST_GIVEN_RUNS, MOST_TRIES
from cherdask.words import listed

_MOST = {"clusters": MOST_CHANNELS, "tries": MOST_TRIES, "runs": MOST_GIVEN_RUNS}


def check_search(*, clusters: int | None, tries: int, runs: int | None, seed: int, rows: int) -> None:
    for name, value in {"clusters": clusters, "tries": tries, "runs": runs}.items():
        if value is None and name != "tries":
            continue
        if not isinstance(value, Integral) or not 1 <= int(value) <= _MOST[name]:
            raise InputError(f"The number of {name} must be from 1 to {_MOST[name]:,}, not {value!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    if not 2 <= rows <= MOST_CHANNELS:
        raise InputError(
            f"*K-means clusters from 2 to {MOST_CHANNELS:,} channels (rows), but there are {rows:,}. "
            "Check that the channels are in rows."
        )


def counted_cohort(catalog: xr.Dataset, what: str, *, pool: bool) -> Cohort:
    """The cohort of a catalogue that holds counts of mutations."""
    counts = catalog["counts"].to_numpy()
    if not counts.any():
        raise InputError(f"{what} has no mutations: every count is 0.")
    if total := proportion_total(counts):
        raise InputError(
            f"Each sample of {what[0].lower()}{what[1:]} sums to {total}, so it holds proportions or signatures. "
            "Give counts of mutations; reference signatures go with --compare."
        )
    return cohort_of(catalog, pool=pool)


def check_groups_differ(cohort: Cohort) -> None:
    if len(cohort.groups) == 1:
        remedy = (
            "Split its samples into groups with --groups, or use each as a group with --no-pool."
            if cohort.sizes[0] > 1
            else "Give a catalogue of several groups or samples."
        )
        raise InputError(
            f"The catalogue has a single group with mutations, {cohort.groups[0]!r}. Channels are clustered "
            f"by how they vary between groups, which takes at least 2 groups. {remedy}"
        )
    if not varies(cohort.counts):
        raise InputError(
            "All groups have the same spectrum, so there is no structure to cluster. Give groups that differ."
        )


def with_same_channels(data: xr.Dataset | pd.DataFrame, catalog: xr.Dataset, what: str) -> xr.Dataset:
    """`data` as a catalogue, which must have the channels of `catalog`."""
    other = as_catalog(data)
    ours, theirs = (set(each["channel"].to_numpy()) for each in (catalog, other))
    if ours != theirs:
        fault = f"lacks {listed(sorted(ours - theirs))}" if ours - theirs else f"adds {listed(sorted(theirs - ours))}"
        raise InputError(
            f"{what} has other channels ({_described(theirs)}) than the catalogue ({_described(ours)}): "
            f"it {fault}. Give one for the same channels."
        )
    return other


def check_reference(reference: xr.Dataset) -> None:
    if empty := list(reference["sample"].to_numpy()[~reference["counts"].to_numpy().any(axis=0)]):
        raise InputError(f"The reference signatures {listed(empty)} are 0 in every channel. Remove them.")


def _described(channels: set[str]) -> str:
    name = channel_set(channels)
    return f"{len(channels):,} channels" if name == "other" else name
