"""Both methods through dask-jobqueue on a real Slurm, with one node that is this machine."""

import re
import signal
import socket
import stat
import tempfile
from pathlib import Path

import pytest
from sandbox import until
from trials import await_batches

DRIVER = Path(__file__).parents[2] / "deploy" / "jobqueue" / "driver.sbatch"
CLUSTER = """
jobqueue:
  slurm: {cores: 1, memory: 2GB, walltime: "00:20:00", max-jobs: 1, interface: lo, queue: debug,
          job-script-prologue: ["if test -e broken; then echo no such module; exit 1; fi"]}
"""
SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""
INTRUDER = """
import sys
from distributed import Client, Security
own_keys = Security.temporary()
for address, security in [(sys.argv[1], own_keys), (sys.argv[1].replace("tls:", "tcp:"), None)]:
    try:
        Client(address, security=security, timeout=1).close()
    except OSError:
        print("refused")
"""


@pytest.fixture(scope="module")
def slurm(sandbox, programs):
    programs("munged", "mungekey", "slurmctld", "slurmd", "sbatch")
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        conf = Path(folder, "slurm.conf")
        conf.write_text(SLURM_CONF.format(host=socket.gethostname().split(".")[0], folder=folder))
        sandbox.env |= {"SLURM_CONF": str(conf), "DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "1s"}
        sandbox.run("ip", "addr", "add", "127.0.0.2/8", "dev", "lo")  # Slurm's look-ups need a second one.
        sandbox.run("mungekey", f"--keyfile={folder}/munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        sandbox.start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        until(Path(folder, "munge.socket").exists, "munge")
        sandbox.start("slurmctld", "-D", "-c")
        sandbox.await_port(6817)
        sandbox.start("slurmd", "-D")
        until(lambda: sandbox.run("sinfo", "-h", "-o", "%t").stdout.strip() == "idle", "an idle node")
        (sandbox.folder / "slurm.yaml").write_text(CLUSTER)
        yield sandbox
        sandbox.run("scancel", "--partition=debug")
        until(lambda: not jobs(sandbox), "the jobs to end")


def jobs(slurm, states="pending,running,completing"):
    return slurm.run("squeue", "--noheader", "--format=%i", f"--states={states}").stdout.split()


def assert_nothing_is_left(slurm):
    assert not jobs(slurm, "pending,running")
    assert not list(slurm.folder.glob(".cherdask-keys-*"))


def test_a_run_matches_the_local_one_though_jobs_are_cancelled_rejected_and_die_unconnected(slurm, trial):
    out, broken = slurm.folder / "out", slurm.folder / "broken"
    process = slurm.start(*trial("fit").command(out, "--cluster", "slurm.yaml"))
    await_batches(process, out)
    (job,) = jobs(slurm, "running")
    slurm.run("scontrol", "update", "PartitionName=debug", "State=DRAIN")  # sbatch refuses new jobs.
    slurm.run("scancel", "--signal=KILL", "--full", job)
    until(lambda: "The queue rejected a job: sbatch: error" in process.log.read_text(), "the rejection")
    broken.touch()
    slurm.run("scontrol", "update", "PartitionName=debug", "State=UP")
    until(lambda: "Its log ends: no such module" in process.log.read_text(), "the death")
    broken.unlink()
    assert process.wait(300) == 0, process.log.read_text()
    trial("fit").check(out)
    assert "Traceback" not in process.log.read_text()
    assert_nothing_is_left(slurm)


def test_only_the_holder_of_the_keys_gets_in_and_ctrl_c_cancels_the_jobs(slurm, trial):
    slurm.run("scontrol", "update", "PartitionName=debug", "State=DOWN")  # The job stays queued.
    process = slurm.start(*trial("signatures").command("waiting", "--cluster", "slurm.yaml"))
    until(lambda: "Waiting for workers" in process.log.read_text(), "the message")
    (job,) = jobs(slurm, "pending")
    script = slurm.run("scontrol", "write", "batch_script", job, "-").stdout
    key = slurm.folder / re.search(r"--tls-key (\S+)", script)[1]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (key.parent, key)] == [0o700, 0o600]
    assert slurm.run("python", "-c", INTRUDER, re.search(r"tls://\S+", script)[0]).stdout.split() == ["refused"] * 2
    dashboard = re.search(r"Dashboard: http://127.0.0.1:(\d+)/status", process.log.read_text())
    assert ("127.0.0.1", int(dashboard[1])) in slurm.listening(process.pid)

    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert_nothing_is_left(slurm)
    slurm.run("scontrol", "update", "PartitionName=debug", "State=UP")


def test_cancelling_the_driver_job_cancels_its_workers(slurm, trial):
    _, *command = trial("signatures").command("driven", "--cluster", "slurm.yaml", "--runs", "30000")
    driver = slurm.run("sbatch", "--parsable", DRIVER, *command).stdout.strip()
    until(lambda: len(jobs(slurm, "running")) == 2, "the worker's job")
    slurm.run("scancel", driver)
    until(lambda: not jobs(slurm), "the jobs to end", 25)
    assert_nothing_is_left(slurm)


def test_jobs_that_keep_dying_end_the_run_with_their_last_words(slurm, trial):
    (slurm.folder / "dying.yaml").write_text(CLUSTER.replace("test -e broken", "true"))
    impatient = {"DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "0.1s"}
    done = slurm.run(*trial("signatures").command("dying", "--cluster", "dying.yaml"), code=1, env=impatient)
    assert re.search(r"Error: Jobs failed 5 times.*Job \d+ ended before.*no such module", done.stderr)
    assert "Traceback" not in done.stderr
    assert_nothing_is_left(slurm)


@pytest.mark.parametrize(("typo", "message"), [("debug", "invalid partition"), ("queue", "unexpected keyword")])
def test_a_mistyped_setting_is_an_error(slurm, trial, typo, message):
    (slurm.folder / "typo.yaml").write_text(CLUSTER.replace(f" {typo}", f" {typo}x"))
    done = slurm.run(*trial("signatures").command("rejected", "--cluster", "typo.yaml"), code=2)
    assert message in done.stderr.lower()
    assert "Traceback" not in done.stderr
    assert not (slurm.folder / "rejected").exists()
    assert_nothing_is_left(slurm)
