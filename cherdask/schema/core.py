"""How a kind of dataset is declared, built and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from cherdask.errors import InputError
from cherdask.version import __version__

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Variable:
    """One array of a dataset. `dtype` is a NumPy name, or "str" for text held as objects."""

    dims: tuple[str, ...]
    dtype: str
    meaning: str
    optional: bool = False


@dataclass(frozen=True)
class Schema:
    """A kind of dataset. A variable named after its only dimension is that dimension's labels."""

    kind: str
    variables: Mapping[str, Variable]

    def build(self, arrays: Mapping[str, Any], **attrs: Any) -> xr.Dataset:
        """A dataset of this kind. `attrs` must be plain JSON values."""
        variables = {}
        for name, values in arrays.items():
            declared = self.variables[name]
            dtype = object if declared.dtype == "str" else declared.dtype
            variables[name] = (declared.dims, np.asarray(values, dtype), {"meaning": declared.meaning})
        stamp = {"kind": self.kind, "format_version": FORMAT_VERSION, "cherdask_version": __version__}
        return self.check(xr.Dataset(variables, attrs=stamp | attrs))

    def check(self, dataset: object) -> xr.Dataset:
        """The dataset with its dimensions in the declared order, or an error that says what it lacks."""
        if not isinstance(dataset, xr.Dataset):
            raise InputError(f"Expected a dataset of the kind {self.kind!r}, but got {type(dataset).__name__}.")
        if (kind := dataset.attrs.get("kind", self.kind)) != self.kind:
            raise InputError(f"Expected a dataset of the kind {self.kind!r}, but this one is {kind!r}.")
        turned = {}
        for name, declared in self.variables.items():
            if name not in dataset.variables:
                if declared.optional:
                    continue
                raise InputError(f"This {self.kind} lacks the variable {name!r} ({declared.meaning}).")
            dims = dataset[name].dims
            if set(dims) != set(declared.dims):
                raise InputError(f"{name!r} in this {self.kind} has dimensions {dims}, not {declared.dims}.")
            if dims != declared.dims:
                turned[name] = dataset[name].transpose(*declared.dims)
        return dataset.assign(turned)
