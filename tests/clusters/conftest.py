import shutil
import subprocess
from functools import cache

import pytest
import trials
from sandbox import Sandbox


@pytest.fixture(scope="session")
def programs(require):
    def check(*names):
        absent = [name for name in names if not shutil.which(name)]
        require(not absent, f"{', '.join(absent)} not installed (.ci/run installs them)")

    return check


@pytest.fixture(scope="session")
def root(programs, require):
    """Root in a container often lacks the right to make namespaces, so it is tried."""
    programs("unshare")
    refused = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode
    require(not refused, "network and mount namespaces need root")


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    """Gives a method's trial by name."""
    return cache(lambda method: trials.prepare(method, tmp_path_factory.mktemp(method)))


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory, programs, root):
    programs("nsenter", "ip", "ss")
    made = Sandbox(tmp_path_factory.mktemp("sandbox"))
    yield made
    made.close()
