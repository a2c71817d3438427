"""Datasets of earlier store formats, as this release would have made them."""

import xarray as xr

from cherdask.schema.core import FORMAT_VERSION
from cherdask.schema.migrations import fits, screens, signatures

OLDEST_FORMAT = 1

# For each format, the kinds that the next one lays out in another way.
_CHANGED = {
    1: {
        "screen": screens.from_format_1,
        "fit": fits.from_format_1,
        "evaluation": fits.evaluation_from_format_1,
        "signatures": signatures.from_format_1,
    },
}


def upgrade(dataset: xr.Dataset) -> xr.Dataset:
    for version in range(dataset.attrs["format_version"], FORMAT_VERSION):
        if migrate := _CHANGED[version].get(dataset.attrs["kind"]):
            dataset = migrate(dataset)
        dataset = dataset.assign_attrs(format_version=version + 1)
    return dataset
