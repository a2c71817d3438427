"""`cherdask import`."""

import shlex

import click

from cherdask.cli.running import say


@click.command("import")
@click.option("--response", metavar="FILE", help="Drug responses. Without them, the screen is for prediction.")
@click.option(
    "--features", metavar="LAYER=FILE", multiple=True, required=True, help="A layer of features; repeat it for more."
)
@click.option("--samples", metavar="FILE", help="Sample annotations, such as tissue, and other ids of the samples.")
@click.option("--drugs", metavar="FILE", help="A table of the drugs' synonyms, targets, and class or pathway.")
@click.option("--out", metavar="SCREEN.zarr", required=True, help="The store to write.")
@click.option(
    "--high-means",
    type=click.Choice(["sensitive", "resistant"], case_sensitive=False),
    help="What a high response means. It is never guessed.",
)
@click.option("--measure", metavar="[LAYER=]COLUMN", multiple=True, help="The values of a long table.")
@click.option("--keep", metavar="[LAYER=]COLUMN=A,B", multiple=True, help="Use only the rows with these values.")
@click.option("--samples-in", metavar="[LAYER=]rows|columns", multiple=True, help="Which way a matrix lies.")
@click.option("--id-column", metavar="[LAYER=]COLUMN", multiple=True, help="The sample ids; also samples=COLUMN.")
@click.option("--name-column", metavar="[LAYER=]COLUMN", multiple=True, help="The drug or feature names.")
@click.option("--consequence-column", metavar="LAYER=COLUMN", multiple=True, help="What each variant of a list does.")
@click.option("--skip-column", metavar="[LAYER=]COLUMN", multiple=True, help="A column to ignore.")
@click.option(
    "--sequenced",
    metavar="LAYER=FILE|COLUMN",
    multiple=True,
    help="The samples assayed: a file of ids, or a yes/no column of --samples.",
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1,234 is ambiguous.")
@click.option("--symbols", is_flag=True, help="Shorten labels such as 'BRAF (673)' to 'BRAF'.")
@click.option("--overwrite", is_flag=True, help="Replace a store at --out.")
def command(
    response: str | None,
    features: tuple[str, ...],
    samples: str | None,
    drugs: str | None,
    out: str,
    keep: tuple[str, ...],
    high_means: str | None,
    skip_column: tuple[str, ...],
    sequenced: tuple[str, ...],
    decimal: str | None,
    symbols: bool,
    overwrite: bool,
    **settings: tuple[str, ...],
) -> None:
    """Join a screen's tables by sample id, into one store.

    Files are CSV, TSV or GCT (also compressed), workbooks (FILE.xlsx#SHEET), Parquet, AnnData or mutation
    lists. Their layout is worked out; where it is ambiguous, the message names the option to add.
    Without LAYER=, an option concerns the response.
    """
    from cherdask.io.ownership import check_spares_inputs
    from cherdask.io.screens.importing import import_screen
    from cherdask.io.store import check_target, save
    from cherdask.io.tables.reading import split_sheet

    layers = _layers(features)
    roles = {"response", "samples", *layers}
    rosters = _one_each("sequenced", sequenced, roles)
    files = (response, samples, drugs, *layers.values(), *rosters.values())
    check_spares_inputs(out, [split_sheet(file)[0] for file in files if file])
    check_target(out, overwrite=overwrite)
    screen = import_screen(
        response,
        layers,
        samples,
        drugs=drugs,
        high_means=high_means,
        keep=_rows_to_keep(keep, roles),
        skip_columns=_by_input(skip_column, roles),
        sequenced=rosters,
        decimal=decimal,
        symbols=symbols,
        **{option: _one_each(option, values, roles) for option, values in settings.items()},
    )
    save(screen, out, overwrite=overwrite)
    store = shlex.quote(out)
    step = f"fit {store} --out DIR [--context COLUMN]" if response else f"predict DIR {store} --out predictions.csv"
    say(f"Wrote {out}. Next: cherdask {step}")


def _layers(features: tuple[str, ...]) -> dict[str, str]:
    layers: dict[str, str] = {}
    for each in features:
        name, _, file = each.partition("=")
        if not file:
            raise click.BadParameter(f"write LAYER=FILE, as in expression={each}", param_hint="--features")
        if name in layers:
            raise click.BadParameter(f"two files are named {name!r}; rename one layer", param_hint="--features")
        layers[name] = file
    return layers


def _rows_to_keep(values: tuple[str, ...], roles: set[str]) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for value in values:
        role, _, rest = value.partition("=")
        role, rest = (role, rest) if role in roles and "=" in rest else ("response", value)
        column, equals, wanted = rest.partition("=")
        if not (column and equals):
            raise click.BadParameter(f"write COLUMN=A,B or LAYER=COLUMN=A,B, not {value}", param_hint="--keep")
        found.setdefault(role, {}).setdefault(column, []).extend(wanted.split(","))
    return found


def _by_input(values: tuple[str, ...], roles: set[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for value in values:
        role, equals, rest = value.partition("=")
        role, rest = (role, rest) if equals and role in roles else ("response", value)
        found.setdefault(role, []).append(rest)
    return found


def _one_each(option: str, values: tuple[str, ...], roles: set[str]) -> dict[str, str]:
    found = _by_input(values, roles)
    if twice := [role for role, given in found.items() if len(given) > 1]:
        raise click.BadParameter(f"it is given twice for {twice[0]}", param_hint=f"--{option.replace('_', '-')}")
    return {role: given[0] for role, given in found.items()}
