"""Every fault on both methods: each must end in the undisturbed result. The full disk needs root.

python benchmarks/faults.py [--moments 20]
"""

import argparse
import os
import random
import sys
import tempfile
import time
from pathlib import Path

from common import TESTS

sys.path.insert(0, str(TESTS / "clusters"))

import trials


def faults(seconds, moments):
    """Each fault's name, its function in `trials`, and that function's own arguments."""
    yield "one worker killed", trials.kill_workers, 1
    yield "all workers killed", trials.kill_workers, 2
    yield "a checkpoint cut short", trials.kill_driver_and_cut_a_checkpoint
    if os.geteuid() == 0:
        for kilobytes in (4, 24, 100):
            yield f"a disk of {kilobytes} kB", trials.fill_disk, kilobytes
    draws = random.Random(0)
    for moment in sorted(draws.uniform(0, seconds) for _ in range(moments)):
        yield f"driver killed at {moment:.2f} s of {seconds:.2f}", trials.kill_driver_after, moment


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moments", type=int, default=20, help="How often to kill each method's driver.")
    moments = parser.parse_args().moments
    for method in trials.METHODS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            trial = trials.prepare(method, folder)
            start = time.monotonic()
            trial.finish(trial.start(folder / "timed"), folder / "timed")
            for number, (fault, inflict, *args) in enumerate(faults(time.monotonic() - start, moments)):
                inflict(trial, folder / str(number), *args)
                print(f"{method}, {fault}: identical", flush=True)


if __name__ == "__main__":
    main()
