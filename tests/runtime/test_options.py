import inspect
import json
from dataclasses import dataclass

import click
import numpy as np
import pytest
from click.testing import CliRunner

from cherdask import InputError
from cherdask.cli.running import computing_options, options_of
from cherdask.options import Seeded, option, takes


@dataclass(frozen=True, kw_only=True)
class Settings(Seeded):
    top_runs: int | None = option(None, "Runs.", least=1, most=5000, unset="enough")
    rate: float = option(0.1, "A rate.", least=0, most=1)
    way: str = option("a", "A way.", choices=("a", "b"))
    pool: bool = option(True, "Keep samples apart.")
    scan: bool = option(False, "Scan.")


def test_numpy_values_become_plain():
    given = Settings(seed=np.int64(1), top_runs=np.uint8(2), rate=np.float32(0.5), way=np.str_("b"), scan=np.True_)
    expected = {"seed": 1, "top_runs": 2, "rate": 0.5, "way": "b", "pool": True, "scan": True}
    assert json.dumps(given.as_dict()) == json.dumps(expected)


@pytest.mark.parametrize(
    "bad",
    [
        {"seed": -1},
        {"seed": None},
        {"top_runs": 2.5},
        {"top_runs": 5001},
        {"rate": np.nan},
        {"way": "c"},
        {"scan": "no"},
    ],
)
def test_a_bad_value_is_refused_by_name(bad):
    with pytest.raises(InputError, match=f"--{min(bad).replace('_', '-')} must be"):
        Settings(**bad)


def test_command_and_function_get_the_same_options():
    seen = []

    @takes(Settings)
    def method(data, **options):
        """{options}"""

    @click.command()
    @options_of(Settings)
    @computing_options
    def command(**options):
        seen.append(Settings.among(options))

    for words in ("", "--no-pool --scan --top-runs 3 --way b --seed 4"):
        CliRunner().invoke(command, words, catch_exceptions=False)
    assert seen == [Settings(), Settings(pool=False, scan=True, top_runs=3, way="b", seed=4)]
    defaults = {name: each.default for name, each in inspect.signature(method).parameters.items() if name != "data"}
    assert defaults == Settings().as_dict()
    assert "top_runs : Runs. By default, enough." in method.__doc__
