"""What cherdask's datasets add to xarray's: nested attributes survive netCDF, and features answer to their names."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.indexes import PandasIndex

_AS_JSON = "json_attributes"


class Dataset(xr.Dataset):
    """An xarray dataset whose lists and mappings in `attrs` go to netCDF as JSON text."""

    __slots__ = ()

    def to_netcdf(self, *args: Any, **options: Any) -> Any:
        nested = {name: json.dumps(value) for name, value in self.attrs.items() if _is_nested(value)}
        flat = self.assign_attrs(nested | {_AS_JSON: json.dumps(list(nested))}) if nested else self
        return xr.Dataset.to_netcdf(flat, *args, **options)


def _is_nested(value: object) -> bool:
    return value is None or isinstance(value, dict | list | tuple | bool)


def with_plain_attributes(dataset: xr.Dataset) -> xr.Dataset:
    """The dataset with the attributes that it had before any passage through netCDF."""
    attrs = {name: value.item() if isinstance(value, np.generic) else value for name, value in dataset.attrs.items()}
    attrs |= {name: json.loads(attrs[name]) for name in json.loads(attrs.pop(_AS_JSON, "[]"))}
    return Dataset(dataset.data_vars.variables, dataset.coords, attrs)


class FeatureIndex(PandasIndex):
    """Labels are `LAYER:NAME`. In `sel`, a bare name stands for that feature in every layer that has it."""

    __slots__ = ()

    def sel(self, labels: dict[Any, Any], method: Any = None, tolerance: Any = None) -> Any:
        ((coordinate, asked),) = labels.items()
        if isinstance(asked, str):
            found = self._in_full(asked)
            asked = found[0] if len(found) == 1 else found
        elif isinstance(asked, list | np.ndarray | pd.Index | pd.Series):
            asked = [label for name in asked for label in self._in_full(name)]
        return super().sel({coordinate: asked}, method, tolerance)

    def _in_full(self, name: Any) -> list[Any]:
        if not isinstance(name, str) or name in self.index:
            return [name]
        ending = self.index[self.index.str.endswith(f":{name}")]
        return [label for label in ending if label.partition(":")[2] == name] or [name]


def with_feature_index(dataset: xr.Dataset) -> xr.Dataset:
    if "feature" not in dataset.xindexes:
        return dataset
    return dataset.drop_indexes("feature").set_xindex("feature", FeatureIndex)
