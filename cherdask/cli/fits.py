"""The two arguments of commands that take a fit and a screen."""

import xarray as xr

from cherdask.errors import InputError
from cherdask.io.results import load_result
from cherdask.io.store import load
from cherdask.schema.inputs import SCREEN


def fit_and_screen(fit: str, screen: str) -> tuple[xr.Dataset, xr.Dataset]:
    if (first := load_result(fit)).attrs["kind"] == SCREEN.kind:
        raise InputError(f"{fit} is a screen. Name the fit's folder first, and the screen second.")
    return first, load(screen)
