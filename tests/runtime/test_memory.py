import subprocess
import sys

import pytest
from distributed import Client

from cherdask import InputError
from cherdask.io.catalogs import write_catalog
from cherdask.runtime.clusters import cluster_session
from cherdask.runtime.memory import check_worker_memory, memory_here
from cherdask.simulate.catalogs import simulate_catalog

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")


def limited(megabytes, *words, folder):
    script = f'ulimit -v {megabytes * 1000} && exec "$@"'
    done = subprocess.run(
        ["sh", "-c", script, "sh", sys.executable, *words], cwd=folder, capture_output=True, text=True
    )
    return done.returncode, done.stderr


@linux
@pytest.mark.parametrize(
    ("megabytes", "options", "code", "message"),
    [
        (1800, "--workers 64 --tries 5", 0, "room for 4 of the 64 threads"),
        (1100, "--clusters 40 --tries 100000", 1, "not enough memory"),
        (500, "", 2, "`ulimit -v` allows 0.5 GB"),
    ],
)
def test_under_ulimit_a_command_works_or_says_why_not(tmp_path, megabytes, options, code, message):
    write_catalog(simulate_catalog(samples_per_group=1)[0], tmp_path / "catalog.tsv")
    words = f"-m cherdask signatures catalog.tsv --out out --runs 2 {options}".split()
    found, said = limited(megabytes, *words, folder=tmp_path)
    assert found == code and message in said and "Traceback" not in said


@linux
def test_estimates_are_checked_against_what_ulimit_leaves(tmp_path):
    code = "from cherdask.runtime.memory import check_memory; check_memory(2e9, 'The job')"
    assert "The job needs about 2.0 GB" in limited(2000, "-c", code, folder=tmp_path)[1]


def test_tasks_are_checked_against_the_memory_where_they_run():
    with cluster_session(None, 3), pytest.raises(InputError, match="and there are"):
        check_worker_memory("The job", each_task=memory_here() / 2)
    small = {"n_workers": 1, "threads_per_worker": 2, "memory_limit": "4GB", "processes": False, "protocol": "tcp://"}
    with Client(**small, host="127.0.0.1", dashboard_address="127.0.0.1:0"):
        check_worker_memory("The job", shared=1e9, each_task=1e9)
        with pytest.raises(InputError, match=r"5\.0 GB of memory, and worker 0 has 4\.0 GB"):
            check_worker_memory("The job", shared=1e9, each_task=2e9)
