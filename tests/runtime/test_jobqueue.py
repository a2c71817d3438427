import shlex
from pathlib import Path

import pytest

from cherdask import InputError
from cherdask.runtime.jobqueue import SYSTEMS, cluster_class, cluster_options, read_settings, walltime_seconds

EXAMPLES = Path(__file__).parents[2] / "deploy" / "jobqueue"


@pytest.mark.parametrize(
    ("system", "walltime", "seconds"),
    [
        ("slurm", "90", 5400),
        ("slurm", "1:30", 90),
        ("slurm", "12:00:00", 43200),
        ("slurm", "2-1", 176400),
        ("slurm", "1-00:30", 88200),
        ("pbs", "90", 90),
        ("sge", "01:00:30", 3630),
        ("lsf", "90", 5400),
        ("lsf", "1:30", 5400),
    ],
)
def test_wall_times_mean_what_each_system_takes_them_to(system, walltime, seconds):
    assert walltime_seconds(system, walltime) == seconds


def test_an_unquoted_wall_time_stays_a_time(tmp_path):
    (tmp_path / "c.yaml").write_text("SLURM: \n  cores: 2\n  walltime: 12:00:00\n  log-directory: x\n  queue:\n")
    assert read_settings(tmp_path / "c.yaml") == ("slurm", {"cores": 2, "walltime": "12:00:00", "log_directory": "x"})


@pytest.mark.parametrize("text", ["", "cores: 2", "jobqueue:", "jobqueue: {slurm: {}, pbs: {}}", "slurm: 3", "[a"])
def test_a_file_without_one_system_is_refused(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=r"c\.yaml"):
        read_settings(tmp_path / "c.yaml")


@pytest.mark.parametrize("settings", [{"security": False}, {"protocol": "tcp://"}])
def test_tls_cannot_be_switched_off(settings):
    with pytest.raises(ValueError, match="always use TLS"):
        cluster_options("slurm", settings, dashboard="127.0.0.1:0")


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_example_gives_a_job_that_retires_in_time(system, tmp_path, monkeypatch):
    folder = tmp_path / "my $(work)"
    folder.mkdir()
    monkeypatch.chdir(folder)
    named, settings = read_settings(EXAMPLES / f"{system}.yaml")
    assert (named, settings.pop("max_jobs")) == (system, 8)
    settings["scheduler_options"] = {"host": "127.0.0.1"}
    options = cluster_options(system, settings, dashboard="127.0.0.1:0")
    with cluster_class(system)(**options) as cluster:
        *_, change_folder, worker = map(shlex.split, cluster.job_script().splitlines())
    assert "$(work)" not in shlex.join(worker) and "--tls-key" in worker
    assert change_folder == ["cd", str(folder)]
    assert "--nthreads 8 " in shlex.join(worker)
    assert "--lifetime 6120s --lifetime-stagger 360s" in shlex.join(worker)
