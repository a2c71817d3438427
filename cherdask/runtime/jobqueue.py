"""A cluster of Slurm, PBS, SGE or LSF jobs, described by a YAML file in dask-jobqueue's own layout."""

import logging
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
import yaml

from cherdask.errors import InputError
from cherdask.runtime.jobs import Resubmitting, WatchedJob

logger = logging.getLogger(__name__)

SYSTEMS = {"slurm": "SLURMCluster", "pbs": "PBSCluster", "sge": "SGECluster", "lsf": "LSFCluster"}

_DEFAULT_JOBS = 8
_LOGS = "cherdask-logs"
# An idle job outlasts the pause between two stages, because a new one would queue again.
_IDLE_SECONDS = 60


def read_settings(path: Path) -> tuple[str, dict[str, Any]]:
    """The queueing system that the file names, and its settings as dask-jobqueue's keyword arguments."""
    try:
        text = path.read_bytes()
        parsed, literal = yaml.safe_load(text), yaml.load(text, yaml.BaseLoader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the cluster file {path}: {error}") from error
    if isinstance(parsed, dict) and "jobqueue" in parsed:
        parsed, literal = parsed["jobqueue"], literal["jobqueue"]
    system = next(iter(parsed)) if isinstance(parsed, dict) and len(parsed) == 1 else ""
    if str(system).lower() not in SYSTEMS or not isinstance(parsed[system], dict):
        raise InputError(
            f"{path} must hold one section under 'jobqueue:', named one of {', '.join(SYSTEMS)}, "
            "with at least 'cores' and 'memory' in it."
        )
    settings = {str(key).replace("-", "_"): value for key, value in parsed[system].items() if value is not None}
    if "walltime" in settings:
        settings["walltime"] = literal[system]["walltime"]  # YAML reads a bare 12:00:00 as the number 43200.
    return system.lower(), settings


def walltime_seconds(system: str, walltime: str) -> int:
    """A wall time as that system reads it: 1:30 is 90 minutes to LSF, and 90 seconds to the others."""
    match = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", walltime.strip())
    if match is None:
        raise ValueError(f"the walltime {walltime!r} is not a time such as '02:00:00'")
    parts = [int(part) for part in match[2].split(":")]
    if match[1]:
        units = [3600, 60, 1][: len(parts)]
    elif (system == "slurm" and len(parts) == 1) or (system == "lsf" and len(parts) < 3):
        units = [3600, 60][-len(parts) :]
    else:
        units = [3600, 60, 1][-len(parts) :]
    return int(match[1] or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=True))


def cluster_options(system: str, settings: dict[str, Any], *, dashboard: str) -> dict[str, Any]:
    """The user's settings, on top of Dask's own configuration, completed with ours."""

    def setting(name: str) -> Any:
        return settings.get(name, dask.config.get(f"jobqueue.{system}.{name}", None))

    if (setting("processes") or 1) != 1:
        # dask-jobqueue does not replace a lost job that had several workers.
        logger.warning("'processes' is ignored: each job runs one worker, with a thread on every core.")
    if settings.get("security", True) is not True or settings.get("protocol", "tls").strip(":/") != "tls":
        raise ValueError("jobs always use TLS with temporary keys, so remove 'security' and 'protocol'")
    seconds = walltime_seconds(system, str(setting("walltime")))
    retirement = ["--lifetime", f"{0.85 * seconds:.0f}s", "--lifetime-stagger", f"{0.05 * seconds:.0f}s"]
    no_dashboard = ["--no-dashboard", "--dashboard-address", dashboard]
    return {
        "job_name": "cherdask",
        "silence_logs": logging.CRITICAL,
        **settings,
        "processes": 1,
        "security": True,
        "python": setting("python") or shlex.quote(sys.executable),
        "log_directory": setting("log_directory") or _LOGS,
        "job_script_prologue": [*(setting("job_script_prologue") or []), f"cd {shlex.quote(str(Path.cwd()))}"],
        "worker_extra_args": [*retirement, *no_dashboard, *(setting("worker_extra_args") or [])],
        "scheduler_options": {"dashboard_address": dashboard}
        | {key.replace("-", "_"): value for key, value in (setting("scheduler_options") or {}).items()},
        "shared_temp_directory": setting("shared_temp_directory") or ".",
    }


@contextmanager
def queued_cluster(path: Path, cores: int | None, *, dashboard: str) -> Iterator[Any]:
    """A cluster that grows with the work, up to `cores`. Its jobs and keys are gone when the block ends."""
    system, settings = read_settings(path)
    make_cluster = cluster_class(system)
    if not shutil.which(submit := make_cluster.job_cls.submit_command.split()[0]):
        raise InputError(f"{path} describes a {system} cluster, but {submit} is not here. Use a login node.")
    with ExitStack() as stack:
        try:
            jobs = int(settings.pop("max_jobs", _DEFAULT_JOBS))
            options = cluster_options(system, settings, dashboard=dashboard)
            options["shared_temp_directory"] = stack.enter_context(_private_folder(options["shared_temp_directory"]))
            job_class = type("Job", (WatchedJob, make_cluster.job_cls), {})
            cluster = make_cluster(job_cls=job_class, **options)
            for part in ("ca_file", "cert", "key"):  # Closed before their folder goes.
                stack.enter_context(getattr(cluster, f"_job_{part}"))
            stack.enter_context(cluster)
            cluster.sync(_submit_first_job, cluster)
        except (ValueError, TypeError, RuntimeError, OSError) as error:
            raise InputError(f"Cannot start the cluster in {path}: {error}") from error
        if cores:
            jobs = cores // int(options.get("cores") or dask.config.get(f"jobqueue.{system}.cores"))
        jobs = max(jobs, 1)
        # As long as Dask waits for a lost worker to come back, 15 s by default, it waits between looks at the queue.
        watching = {"system": system, "patience": dask.config.get("distributed.deploy.lost-worker-timeout")}
        cluster.adapt(
            Resubmitting, minimum_jobs=1, maximum_jobs=jobs, interval="1s", wait_count=_IDLE_SECONDS, **watching
        )
        logger.info("Using up to %d %s job(s), with logs in %s.", jobs, system, options["log_directory"])
        yield cluster


def cluster_class(system: str) -> Any:
    """dask-jobqueue's class for that queueing system."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        import dask_jobqueue
    except ImportError as error:
        raise InputError('This cluster needs dask-jobqueue. In the source folder: pip install ".[jobqueue]"') from error
    if signal.getsignal(signal.SIGINT) is not on_interrupt:
        signal.signal(signal.SIGINT, on_interrupt)  # That import makes Ctrl-C exit as if all had gone well.
    return getattr(dask_jobqueue, SYSTEMS[system])


@contextmanager
def _private_folder(parent: str) -> Iterator[str]:
    """For dask-jobqueue's keys, which it leaves to the garbage collector. It does not quote the path in job scripts."""
    with tempfile.TemporaryDirectory(
        prefix=".cherdask-keys-", dir=Path(os.path.expandvars(parent)).expanduser()
    ) as made:
        yield f"{parent}/{Path(made).name}"


async def _submit_first_job(cluster: Any) -> None:
    """If the first job is rejected, its settings are wrong, and trying again would not help."""
    cluster.worker_spec.update(cluster.new_worker_spec())
    await cluster
    for job in cluster.workers.values():
        if job.rejection:
            raise RuntimeError(job.fate())
