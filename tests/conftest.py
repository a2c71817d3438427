import os
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from cherdask.cli.main import main

# A shell that starts the tests in the background has them ignore Ctrl-C, and so would their child processes.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def require():
    """Skip, with the reason, where something outside the package is absent. In CI that is a failure."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def shared(require):
    """The folder of real data and R baselines, which may not be passed on."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    require((folder / "data").is_dir(), "the real test data (../shared/data) is not here")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the command in this process, and check its exit code."""

    def run(*args, code=0):
        outcome = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
        assert outcome.exit_code == code, outcome.output
        return outcome

    return run
