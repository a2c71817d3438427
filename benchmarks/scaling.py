"""How far each method's graph could scale, from the times and sizes of its tasks on one core."""

import time
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path

import dask
import numpy as np
import pandas as pd
from common import PCAWG, show
from dask.callbacks import Callback
from genome_speed import FEATURES, SAMPLES, wide_screen

import cherdask
from cherdask.io.results import write_result
from cherdask.runtime.records import parts_of

WORKERS = (1, 100, 1000)
DRUGS = 18_000
BYTES_A_SECOND, SCHEDULER_SECONDS = 1e9, 1e-3  # assumed: of one link, and for one task


class Trace(Callback):
    """Each task's seconds and bytes, and the longest chain of tasks, over all graphs run one after another."""

    def __init__(self) -> None:
        super().__init__()
        self.tasks: list[dict] = []
        self.chain = 0.0

    def _start(self, graph: dict) -> None:
        self.before, self.ends = self.chain, {}

    def _pretask(self, key: str, graph: dict, state: dict) -> None:
        self.started = time.perf_counter()

    def _posttask(self, key: str, result: object, graph: dict, state: dict, worker: object) -> None:
        seconds = time.perf_counter() - self.started
        self.ends[key] = seconds + max(
            (self.ends.get(each, 0) for each in state["dependencies"][key]), default=self.before
        )
        self.chain = max(self.chain, self.ends[key])
        self.tasks.append({"name": str(key).rsplit("-", 1)[0], "seconds": seconds, "bytes": _bytes(result)})


def _bytes(record: object) -> int:
    parts = parts_of(record)
    return getattr(record, "nbytes", 0) if parts is None else sum(map(_bytes, parts.values()))


@dataclass
class Job:
    """Seconds, but for the number of tasks and the bytes of their results."""

    tasks: float
    busy: float
    chain: float
    driver: float
    largest_result: float

    def seconds(self, workers: int) -> float:
        """A greedy scheduler needs at most this. The largest result doubles its holders with each copy."""
        spreading = np.log2(workers) * self.largest_result / BYTES_A_SECOND
        return self.driver + self.tasks * SCHEDULER_SECONDS + self.chain + spreading + self.busy / workers


def traced(title: str, work: Callable[[], object], folder: Path) -> tuple[Job, pd.DataFrame]:
    trace, start = Trace(), time.perf_counter()
    with dask.config.set(scheduler="synchronous"), trace:
        result = work()
        write_result(result, folder / "traced")
        cherdask.write_report(result, folder / "traced/report.html")
    total, tasks = time.perf_counter() - start, pd.DataFrame(trace.tasks)
    kinds = tasks.groupby("name").agg(tasks=("seconds", "size"), seconds=("seconds", "sum"), MB=("bytes", "sum"))
    kinds["MB"] /= 2**20
    job = Job(len(tasks), tasks["seconds"].sum(), trace.chain, total - tasks["seconds"].sum(), tasks["bytes"].max())
    show(
        f"{title}: chain {job.chain:.1f} s, driver {job.driver:.1f} s",
        kinds[(kinds["seconds"] > 0.1) | (kinds["MB"] > 1)].reset_index(),
    )
    return job, kinds


def large_fit(folder: Path) -> Job:
    """Each measure of a job is a line in the number of responses, drawn through two traced fits."""
    few, more = 48, 144
    screen = wide_screen(more)[0]
    traces = [
        astuple(
            traced(
                f"fit, {count} responses",
                partial(cherdask.fit, screen.isel(drug=slice(count)), context="tissue"),
                folder,
            )[0]
        )
        for count in (few, more)
    ]
    slope = np.maximum(np.subtract(traces[1], traces[0]) / (more - few), 0)
    return Job(*(traces[1] + slope * (DRUGS - more)))


def projections(shared: Path, folder: Path) -> pd.DataFrame:
    pcawg = cherdask.read_catalog(shared / PCAWG)
    short, _ = traced("signatures, PCAWG, 3,000 runs", lambda: cherdask.signatures(pcawg, runs=3000), folder)
    jobs = {
        f"fit, {DRUGS:,} drugs × {SAMPLES:,} samples × {FEATURES:,} features": large_fit(folder),
        "signatures, PCAWG, 30,000 runs": replace(short, tasks=10 * short.tasks, busy=10 * short.busy),
    }
    rows = [
        {"job": name, "tasks": job.tasks, "serial, s": job.seconds(WORKERS[-1]) - job.busy / WORKERS[-1]}
        | {f"seconds on {count:,}": job.seconds(count) for count in WORKERS}
        for name, job in jobs.items()
    ]
    return pd.DataFrame(rows)
