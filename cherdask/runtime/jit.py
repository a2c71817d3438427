"""The one way that kernels are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a serial function that releases the GIL, and keep the machine code between runs.

    numba's cache misses edits to callees in other files, so kernels that call each other share a file.
    """

    def compile_function(function: Callable[..., Any]) -> Any:
        compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # With no writable folder there is no cache, and each process compiles for itself.
        with suppress(RuntimeError):
            cache = FunctionCache(function)
            impl = cache._impl
            cache._cache_file = _FilePerEntry(
                cache.cache_path, impl.filename_base, impl.locator.get_source_stamp()
            )
            compiled._cache = cache
        return compiled

    return compile_function


class _FilePerEntry(IndexDataCacheFile):
    """Names each cache file after what it holds.

    numba numbers the files through a shared index. Workers that compile at once, for other argument types or
    processors, can take the same number, and later runs then load the wrong machine code.
    """

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs only the cache.
            self._save_data(self._name_of(key), data)

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            return self._load_data(self._name_of(key))
        return None

    def _name_of(self, key: Any) -> str:
        digest = hashlib.sha256(repr((self._version, self._source_stamp, key)).encode())
        return self._data_name(int(digest.hexdigest()[:16], 16))
