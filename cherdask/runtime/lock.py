"""One run per folder, on any file system, including those without locks such as S3.

A run first announces itself with an empty file, and then looks for others. Of two runs, the later one to look
must see the other, so they never both go on.

`filelock` has no lock for buckets. Its system locks hold only within a node on many cluster file systems, and its
lease must be watched for a whole term before a dead run can be told from a living one.
"""

import random
import re
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from fsspec import AbstractFileSystem

from cherdask.errors import InputError
from cherdask.runtime.storage import failing_as, is_local, make_folder

# A run on another host counts as dead once it has not renewed its file for this long.
LEASE_SECONDS = 120
_NAME = re.compile(r"lock-(?P<host>.+)-(?P<pid>\d+)-(?P<born>\d+)-[0-9a-f]+")


@contextmanager
def lock(filesystem: AbstractFileSystem, folder: str, *, shown_as: str) -> Iterator[str]:
    """Hold the folder, or raise if a living run does. Gives the lock's file, which a takeover removes."""
    me = psutil.Process()
    mine = f"{folder}/lock-{_host()}-{me.pid}-{me.create_time():.0f}-{uuid.uuid4().hex[:8]}"
    released = threading.Event()
    renewal = threading.Thread(target=_renew, args=(filesystem, mine, released), daemon=True)
    try:
        with failing_as(InputError, f"Cannot write to {shown_as} ({{}}). Choose another place."):
            _acquire(filesystem, folder, mine, shown_as)
        renewal.start()
        yield mine
    finally:
        released.set()
        if renewal.is_alive():
            renewal.join()
        with suppress(Exception):  # A file left behind is only the lock of a dead run.
            filesystem.rm_file(mine)


def _acquire(filesystem: AbstractFileSystem, folder: str, mine: str, shown_as: str) -> None:
    # Two runs that start together see each other. Both step back, and one returns first.
    for tries_left in (3, 2, 1, 0):
        make_folder(filesystem, folder)
        filesystem.pipe_file(mine, b"")
        if (rival := _living_rival(filesystem, folder, mine)) is None:
            return
        filesystem.rm_file(mine)
        if not tries_left:
            raise _in_use(shown_as, rival)
        time.sleep(random.uniform(0, 0.2))


def _in_use(shown_as: str, rival: re.Match[str]) -> InputError:
    host = rival["host"].split("~")[0]
    wait = "" if rival["host"] == _host() else f" If that run has died, try again in {LEASE_SECONDS} seconds."
    return InputError(
        f"{shown_as} is in use by another run (process {rival['pid']} on {host}). "
        f"Wait for it to end, or choose another folder.{wait}"
    )


def _living_rival(filesystem: AbstractFileSystem, folder: str, mine: str) -> re.Match[str] | None:
    now = filesystem.modified(mine)  # The storage's clock, because hosts' clocks may differ.
    for path in filesystem.ls(folder, detail=False):
        if path != mine and (rival := _NAME.fullmatch(path.rpartition("/")[2])):
            with suppress(FileNotFoundError):
                if rival["host"] == _host():
                    alive = _is_running(int(rival["pid"]), int(rival["born"]))
                else:
                    alive = (now - filesystem.modified(path)).total_seconds() < LEASE_SECONDS
                if alive:
                    return rival
                filesystem.rm_file(path)
    return None


def _is_running(pid: int, born: int) -> bool:
    """Process ids are reused, so the start time must match too, as closely as clock corrections allow."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - born) < 10
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def _host() -> str:
    """Containers may share a host's name without seeing its processes."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()}~{namespace.stat().st_ino if namespace.exists() else 0}"


def _renew(filesystem: AbstractFileSystem, mine: str, released: threading.Event) -> None:
    while not released.wait(LEASE_SECONDS / 6):
        with suppress(Exception):  # An outage of the storage must not end the renewals.
            if filesystem.exists(mine):
                filesystem.touch(mine, truncate=not is_local(filesystem))
