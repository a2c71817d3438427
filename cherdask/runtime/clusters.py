"""From the options `--cluster` and `--workers` to the place where tasks run."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import dask
from dask.system import CPU_COUNT

from cherdask.errors import InputError
from cherdask.runtime.address_space import affordable_threads

if TYPE_CHECKING:
    from distributed import Client, LocalCluster

logger = logging.getLogger(__name__)

# A dashboard has no login, even where the cluster uses TLS.
LOOPBACK = "127.0.0.1:0"

_LOCAL_SETTINGS = {
    # By default Dask gives up on a killed worker that is not back within 15 s, and the run would hang.
    "distributed.deploy.lost-worker-timeout": "365 days",
    # Dask's 64 kB would have each batch give its working memory back, and fault it in again page by page.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
}


@contextmanager
def cluster_session(cluster: str | None, workers: int | None) -> Iterator[None]:
    """Run the block's tasks on `workers` cores of `cluster`, and stop whatever was started for them.

    `cluster` is None for threads, "local" for processes, a scheduler's address, or a dask-jobqueue YAML file.
    """
    with ExitStack() as stack:
        if cluster is None:
            wanted = workers or dask.config.get("num_workers", None) or CPU_COUNT
            if (threads := affordable_threads(wanted)) < wanted:
                logger.warning("`ulimit -v` leaves room for %d of the %d threads.", threads, wanted)
            stack.enter_context(dask.config.set(num_workers=threads))
        elif cluster == "local" or Path(cluster).suffix.lower() in (".yaml", ".yml"):
            _start(cluster, workers, stack)
        else:
            stack.enter_context(_connect(cluster, workers))
        yield


def _start(cluster: str, workers: int | None, stack: ExitStack) -> None:
    from distributed import Client

    from cherdask.runtime.jobqueue import queued_cluster

    stack.enter_context(_unwind_when_terminated())
    started = stack.enter_context(
        _local_cluster(workers or CPU_COUNT)
        if cluster == "local"
        else queued_cluster(Path(cluster), workers, dashboard=LOOPBACK)
    )
    stack.enter_context(Client(started))
    logger.info("Dashboard: http://127.0.0.1:%d/status", started.scheduler_info["services"]["dashboard"])


@contextmanager
def _local_cluster(cores: int) -> "Iterator[LocalCluster]":
    from distributed import LocalCluster
    from distributed.deploy.utils import nprocesses_nthreads

    processes, threads = nprocesses_nthreads(cores)
    with (
        dask.config.set(_LOCAL_SETTINGS),
        LocalCluster(
            n_workers=processes,
            threads_per_worker=threads,
            host="127.0.0.1",
            security=True,  # Loopback is open to every user of a shared machine.
            dashboard_address=LOOPBACK,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _connect(address: str, workers: int | None) -> "Client":
    from distributed import Client

    if ":" not in address:
        raise InputError(
            f"--cluster {address!r} is not understood. Give 'local', a scheduler's address such as "
            "tls://node1:8786, or a dask-jobqueue file whose name ends in .yaml."
        )
    if workers:
        logger.warning("--workers has no effect here: all workers of the scheduler at %s are used.", address)
    try:
        client = Client(address)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot connect to a Dask scheduler at {address} ({error}). Check the address and, for TLS, "
            "the keys in Dask's settings under distributed.comm.tls."
        ) from error
    logger.info("Dashboard: %s", client.dashboard_link)
    return client


@contextmanager
def _unwind_when_terminated() -> Iterator[None]:
    """Treat `kill` and a closed terminal like Ctrl-C, so that no job outlives the command."""

    def leave(number: int, frame: object) -> NoReturn:
        raise SystemExit(128 + number)

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signal.Signals:
                if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                    stack.callback(signal.signal, number, signal.signal(number, leave))
        yield
