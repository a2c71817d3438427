import subprocess
import sys

import pytest

from cherdask.runtime.jit import kernel

CALLER = """
from cherdask.runtime.jit import kernel
from kernel_part import part

@kernel()
def whole(value):
    return part(value)

print(whole(3), sum(whole.stats.cache_hits.values()))
"""
CALLEE = "from cherdask.runtime.jit import step\n@step\ndef part(value):\n    return value + {}\n"


def test_machine_code_is_kept_until_a_callee_in_another_file_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    for added, expected in ((1, b"4 0"), (1, b"4 1"), (10, b"13 0")):
        (tmp_path / "kernel_part.py").write_text(CALLEE.format(added))
        assert subprocess.check_output([sys.executable, tmp_path / "caller.py"]).strip() == expected


def test_arithmetic_that_rounds_otherwise_once_cached_is_refused():
    with pytest.raises(TypeError, match="fastmath"):
        kernel(fastmath=True)(lambda value: value)
