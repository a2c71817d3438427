"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name

from cherdask.runtime.code import digest_of


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a serial function that releases the GIL, and keep the machine code between runs.

    It may call kernels and use constants of its own file, and of the files named kernel*.py beside it.
    `fastmath` is not offered: numba optimises a callee anew inside each caller, and which copy runs depends on what
    was compiled and what came from the cache, so results would differ from run to run.
    """

    def compile_function(function: Callable[..., Any]) -> Any:
        compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=False, **options)(function)
        name = function.__qualname__
        function.__qualname__ = f"{name}_{_cache_tag(Path(function.__code__.co_filename).parent)}"
        with suppress(RuntimeError):  # With no writable folder there is no cache, and each process compiles.
            compiled.enable_caching()
        function.__qualname__ = name
        return compiled

    return compile_function


@cache
def _cache_tag(folder: Path) -> str:
    """numba names its cache files after the function, and this tag parts what it would confuse.

    It misses edits to callees in other files. And unlike processors that compile at once can take the same file,
    so that one of them later loads the other's machine code.
    """
    sources = [*sorted(folder.glob("kernel*.py")), Path(__file__), Path(__file__).with_name("simd.py")]
    return f"{get_host_cpu_name()}_{digest_of(sources)}".replace("-", "_")


# A kernel that allocates nothing can do without reference counting: callers pass all memory in.
entry = kernel(_nrt=False)
# A part of a kernel: always inlined, and not callable from Python.
step = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True)
