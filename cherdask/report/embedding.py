"""A report's charts and tables as JSON, which assets/data.js reads."""

import base64
import json
import math
from typing import Any

import numpy as np
from pandas.api.types import infer_dtype

from cherdask.schema.rounding import significant

_ROWS_AT_ONCE = 64
_PACKED_FROM = 32  # columns; shorter rows are no smaller when packed
_COARSE_FROM = 4_000_000  # cells; past this, two bytes a value would make the file too large to send


def embedded(content: object) -> str:
    """`content`, and a `pool` that holds each of its arrays once. Safe inside a script element."""
    pool = _Pool()
    data = {"content": pool.plain(content), "pool": [_listed(values) for values in pool.arrays]}
    return json.dumps(data, separators=(",", ":"), allow_nan=False, check_circular=False).replace("<", "\\u003c")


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


def _listed(value: Any) -> object:
    """Numbers keep six digits. Whole arrays are converted at once, since a report may hold millions of values."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "f":
            return _packed(value) if value.ndim == 2 and value.shape[1] >= _PACKED_FROM else _rounded(value)
        if value.dtype.kind != "O" or infer_dtype(value, skipna=False) == "string":
            return value.tolist()
        return [_listed(entry) for entry in value]
    if isinstance(value, list | tuple):
        return [_listed(entry) for entry in value]
    if isinstance(value, float | np.floating):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value


def _rounded(values: np.ndarray) -> list[object]:
    known = np.isfinite(values)
    whole, listed = known & (values == np.rint(values)) & (np.abs(values) < 2**53), np.full(values.shape, None)
    listed[whole] = values[whole].astype(np.int64)
    listed[known & ~whole] = significant(values[known & ~whole])
    return listed.tolist()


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
