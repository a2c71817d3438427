"""The same graphs on worker processes."""

import os
import signal
import threading
import time
from contextlib import nullcontext

import dask
import numpy as np
import psutil
import pytest
import toy_graphs as toy
from distributed import get_client

from cherdask import InputError, checkpoints
from cherdask.runtime import code
from cherdask.runtime.clusters import cluster_session
from cherdask.runtime.graph import batch, compute


@pytest.fixture(scope="module")
def client():
    # As on workers that a user started: their BLAS has every core.
    with dask.config.set({"distributed.nanny.pre-spawn-environ": {}}), cluster_session("local", 2):
        yield get_client()


def once_started(job, action):
    """Call `action` from another thread when a few batches have run."""

    def watch():
        while toy.runs(job) < 5:
            time.sleep(0.01)
        action()

    threading.Thread(target=watch, daemon=True).start()


def on_threads(x=None):
    with dask.config.set(scheduler="threads"):
        return toy.answer(x=x)


def test_every_scheduler_gives_the_same_bits(client):
    with dask.config.set(scheduler="synchronous"):
        expected = toy.answer().tobytes()
    assert on_threads().tobytes() == expected
    assert toy.answer().tobytes() == expected
    assert set(compute("BLAS", batch("blas", toy.blas_threads))[0]["threads"]) == {1}


def test_tasks_have_readable_names(client):
    toy.answer()
    names = client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.task_prefixes))
    assert {"matrix", "project", "add-up"} <= names


def test_a_local_cluster_uses_tls_on_loopback(client):
    assert client.scheduler.address.startswith("tls://127.0.0.1:")
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize("with_folder", [False, True])
def test_a_large_share_stays_out_of_the_graph_and_outlives_all_workers(client, tmp_path, with_folder):
    x, job = toy.matrix(8000), toy.Job(pause=0.05, diary=str(tmp_path / "diary"))
    client.wait_for_workers(2)
    pids = set(client.run(os.getpid).values())
    once_started(job, lambda: [os.kill(pid, signal.SIGKILL) for pid in pids])
    with checkpoints(tmp_path) if with_folder else nullcontext():
        np.testing.assert_array_equal(toy.answer(job, x), on_threads(x))
    client.wait_for_workers(2)
    assert not pids & set(client.run(os.getpid).values())
    assert "matrix" not in client.run_on_scheduler(lambda dask_scheduler: str([*dask_scheduler.worker_plugins]))
    if with_folder:
        assert toy.runs(job) <= toy.BATCHES + 2


def test_an_interrupt_cancels_the_work(client, tmp_path):
    job = toy.Job(pause=0.2, diary=str(tmp_path / "diary"))
    once_started(job, lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        toy.answer(job)
    time.sleep(1.5)
    assert client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) == 0
    assert toy.runs(job) < toy.BATCHES / 2


def test_a_worker_of_another_version_stops_the_run_before_any_work(client, tmp_path):
    def become(number):
        from cherdask.runtime import code

        code.CODE = number

    job, odd = toy.Job(diary=str(tmp_path / "diary")), list(client.nthreads())[:1]
    client.run(become, "0.0.1", workers=odd)
    try:
        with pytest.raises(InputError, match=f"Worker {odd[0]} has cherdask 0.0.1"):
            toy.answer(job)
    finally:
        client.run(become, code.CODE, workers=odd)
    assert toy.runs(job) == 0


def test_a_folder_that_workers_cannot_see_stops_the_run_before_any_work(client, tmp_path):
    job = toy.Job(diary=str(tmp_path / "diary"))
    with pytest.raises(InputError, match=r"Worker .* cannot see /private"), checkpoints("memory://private"):
        toy.answer(job)
    assert toy.runs(job) == 0


@pytest.mark.parametrize(("cluster", "message"), [("locl", "not understood"), ("none.yaml", "Cannot read")])
def test_a_mistyped_cluster_is_refused(cluster, message):
    with pytest.raises(InputError, match=message), cluster_session(cluster, None):
        pass


def test_a_scheduler_is_reached_by_its_address_with_the_keys_in_dasks_settings(client):
    address, keys = client.scheduler.address, client.security
    with pytest.raises(InputError, match=r"Cannot connect.*TLS"), cluster_session(address, None):
        pass
    tls = {"ca-file": keys.tls_ca_file, "client.cert": keys.tls_client_cert, "client.key": keys.tls_client_key}
    with (
        dask.config.set({f"distributed.comm.tls.{name}": text for name, text in tls.items()}),
        cluster_session(address, None),
    ):
        assert get_client() is not client
        np.testing.assert_array_equal(toy.answer(), on_threads())
