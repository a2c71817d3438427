"""How far each method's graph could scale, from the times and sizes of its tasks on one core."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import dask
import pandas as pd
from common import real_screen
from dask.callbacks import Callback
from dask.sizeof import sizeof

import cherdask

WORKERS = (100, 1000)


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
        self.tasks.append({"name": str(key).rpartition("-")[0], "seconds": seconds, "bytes": sizeof(result)})


def traced(job: str, work: Callable[[], object]) -> dict[str, object]:
    """With w workers, a greedy scheduler needs at most the driver's time, plus the chain, plus the tasks / w."""
    trace, start = Trace(), time.perf_counter()
    with dask.config.set(scheduler="synchronous"), trace, tempfile.TemporaryDirectory() as folder:
        result = work()
        cherdask.save(result, Path(folder, "result.zarr"))
        cherdask.write_report(result, Path(folder, "report.html"))
    total, tasks = time.perf_counter() - start, pd.DataFrame(trace.tasks)
    busy = tasks["seconds"].sum()
    print(tasks.groupby("name").agg(["count", "sum", "max"]).round(2).to_string())
    return {
        "job": job,
        "tasks": len(tasks),
        "task seconds": busy,
        "longest chain, s": trace.chain,
        "driver, s": total - busy,
        "all results, MB": tasks["bytes"].sum() / 2**20,
        **{f"speed-up on {count}": total / (total - busy + trace.chain + busy / count) for count in WORKERS},
    }


def measure(shared: Path) -> pd.DataFrame:
    gdsc, pcawg = real_screen(shared, "gdsc"), cherdask.read_catalog(shared / "data/catalogs/pcawg/WGS_PCAWG.96.csv")
    cherdask.demo()  # loads the kernels
    jobs = {
        "fit, 89 GDSC drugs": lambda: cherdask.fit(gdsc.isel(drug=slice(None, None, 3)), context="tissue"),
        "signatures, PCAWG, 3,000 runs": lambda: cherdask.signatures(pcawg, runs=3000),
    }
    return pd.DataFrame([traced(job, work) for job, work in jobs.items()])
