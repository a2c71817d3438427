import subprocess
import sys

KERNELS = """
import sys
import numpy as np
from cherdask.runtime.jit import kernel

@kernel()
def total(values):
    return values.sum()

print(*[total(np.arange(5, dtype=name)) for name in sys.argv[1:]], sum(total.stats.cache_hits.values()))
"""
TYPES = ["float64", "int16", "float32"]


def test_processes_that_compile_at_once_fill_one_sound_cache(tmp_path):
    script = tmp_path / "kernels.py"
    script.write_text(KERNELS)
    together = [subprocess.Popen([sys.executable, script, name], stdout=subprocess.PIPE) for name in TYPES]
    assert [process.communicate()[0].split()[0] for process in together] == [b"10.0", b"10", b"10.0"]
    assert subprocess.check_output([sys.executable, script, *TYPES]).split() == [b"10.0", b"10", b"10.0", b"3"]

    script.write_text(KERNELS.replace("values.sum()", "values.max()"))
    assert subprocess.check_output([sys.executable, script, "int16"]).split() == [b"4", b"0"]
