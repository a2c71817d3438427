"""A small two-stage graph, in a module that worker processes can import."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from cherdask.runtime.graph import batch, compute, reduce, share
from cherdask.runtime.seeds import generator

BATCHES = 24


@dataclass(frozen=True)
class Job:
    seed: int = 0
    pause: float = 0.0
    diary: str = ""  # A file that gets a line whenever a batch really runs.


def project(data, earlier, job, number):
    if job.diary:
        with Path(job.diary).open("a") as diary:
            diary.write(f"{number}\n")
    time.sleep(job.pause)
    weights = generator(job.seed, "toy", number).normal(size=(data["x"].shape[1], 40))
    return {"sum": (data["x"] @ weights).T[:, :50] + np.mean(earlier["sum"])}


def add(*parts):
    return {"sum": sum(part["sum"] for part in parts)}


def matrix(rows=300):
    return np.random.default_rng(1).normal(size=(rows, 400))[:, ::2]


def graph(job, x):
    data, total = share("matrix", {"x": x}), {"sum": 0.0}
    for numbers in (range(BATCHES // 2), range(BATCHES // 2, BATCHES)):
        total = reduce("add-up", add, [batch("project", project, data, total, job, n) for n in numbers])
    return total


def answer(job=None, x=None):
    return compute("Projecting", graph(job or Job(), matrix() if x is None else x))[0]["sum"]


def runs(job):
    diary = Path(job.diary)
    return len(diary.read_text().split()) if diary.exists() else 0


def blas_threads():
    return {"threads": np.array([pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"])}
