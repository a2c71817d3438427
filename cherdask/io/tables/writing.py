"""A table as delimited text. Arrow formats numbers several times faster than pandas, but its writer quotes all text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cherdask.io.tables.cells import guard
from cherdask.io.tables.scratch import parts

_TEXT = pa.large_string()
_EXPONENT_FROM = 1e10  # Arrow's own threshold


def as_delimited(frame: pd.DataFrame, separator: str) -> bytes:
    """The header and the rows, without the index. Missing values are empty."""
    header = separator.join(_cell(name, separator) for name in frame.columns)
    blocks = parts(*frame.shape) if frame.size else ()  # Cells take several times their size until they are joined.
    return b"\n".join([header.encode(), *(_lines(frame.iloc[rows], separator) for rows in blocks), b""])


def _lines(frame: pd.DataFrame, separator: str) -> pa.Buffer:
    empty = '""' if frame.shape[1] == 1 else ""  # Or the row would be a blank line.
    cells = [_column(column, separator) for _, column in frame.items()]
    rows = pc.binary_join_element_wise(
        *cells, pa.scalar(separator, _TEXT), null_handling="replace", null_replacement=empty
    )
    return pc.binary_join(pa.LargeListArray.from_arrays([0, len(rows)], rows), pa.scalar("\n", _TEXT))[0].as_buffer()


def _column(column: pd.Series, separator: str) -> pa.Array:
    if column.dtype.kind in "iuf":
        text = pa.array(column, from_pandas=True).cast(_TEXT)
        if column.dtype.kind != "f":
            return text
        # With its ".0", a column of whole floats is read back as floats.
        values = column.to_numpy(float, na_value=np.nan)
        whole = (values == np.floor(values)) & (np.abs(values) < _EXPONENT_FROM)
        ending = pc.if_else(whole, pa.scalar(".0", _TEXT), pa.scalar("", _TEXT))
        return pc.binary_join_element_wise(text, ending, pa.scalar("", _TEXT))
    codes, distinct = pd.factorize(column)
    return pa.array([_cell(value, separator) or None for value in distinct], _TEXT).take(
        pa.array(codes, mask=codes < 0)
    )


def _cell(value: object, separator: str) -> str:
    if not isinstance(value, str):
        return str(value)
    text = guard(value).replace("\r\n", "\n").replace("\r", "\n")
    return '"' + text.replace('"', '""') + '"' if any(sign in text for sign in (separator, '"', "\n")) else text
