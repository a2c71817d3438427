"""Running a graph in this process, without importing `distributed`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import dask
from dask.callbacks import Callback
from dask.system import CPU_COUNT
from dask.task_spec import Task
from dask.threaded import get as get_on_threads

from cherdask.runtime.checkpoints import Shelf
from cherdask.runtime.tasks import Linker, Node
from cherdask.runtime.work import call_of


def run_here(get: Callable[..., Any], nodes: list[Node], shelf: Shelf | None, finished: Callable[[str], object]) -> Any:
    """The value of the first node, by one of Dask's local schedulers. Calls `finished` with each key."""
    graph, linked = {}, Linker()
    for node in nodes:
        function, *args = call_of(node, shelf)
        graph[node.key] = Task(node.key, function, *linked(args))
    options: dict[str, Any] = {"callbacks": [*Callback.active, (None, None, None, lambda key, *_: finished(key), None)]}
    with ExitStack() as stack:
        if get is get_on_threads:
            # Leaving the pool waits for running tasks, so that none goes on writing after an interrupt.
            threads = dask.config.get("num_workers", None) or CPU_COUNT
            options["pool"] = stack.enter_context(ThreadPoolExecutor(threads))
        return get(graph, nodes[0].key, **options)
