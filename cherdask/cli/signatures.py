"""`cherdask signatures`."""

from typing import Any

import click

from cherdask.cli.catalog_options import catalog_options, compare_option
from cherdask.cli.options import flags, taken
from cherdask.cli.running import computing_options, run_into, say
from cherdask.starkmeans.settings import SignatureOptions


@click.command("signatures")
@click.argument("catalog")
@catalog_options
@compare_option
@click.option("--validate", metavar="CATALOG", help="Another catalogue to test the clusters on.")
@click.option("--validate-groups", metavar="FILE", help="The groups of that catalogue's samples.")
@flags(SignatureOptions)
@computing_options
def command(
    catalog: str,
    out: str,
    groups: str | None,
    sheet: str | None,
    compare: str | None,
    validate: str | None,
    validate_groups: str | None,
    **options: Any,
) -> None:
    """Cluster the mutation channels that vary together between groups of tumours, by *K-means."""
    from cherdask.io.catalogs import read_catalog
    from cherdask.starkmeans.analysis import signatures

    if validate_groups and not validate:
        raise click.UsageError("--validate-groups needs --validate.")
    chosen = taken(SignatureOptions, options)
    if not chosen["pool"] and (groups or validate_groups):
        raise click.UsageError("--no-pool ignores groups. Leave out one or the other.")
    counts = read_catalog(catalog, groups=groups, sheet=sheet)
    reference = read_catalog(compare) if compare else None
    other = read_catalog(validate, groups=validate_groups) if validate else None
    run_into(
        out,
        lambda: signatures(counts, compare=reference, validate=other, **chosen),
        inputs=[catalog, groups, compare, validate, validate_groups],
        **options,
    )
    say(f"See report.html, clusters.csv and signatures.tsv in {out}.")
