"""A few of the faults in benchmarks/faults.py, and a read-only installation."""

import shutil
import signal
from pathlib import Path

import trials

import cherdask


def test_a_killed_driver_and_a_checkpoint_cut_short(trial, tmp_path):
    trials.kill_driver_and_cut_a_checkpoint(trial("fit"), tmp_path / "out")


def test_all_workers_killed(trial, tmp_path):
    trials.kill_workers(trial("signatures"), tmp_path / "out", 2)


def test_ctrl_c_keeps_the_work_and_says_so(trial, tmp_path):
    out = tmp_path / "out"
    process = trial("signatures").start(out, "--workers", "1")
    trials.await_batches(process, out)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert "the same command carries on" in (tmp_path / "out.log").read_text()
    assert trials.kept_batches(out)
    assert not list(out.glob(".cherdask/lock-*"))


def test_a_full_disk(trial, tmp_path, root):
    trials.fill_disk(trial("signatures"), tmp_path / "disk", 24)


READ_ONLY = """
mount --bind -o ro install install && mount --bind -o ro home home || exit 1
python -c "import cherdask; print(cherdask.__file__)" && exec "$@"
"""


def test_a_read_only_install_and_home(trial, sandbox):
    folder, signatures = sandbox.folder, trial("signatures")
    package = Path(cherdask.__file__).parent
    shutil.copytree(package, folder / "install/cherdask", ignore=shutil.ignore_patterns("*.nb?"))
    (folder / "home").mkdir()
    env = {"PYTHONPATH": str(folder / "install"), "HOME": str(folder / "home"), "NUMBA_CACHE_DIR": ""}
    env |= {f"XDG_{kind}_HOME": env["HOME"] for kind in ("CACHE", "CONFIG")}
    command = signatures.command("out", "--cluster", "local", "--workers", "1")
    done = sandbox.run("unshare", "--mount", "sh", "-c", READ_ONLY, "sh", *command, env=env)
    assert done.stdout.startswith(str(folder / "install"))
    signatures.check(folder / "out")
