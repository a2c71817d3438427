"""Sources whose cells already have types: data frames, Parquet and AnnData."""

from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cherdask.errors import InputError
from cherdask.io.tables.cells import label
from cherdask.io.tables.columns import Chooser, Table, as_text, wanted_columns
from cherdask.io.tables.packing import frame_body
from cherdask.runtime.memory import check_memory


def read_parquet(raw: IO[bytes], name: str) -> pd.DataFrame:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(raw)
    check_memory(16 * file.metadata.num_rows * file.metadata.num_columns, f"Reading {name}")
    return file.read().to_pandas(self_destruct=True)


def read_h5ad(raw: IO[bytes], name: str) -> Any:
    try:
        import anndata
        import h5py
    except ImportError as error:
        raise InputError(f"{name}: this needs anndata. In the source folder: pip install '.[anndata]'") from error
    with h5py.File(raw) as file:
        if not {"X", "obs", "var"} <= set(file):
            raise InputError(f"{name} lacks X, obs or var. Save the values to import as the AnnData's X.")
        return anndata.AnnData(**{part: anndata.io.read_elem(file[part]) for part in ("X", "obs", "var")})


def as_frame(source: Any, name: str) -> pd.DataFrame:
    if isinstance(source, pd.Series | pd.DataFrame):
        return pd.DataFrame(source)
    if not hasattr(source, "to_df"):
        raise InputError(f"For {name}, give a path, a DataFrame or an AnnData, not a {type(source).__name__}.")
    check_memory(12 * source.n_obs * source.n_vars, f"Reading {name}")
    return source.to_df()


def from_frame(frame: pd.DataFrame, name: str, keep: Chooser | None, pack: bool) -> Table:
    numbered = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    index = [] if numbered else [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    header = [label(each) for each in (*(level.name for level in index), *frame.columns)]
    wanted = wanted_columns(header, keep)
    table = Table(name, [header[i] for i in wanted], np.arange(len(frame)) + 1, {}, [])
    body: set[int] = set()
    if pack and len(wanted) == len(header):
        table.packed, body = frame_body(frame, offset=len(index))
    for position, i in enumerate(wanted):
        if i not in body:
            table.texts[position] = _frame_text(index[i] if i < len(index) else frame.iloc[:, i - len(index)])
    return table


def _frame_text(cells: pd.Index | pd.Series) -> pa.Array:
    if cells.dtype.kind in "iub" or cells.dtype == np.float64:
        return as_text(pa.array(cells, from_pandas=True))
    texts = [str(cell) for cell in cells.tolist()]
    return as_text(pa.array(texts, pa.string(), mask=np.asarray(cells.isna())))
