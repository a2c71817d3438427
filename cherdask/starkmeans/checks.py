"""What *K-means refuses, before any long work starts."""

import pandas as pd
import xarray as xr

from cherdask.channels.checks import check_counted, check_same_channels
from cherdask.errors import InputError
from cherdask.io.catalogs import as_catalog
from cherdask.runtime.memory import check_memory
from cherdask.starkmeans.cohort import Cohort, cohort_of
from cherdask.starkmeans.points import varies
from cherdask.starkmeans.settings import MOST_CHANNELS, MOST_TYPES, SignatureOptions

_BYTES_PER_PAIR = 24  # at the peak, which is the table of distances behind the silhouettes

ELSEWHERE = "`cherdask assign` gives tumours' exposures to known signatures, and `cherdask extract` finds signatures"
_ANYWAY = "To cluster channels all the same, give --groups or --no-pool."


def check_rows(rows: int) -> None:
    if not 2 <= rows <= MOST_CHANNELS:
        raise InputError(
            f"*K-means clusters from 2 to {MOST_CHANNELS:,} channels (rows), but there are {rows:,}. "
            "Check that the channels are in rows."
        )
    check_memory(_BYTES_PER_PAIR * rows**2, f"Clustering {rows:,} channels")


def counted_cohort(catalog: xr.Dataset, what: str, *, pool: bool) -> Cohort:
    """The cohort of a catalogue that holds counts of mutations."""
    check_counted(
        catalog["counts"].to_numpy(), what, "Give counts of mutations; reference signatures go with --compare."
    )
    return cohort_of(catalog, pool=pool)


def check_grouped(catalog: xr.Dataset, options: SignatureOptions) -> None:
    """By default, single tumours give a long search for clusters of noise."""
    samples, steered = catalog.sizes["sample"], options.clusters or options.runs or not options.pool
    if "group" not in catalog and samples > MOST_TYPES and not steered:
        raise InputError(
            f"The catalogue has {samples:,} samples and no groups, and *K-means clusters channels between groups, such "
            f"as cancer types. {ELSEWHERE} in single tumours. {_ANYWAY}"
        )


def check_groups_differ(cohort: Cohort) -> None:
    if len(cohort.samples) == 1:
        raise InputError(
            f"The catalogue has one sample, {cohort.samples[0]!r}, and *K-means compares groups. For the signatures "
            "that are active in one tumour, use `cherdask assign CATALOG --signatures FILE`."
        )
    if len(cohort.groups) == 1:
        raise InputError(
            f"The catalogue has a single group with mutations, {cohort.groups[0]!r}, and *K-means compares groups. "
            f"{ELSEWHERE} in one type. {_ANYWAY}"
        )
    if not varies(cohort.counts):
        raise InputError(
            "All groups have the same spectrum, so there is no structure to cluster. Give groups that differ."
        )


def with_same_channels(data: xr.Dataset | pd.DataFrame, catalog: xr.Dataset, what: str) -> xr.Dataset:
    """`data` as a catalogue, which must have the channels of `catalog`."""
    other = as_catalog(data)
    check_same_channels(other["channel"].to_numpy(), catalog["channel"].to_numpy(), what)
    return other
