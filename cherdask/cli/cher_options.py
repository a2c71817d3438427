"""The arguments that `fit` and `evaluate` share."""

import click

from cherdask.cli.running import with_options

screen_and_out = with_options(
    click.argument("screen", metavar="SCREEN.zarr"),
    click.option("--out", required=True, metavar="DIR", help="Folder for the tables, report and result."),
)
