"""Screens of earlier formats."""

import xarray as xr

from cherdask.schema.inputs import SCREEN


def from_format_1(screen: xr.Dataset) -> xr.Dataset:
    """Features had no labels, and the sample table was one array. What a user has added is kept."""
    known = {*SCREEN.variables, "annotation", "annotations"}
    arrays = {str(name): variable.data for name, variable in screen.variables.items() if name in known}
    added = {name: variable for name, variable in screen.variables.items() if name not in known}
    return SCREEN.build(arrays, **screen.attrs).assign(added)
