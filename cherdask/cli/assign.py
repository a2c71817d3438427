"""`cherdask assign`."""

from typing import TYPE_CHECKING, Any

import click

from cherdask.cli.catalog_options import catalog_options
from cherdask.cli.options import flags, taken
from cherdask.cli.running import computing_options, run_into, say
from cherdask.exposures.settings import Settings

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@click.command("assign")
@click.argument("catalog")
@click.option(
    "--signatures", required=True, metavar="FILE", help="Those to look for: COSMIC's, say, or extract's folder."
)
@catalog_options
@click.option("--allow", metavar="FILE", help="Use only these: a table of group and signature, or a list.")
@click.option("--prior", metavar="DIR", help="An earlier result, whose priors these tumours borrow.")
@click.option("--mutations", metavar="FILE", help="From `catalog --mutations`, to get each mutation's probabilities.")
@flags(Settings)
@computing_options
def command(
    catalog: str,
    signatures: str,
    out: str,
    groups: str | None,
    sheet: str | None,
    allow: str | None,
    prior: str | None,
    mutations: str | None,
    **options: Any,
) -> None:
    """Find which known signatures acted in each tumour, and how many mutations each one caused."""
    from cherdask.exposures.assignment import assign
    from cherdask.io.catalogs import read_catalog
    from cherdask.io.results import load_result

    chosen = taken(Settings, options)
    counts, reference = read_catalog(catalog, groups=groups, sheet=sheet), _signatures(signatures)
    chosen |= {"allow": _frame(allow), "mutations": _frame(mutations), "prior": load_result(prior) if prior else None}
    inputs = [catalog, signatures, groups, allow, prior, mutations]
    run_into(out, lambda: assign(counts, reference, **chosen), inputs=inputs, **options)
    say(f"See report.html, exposures.csv and activities.csv in {out}.")


def _signatures(path: str) -> "xr.Dataset":
    """From a table, or from an earlier result, which also knows whether they are for regions."""
    from cherdask.errors import InputError
    from cherdask.io.catalogs import read_catalog
    from cherdask.io.results import load_result
    from cherdask.runtime.storage import locate

    filesystem, target = locate(path)
    if not filesystem.isdir(target):
        return read_catalog(path)
    result = load_result(path)
    if "profile" not in result:
        raise InputError(f"{path} is no result of extract or assign. Name a table, such as a result's signatures.tsv.")
    return result


def _frame(path: str | None) -> "pd.DataFrame | None":
    import pandas as pd

    from cherdask.io.tables.reading import read_table

    if path is None:
        return None
    table = read_table(path)
    return pd.DataFrame({place: table.text(place) for place in range(len(table.header))}).set_axis(table.header, axis=1)
