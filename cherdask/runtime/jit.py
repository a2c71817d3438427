"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a serial function that releases the GIL, and keep the machine code between runs.

    numba's cache misses edits to callees in other files, so kernels that call each other share a file.
    """

    def compile_function(function: Callable[..., Any]) -> Any:
        return numba.njit(nogil=True, cache=True, error_model="numpy", **options)(function)

    return compile_function
