import operator
import subprocess
import sys
import threading
import time
from pathlib import Path

import dask
import numpy as np
import pytest
import toy_graphs as toy
from hypothesis import given
from hypothesis import strategies as st

from cherdask.runtime import progress
from cherdask.runtime.clusters import cluster_session
from cherdask.runtime.graph import batch, compute, fingerprint, inline, piecewise, reduce, share, step


def same(value):
    return value


def joined(*parts):
    return [item for part in parts for item in part]


def thread_of(number):
    time.sleep(0.02)
    return threading.get_ident()


def python(code):
    done = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@given(st.integers(0, 200))
def test_reduce_keeps_the_order(count):
    parts = [step("one", same, [number]) for number in range(count)]
    assert compute("Joining", reduce("join", joined, parts)) == (list(range(count)),)


@given(st.integers(1, 40))
def test_a_list_arrives_whole_and_in_order_from_a_few_pieces(count):
    whole = piecewise("numbers", [step("number", operator.neg, number) for number in range(count)])
    last = step("last", operator.pos, inline(operator.getitem, whole, -1))
    assert compute("", whole, last) == ([-number for number in range(count)], 1 - count)
    assert len(last.inputs) <= 8


def test_tasks_may_sit_inside_lists_tuples_and_dicts():
    three = step("add", operator.add, 1, 2)
    nested = {"a": [three, (three, three.key)], "b": slice(1, 2)}
    expected = {"a": [3, (3, three.key)], "b": slice(1, 2)}
    assert compute("Nesting", step("same", same, nested), nested) == (expected, expected)
    assert three.compute(scheduler="synchronous") == 3


def test_different_arguments_never_share_a_key():
    big = np.zeros(5000)
    values = [1, 1.0, True, "1", [1], (1,), range(1), range(2), slice(1), slice(2), toy.Job(1), toy.Job(2)]
    values += [big, big.astype(np.int64), big.reshape(2, -1), np.where(np.arange(5000) == 2500, 1.0, 0.0)]
    keys = [step("same", same, value).key for value in values]
    keys += [step("same", lambda number=number: number).key for number in range(2)]
    assert len(set(keys)) == len(keys)
    assert fingerprint({"x": big}) != fingerprint({"x": big.astype(np.int64)})


def test_a_new_process_makes_the_same_keys_and_needs_neither_distributed_nor_a_port():
    printed = python(
        "import sys, psutil, toy_graphs as toy; toy.answer(); print(toy.graph(toy.Job(), toy.matrix()).key, "
        "'distributed' in sys.modules, len(psutil.Process().net_connections()))"
    )
    assert printed == [toy.graph(toy.Job(), toy.matrix()).key, "False", "0"]


def test_threads_read_a_share_in_place():
    x = np.ones((5, 5))
    assert compute("Sharing", step("same", same, share("x", {"x": x})))[0]["x"] is x


def test_the_chosen_scheduler_and_number_of_workers_are_used():
    tasks = [step("thread", thread_of, number) for number in range(12)]
    with dask.config.set(scheduler="synchronous"):
        assert set(compute("Threads", *tasks)) == {threading.get_ident()}
    for workers in (1, 3):
        with cluster_session(None, workers):
            assert len(set(compute("Threads", *tasks))) == workers


def test_blas_has_one_thread():
    assert set(compute("BLAS", batch("blas", toy.blas_threads))[0]["threads"]) == {1}


def test_short_work_is_silent(capsys):
    toy.answer()
    assert capsys.readouterr() == ("", "")


def test_a_log_file_gets_a_few_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.1)
    with cluster_session(None, 1):
        toy.answer(toy.Job(pause=0.01))
    shown = capsys.readouterr().err
    assert 1 <= len(shown.splitlines()) < toy.BATCHES
    assert "\r" not in shown
    assert f"/{toy.BATCHES} batches" in shown
    assert shown.endswith(" left\n")


def test_the_time_left_leaves_out_compilation():
    ends = [20.0 + 0.5 * number for number in range(6)]
    assert [progress.time_left(ends[:count], 100) for count in (1, 3, 4, 6)] == ["", "", "00:50 left", "00:50 left"]


def test_a_terminal_gets_a_bar_that_counts_batches(capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    toy.answer()
    last = capsys.readouterr().err.split("\r")[-1]
    assert last.startswith("Projecting: 100%")
    assert f"{toy.BATCHES}/{toy.BATCHES} batches" in last


def test_a_plain_delayed_is_refused():
    with pytest.raises(TypeError, match="was not made by"):
        compute("Foreign", dask.delayed(1))
