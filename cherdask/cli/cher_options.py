"""The arguments that `fit`, `evaluate` and `predict` share."""

import click

from cherdask.cli.running import out_option, with_options
from cherdask.errors import InputError


def _labels(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if bad := [each for each in given if "=" not in each]:
        raise InputError(f"Write --relabel NEW=OLD, with the new screen's label and then the fit's; not {bad[0]!r}.")
    return dict(each.split("=", 1) for each in given)


relabel = click.option(
    "--relabel", multiple=True, callback=_labels, metavar="NEW=OLD", help="The fit's name for a context of new samples."
)

screen_and_out = with_options(
    click.argument("screen", metavar="SCREEN.zarr"),
    out_option,
)
