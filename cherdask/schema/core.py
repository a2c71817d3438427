"""How a kind of dataset is declared, built and checked.

Datasets are addressed by label, so that users may select from them and sort them. A list, such as a fit's terms, is a
dimension of its own, whose variables name the labels of other dimensions and never hold positions along them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.schema.dataset import Dataset, with_feature_index, with_plain_attributes
from cherdask.version import __version__

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Variable:
    """One array of a dataset. `dtype` is a NumPy name, or "str" for text held as objects."""

    dims: tuple[str, ...]
    dtype: str
    meaning: str
    optional: bool = False
    coordinate: bool = False  # It describes its dimension, and so follows every variable along it.
    labels_of: str | None = None  # The dimension whose labels it holds; "" stands for none.


@dataclass(frozen=True)
class Schema:
    """A kind of dataset. A variable named after its only dimension is that dimension's labels.

    The lengths of the `sized` dimensions are recorded, so that `check` can tell when one has been cut.
    """

    kind: str
    variables: Mapping[str, Variable]
    sized: tuple[str, ...] = ()

    def build(self, arrays: Mapping[str, Any], **attrs: Any) -> xr.Dataset:
        """A dataset of this kind. Dask arrays stay lazy. `attrs` must be plain JSON values."""
        variables = {}
        for name, values in arrays.items():
            declared = self.variables[name]
            dtype = object if declared.dtype == "str" else declared.dtype
            typed = values.astype(dtype) if hasattr(values, "dask") else np.asarray(values, dtype)
            variables[name] = (declared.dims, typed, {"meaning": declared.meaning})
        stamp = {"kind": self.kind, "format_version": FORMAT_VERSION, "cherdask_version": __version__}
        dataset = Dataset(variables, attrs=stamp | attrs)
        if self.sized:
            dataset.attrs["sizes"] = {dim: dataset.sizes[dim] for dim in self.sized if dim in dataset.sizes}
        return with_feature_index(
            self.check(dataset.set_coords([name for name in arrays if self.variables[name].coordinate]))
        )

    def check(self, dataset: object, *, whole: Iterable[str] = ()) -> xr.Dataset:
        """The dataset as declared, whatever was selected from it, or an error that says what it lacks.

        A dimension of which one label was picked is put back, and lists lose the rows that name a label which is
        gone. The `whole` dimensions may have been sorted, but not cut.
        """
        if not isinstance(dataset, xr.Dataset):
            raise InputError(f"Expected a dataset of the kind {self.kind!r}, but got {type(dataset).__name__}.")
        if (kind := dataset.attrs.get("kind", self.kind)) != self.kind:
            raise InputError(f"Expected a dataset of the kind {self.kind!r}, but this one is {kind!r}.")
        dataset = self._shaped(with_plain_attributes(dataset))
        for dim in whole:
            size = dataset.attrs["sizes"].get(dim, 0)
            if dataset.sizes.get(dim, 0) != size or (dim in dataset.indexes and dataset.indexes[dim].has_duplicates):
                raise InputError(
                    f"This {self.kind} was cut along {dim!r}, and the answer rests on all {size:,}. "
                    f"Use the {self.kind} without that selection."
                )
        for name, declared in self.variables.items():
            if declared.labels_of and len(declared.dims) == 1 and name in dataset.variables:
                kept = (positions(dataset, name, declared.labels_of) >= 0) | (dataset[name].values == "")
                dataset = dataset if kept.all() else dataset.isel({declared.dims[0]: kept})
        return dataset

    def _shaped(self, dataset: xr.Dataset) -> xr.Dataset:
        shaped = {}
        for name, declared in self.variables.items():
            if name not in dataset.variables:
                if declared.optional:
                    continue
                raise InputError(f"This {self.kind} lacks the variable {name!r} ({declared.meaning}).")
            variable = dataset.variables[name]
            picked = {dim for dim in declared.dims if dim not in dataset.dims}
            if set(variable.dims) | picked != set(declared.dims):
                fault = f"{name!r} in this {self.kind} has dimensions {variable.dims}, not {declared.dims}."
                advice = " `.where` adds dimensions to variables. Select with `.sel` or `.isel` instead."
                raise InputError(fault + advice * (set(variable.dims) > set(declared.dims)))
            if variable.dims != declared.dims:
                shaped[name] = variable.set_dims(declared.dims)
            if declared.dtype == "str" and variable.dtype != object:
                shaped[name] = shaped.get(name, variable).astype(object)
        coordinates = {name: shaped.pop(name) for name in list(shaped) if name in dataset.coords}
        return dataset.assign_coords(coordinates).assign(shaped)


def positions(dataset: xr.Dataset, name: str, dim: str) -> np.ndarray:
    """Where the labels in the variable `name` now stand along `dim`; -1 for none. Never store these."""
    index = dataset.get_index(dim) if dim in dataset.xindexes else pd.Index(dataset.variables[dim].values)
    if index.has_duplicates:
        raise InputError(f"The {dim} {index[index.duplicated()][0]!r} is in this dataset twice. Select it once.")
    labels = dataset.variables[name].values
    return index.get_indexer(labels.ravel()).reshape(labels.shape)


def in_order(dataset: xr.Dataset, *dims: str) -> xr.Dataset:
    """As `sortby`, which would copy every variable, and each text in it."""
    unsorted = [dim for dim in dims if not dataset.get_index(dim).is_monotonic_increasing]
    return dataset.isel({dim: dataset.get_index(dim).argsort() for dim in unsorted})


def looked_up(labels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The reverse of `positions`: the labels at these places, and "" for -1."""
    return np.append(np.asarray(labels, object), "")[places]
