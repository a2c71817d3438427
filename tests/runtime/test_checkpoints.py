import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import fsspec
import numpy as np
import pytest
import toy_graphs as toy
from hypothesis import given
from hypothesis import strategies as st

from cherdask import InputError, checkpoints
from cherdask.runtime import lock
from cherdask.runtime.checkpoints import Shelf


@contextmanager
def interrupted(folder):
    """Checkpoints around a block that is interrupted after its last line."""
    with pytest.raises(KeyboardInterrupt), checkpoints(folder):
        yield
        raise KeyboardInterrupt


def test_a_rerun_redoes_only_what_is_absent_or_cut_short(tmp_path, caplog):
    job, folder = toy.Job(diary=str(tmp_path / "diary")), tmp_path / "a [1]" / "run"
    with interrupted(folder):
        toy.answer(job)
    absent, short, empty, *_ = folder.glob(".cherdask/batches/*/*")
    absent.unlink()
    short.write_bytes(short.read_bytes()[:-9])
    empty.write_bytes(b"")
    with caplog.at_level("INFO"), checkpoints(folder):
        np.testing.assert_array_equal(toy.answer(job), toy.answer())
    assert toy.runs(job) == toy.BATCHES + 3
    assert f"with {toy.BATCHES - 1} of {toy.BATCHES} batches already done" in caplog.text
    assert not list(folder.iterdir())


def test_other_inputs_or_versions_are_never_mixed_in(tmp_path, monkeypatch):
    job, other = toy.Job(diary=str(tmp_path / "diary")), toy.matrix()
    other[150, 100] += 1
    expected = toy.answer(x=other)
    with interrupted(tmp_path):
        toy.answer(job)
    with interrupted(tmp_path):
        np.testing.assert_array_equal(toy.answer(job, other), expected)
    monkeypatch.setattr("cherdask.runtime.checkpoints.CODE", "99")
    with checkpoints(tmp_path):
        toy.answer(job)
    assert toy.runs(job) == 3 * toy.BATCHES
    assert [path.name for path in tmp_path.iterdir()] == ["diary"]


@given(st.data())
def test_any_damage_to_a_checkpoint_is_noticed(data):
    shelf = Shelf(fsspec.filesystem("memory"), "/shelf")
    shelf.put("key", {"a": np.arange(5), "b": np.ones((2, 0), np.float32)})
    assert shelf.get("key")["a"].tolist() == [0, 1, 2, 3, 4]
    content = bytearray(shelf.filesystem.cat_file("/shelf/key"))
    position = data.draw(st.integers(0, len(content) - 1))
    flipped = content.copy()
    flipped[position] ^= data.draw(st.integers(1, 255))
    for damaged in (content[:position], flipped, bytes(position)):
        shelf.filesystem.pipe_file("/shelf/key", bytes(damaged))
        assert shelf.get("key") is None


def test_nothing_is_pickled():
    with pytest.raises(TypeError, match="Only numeric"):
        Shelf(fsspec.filesystem("memory"), "/shelf").put("key", {"a": np.array([{}])})


def test_a_run_that_fails_before_any_batch_leaves_nothing(tmp_path):
    with interrupted(tmp_path / "new" / "run"):
        pass
    assert not list(tmp_path.iterdir())


def test_a_living_run_keeps_its_folder_and_a_dead_one_gives_it_up_at_once(tmp_path):
    code = "import sys, cherdask\nwith cherdask.checkpoints(sys.argv[1]): print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=-1, stdout=-1) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match=f"in use by another run .process {first.pid}"), checkpoints(tmp_path):
            pass
        first.kill()
        first.stdout.read()
        with checkpoints(tmp_path):
            assert len(list(tmp_path.glob(".cherdask/lock-*"))) == 1


def test_a_run_on_another_host_keeps_its_folder_until_its_lease_ends(tmp_path):
    theirs = tmp_path / ".cherdask" / "lock-node-7~1-1-1-ab"
    theirs.parent.mkdir()
    theirs.touch()
    with pytest.raises(InputError, match=r"on node-7\).*try again in 120 seconds"), checkpoints(tmp_path):
        pass
    os.utime(theirs, (time.time() - 121,) * 2)
    with checkpoints(tmp_path):
        assert not theirs.exists()


def test_a_lease_is_renewed(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.06)
    with checkpoints(tmp_path) as workspace:
        os.utime(workspace.lock_file, (0, 0))
        time.sleep(0.5)
        assert next(tmp_path.glob(".cherdask/lock-*")).stat().st_mtime > 0


def test_runs_that_start_together_never_overlap(tmp_path):
    inside, crowds = [], []

    def run(number):
        try:
            with checkpoints(tmp_path):
                inside.append(number)
                time.sleep(0.1)
                crowds.append(len(inside))
                inside.remove(number)
        except InputError:
            pass

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, range(6)))
    assert set(crowds) == {1}
