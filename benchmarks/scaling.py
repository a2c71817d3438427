"""How far a job could scale: its tasks are timed on this machine, and then replayed on any number of workers."""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import xarray as xr
from common import PCAWG, show, stored
from dask.callbacks import Callback
from genome_speed import FEATURES, SAMPLES, wide_screen

import cherdask
from cherdask.report.folder import write_folder
from cherdask.runtime.records import parts_of

WORKERS = (2, 100, 1000)
RESPONSES = 18_000
BYTES_A_SECOND, SCHEDULER_SECONDS = 1e9, 1e-3  # assumed: of one worker's link, and for one task


@dataclass(frozen=True)
class Timed:
    seconds: float
    size: int  # of its result, in bytes
    needs: frozenset[str]


class Trace(Callback):
    """The tasks of each graph that the library runs, and the seconds that those graphs took."""

    def __init__(self) -> None:
        super().__init__()
        self.graphs: list[dict[str, Timed]] = []
        self.seconds = 0.0

    def _start(self, graph: dict) -> None:
        self.graphs.append({})
        self.started: dict[str | None, float] = {}

    def _pretask(self, key: str, graph: dict, state: dict) -> None:
        self.started[key] = time.perf_counter()
        self.started.setdefault(None, self.started[key])  # Ordering the graph is serial, and counts as the driver's.

    def _posttask(self, key: str, result: object, graph: dict, state: dict, worker: object) -> None:
        seconds = time.perf_counter() - self.started[key]
        self.graphs[-1][key] = Timed(seconds, _bytes(result), frozenset(state["dependencies"][key]))

    def _finish(self, graph: dict, state: dict, failed: bool) -> None:
        self.seconds += time.perf_counter() - self.started[None]


def _bytes(record: object) -> int:
    parts = parts_of(record)
    return getattr(record, "nbytes", 0) if parts is None else sum(map(_bytes, parts.values()))


def replayed(tasks: dict[str, Timed], workers: int) -> float:
    """Seconds, if each task goes, once it is ready, to the worker where it can start first.

    A worker first fetches the inputs that it lacks. Whoever holds a result sends it to one other at a time.
    """
    followers, waiting = defaultdict(list), {key: len(task.needs) for key, task in tasks.items()}
    for key, task in tasks.items():
        for need in task.needs:
            followers[need].append(key)
    ready = sorted((0.0, key) for key in tasks if not waiting[key])
    free, scheduler, holders, senders, ends = [0.0] * workers, 0.0, defaultdict(set), {}, {}
    while ready:
        now, key = heapq.heappop(ready)
        task, scheduler = tasks[key], max(scheduler, now) + SCHEDULER_SECONDS
        starts = [max(each, scheduler) for each in free]
        for need in task.needs:
            for holder in holders[need]:
                starts[holder] -= tasks[need].size / BYTES_A_SECOND
        worker = min(range(workers), key=starts.__getitem__)
        clock = max(free[worker], scheduler)
        for need in sorted(need for need in task.needs if worker not in holders[need]):
            clock = max(clock, heapq.heappop(senders[need])) + tasks[need].size / BYTES_A_SECOND
            heapq.heappush(senders[need], clock)
            heapq.heappush(senders[need], clock)
            holders[need].add(worker)
        free[worker] = ends[key] = clock + task.seconds
        holders[key], senders[key] = {worker}, [ends[key]]
        for follower in followers[key]:
            waiting[follower] -= 1
            if not waiting[follower]:
                heapq.heappush(ready, (max(ends[need] for need in tasks[follower].needs), follower))
    return max(free) + task.size / BYTES_A_SECOND  # The last result goes to the driver.


def projected(title: str, work: Callable[[], xr.Dataset], folder: Path) -> dict[str, object]:
    start = time.perf_counter()
    with Trace() as trace:
        result = work()
    computed = time.perf_counter()
    write_folder(result, folder / result.attrs["kind"])
    whole, writing = time.perf_counter() - start, time.perf_counter() - computed
    tasks = pd.DataFrame(
        {"task": key.rsplit("-", 1)[0], "seconds": task.seconds, "MB": task.size / 2**20}
        for graph in trace.graphs
        for key, task in graph.items()
    )
    kinds = tasks.groupby("task", as_index=False).agg(
        count=("MB", "size"), seconds=("seconds", "sum"), longest=("seconds", "max"), MB=("MB", "sum")
    )
    show(title, kinds[kinds["seconds"] > 0.5])
    driver, busy = whole - trace.seconds, tasks["seconds"].sum()
    figures = {"job": title, "here, s": whole, "tasks": len(tasks), "their seconds": busy}
    figures |= {"driver, s": driver, "of which writing": writing}
    for workers in WORKERS:
        on_workers = sum(replayed(graph, workers) for graph in trace.graphs)
        figures[f"on {workers:,}, s"] = seconds = driver + on_workers
        figures[f"on {workers:,}, efficiency"] = (driver + busy) / workers / seconds
        figures[f"on {workers:,}, before writing"] = (driver - writing + busy) / workers / (seconds - writing)
    return figures


def projections(shared: Path, folder: Path) -> pd.DataFrame:
    pcawg = cherdask.read_catalog(shared / PCAWG)
    screen = cherdask.load(stored(wide_screen(RESPONSES)[0], folder, "whole"))
    jobs = {
        "signatures, PCAWG, 30,000 runs": lambda: cherdask.signatures(pcawg, runs=30_000),
        f"fit, {SAMPLES:,} × {FEATURES:,} × {RESPONSES:,}": lambda: cherdask.fit(screen, context="tissue"),
    }
    return pd.DataFrame([projected(title, work, folder) for title, work in jobs.items()])
