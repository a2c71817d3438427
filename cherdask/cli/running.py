"""What the commands that compute share: their options, and the way from a library call to a folder."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import xarray as xr

_CARRY_ON = "Finished work is kept, and the same command carries on from there."

Command = Callable[..., Any]


def with_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator from several, in the order that `--help` lists them."""
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


out_option = click.option("--out", required=True, metavar="DIR", help="Folder for the tables, report and result.")
cluster_options = with_options(
    click.option("--workers", type=click.IntRange(min=1), help="Cores to use.  [default: all]"),
    click.option("--cluster", help="'local', a scheduler's address, or a dask-jobqueue YAML file."),
)
computing_options = with_options(
    click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of all random draws."),
    cluster_options,
    click.option("--overwrite", is_flag=True, help="Replace a finished result in --out."),
)


def say(*lines: str) -> None:
    click.echo("\n".join(lines), err=True)


def run_into(
    out: str,
    work: "Callable[[], xr.Dataset]",
    *,
    inputs: Iterable[str | None] = (),
    workers: int | None,
    cluster: str | None,
    overwrite: bool,
) -> None:
    """Do the work on the chosen cluster, resuming from `out`; leave result, tables and report there; and sum up.

    `inputs` are all the paths that the command reads, which it must never replace.
    """
    from cherdask.io.folder import claim
    from cherdask.report.folder import write_folder
    from cherdask.runtime.clusters import cluster_session

    state = _CARRY_ON
    try:
        with claim(out, overwrite=overwrite, inputs=inputs) as folder:
            with cluster_session(cluster, workers):
                result = work()
            folder.publish(lambda draft: write_folder(result, draft, workers))
            state = "The result is complete."
    except OSError as error:
        cause = f"{error.filename or out}: {error.strerror}." if error.strerror else error
        raise click.ClickException(f"{cause} {state}") from error
    except KeyboardInterrupt:
        say(f"\nInterrupted. {state}")
        raise SystemExit(130) from None
    say(*result.attrs["summary"])
