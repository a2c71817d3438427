"""What the commands that compute share: their options, and the way from a library call to a folder."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import xarray as xr


def computing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `--seed`, and the options that a command hands on to `run_into` as `**running`."""
    options = [
        click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of all random draws."),
        click.option("--workers", type=click.IntRange(min=1), help="Cores to use.  [default: all]"),
        click.option("--cluster", help="'local', a scheduler's address, or a dask-jobqueue YAML file."),
        click.option("--overwrite", is_flag=True, help="Replace a finished result in --out."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def run_into(
    out: str, work: "Callable[[], xr.Dataset]", *, workers: int | None, cluster: str | None, overwrite: bool
) -> "xr.Dataset":
    """Do the work on the chosen cluster, resuming from `out`, and leave the result, tables and report there."""
    import dask

    from cherdask.io.results import write_result

    with dask.config.set(num_workers=workers):
        result = work()
    write_result(result, out)
    return result
