"""Refusing at once a job that could only run out of memory."""

import ctypes
import sys

import dask
import psutil
from dask.system import CPU_COUNT

from cherdask.errors import InputError
from cherdask.runtime.graph import active_client

_ALWAYS_FITS = 256 << 20


def check_memory(needed: float, what: str) -> None:
    """Refuse `needed` bytes in this process, if this machine, container or batch job cannot hold them."""
    if needed > _ALWAYS_FITS and needed > (limit := memory_here()):
        raise _too_large(what, needed, f"there are {limit / 1e9:,.1f} GB", "a machine with more memory")


def check_worker_memory(what: str, *, shared: float = 0, each_task: float = 0) -> None:
    """The same where tasks run: a worker holds `shared` bytes once, and `each_task` on each of its threads.

    Workers that have yet to join, or that state no limit, cannot be checked.
    """
    if (client := active_client()) is None:
        check_memory(shared + each_task * (dask.config.get("num_workers", None) or CPU_COUNT), what)
        return
    for worker in client.scheduler_info(n_workers=-1)["workers"].values():
        needed, limit = shared + each_task * worker["nthreads"], worker["memory_limit"]
        if limit and needed > limit:
            there = f"worker {worker['name']} has {limit / 1e9:,.1f} GB"
            raise _too_large(what, needed, there, "workers with more memory or fewer threads")


def memory_here() -> float:
    """The bytes that this process may use."""
    from distributed.system import memory_limit  # Slow to import, but it knows of cgroups.

    if sys.platform != "linux":
        return memory_limit()
    # `ulimit -v` and `-d` count all that is mapped, such as libraries and threads' stacks.
    process = psutil.Process()
    mapped = {psutil.RLIMIT_AS: process.memory_info().vms, psutil.RLIMIT_DATA: process.memory_info().data}
    left = [limit - used for kind, used in mapped.items() if (limit := process.rlimit(kind)[0]) >= 0]
    return min([memory_limit(), *left])


def _too_large(what: str, needed: float, there: str, remedy: str) -> InputError:
    return InputError(
        f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {there}. Use fewer features or samples, or {remedy}."
    )


def return_freed_memory() -> None:
    """glibc keeps freed blocks that small, lasting arrays lie between, so a long pass would grow without end."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
