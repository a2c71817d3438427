"""Both methods as real commands, and the faults that they must survive, here and in benchmarks/faults.py."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import xarray as xr
from sandbox import stop, until

import cherdask
from cherdask.io.catalogs import write_catalog
from cherdask.simulate.catalogs import simulate_catalog
from cherdask.simulate.screens import plant_responses, simulate_features

CHERDASK = Path(sys.executable).with_name("cherdask")
METHODS = ["fit", "signatures"]


@dataclass(frozen=True)
class Trial:
    """A command with a few seconds of work in many batches, and the folder of its undisturbed result."""

    method: str
    source: Path
    options: tuple[str, ...]
    expected: Path

    def command(self, out, *options, source=None):
        return [CHERDASK, self.method, source or self.source, *self.options, "--out", out, *options]

    def start(self, out, *options):
        with Path(f"{out}.log").open("a") as log:
            return subprocess.Popen(self.command(out, *options), stderr=log)

    def finish(self, process, out):
        try:
            assert process.wait(300) == 0, Path(f"{out}.log").read_text()
        finally:
            stop(process)
        self.check(out)

    def check(self, out):
        """The same files, the same bytes in the tables, the same values in the store, and no leftovers."""
        assert {path.name for path in out.iterdir()} == {path.name for path in self.expected.iterdir()}
        for table in self.expected.glob("*.?sv"):
            assert (out / table.name).read_bytes() == table.read_bytes(), table.name
        xr.testing.assert_equal(cherdask.load(out / "result.zarr"), cherdask.load(self.expected / "result.zarr"))


def prepare(method, folder):
    if method == "fit":
        source, options = folder / "screen.zarr", ("--context", "tissue")
        features = simulate_features(samples=200, genes=1200)
        cherdask.save(plant_responses(features, families=4, family_size=4)[0], source)
    else:
        source, options = folder / "catalog.tsv", ("--runs", "1000")
        write_catalog(simulate_catalog(groups=14, samples_per_group=3, mutations=100)[0], source)
    trial = Trial(method, source, options, folder / method)
    trial.finish(trial.start(trial.expected), trial.expected)
    return trial


def kept_batches(out):
    return list(out.glob(".cherdask/batches/*/*"))


def await_batches(process, out, count=2):
    until(lambda: process.poll() is not None or len(kept_batches(out)) >= count, "checkpoints", 200)
    assert process.poll() is None, "The command ended before the fault."


def kill_workers(trial, out, count):
    process = trial.start(out, "--cluster", "local", "--workers", "2")
    await_batches(process, out)
    workers = [child for child in psutil.Process(process.pid).children() if "spawn_main" in str(child.cmdline())]
    assert len(workers) == 2
    for worker in workers[:count]:
        worker.kill()
    trial.finish(process, out)


def kill_driver_and_cut_a_checkpoint(trial, out):
    process = trial.start(out)
    await_batches(process, out, 3)
    stop(process)
    assert not (out / "result.zarr").exists()
    checkpoint = max(kept_batches(out), key=lambda path: path.stat().st_size)
    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    trial.finish(trial.start(out), out)
    assert "resuming" in Path(f"{out}.log").read_text()


def kill_driver_after(trial, out, seconds):
    """If result.zarr is there, the result must be whole. If not, a rerun must make it so."""
    process = trial.start(out)
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        stop(process)
    if (out / "result.zarr").exists():
        shutil.rmtree(out / ".cherdask", ignore_errors=True)
        trial.check(out)
    else:
        trial.finish(trial.start(out), out)


_FULL_DISK = """
disk=$1 size=$2 && shift 2
mount -t tmpfs -o size=$size tmpfs "$disk" || exit 1
"$@" 2> "$disk.error"
test $? != 0 && test ! -e "$disk/out/result.zarr" || exit 1
mount -o remount,size=100m "$disk" && "$@" && cp -r "$disk/out" "$disk.out"
"""


def fill_disk(trial, disk, kilobytes):
    """Run on a small disk of the trial's own, then enlarge it and run again. Needs root."""
    disk.mkdir()
    script = ["unshare", "--mount", "sh", "-c", _FULL_DISK, "sh", disk, f"{kilobytes}k"]
    done = subprocess.run([*script, *trial.command(disk / "out")], capture_output=True, text=True, timeout=300)
    error = Path(f"{disk}.error").read_text()
    assert done.returncode == 0, error + done.stderr
    assert "No space left on device" in error.splitlines()[-1]
    assert "Traceback" not in error
    trial.check(Path(f"{disk}.out"))
