"""The pieces that both methods build their Dask graphs from."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed, delayed
from dask.tokenize import tokenize
from threadpoolctl import threadpool_limits

Arrays = dict[str, np.ndarray]

_FAN_IN = 8


def fingerprint(arrays: Mapping[str, np.ndarray]) -> str:
    """A digest of the arrays' names, shapes and contents."""
    digest = hashlib.sha256()
    for name, values in sorted(arrays.items()):
        digest.update(repr((name, values.shape)).encode())
        text = values.dtype.kind in "OUT"
        digest.update(repr(values.tolist()).encode() if text else np.ascontiguousarray(values).data)
    return digest.hexdigest()[:32]


def share(name: str, arrays: Arrays) -> Delayed:
    """Numeric inputs that many tasks read. Each worker gets them once."""
    return delayed(arrays, name=f"{name}-{fingerprint(arrays)}", traverse=False)


def step(name: str, function: Callable[..., Any], *args: Any) -> Delayed:
    """A quick task. Its key follows from its arguments: other tasks, or small plain values."""
    return delayed(function)(*args, dask_key_name=f"{name}-{tokenize(function.__qualname__, args)}")


def batch(name: str, function: Callable[..., Arrays], *args: Any) -> Delayed:
    """A task of real work, which progress counts and a checkpoint keeps. It returns numeric arrays."""
    return step(name, function, *args)


def reduce(name: str, merge: Callable[..., Any], parts: Sequence[Delayed]) -> Delayed:
    """A tree of `merge(*parts)` calls that keeps the parts' order."""
    while True:
        parts = [step(name, merge, *parts[start : start + _FAN_IN]) for start in range(0, len(parts), _FAN_IN)]
        if len(parts) == 1:
            return parts[0]


def compute(label: str, *tasks: Any) -> tuple[Any, ...]:
    """Run tasks on the active client, or else on threads, with `label` on the progress bar."""
    with threadpool_limits(1):
        return dask.compute(*tasks)
