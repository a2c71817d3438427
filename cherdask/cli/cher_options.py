"""The options that `fit` and `evaluate` share."""

import click

from cherdask.cher.settings import FDR, RESAMPLINGS, Settings
from cherdask.cli.running import computing_options, with_options


def _conditions(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    conditions: dict[str, str] = {}
    for condition in given:
        column, _equals, values = condition.partition("=")
        if not values or column.endswith("!"):
            raise click.BadParameter(f"write COLUMN=A,B to keep those values, not {condition!r}.")
        conditions[column] = f"{conditions[column]},{values}" if column in conditions else values
    return conditions


cher_options = with_options(
    click.argument("screen", metavar="SCREEN.zarr"),
    click.option("--out", required=True, metavar="DIR", help="Folder for the tables, report and result."),
    click.option("--context", metavar="COLUMN", help="Sample column whose levels are contexts.", multiple=True),
    click.option("--split", metavar="LAYER:FEATURE", help="Binary feature to try as a split.", multiple=True),
    click.option("--covariate", metavar="COLUMN", help="Sample column or feature to adjust for.", multiple=True),
    click.option("--group-by", metavar="COLUMN", help="Column, such as a patient id, of related samples."),
    click.option("--drug", metavar="NAME", help="Keep only these drugs, for transfer too.", multiple=True),
    click.option("--where", metavar="COLUMN=A,B", callback=_conditions, help="Keep only these samples.", multiple=True),
    click.option("--fdr", default=FDR, help="False discovery rate of the reported terms, over all drugs."),
    click.option("--permutations", type=int, help="Runs on permuted responses.  [default: 10 or more]"),
    click.option("--resamples", default=Settings.resamples, help="Models for each drug in each round."),
    click.option("--resampling", type=click.Choice(RESAMPLINGS), default=Settings.resampling),
    click.option("--rounds", default=Settings.rounds, help="Rounds; 1 means no transfer between drugs."),
    click.option("--cost", default=Settings.cost, help="Scales features' prices in resampled models."),
    computing_options,
)
