"""The options of the commands that analyse a catalogue."""

import click

from cherdask.cli.running import out_option, with_options

catalog_options = with_options(
    out_option,
    click.option("--groups", metavar="FILE", help="Table of each sample's group.  [default: from Type::id names]"),
    click.option("--sheet", help="The catalogue's sheet, in a workbook."),
)
compare_option = click.option(
    "--compare", metavar="FILE", help="Reference signatures, such as COSMIC's, to match with."
)
