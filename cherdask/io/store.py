"""Datasets as chunked zarr stores, which `xarray.open_zarr(path, consolidated=False)` can open too.

Matrices along `feature` are written a block at a time, each with a fingerprint, and are read only when they are used.
"""

import json
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.array as da
import fsspec
import numpy as np
import pandas as pd
import xarray as xr
import zarr
from dask.tokenize import tokenize
from zarr.codecs import BloscCodec, Crc32cCodec

from cherdask.errors import InputError
from cherdask.io.drafts import beside, writing
from cherdask.runtime.memory import check_memory
from cherdask.runtime.storage import Location, copy_tree, is_local, locate, locate_target
from cherdask.schema.blocks import block_fingerprint, block_slices, block_width
from cherdask.schema.core import FORMAT_VERSION
from cherdask.schema.dataset import Dataset, with_feature_index, with_plain_attributes
from cherdask.schema.migrations import OLDEST_FORMAT, upgrade

RESULT = "result.zarr"  # the store in a folder of results

_CONTENTS = "cherdask_contents"  # Empty until everything is written; then the names of what the store holds.
_DAMAGE = (OSError, ValueError, KeyError, TypeError, RuntimeError)


def save(dataset: xr.Dataset, path: Location, *, overwrite: bool = False) -> None:
    """Write a screen, catalogue or result. The store appears whole or not at all.

    `overwrite` allows replacing a cherdask store. Nothing else is ever replaced.
    """
    if not isinstance(dataset, xr.Dataset) or "kind" not in dataset.attrs:
        raise InputError("Only a screen, catalogue or result that cherdask made can be saved as a store.")
    check_target(path, overwrite=overwrite)
    with writing(path) as (filesystem, target, draft):
        _write(with_plain_attributes(dataset), _zarr_root(filesystem, draft))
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
    if (contents := _attributes(filesystem, target).get(_CONTENTS)) is None:
        raise InputError(f"{path} exists and is not a cherdask store, so it is left alone. Choose another name.")
    if not overwrite:
        raise InputError(
            f"{path} already exists. Choose another name, or replace it with --overwrite (overwrite=True)."
        )
    names = {each.rstrip("/").rpartition("/")[2] for each in filesystem.ls(target, detail=False)}
    if contents and (added := sorted(names - {"zarr.json", ".DS_Store", *contents["variables"]})):
        raise InputError(
            f"{path} holds {added[0]}, which cherdask did not write. Move that out, or choose another name."
        )


def load(path: Location) -> xr.Dataset:
    """Open a store of this or an earlier release, checking that it is complete.

    Matrices along `feature` are Dask arrays, so the store must stay in place. `.compute()` brings all into memory.
    """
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
    if attrs.get("format_version") not in range(OLDEST_FORMAT, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has store format {attrs.get('format_version')}, and this cherdask reads formats up to "
            f"{FORMAT_VERSION}. Use cherdask {attrs.get('cherdask_version')}, or make the store again."
        )
    if not (contents := attrs.pop(_CONTENTS)):
        raise InputError(f"{path} is incomplete: its writing was interrupted. Make it again.")
    try:
        dataset = _read(_zarr_root(filesystem, target), contents, str(path))
    except InputError:
        raise
    except _DAMAGE as error:
        raise _damaged(path, error) from error
    return with_feature_index(upgrade(dataset.assign_attrs(attrs)))


def _damaged(path: Location, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}). Copy it again, or make it again.")


def _zarr_root(filesystem: fsspec.AbstractFileSystem, path: str) -> str | Path:
    return Path(path) if is_local(filesystem) else filesystem.unstrip_protocol(path)


def _attributes(filesystem: fsspec.AbstractFileSystem, target: str) -> dict[str, Any]:
    try:
        return dict(json.loads(filesystem.cat_file(f"{target}/zarr.json"))["attributes"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _is_wide(variable: xr.Variable) -> bool:
    return variable.dims[1:] == ("feature",) and variable.dtype.kind == "f" and variable.size > 0


def _write(dataset: xr.Dataset, root: str | Path) -> None:
    if "feature" in dataset.dims:
        dataset = dataset.transpose(..., "feature")
    outline = {}
    encoding: dict[Any, dict[str, Any]] = {}
    for name, variable in dataset.variables.items():
        encoding[name] = {"compressors": [BloscCodec(cname="lz4", clevel=3), Crc32cCodec()]}
        if _is_wide(variable):
            encoding[name]["chunks"] = chunks = (len(variable), min(block_width(len(variable)), variable.shape[1]))
            values = da.empty(variable.shape, dtype=variable.dtype, chunks=chunks)
        elif (values := variable.to_numpy()).dtype.kind in "OU":
            values = values.astype(np.dtypes.StringDType())
        outline[name] = xr.Variable(variable.dims, values, variable.attrs)
    coordinates = xr.Coordinates({name: outline.pop(name) for name in dataset.coords}, indexes={})
    attrs = {"format_version": FORMAT_VERSION, **dataset.attrs, _CONTENTS: {}}
    # Empty chunks are written too, so that an absent one always means damage.
    options = {"zarr_format": 3, "consolidated": False, "compute": False, "write_empty_chunks": True}
    _to_the_end(xr.Dataset(outline, coordinates, attrs).to_zarr, root, encoding=encoding, **options)
    with zarr.config.set({"array.write_empty_chunks": True}):
        group = zarr.open_group(root, mode="r+")
        wide = {str(name): variable for name, variable in dataset.variables.items() if _is_wide(variable)}
        fingerprints = {name: _write_blocks(variable, group[name]) for name, variable in wide.items()}
    contents = {
        "variables": [str(name) for name in dataset.variables],
        "coordinates": [str(name) for name in dataset.coords],
        "fingerprints": fingerprints,
    }
    _to_the_end(group.update_attributes, {_CONTENTS: contents})


def _to_the_end(write: Callable[..., object], *args: Any, **options: Any) -> None:
    """Ctrl-C waits for this step, since zarr's own thread would go on writing after the draft is removed."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write, *args, **options).result()


def _write_blocks(variable: xr.Variable, array: Any) -> list[str]:
    """In this process, since a cluster's workers may see neither the source nor the target."""
    fingerprints = []
    for block in block_slices(*variable.shape):
        values = variable[:, block].compute(scheduler="synchronous").values
        _to_the_end(array.set_basic_selection, (slice(None), block), values)
        fingerprints.append(block_fingerprint(values))
    return fingerprints


def _read(root: str | Path, contents: dict[str, Any], shown_as: str) -> xr.Dataset:
    group = zarr.open_group(root, mode="r")
    for name in contents["variables"]:
        array: Any = group[name]
        if array.size and array.nchunks_initialized < array.nchunks:
            raise ValueError(f"part of {name!r} is missing")
    stored = xr.open_zarr(root, consolidated=False, chunks=None, decode_timedelta=False)
    variables = {}
    for name in contents["variables"]:
        values: Any  # Lazy where the variable is wide.
        if _is_wide(variable := stored.variables[name]):
            values = _Blocks(root, name, shown_as).array(variable, contents.get("fingerprints", {}).get(name))
        else:
            check_memory(variable.nbytes, f"Reading {name!r}")
            values = variable.to_numpy()
            values = _as_objects(values) if values.dtype.kind in "TU" else values
        variables[name] = xr.Variable(variable.dims, values, variable.attrs)
    return Dataset(variables).set_coords(contents["coordinates"])


def _as_objects(text: np.ndarray) -> np.ndarray:
    """With one object for each distinct text, since a layer's or a drug's name may stand a million times."""
    codes, distinct = pd.factorize(text.astype(object).ravel())
    return distinct[codes].reshape(text.shape)


@dataclass(frozen=True)
class _Blocks:
    """One matrix of a store, which any process that sees the store can read."""

    root: str | Path
    name: str
    shown_as: str

    def array(self, variable: xr.Variable, fingerprints: list[str] | None) -> da.Array:
        """Format 1 kept no fingerprints."""
        key = f"{self.name}-{tokenize(str(self.root), fingerprints or uuid.uuid4().hex)}"
        blocks = block_slices(*variable.shape)
        tasks = {
            (key, 0, number): (self.read, block.start, block.stop, fingerprints and fingerprints[number])
            for number, block in enumerate(blocks)
        }
        chunks = (len(variable),), tuple(block.stop - block.start for block in blocks)
        return da.Array(tasks, key, chunks, meta=np.empty((0, 0), variable.dtype))

    def read(self, start: int, stop: int, fingerprint: str | None) -> np.ndarray:
        try:
            values = np.asarray(zarr.open_array(self.root, path=self.name, mode="r")[:, start:stop])
        except FileNotFoundError as error:
            raise InputError(f"{self.shown_as} is gone, or out of this machine's reach. Load it again.") from error
        except _DAMAGE as error:
            raise _damaged(self.shown_as, error) from error
        if fingerprint and block_fingerprint(values) != fingerprint:
            raise InputError(f"{self.shown_as} is damaged, or has changed since it was opened. Load it again.")
        return values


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
