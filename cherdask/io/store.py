"""Datasets as chunked zarr stores, which `xarray.open_zarr(path, consolidated=False)` can open too."""

import json
import math
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
import xarray as xr
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from cherdask.errors import InputError
from cherdask.io.drafts import beside, writing
from cherdask.runtime.memory import check_memory
from cherdask.runtime.storage import Location, copy_tree, is_local, locate, locate_target
from cherdask.schema.core import FORMAT_VERSION

RESULT = "result.zarr"  # the store in a folder of results

_CONTENTS = "cherdask_contents"  # Empty until everything is written; then the names of what the store holds.
_CHUNK_CELLS = 1 << 20


def save(dataset: xr.Dataset, path: Location, *, overwrite: bool = False) -> None:
    """Write a screen, catalogue or result. The store appears whole or not at all.

    `overwrite` allows replacing a cherdask store. Nothing else is ever replaced.
    """
    if not isinstance(dataset, xr.Dataset) or "kind" not in dataset.attrs:
        raise InputError("Only a screen, catalogue or result that cherdask made can be saved as a store.")
    check_target(path, overwrite=overwrite)
    with writing(path) as (filesystem, target, draft):
        _write(dataset, _zarr_root(filesystem, draft))
        check_target(path, overwrite=overwrite)
        if is_local(filesystem):
            _swap(filesystem, Path(draft), Path(target))
        else:
            _copy_over(filesystem, draft, target)


def check_target(path: Location, *, overwrite: bool) -> None:
    """Refuse a path that `save` would refuse, so that a command can stop before it does the work."""
    filesystem, target = locate_target(path)
    if not filesystem.exists(target) or (filesystem.isdir(target) and not filesystem.ls(target)):
        return
    if _CONTENTS not in _attributes(filesystem, target):
        raise InputError(f"{path} exists and is not a cherdask store, so it is left alone. Choose another name.")
    if not overwrite:
        raise InputError(
            f"{path} already exists. Choose another name, or replace it with --overwrite (overwrite=True)."
        )


def load(path: Location) -> xr.Dataset:
    """Read a store into memory, checking that it is complete and undamaged."""
    filesystem, target = locate(path)
    if not filesystem.exists(target):
        raise InputError(f"{path} does not exist. Check the path; `cherdask import` makes a screen's store.")
    attrs = _attributes(filesystem, target)
    if _CONTENTS not in attrs and filesystem.exists(f"{target}/{RESULT}"):
        raise InputError(f"{path} is a folder of results, not a screen or other store. Its store is result.zarr in it.")
    if _CONTENTS not in attrs:
        raise InputError(
            f"{path} is not a cherdask store, or its zarr.json is damaged. "
            "Give a .zarr folder that cherdask wrote: a screen from `cherdask import`, or the result.zarr of an --out."
        )
    if attrs.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path} has store format {attrs.get('format_version')}, and this cherdask reads format "
            f"{FORMAT_VERSION}. Use cherdask {attrs.get('cherdask_version')}, or make the store again."
        )
    if not (contents := attrs.pop(_CONTENTS)):
        raise InputError(f"{path} is incomplete: its writing was interrupted. Make it again.")
    try:
        group = zarr.open_group(_zarr_root(filesystem, target), mode="r")
        variables = {name: _read(group, name) for name in contents["variables"]}
        return xr.Dataset(variables, attrs=attrs).set_coords(contents["coordinates"])
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again, or make it again.") from error


def _zarr_root(filesystem: fsspec.AbstractFileSystem, path: str) -> str | Path:
    return Path(path) if is_local(filesystem) else filesystem.unstrip_protocol(path)


def _attributes(filesystem: fsspec.AbstractFileSystem, target: str) -> dict[str, Any]:
    try:
        return dict(json.loads(filesystem.cat_file(f"{target}/zarr.json"))["attributes"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _write(dataset: xr.Dataset, root: str | Path) -> None:
    attrs = {"format_version": FORMAT_VERSION, **dataset.attrs, _CONTENTS: {}}
    group = zarr.create_group(root, zarr_format=3, attributes=attrs)
    for name, variable in dataset.variables.items():
        values = variable.to_numpy()
        if values.dtype.kind in "OU":
            values = values.astype(np.dtypes.StringDType())
        array = group.create_array(
            str(name),
            shape=values.shape,
            dtype=str if values.dtype.kind == "T" else values.dtype,
            chunks=_chunks(values.shape),
            compressors=[BloscCodec(cname="lz4", clevel=3), Crc32cCodec()],
            dimension_names=[str(dim) for dim in variable.dims],
            attributes=dict(variable.attrs),
            config={"write_empty_chunks": True},  # So that an absent chunk always means damage.
        )
        if values.size:
            array[...] = values
    group.attrs[_CONTENTS] = {
        "variables": [str(name) for name in dataset.variables],
        "coordinates": [str(name) for name in dataset.coords],
    }


def _chunks(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Halve the longest side until a chunk holds a few megabytes."""
    sides = [max(side, 1) for side in shape]
    while math.prod(sides) > _CHUNK_CELLS:
        longest = sides.index(max(sides))
        sides[longest] = -(-sides[longest] // 2)
    return tuple(sides)


def _read(group: zarr.Group, name: str) -> xr.Variable:
    array: Any = group[name]
    if array.size and array.nchunks_initialized < array.nchunks:
        raise ValueError(f"part of {name!r} is missing")
    check_memory(array.size * array.dtype.itemsize, f"Reading {name!r}")
    values = np.asarray(array[...])
    if values.dtype.kind in "TU":
        values = values.astype(object)
    return xr.Variable(array.metadata.dimension_names or (), values, dict(array.attrs))


def _swap(filesystem: fsspec.AbstractFileSystem, draft: Path, target: Path) -> None:
    if not target.exists():
        draft.rename(target)
        return
    former = target.rename(beside(target.as_posix(), "former"))
    try:
        draft.rename(target)
    except BaseException:
        former.rename(target)
        raise
    filesystem.rm(str(former), recursive=True)


def _copy_over(filesystem: fsspec.AbstractFileSystem, draft: str, target: str) -> None:
    """Object stores cannot rename a folder, so the target is marked incomplete for as long as it changes."""
    mark = f"{target}/zarr.json"
    metadata = json.loads(filesystem.cat_file(f"{draft}/zarr.json"))
    metadata["attributes"][_CONTENTS] = {}
    filesystem.pipe_file(mark, json.dumps(metadata).encode())
    if former := [file for file in filesystem.find(target) if file != mark]:
        filesystem.rm(former)
    copy_tree(filesystem, draft, target)
