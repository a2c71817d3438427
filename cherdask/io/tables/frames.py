"""Sources whose cells already have types: data frames, Parquet, AnnData and labelled arrays."""

import json
import os
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.tables import limits
from cherdask.io.tables.columns import Chooser, Packed, Table, as_text, wanted_columns
from cherdask.io.tables.header import column_name
from cherdask.io.tables.packing import body_columns
from cherdask.io.tables.scratch import Gatherer, parts
from cherdask.runtime.memory import check_memory

_FIRST_ROWS = 100
_PARQUET_METADATA_LIMIT = (1 << 31) - 1
_PARQUET_FOOTER_GROWTH = 18  # pyarrow holds it whole, in about 3 kB for each column.


@dataclass(frozen=True)
class _Columns:
    """A source that is read by columns. `numbers` gives some of them as the rows of an array."""

    header: list[str]
    length: int
    numeric: np.ndarray
    cells: Callable[[int], pd.Index | pd.Series]
    numbers: Callable[[np.ndarray], np.ndarray]


def from_object(source: Any, name: str, keep: Chooser | None, pack: type | None) -> Table:
    if isinstance(source, pd.Series | pd.DataFrame):
        return _from_frame(pd.DataFrame(source), name, keep, pack)
    if isinstance(source, xr.DataArray) and source.ndim == 2 and set(source.dims) <= set(source.indexes):
        down, across = (source.get_index(dim) for dim in source.dims)
        return _from_array(source.data if source.chunks else source.variable, down, across, name, pack, np.inf)
    if hasattr(source, "obs_names") and source.X is not None:
        return _from_array(source.X, source.obs_names, source.var_names, name, pack, 0 if source.isbacked else np.inf)
    raise InputError(
        f"For {name}, give a path, a pandas DataFrame, an AnnData with an X, or a DataArray with two labelled "
        f"dimensions, not this {type(source).__name__}."
    )


def from_h5ad(raw: IO[bytes], name: str, pack: type | None) -> Table:
    try:
        import anndata
        import h5py
    except ImportError as error:
        raise InputError(f"{name}: this needs anndata. In the source folder: pip install '.[anndata]'") from error
    with h5py.File(raw) as file:
        if not {"X", "obs", "var"} <= set(file):
            raise InputError(f"{name} lacks X, obs or var. Save the values to import as the AnnData's X.")
        down, across = (anndata.io.read_elem(file[part]).index for part in ("obs", "var"))
        values = file["X"] if isinstance(file["X"], h5py.Dataset) else anndata.io.sparse_dataset(file["X"])
        return _from_array(values, down, across, name, pack, limits.MATRIX_BYTES_IN_MEMORY)


def from_parquet(raw: IO[bytes], name: str, keep: Chooser | None, pack: type | None) -> Table:
    import pyarrow.parquet

    raw.seek(-8, os.SEEK_END)  # The footer's size, and the mark of the format.
    size, mark = struct.unpack("<I4s", raw.read(8))
    check_memory(_PARQUET_FOOTER_GROWTH * size * (mark == b"PAR1"), f"The list of columns of {name}")
    most = _PARQUET_METADATA_LIMIT
    file = pyarrow.parquet.ParquetFile(raw, thrift_string_size_limit=most, thrift_container_size_limit=most)
    cells = file.metadata.num_rows * file.metadata.num_columns
    if not pack or 16 * cells <= limits.MATRIX_BYTES_IN_MEMORY:
        check_memory(16 * cells, f"Reading {name}")
        return _from_frame(file.read().to_pandas(self_destruct=True), name, keep, pack)
    schema = file.schema_arrow
    index, fields = _stored_index(schema), schema.names
    order = np.array([*map(fields.index, index), *(i for i, field in enumerate(fields) if field not in index)])
    kinds = (field.type for field in schema)
    numeric = np.array([pa.types.is_primitive(kind) and not pa.types.is_temporal(kind) for kind in kinds])
    del schema

    def read(columns: Iterable[int]) -> list[pa.ChunkedArray]:
        return file.read([fields[order[i]] for i in columns], use_threads=False).columns

    columns = _Columns(
        _header(re.sub(r"^__index_level_\d+__$", "", fields[i]) for i in order),
        file.metadata.num_rows,
        numeric[order] & (np.arange(len(order)) >= len(index)),
        lambda column: pd.Series(read([column])[0].to_numpy()),
        lambda some: np.array([cells.to_numpy() for cells in read(some)], float),
    )
    return _from_columns(columns, name, keep, pack, limits.MATRIX_BYTES_IN_MEMORY)


def _stored_index(schema: pa.Schema) -> list[str]:
    """The columns that were pandas' index. The rest of its note describes every column, and is not parsed."""
    _, found, rest = (schema.metadata or {}).get(b"pandas", b"").partition(b'"index_columns":')
    listed = json.JSONDecoder().raw_decode(rest[: 1 << 16].decode().lstrip())[0] if found else []
    return [name for name in listed if isinstance(name, str)]


def _header(names: Iterable[Any]) -> list[str]:
    return list(map(column_name, names))


def _from_frame(frame: pd.DataFrame, name: str, keep: Chooser | None, pack: type | None) -> Table:
    numbered = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    index = [] if numbered else [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    lines = [_header(frame.columns.get_level_values(level)) for level in range(frame.columns.nlevels)]
    columns = _Columns(
        _header(level.name for level in index) + lines[0],
        len(frame),
        np.array([False] * len(index) + [dtype.kind in "fiub" for dtype in frame.dtypes]),
        lambda column: index[column] if column < len(index) else frame.iloc[:, column - len(index)],
        lambda some: frame.iloc[:, some - len(index)].to_numpy(float, na_value=np.nan).T,
    )
    if len(lines) == 1:
        return _from_columns(columns, name, keep, pack, np.inf)
    table = _from_columns(columns, name, None, pack, np.inf)
    for number, (title, line) in enumerate(zip(_header(frame.columns.names), lines, strict=True)):
        table.levels[title or f"level {number}"] = [""] * len(index) + line
    return table


def _from_columns(source: _Columns, name: str, keep: Chooser | None, pack: type | None, room: float) -> Table:
    wanted = wanted_columns(source.header, keep)
    table = Table(name, [source.header[i] for i in wanted], np.arange(source.length) + 1, {}, [])
    is_body = np.zeros(len(wanted), bool)
    if pack and len(wanted) == len(source.header) and source.length:
        fractions = lambda column: bool((source.numbers(np.array([column]))[0, :_FIRST_ROWS] % 1 > 0).any())  # noqa: E731
        with np.errstate(invalid="ignore"):
            is_body[body_columns(source.header, source.numeric, fractions)] = True
    if pack and is_body.any():
        gathered = Gatherer(source.length, pack, room, len(wanted))
        for part in parts(len(wanted), source.length):
            lines = np.full((part.stop - part.start, source.length), np.nan)
            if is_body[part].any():
                lines[is_body[part]] = source.numbers(part.start + np.flatnonzero(is_body[part]))
            gathered.add(lines)
        table.packed = Packed.whole(gathered.values.T)
    check_memory(16 * source.length * int((~is_body).sum()), f"Reading {name}")
    table.texts = {i: _frame_text(source.cells(wanted[i])) for i in np.flatnonzero(~is_body).tolist()}
    return table


def _frame_text(cells: pd.Index | pd.Series) -> pa.Array:
    if cells.dtype.kind in "iub" or cells.dtype == np.float64:
        return as_text(pa.array(cells, from_pandas=True))
    texts = [str(cell) for cell in cells.tolist()]
    return as_text(pa.array(texts, pa.string(), mask=np.asarray(cells.isna())))


def _from_array(values: Any, down: pd.Index, across: pd.Index, name: str, pack: type | None, room: float) -> Table:
    """A dense, sparse or lazy matrix, read a block at a time along the way in which it is stored."""
    table = Table(name, _header([down.name, *across]), np.arange(len(down)) + 1, {0: _frame_text(down)}, [])
    chunk: Sequence[int] = getattr(values, "chunksize", None) or getattr(values, "chunks", None) or (1, len(across))
    by_columns = getattr(values, "format", "") == "csc" or chunk[0] * len(across) > chunk[1] * len(down)
    count, length = values.shape[::-1] if by_columns else values.shape
    gathered = Gatherer(length, pack or np.float64, 0 if hasattr(values, "dask") else room, count)
    if room == np.inf and not hasattr(values, "dask"):
        check_memory(8 * count * length, f"Reading {name}")
    side = chunk[by_columns] if hasattr(values, "dask") else 1  # Each of Dask's chunks is computed once.
    for part in parts(-(-count // side), side * length):
        lines = slice(part.start * side, part.stop * side)
        block = values[:, lines] if by_columns else values[lines]
        block = block.compute() if hasattr(block, "compute") else block
        block = block.toarray() if hasattr(block, "toarray") else np.asarray(block)
        gathered.add(block.T if by_columns else block)
    table.packed = Packed.whole(gathered.values.T if by_columns else gathered.values)
    table.packed.columns = np.arange(-1, len(across))
    return table
