import gc
import sys

import pytest

from cherdask.runtime.frames import make_profiling_safe


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="Later Pythons never collect garbage inside that call.")
def test_no_garbage_is_collected_while_the_threads_frames_are_listed(monkeypatch):
    monkeypatch.setattr(sys, "_current_frames", gc.isenabled)
    make_profiling_safe.__wrapped__()
    assert (sys._current_frames(), gc.isenabled()) == (False, True)
