"""A report's charts and tables as JSON, which assets/data.js reads."""

import base64
import json
import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from cherdask.schema.rounding import significant

_TEXT = pa.large_string()
_ROWS_AT_ONCE = 64
_PACKED_FROM = 32  # columns; shorter rows are no smaller when packed
_COARSE_FROM = 4_000_000  # cells; past this, two bytes a value would make the file too large to send


def embedded(content: object) -> str:
    """`content`, and a `pool` that holds each of its arrays once. Safe inside a script element."""
    pool = _Pool()
    outline = _json(pool.plain(content))
    return f'{{"content":{outline},"pool":[{",".join(map(_array_json, pool.arrays))}]}}'


class _Pool:
    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.places: dict[int, int] = {}

    def plain(self, value: Any) -> object:
        if isinstance(value, np.ndarray):
            if id(value) not in self.places:
                self.places[id(value)] = len(self.arrays)
                self.arrays.append(value)
            return {"is": "Pooled", "at": self.places[id(value)]}
        if isinstance(value, list | tuple):
            return [self.plain(entry) for entry in value]
        if isinstance(value, dict):
            # As pairs, since a key may be a user's text, such as "__proto__".
            return [[key, self.plain(entry)] for key, entry in value.items()]
        if hasattr(value, "__dataclass_fields__"):
            return {name: self.plain(entry) for name, entry in vars(value).items()} | {"is": type(value).__name__}
        return _listed(value)


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False, check_circular=False).replace("<", "\\u003c")


def _array_json(values: np.ndarray) -> str:
    """Arrow spells numbers, since a report may hold millions. They keep six digits, unless they are whole."""
    if values.dtype.kind == "f" and values.ndim == 2 and values.shape[1] >= _PACKED_FROM:
        return _json(_packed(values))
    if values.dtype.kind in "fiu" and values.ndim == 1:
        return _lists(_spelt(values), [len(values)])[0].as_py()
    if values.ndim and len(values) and all(map(_is_numbers, values)):
        rows = _lists(_spelt(np.concatenate(values)), list(map(len, values)))
        return _lists(rows, [len(rows)])[0].as_py()
    return _json(_listed(values[()]))


def _is_numbers(row: object) -> bool:
    return isinstance(row, np.ndarray) and row.ndim == 1 and row.dtype.kind in "fiu"


def _spelt(numbers: np.ndarray) -> pa.Array:
    if numbers.dtype.kind == "f":
        numbers = np.where((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53), numbers, significant(numbers))
    return pa.array(numbers, mask=~np.isfinite(numbers)).cast(_TEXT).fill_null("null")


def _lists(cells: pa.Array, lengths: list[int]) -> pa.Array:
    opening, comma, closing, nothing = (pa.scalar(sign, _TEXT) for sign in ("[", ",", "]", ""))
    joined = pc.binary_join(pa.LargeListArray.from_arrays(np.cumsum([0, *lengths]), cells), comma)
    return pc.binary_join_element_wise(opening, joined, closing, nothing)


def _listed(value: Any) -> object:
    if isinstance(value, np.ndarray) and (value.dtype.kind not in "fO" or infer_dtype(value, skipna=False) == "string"):
        return value.tolist()
    if isinstance(value, np.ndarray | list | tuple):
        return [_listed(entry) for entry in value]
    if isinstance(value, float | np.floating):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value


def _packed(matrix: np.ndarray) -> list[dict[str, object]]:
    """Each row as steps up from its least value, so that the page unpacks only the rows that it draws."""
    dtype = np.dtype("<u2" if matrix.size < _COARSE_FROM else "u1")
    missing = np.iinfo(dtype).max
    packed: list[tuple[float, float, str]] = []
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = matrix[start : start + _ROWS_AT_ONCE].astype(float, order="C")
        rows[unknown := ~np.isfinite(rows)] = np.nan
        low, high = (np.nan_to_num(extreme.reduce(rows, axis=1)) for extreme in (np.fmin, np.fmax))
        # Whole numbers stay exact where they fit.
        exact = (high - low < missing) & ((rows == np.rint(rows)) | unknown).all(axis=1)
        step = np.where(exact, 1, (high - low) / (missing - 1))
        rows -= low[:, None]
        rows /= np.where(step > 0, step, 1)[:, None]
        rows[unknown] = missing
        texts = (base64.b64encode(codes).decode() for codes in np.rint(rows).astype(dtype))
        packed += zip(low.tolist(), step.tolist(), texts, strict=True)
    return [
        {"is": "Packed", "low": low, "step": step, "size": dtype.itemsize, "bytes": text} for low, step, text in packed
    ]
