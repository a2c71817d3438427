"""A report's charts and tables as compact JavaScript data."""

import base64
import json
from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from cherdask.report.charts import Chart, Heat, Points

_PACKED_FROM = 150  # points
_LEVELS, _MISSING = 254, 255


def embedded(content: object) -> str:
    """An object literal, safe inside a script element: JSON, but for NaN.

    It holds `content`; the `defaults` that its parts leave out; and a `pool` of the captions and long arrays,
    each held once, which the parts point to as {"pooled": place}.
    """
    encoder = _Encoder()
    # Encoding the content fills the two that follow it.
    data = {"content": content, "pool": encoder.pool, "defaults": encoder.defaults}
    return json.dumps(data, separators=(",", ":"), default=encoder.plain).replace("<", "\\u003c")


class _Encoder:
    def __init__(self) -> None:
        self.pool: list[object] = []
        self.places: dict[int | str, int] = {}
        self.defaults: dict[str, dict[str, object]] = {}

    def plain(self, value: Any) -> object:
        if isinstance(value, np.ndarray):
            return [float(f"{number:.6g}") for number in value.tolist()]
        if isinstance(value, np.generic):
            return value.item()
        kind = type(value).__name__
        if kind not in self.defaults:
            self.defaults[kind] = _defaults(type(value))
        defaults = self.defaults[kind]
        given = {name: each for name, each in vars(value).items() if each is not defaults.get(name, MISSING)}
        if isinstance(value, Points) and len(value.x) >= _PACKED_FROM:
            given |= {"x": self._pooled(value.x), "y": self._pooled(value.y)}
        elif isinstance(value, Heat):
            given["values"] = _packed(value.values)
        elif isinstance(value, Chart):
            given["caption"] = self._pooled(value.caption)
        return given | {"is": kind}

    def _pooled(self, value: np.ndarray | str) -> dict[str, int]:
        key = value if isinstance(value, str) else id(value)
        if key not in self.places:
            self.places[key] = len(self.pool)
            self.pool.append(value if isinstance(value, str) else _packed(value))
        return {"pooled": self.places[key]}


def _defaults(kind: type) -> dict[str, object]:
    return {field.name: field.default for field in fields(kind) if field.default is not MISSING}


def _packed(values: np.ndarray) -> dict[str, object]:
    """A byte for each value, which places it to 0.2% of the range: about a pixel."""
    low, high = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
    step = (high - low) / _LEVELS or 1
    codes = np.where(np.isnan(values), _MISSING, np.rint((values - low) / step)).astype(np.uint8)
    return {"low": low, "step": step, "bytes": base64.b64encode(codes.tobytes()).decode()}
