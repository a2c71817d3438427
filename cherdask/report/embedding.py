"""A report's charts and tables as JSON, which assets/data.js reads."""

import base64
import json
import math
from typing import Any

import numpy as np

_PACKED_FROM = 32  # columns; shorter rows are no smaller when packed
_COARSE_FROM = 4_000_000  # cells; past this, two bytes a value would make the file too large to send


def embedded(content: object) -> str:
    """`content`, and a `pool` that holds each of its arrays once. Safe inside a script element."""
    pool = _Pool()
    data = {"content": pool.plain(content), "pool": [_listed(values) for values in pool.arrays]}
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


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
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "f" and value.ndim == 2 and value.shape[1] >= _PACKED_FROM:
            return _packed(value)
        if value.dtype.kind in "biuU":
            return value.tolist()
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_listed(entry) for entry in value]
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() else float(f"{value:.6g}")
    return value


def _packed(matrix: np.ndarray) -> list[dict[str, object]]:
    """Each row as steps up from its least value, so that the page unpacks only the rows that it draws."""
    dtype = np.dtype("<u2" if matrix.size < _COARSE_FROM else "u1")
    missing, rows = np.iinfo(dtype).max, []
    for row in matrix:
        known = np.isfinite(row)
        values = row[known].astype(float)
        low, span = (values.min(), np.ptp(values)) if len(values) else (0, 0)
        # Whole numbers stay exact where they fit.
        step = span / (missing - 1) if span >= missing or (values != np.rint(values)).any() else 1
        codes = np.full(len(row), missing, dtype)
        codes[known] = np.rint((values - low) / (step or 1))
        text = base64.b64encode(codes.tobytes()).decode()
        rows.append({"is": "Packed", "low": float(low), "step": float(step), "size": dtype.itemsize, "bytes": text})
    return rows
