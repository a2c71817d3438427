"""`cherdask explain`."""

import textwrap
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

_WIDTH = 100
_SHOWN = ["context", "samples", "carriers", "effect", "low", "high", "p_value", "effect_given_terms"]


@click.command("explain")
@click.argument("fit", metavar="DIR")
@click.argument("screen", metavar="SCREEN.zarr")
@click.option("--drug", required=True, metavar="NAME", help="The drug to ask about.")
@click.option(
    "--feature",
    multiple=True,
    metavar="NAME",
    help="LAYER:FEATURE, or a gene in all layers.  [default: the drug's terms and runners-up]",
)
def command(fit: str, screen: str, drug: str, feature: tuple[str, ...]) -> None:
    """Say why a feature is or is not a term of a drug."""
    from cherdask.cher.explanation.explaining import explain
    from cherdask.cli.fits import fit_and_screen

    explained = explain(*fit_and_screen(fit, screen), drug, feature)
    click.echo("\n".join(textwrap.fill(line, _WIDTH) for line in explained.attrs["summary"]))
    for _, rows in explained.groupby(["layer", "feature"], sort=False):
        wanted = bool(feature) | (rows["p_value"] < rows["p_value"].iloc[0]) | (rows["context"] == "all")
        click.echo(_described(rows[wanted & rows["notable"] & (rows["effect"].notna() | (rows["context"] == "all"))]))


def _described(rows: "pd.DataFrame") -> str:
    first = rows.iloc[0]
    reason = textwrap.fill(f"{first['reason']} {first['frequency']:.0%} of the resampled models hold it.", _WIDTH)
    shown = rows[_SHOWN].dropna(axis="columns", how="all")
    shown = shown.astype({"carriers": int}) if "carriers" in shown else shown
    table = shown.to_string(index=False, na_rep="-", float_format="{:.3g}".format)
    return f"\n{first['layer']}:{first['feature']}: {first['verdict']}\n" + textwrap.indent(f"{reason}\n{table}", "  ")
