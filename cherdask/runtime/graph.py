"""The pieces that all methods build their Dask graphs from."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import dask
import numpy as np
from dask.base import get_scheduler, named_schedulers
from dask.delayed import Delayed
from dask.tokenize import tokenize

from cherdask.runtime import checkpoints
from cherdask.runtime.local import run_here
from cherdask.runtime.progress import progress
from cherdask.runtime.records import flattened, map_arrays, map_leaves
from cherdask.runtime.tasks import Kind, Node, ancestry
from cherdask.runtime.work import one_blas_thread

BATCH_SECONDS = 1.0

_SUMS_AT_ONCE, _JOINED_AT_ONCE = 8, 32
_PIECES = 8  # More would spread a little sooner, but each is one more input of every task.

Record = TypeVar("Record")


def fingerprint(record: Any) -> str:
    """A digest of a record's names and values, and its arrays' shapes, types and contents."""
    outline, arrays = flattened(dict(sorted(record.items())) if isinstance(record, dict) else record)
    digest = hashlib.sha256(outline.encode())
    for values in arrays:
        text = values.dtype.kind in "OUT"
        digest.update(repr((values.shape, "text" if text else values.dtype.str)).encode())
        digest.update(repr(values.tolist()).encode() if text else np.ascontiguousarray(values).data)
    return digest.hexdigest()[:32]


def share(name: str, record: Any) -> Delayed:
    """A record that many tasks read, and none changes. Each worker gets it once."""
    # A strided view would reach workers in another layout, and so be summed in another order.
    packed = map_arrays(lambda values: values if values.flags.forc else values.copy(), record)
    return Node(f"{name}-{fingerprint(packed)}", "share", _same, (packed,))


def step(name: str, function: Callable[..., Any], *args: Any) -> Delayed:
    """A quick task. Its key follows from its arguments: other tasks, or small plain values."""
    return _node(name, "step", function, args)


def batch(name: str, function: Callable[..., Any], *args: Any) -> Delayed:
    """A task of real work, which progress counts and a checkpoint keeps. It returns a record."""
    return _node(name, "batch", function, args)


def inline(function: Callable[..., Any], *args: Any) -> Delayed:
    """No task, but a trivial call, which each task that needs it makes for itself."""
    return _node("inline", "inline", function, args)


def piecewise(name: str, parts: Sequence[Delayed]) -> Delayed:
    """The list of large results, for many tasks to read. Workers pass on each piece while they fetch the others."""
    bounds = spans(range(len(parts)), -(-len(parts) // _PIECES))
    return inline(_chained, *(step(name, list, list(parts[each.start : each.stop])) for each in bounds))


def reduce(name: str, merge: Callable[..., Any], parts: Sequence[Delayed], at_once: int = _SUMS_AT_ONCE) -> Delayed:
    """A tree of `merge(*parts)` calls that keeps the parts' order."""
    while len(parts) > at_once:
        parts = [step(name, merge, *parts[start : start + at_once]) for start in range(0, len(parts), at_once)]
    return step(name, merge, *parts)


def concatenate(*parts: Record) -> Record:
    """One record of the parts' arrays, joined along their first axis. Other values are the first part's."""
    return map_leaves(lambda *leaves: np.concatenate(leaves) if np.ndim(leaves[0]) else leaves[0], *parts)


def gather(parts: Sequence[Delayed]) -> Delayed:
    """The parts' arrays, joined in order."""
    return reduce("gather", concatenate, parts, _JOINED_AT_ONCE)


def spans(units: range, size: int) -> list[range]:
    """The units in nearly equal spans of at most `size`."""
    count, parts = len(units), -(-len(units) // size)
    return [units[count * part // parts : count * (part + 1) // parts] for part in range(parts)]


def batch_size(seconds_each: float) -> int:
    """The units of work in a batch. The estimate follows the data's shape, never the clock or the workers."""
    return max(1, int(BATCH_SECONDS / seconds_each))


def compute(label: str, *tasks: Any) -> tuple[Any, ...]:
    """Run tasks on the active client, or else on threads, with `label` on the progress bar."""
    nodes = ancestry(Node("collect", "step", tuple, (list(tasks),)))
    workspace = checkpoints.active.get()
    batches = {node.key for node in nodes if node.kind == "batch"}
    to_do = batches - workspace.batches.keys() if workspace else batches
    with one_blas_thread(), progress(label, total=len(batches), done=len(batches) - len(to_do)) as advance:

        def finished(key: str) -> None:
            if key in to_do:
                advance()

        if (client := active_client()) is None:
            return run_here(_scheduler(), nodes, workspace.batches if workspace else None, finished)
        from cherdask.runtime.remote import run_on

        return run_on(client, nodes, workspace, finished)


def active_client() -> Any:
    """The `distributed` client that `compute` would use, or None."""
    return getattr(_scheduler(), "__self__", None)


def _chained(*pieces: list[Record]) -> list[Record]:
    return [part for piece in pieces for part in piece]


def _same(record: Record) -> Record:
    return record


def _node(name: str, kind: Kind, function: Callable[..., Any], args: tuple[Any, ...]) -> Node:
    # A function's name identifies it only at the top of a module. Elsewhere, what it has captured counts too.
    qualified = getattr(function, "__qualname__", "<")
    identity = function if "<" in qualified or "." in qualified else (function.__module__, qualified)
    return Node(f"{name}-{tokenize(identity, args, ensure_deterministic=True)}", kind, function, args)


def _scheduler() -> Any:
    """Dask's own choice imports `distributed`, which is slow. No client can exist before that import."""
    if "distributed" in sys.modules:
        return get_scheduler() or named_schedulers["threads"]
    chosen = dask.config.get("scheduler", None) or "threads"
    return named_schedulers.get(chosen) or get_scheduler()
