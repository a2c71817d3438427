"""What the methods take: a drug screen and a mutation catalogue.

Both carry `attrs["record"]`, sentences that say what was understood of the user's files.
A screen also carries `attrs["high_means"]`: "sensitive", "resistant" or "" where it was not declared;
and, if imported, `attrs["censored"]`: for each kind of censored response, its count by drug.
Each column of its sample table is a text coordinate along `sample`, empty where the value is missing.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.schema.core import Schema, Variable

LIST_SEPARATOR = ", "  # between a drug's synonyms or targets

_COLUMN = "column"  # the attribute that keeps a column's name where no variable can bear it


def _about_drug(meaning: str) -> Variable:
    return Variable(("drug",), "str", meaning, optional=True, coordinate=True)


class _ScreenSchema(Schema):
    def build(self, arrays: Mapping[str, Any], **attrs: Any) -> xr.Dataset:
        """The sample table is given as `annotation`, its column names, and `annotations` (sample, column).

        The `feature` labels follow from `layer` and `feature_name`.
        """
        declared = dict(arrays)
        columns = list(declared.pop("annotation", []))
        table = np.asarray(declared.pop("annotations", []), object).reshape(len(arrays["sample"]), len(columns))
        screen = super().build(declared | {"feature": labels_of(arrays["layer"], arrays["feature_name"])}, **attrs)
        taken = {*self.variables, "zarr.json"}
        for column, cells in zip(columns, table.T, strict=True):
            name = _variable_name(column, taken)
            taken.add(name.casefold())
            about = {"meaning": "a column of the sample table"} | ({} if name == column else {_COLUMN: column})
            screen.coords[name] = ("sample", cells.copy(), about)
        return screen

    def check(self, dataset: object, *, whole: Iterable[str] = ()) -> xr.Dataset:
        screen = super().check(dataset, whole=whole)
        # Picking one sample leaves its annotations without a dimension.
        picked = [name for name, values in screen.coords.items() if not values.dims and screen.sizes["sample"] == 1]
        return screen.assign_coords({name: screen.variables[name].set_dims("sample") for name in picked})


SCREEN = _ScreenSchema(
    "screen",
    {
        "sample": Variable(("sample",), "str", "sample id"),
        "drug": Variable(("drug",), "str", "drug name; none in a screen that is only for prediction"),
        "synonyms": _about_drug("the drug's other names, parted by commas"),
        "targets": _about_drug("the drug's targets, parted by commas"),
        "drug_class": _about_drug("the drug's class or pathway"),
        "feature": Variable(("feature",), "str", "LAYER:NAME; `sel` also takes the bare name"),
        "layer": Variable(("feature",), "str", "the feature's layer, such as expression", coordinate=True),
        "feature_name": Variable(("feature",), "str", "the feature's name, unique within its layer", coordinate=True),
        "response": Variable(("sample", "drug"), "float64", "drug response; NaN where not measured"),
        "features": Variable(("sample", "feature"), "float32", "feature values; NaN where not measured"),
    },
)

CATALOG = Schema(
    "catalog",
    {
        "channel": Variable(("channel",), "str", "canonical channel label, in alphabetical order"),
        "sample": Variable(("sample",), "str", "sample id, or signature name in a reference table"),
        "counts": Variable(("channel", "sample"), "float64", "mutations of each kind in each sample"),
        "group": Variable(("sample",), "str", "the group that the sample is pooled into", optional=True),
        "region_sites": Variable(("channel",), "float64", "places in the regions where it can occur", optional=True),
        "genome_sites": Variable(("channel",), "float64", "the same places in the whole reference", optional=True),
    },
)


def labels_of(layers: Any, names: Any) -> np.ndarray:
    """`LAYER:NAME` for each feature."""
    return np.array([f"{layer}:{name}" for layer, name in zip(layers, names, strict=True)], object)


def annotations(screen: xr.Dataset) -> pd.DataFrame:
    """The sample table, as text: every variable along `sample` alone, those that a user has added too."""
    columns = {
        variable.attrs.get(_COLUMN, str(name)): as_text(variable.values)
        for name, variable in screen.variables.items()
        if variable.dims == ("sample",) and name != "sample"
    }
    return pd.DataFrame(dict(sorted(columns.items())), screen.get_index("sample"), dtype=object)


def as_text(cells: Iterable[Any]) -> np.ndarray:
    """Text stays as it is. Of numbers, 1 and 1.0 are the same, and a missing value is empty."""
    text = (cell if isinstance(cell, str) else "" if pd.isna(cell) else str(cell).removesuffix(".0") for cell in cells)
    return np.array(list(text), object)


def _variable_name(column: str, taken: set[str]) -> str:
    """A name that zarr, netCDF and file systems allow, and that is free whatever the letter case."""
    name = re.sub(r"[^\w.()+-]", "_", column)[:60].strip(".")
    name = name if name[:1].isalnum() else f"column{name}"
    while name.casefold() in taken:
        name += "_"
    return name
