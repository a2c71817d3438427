"""A network of the tests' own, with nothing but loopback in it, and the processes that run there."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil


def until(condition, what, seconds=90):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.1)
    return value


def stop(process):
    """Kill a process that a test started, with its descendants."""
    if process.poll() is None:
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        process.wait()


class Sandbox:
    def __init__(self, folder):
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        self.env = inherited | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        # The holder ends when its input closes, so it cannot outlive the tests.
        self.holder = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", "ip link set lo up && echo up && exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"up\n"
        self.started = []

    def _inside(self, command):
        return ["nsenter", "--target", str(self.holder.pid), "--net", *map(str, command)]

    def run(self, *command, code=0, env=None):
        """Run a command to its end. `code=None` accepts any exit code."""
        done = subprocess.run(
            self._inside(command),
            cwd=self.folder,
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            timeout=400,
        )
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done

    def start(self, *command, env=None):
        """Start a command. Its output goes to the file `process.log`."""
        log = self.folder / f"{len(self.started)}-{Path(command[0]).name}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                self._inside(command),
                cwd=self.folder,
                env=self.env | (env or {}),
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.log = log
        self.started.append(process)
        return process

    def listening(self, pid=None):
        """The (address, port) pairs on which one process, or any here, accepts connections."""
        lines = self.run("ss", "-Hltnp").stdout.splitlines()
        sockets = [line.split()[3] for line in lines if pid is None or f"pid={pid}," in line]
        return {(socket.rpartition(":")[0], int(socket.rpartition(":")[2])) for socket in sockets}

    def await_port(self, port):
        until(lambda: port in {number for _, number in self.listening()}, f"port {port}")

    def close(self):
        for process in reversed(self.started):
            stop(process)
        self.holder.communicate()
