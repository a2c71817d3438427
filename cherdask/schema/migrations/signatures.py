"""Results of earlier formats."""

import xarray as xr


def from_format_1(result: xr.Dataset) -> xr.Dataset:
    return result
