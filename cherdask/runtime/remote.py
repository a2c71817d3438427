"""Running a graph on a `distributed` client."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any, cast

import dask
from dask.task_spec import Task
from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker
from distributed.client import FutureCancelledError
from fsspec import AbstractFileSystem

from cherdask.errors import InputError
from cherdask.runtime import code
from cherdask.runtime.checkpoints import Shelf, Workspace
from cherdask.runtime.frames import make_profiling_safe
from cherdask.runtime.storage import failing_as
from cherdask.runtime.tasks import Linker, Node
from cherdask.runtime.work import call_of, one_blas_thread

logger = logging.getLogger(__name__)

_SAME_VERSION = "Install the same cherdask for the scheduler, the workers and this command."


@dataclass(frozen=True)
class Run:
    """One computation, and what it demands of a worker."""

    suffix: str
    version: str
    modules: frozenset[str]
    filesystem: AbstractFileSystem | None
    lock_file: str | None


def run_on(client: Client, nodes: list[Node], workspace: Workspace | None, finished: Callable[[str], object]) -> Any:
    """The value of the first node. Calls `finished` with the key of each batch."""
    # Keys of its own keep a run apart from an interrupted one, and from other users of the scheduler.
    suffix = f"-{uuid.uuid4().hex[:8]}"
    place = (workspace.filesystem, workspace.lock_file) if workspace else (None, None)
    modules = {getattr(node.function, "__module__", "") for node in nodes}
    modules |= {type(node.args[0]).__module__ for node in nodes if node.kind == "share"}
    run = Run(suffix, code.CODE, frozenset(name for name in modules if name.startswith("cherdask.")), *place)
    _check_cluster(client, run)
    shelf = workspace.batches if workspace else None
    with ExitStack() as stack:
        graph, linked = {}, Linker(suffix)
        for node in nodes:
            call = _offer(client, node, run, workspace, stack) if node.kind == "share" else call_of(node, shelf)
            graph[node.key + suffix] = Task(node.key + suffix, _on_worker, run, *linked(call))
        watched = [nodes[0], *(node for node in nodes if node.kind == "batch")]
        # No data are in the graph, so only its number of tasks could set off that warning.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
            futures = client.get(graph, [node.key + suffix for node in watched], sync=False)
        stack.callback(_release, futures)
        for future in _done_before_first(client, futures):
            if future.status == "finished":
                finished(str(future.key).removesuffix(suffix))
            future.release()  # Or else the workers would hold every batch until the end.
        return _result(futures[0])


def _done_before_first(client: Client, futures: list[Future]) -> Iterator[Future]:
    """In the caller's thread, because a notebook shows another thread's output in another cell."""
    done: SimpleQueue[Future] = SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    while not (futures[0].done() and done.empty()):
        try:
            future = done.get(timeout=2)
        except Empty:
            _wait_for_a_worker(client)
        else:
            if future is not futures[0]:
                yield future


def _release(futures: list[Future]) -> None:
    """The scheduler cancels the tasks that nobody waits for."""
    for future in futures:
        future.release()


def _result(future: Future) -> Any:
    try:
        return future.result()
    except KilledWorker as error:
        raise ConnectionError(
            f"Workers died {error.allowed_failures + 1} times while running {error.task}. "
            "The usual cause is too little memory for each worker; their logs will tell."
        ) from error
    except FutureCancelledError as error:
        raise ConnectionError(f"The scheduler has gone away, or has cancelled the work ({error.reason}).") from error


def _wait_for_a_worker(client: Client) -> None:
    start, due = time.monotonic(), 1.0
    while not client.nthreads():
        if reason := getattr(client.cluster, "given_up", None):
            raise ConnectionError(f"{reason}\n")
        if (waited := time.monotonic() - start) >= due:
            due = waited + max(30, waited / 2)
            logger.warning(
                "Waiting for workers (%.0f s so far). If none is queued or starting, look in their logs.", waited
            )
        time.sleep(0.2)


def _check_cluster(client: Client, run: Run) -> None:
    """Workers that join later are checked by their first task."""
    _wait_for_a_worker(client)
    try:
        client.run_on_scheduler(_check_version, "The scheduler", run.version)
        answers = client.run(_prepare, run, on_error="return")
    except (ImportError, AttributeError) as error:
        raise InputError(f"The scheduler cannot load cherdask {run.version} ({error}). {_SAME_VERSION}") from error
    for address, error_there in answers.items():
        if isinstance(error_there, InputError):
            raise error_there
        if isinstance(error_there, ImportError | AttributeError):
            raise InputError(f"Worker {address} cannot load cherdask {run.version} ({error_there}). {_SAME_VERSION}")


def _check_version(who: str, wanted: str) -> None:
    if wanted != code.CODE:
        raise InputError(f"{who} has cherdask {code.CODE}, and this is {wanted}. {_SAME_VERSION}")


def _prepare(run: Run, dask_worker: Any) -> None:
    _prepare_once(run, dask_worker.address)


@lru_cache(maxsize=16)
def _prepare_once(run: Run, address: str) -> None:
    _check_version(f"Worker {address}", run.version)
    make_profiling_safe()
    if run.filesystem and run.lock_file:
        blind = f"Worker {address} cannot see {run.lock_file.rsplit('/', 2)[0]} ({{}})."
        remedy = "Choose a folder that all nodes share, or an S3 URL for which the workers have keys."
        with failing_as(InputError, f"{blind} {remedy}"):
            run.filesystem.info(run.lock_file)
    for module in sorted(run.modules):  # On all workers at once, rather than on each when its first task arrives.
        import_module(module)
    one_blas_thread()


def _on_worker(run: Run, function: Callable[..., Any], *args: Any) -> Any:
    _prepare(run, get_worker())
    return function(*args)


def _offer(client: Client, node: Node, run: Run, workspace: Workspace | None, stack: ExitStack) -> tuple[Any, ...]:
    """Put a share where it outlives any worker, outside the graph, and give the call that fetches it."""
    record = node.function(*node.args)
    if workspace:
        if node.key not in workspace.shared:
            workspace.inputs.put(node.key, record)
            workspace.shared.add(node.key)
        return _from_folder, workspace.inputs, node.key
    name = node.key + run.suffix
    stack.callback(_withdraw, client, name)
    try:
        client.register_plugin(_Held(record), name=name)
    except OSError:  # A worker left meanwhile. By now the scheduler knows.
        client.register_plugin(_Held(record), name=name)
    return _from_plugin, name


def _withdraw(client: Client, name: str) -> None:
    if client.status == "running":
        with suppress(Exception):  # A worker that is just joining or leaving must not cost the result.
            client.unregister_worker_plugin(name)


def _from_folder(shelf: Shelf, key: str) -> Any:
    if (record := shelf.get(key)) is None:
        raise OSError(f"{shelf.folder}/{key} was removed or damaged during the run.")
    return record


class _Held(WorkerPlugin):
    """The scheduler keeps a plugin, and hands it to every worker, also to those that join later."""

    def __init__(self, record: Any) -> None:
        self.record = record


def _from_plugin(name: str) -> Any:
    return cast(_Held, get_worker().plugins[name]).record
