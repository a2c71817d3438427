"""Living under `ulimit -v`, which counts memory that is only reserved. Past it, native libraries abort the process.

This module must not import them.
"""

import math
import os
import sys

from cherdask.errors import InputError

_LIBRARIES = 1e9  # A small job on one thread maps 0.8 GB, and compiling takes more.
_EACH_THREAD = 0.1e9  # its stack, and a buffer in each of two BLAS libraries
_ARENA_MAX = -8  # glibc's number for this setting


def spare_address_space() -> None:
    """Before the libraries load, keep them from reserving whatever a limit leaves. Refuse a limit that is too low."""
    if (limit := _limit()) == math.inf:
        return
    if limit < _LIBRARIES:
        raise InputError(
            f"cherdask needs {_LIBRARIES / 1e9:.1f} GB of virtual memory to start, and `ulimit -v` allows "
            f"{limit / 1e9:.1f} GB. Raise that limit, or the batch job's memory."
        )
    import ctypes

    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Its own takes a gigabyte.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_ARENA_MAX, 1)  # Otherwise each thread reserves 64 MB.


def affordable_threads(wanted: int) -> int:
    """As many as leave half of the free address space to the data."""
    return int(max(1, min(wanted, (_limit() - _LIBRARIES) / 2 / _EACH_THREAD)))


def _limit() -> float:
    if sys.platform != "linux":
        return math.inf
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return math.inf if limit < 0 else limit
