"""Records: what tasks hand each other, and their form as plain arrays.

A record is a frozen dataclass. Its fields hold numeric arrays, plain values, or further records, which may sit in
tuples, lists and dicts.
"""

import io
import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

_OUTLINE = "outline"


def parts_of(record: Any) -> dict[Any, Any] | None:
    """What a record or container holds, by name or position. None for an array or plain value."""
    if is_dataclass(record):
        return {each.name: getattr(record, each.name) for each in fields(record)}
    if isinstance(record, tuple | list):
        return dict(enumerate(record))
    return record if isinstance(record, dict) else None


def map_leaves(function: Callable[..., Any], *records: Any) -> Any:
    """A record like these, of `function` applied to their corresponding arrays and plain values."""
    every: list[Any] = [parts_of(record) for record in records]
    if every[0] is None:
        return function(*records)
    mapped = ((name, map_leaves(function, *(parts[name] for parts in every))) for name in every[0])
    return _built(type(records[0]), mapped)


def map_arrays(function: Callable[[np.ndarray], np.ndarray], record: Any) -> Any:
    return map_leaves(lambda leaf: function(leaf) if isinstance(leaf, np.ndarray) else leaf, record)


def flattened(record: Any) -> tuple[str, list[np.ndarray]]:
    """The record's structure and plain values as JSON, and its arrays."""
    arrays: list[np.ndarray] = []
    return json.dumps(_outline(record, arrays)), arrays


def pack(record: Any) -> bytes:
    """The record in NumPy's own format, never pickled."""
    outline, arrays = flattened(record)
    if any(values.dtype.hasobject for values in arrays):
        raise TypeError(f"Only numeric arrays can be kept, and this {type(record).__name__} holds others.")
    content = io.BytesIO()
    np.savez(content, *arrays, outline=np.frombuffer(outline.encode(), np.uint8))
    return content.getvalue()


def unpack(content: bytes | memoryview) -> Any:
    """The packed record. Reading imports nothing, and runs no code of the classes that it names."""
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        return _rebuilt(json.loads(stored[_OUTLINE].tobytes()), stored)


def _outline(value: Any, arrays: list[np.ndarray]) -> Any:
    """Not a closure, whose cycle would hold the arrays until the next garbage collection."""
    if (parts := parts_of(value)) is not None:
        kind = type(value)
        return [kind.__module__, kind.__name__, [[name, _outline(part, arrays)] for name, part in parts.items()]]
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        return {"array": len(arrays) - 1, "scalar": isinstance(value, np.generic)}
    return value


def _rebuilt(outline: Any, stored: Any) -> Any:
    if isinstance(outline, dict):
        values = stored[f"arr_{outline['array']}"]
        return values[()] if outline["scalar"] else values
    if isinstance(outline, list):
        module, name, parts = outline
        return _built(vars(sys.modules[module])[name], ((key, _rebuilt(part, stored)) for key, part in parts))
    return outline


def _built(kind: Any, parts: Iterable[tuple[Any, Any]]) -> Any:
    if kind is dict:
        return dict(parts)
    if is_dataclass(kind):
        record: Any = object.__new__(kind)  # type: ignore[arg-type]
        for name, part in parts:
            object.__setattr__(record, name, part)
        return record
    values = [part for _, part in parts]
    return values if kind is list else tuple.__new__(kind, values)
