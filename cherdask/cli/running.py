"""What the commands that compute share: their options, and the way from a library call to a folder."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import xarray as xr

_CARRY_ON = "Finished work is kept, and the same command carries on from there."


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
    """Do the work on the chosen cluster, resuming from `out`, and leave result, tables and report there."""
    from cherdask.io.folder import claim
    from cherdask.io.locations import inside
    from cherdask.io.results import write_result
    from cherdask.report.page import write_report
    from cherdask.runtime.clusters import cluster_session

    def write(folder: str) -> None:
        write_report(result, inside(folder, "report.html"))
        write_result(result, folder)

    try:
        with claim(out, overwrite=overwrite) as folder:
            with cluster_session(cluster, workers):
                result = work()
            folder.publish(write)
    except OSError as error:
        cause = f"{error.filename or out}: {error.strerror}." if error.strerror else error
        raise click.ClickException(f"{cause} {_CARRY_ON}") from error
    except KeyboardInterrupt:
        click.echo(f"\nInterrupted. {_CARRY_ON}", err=True)
        raise SystemExit(130) from None
    return result
