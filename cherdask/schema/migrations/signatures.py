"""Results of *K-means of earlier formats."""

import xarray as xr

from cherdask.schema.signatures import SIGNATURES, numbering


def from_format_1(result: xr.Dataset) -> xr.Dataset:
    """Four dimensions had no labels, and K was never the number of plain clusters."""
    variables = {str(name): variable.values for name, variable in result.variables.items()}
    return SIGNATURES.build(
        variables | numbering(variables) | {"partner": variables["channel"], "plain": False}, **result.attrs
    )
