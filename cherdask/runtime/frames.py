"""Keeping Dask's profilers from freezing a worker on Python 3.11.

There, `sys._current_frames` can start a garbage collection while it holds the lock on the list of threads. If a task
starts a thread meanwhile, as zarr does, each waits for the other for ever.
"""

import gc
import sys
import threading
from functools import cache
from types import FrameType


@cache
def make_profiling_safe() -> None:
    if sys.version_info >= (3, 12):
        return
    current_frames, one_at_a_time = sys._current_frames, threading.RLock()

    def without_collection() -> dict[int, FrameType]:
        with one_at_a_time:
            collecting = gc.isenabled()
            gc.disable()
            try:
                return current_frames()
            finally:
                if collecting:
                    gc.enable()

    sys._current_frames = without_collection
