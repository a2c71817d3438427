"""What happens around a task's function, in whichever process runs it."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cherdask.runtime.checkpoints import Shelf
from cherdask.runtime.records import map_arrays
from cherdask.runtime.tasks import Node


def one_blas_thread() -> threadpool_limits:
    """Dask already fills the cores, and sums split among BLAS threads would depend on their number."""
    import_module("scipy.linalg")  # It brings the BLAS that kernels call, and only a loaded one can be limited.
    return threadpool_limits(1)


def call_of(node: Node, shelf: Shelf | None) -> tuple[Any, ...]:
    """The function that computes the node, followed by its arguments."""
    if node.kind == "batch":
        return (_run_batch, shelf, node.key, node.function, *node.args)
    return (node.function, *node.args)


def _run_batch(shelf: Shelf | None, key: str, function: Callable[..., Any], *args: Any) -> Any:
    if shelf and (kept := shelf.get(key)) is not None:
        return kept
    # The order of a later sum follows the layout, so a fresh result gets that of one read back or sent.
    record = map_arrays(lambda values: np.asarray(values, order="C"), function(*args))
    if shelf:
        shelf.put(key, record)
    return record
