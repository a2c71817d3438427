"""`cherdask extract`."""

from typing import Any

import click

from cherdask.cli.catalog_options import catalog_options, compare_option
from cherdask.cli.options import flags, taken
from cherdask.cli.running import computing_options, run_into, say
from cherdask.extraction.settings import Settings


@click.command("extract")
@click.argument("catalog")
@catalog_options
@compare_option
@click.option("--fixed", metavar="FILE", help="Signatures to hold as they are while others are sought.")
@flags(Settings)
@computing_options
def command(
    catalog: str,
    out: str,
    groups: str | None,
    sheet: str | None,
    compare: str | None,
    fixed: str | None,
    **options: Any,
) -> None:
    """Find the mutational signatures in a cohort of tumours, and each tumour's exposures to them."""
    from cherdask.extraction.analysis import extract
    from cherdask.io.catalogs import read_catalog

    chosen = taken(Settings, options)
    counts = read_catalog(catalog, groups=groups, sheet=sheet)
    chosen |= {name: read_catalog(path) for name, path in (("compare", compare), ("fixed", fixed)) if path}
    run_into(out, lambda: extract(counts, **chosen), inputs=[catalog, groups, compare, fixed], **options)
    say(f"See report.html, signatures.tsv and exposures.csv in {out}.")
