"""`cherdask signatures`."""

from typing import Any

import click

from cherdask.cli.running import computing_options, run_into, say
from cherdask.starkmeans.settings import MOST_RUNS, TRIES, WEIGHTINGS

_COUNT = click.IntRange(min=1)


@click.command("signatures")
@click.argument("catalog")
@click.option("--out", required=True, metavar="DIR", help="Folder for the tables, report and result.")
@click.option("--groups", metavar="FILE", help="Table of each sample's group.  [default: from Type::id names]")
@click.option("--no-pool", is_flag=True, help="Make each sample a group of its own.")
@click.option("--sheet", help="The catalogue's sheet, in a workbook.")
@click.option("--clusters", type=_COUNT, metavar="K", help="Clusters to seek.  [default: the effective rank]")
@click.option("--tries", type=_COUNT, default=TRIES, help="k-means samplings that vote in each run.")
@click.option("--runs", type=_COUNT, help=f"Do exactly this many runs.  [default: until clear, {MOST_RUNS:,} at most]")
@click.option("--weighting", type=click.Choice(WEIGHTINGS), default=WEIGHTINGS[0], help="Weights for the signatures.")
@click.option("--compare", metavar="FILE", help="Reference signatures, such as COSMIC's, to match with.")
@click.option("--validate", metavar="CATALOG", help="Another catalogue to test the clusters on.")
@click.option("--validate-groups", metavar="FILE", help="The groups of that catalogue's samples.")
@click.option("--stability", is_flag=True, help="Resample the samples, and leave out each group.")
@click.option("--scan", is_flag=True, help="Try other numbers of clusters.")
@click.option("--nmf", is_flag=True, help="Compare with NMF of the same counts.")
@computing_options
def command(
    catalog: str,
    out: str,
    groups: str | None,
    no_pool: bool,
    sheet: str | None,
    compare: str | None,
    validate: str | None,
    validate_groups: str | None,
    **options: Any,
) -> None:
    """Cluster a catalogue's mutation channels into signatures, by *K-means."""
    from cherdask.io.catalog import read_catalog
    from cherdask.starkmeans.analysis import signatures

    if validate_groups and not validate:
        raise click.UsageError("--validate-groups needs --validate.")
    if no_pool and (groups or validate_groups):
        raise click.UsageError("--no-pool ignores groups. Leave out one or the other.")
    names = ("clusters", "tries", "runs", "weighting", "stability", "scan", "nmf", "seed")
    chosen = {name: options.pop(name) for name in names}
    counts = read_catalog(catalog, groups=groups, sheet=sheet)
    chosen["compare"] = read_catalog(compare) if compare else None
    chosen["validate"] = read_catalog(validate, groups=validate_groups) if validate else None
    run_into(out, lambda: signatures(counts, pool=not no_pool, **chosen), **options)
    say(f"See report.html, clusters.csv and signatures.tsv in {out}.")
