"""Replacing queued jobs that never bring a worker. `distributed` replaces only workers that once connected."""

import getpass
import logging
import os
import re
import time
from pathlib import Path
from typing import Any

from dask.utils import parse_timedelta
from distributed import Status
from distributed.deploy import Adaptive

logger = logging.getLogger(__name__)

MOST_FAILURES = 5  # in a row, while no worker is connected

_LISTINGS = {
    "slurm": ["squeue", "--all", "--noheader", "--format=%i", "--user"],
    "pbs": ["qstat", "-u"],
    "sge": ["qstat", "-u"],
    "lsf": ["bjobs", "-u"],
}
_LONGEST_PAUSE = 8  # in intervals between two looks at the queue
_LOG_LINES = 3


class WatchedJob:
    """Mixed into dask-jobqueue's job classes. A rejected job stays in its cluster, and says why it was rejected."""

    job_id: str | None
    log_directory: str
    rejection = ""
    connected = False

    async def start(self) -> None:
        try:
            await super().start()  # type: ignore[misc]
        except RuntimeError as error:
            self.rejection, self.status = str(error).rpartition("stderr:")[2].strip() or str(error), Status.running

    async def close(self) -> None:
        await super().close()  # type: ignore[misc]
        self.status = Status.closed  # dask-jobqueue leaves this out, and closing the cluster then fails.

    async def call(self, command: list[str], **options: Any) -> str:
        return await self._call(command, **options)  # type: ignore[attr-defined]

    def fate(self) -> str:
        if self.rejection:
            return f"The queue rejected a job: {self.rejection}"
        logs = (log for log in Path(self.log_directory).glob("*") if _mentions(log.name, self.job_id))
        lines = [line for log in sorted(logs) for line in log.read_text(errors="replace").splitlines() if line.strip()]
        said = f"Its log ends: {' | '.join(lines[-_LOG_LINES:])}" if lines else "It left no log."
        return f"Job {self.job_id} ended before its worker connected. {said}"


class Resubmitting(Adaptive):
    """Adaptive scaling that also replaces failed jobs, at growing intervals, and in the end sets `given_up`."""

    def __init__(self, cluster: Any, *, system: str, patience: str, **options: Any) -> None:
        super().__init__(cluster, **options)
        self.system, self.patience = system, parse_timedelta(patience)
        self.next_look = self.paused_until = 0.0
        self.setbacks = self.failures = 0
        self.reported: set[str] = set()
        self.reviewing = False

    async def adapt(self) -> None:
        if self.reviewing:
            return
        self.reviewing = True
        try:
            await self._review(self.cluster)
        finally:
            self.reviewing = False
        if time.monotonic() >= self.paused_until and self.state == "running":
            await super().adapt()

    async def _review(self, cluster: Any) -> None:
        if cluster.plan - cluster.workers.keys():
            await cluster  # Submits a job for each worker that was lost.
        for name in cluster.observed & cluster.workers.keys():
            if not cluster.workers[name].connected:
                cluster.workers[name].connected, self.setbacks, self.failures = True, 0, 0
        awaited = {name: job for name, job in cluster.workers.items() if not job.connected}
        if not awaited or time.monotonic() < self.next_look:
            return
        self.next_look = time.monotonic() + self.patience
        listing = await self._listing(next(iter(awaited.values())))
        failed = {
            name: job
            for name, job in awaited.items()
            if job.rejection or (listing is not None and not _mentions(listing, job.job_id))
        }
        if failed:
            # A limit on queued jobs rejects further ones, while the first is only waiting its turn.
            waiting = len(failed) < len(awaited) and all(job.rejection for job in failed.values())
            self._note_failure(next(iter(failed.values())).fate(), counts=not (waiting or cluster.observed))
            await cluster.scale_down(list(failed))

    def _note_failure(self, fate: str, *, counts: bool) -> None:
        self.paused_until = time.monotonic() + self.patience * min(2**self.setbacks / 2, _LONGEST_PAUSE)
        self.setbacks, self.failures = min(self.setbacks + 1, _LONGEST_PAUSE), self.failures + counts
        if self.failures >= MOST_FAILURES:
            cluster: Any = self.cluster
            cluster.given_up = f"Jobs failed {self.failures} times in a row, and no worker is left. {fate}"
            self.stop()
        elif (kind := re.sub(r"\d+", "", fate)) not in self.reported:
            self.reported.add(kind)
            logger.warning("%s\nAnother job will be submitted.", fate)

    async def _listing(self, job: Any) -> str | None:
        """The user's jobs as the queue lists them, or None if it does not answer."""
        unfiltered = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        try:
            return await job.call([*_LISTINGS[self.system], getpass.getuser()], env=unfiltered)
        except (RuntimeError, OSError) as error:
            return "" if "No unfinished job" in str(error) else None  # LSF counts an empty queue as an error.


def _mentions(text: str, job_id: str | None) -> bool:
    return re.search(rf"(?<!\d){job_id}(?!\d)", text) is not None
