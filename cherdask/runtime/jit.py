"""The one way that kernels are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a serial function that releases the GIL, and keep the machine code between runs."""

    def compile_function(function: Callable[..., Any]) -> Any:
        compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # With no writable folder there is no cache, and each process compiles for itself.
        with suppress(RuntimeError):
            kept = FunctionCache(function)
            stamp = _sources_digest(Path(function.__code__.co_filename))
            kept._cache_file = _FilePerEntry(kept.cache_path, kept._impl.filename_base, stamp)
            compiled._cache = kept
        return compiled

    return compile_function


@cache
def _sources_digest(source: Path) -> str:
    """Of all that a kernel may call. numba's own stamp misses edits to callees in other files."""
    files = [source, *sorted(source.parent.glob("kernel*.py")), Path(__file__), Path(__file__).with_name("simd.py")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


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


# A kernel that allocates nothing can do without reference counting: callers pass all memory in.
entry = kernel(_nrt=False)
# A part of a kernel: always inlined, and not callable from Python.
step = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True)
# A part that is given other parts to call. It is pasted in before typing, so its callers can still be cached.
outline = kernel(inline="always")
