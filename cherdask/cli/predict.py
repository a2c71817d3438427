"""`cherdask predict`."""

import click

from cherdask.cli import cher_options
from cherdask.cli.running import say
from cherdask.errors import InputError


@click.command("predict")
@click.argument("fit", metavar="DIR")
@click.argument("screen", metavar="SCREEN.zarr")
@click.option("--out", required=True, metavar="FILE", help="Table to write: samples in rows, drugs in columns.")
@click.option("--details", metavar="FILE", help="Also write each prediction with its 90% interval.")
@click.option("--contributions", metavar="FILE", help="Also write the parts that add up to each prediction.")
@cher_options.relabel
@click.option("--terms-only", is_flag=True, help="Predict from the reported terms alone; less accurate.")
@click.option("--overwrite", is_flag=True, help="Replace these tables if they exist.")
def command(
    fit: str,
    screen: str,
    out: str,
    details: str | None,
    contributions: str | None,
    relabel: dict[str, str],
    terms_only: bool,
    overwrite: bool,
) -> None:
    """Predict drug responses for new samples, from a saved fit."""
    import pandas as pd

    from cherdask.cher.prediction import contributions_table, details_table, predict
    from cherdask.io.results import check_table_targets, load_result, write_table
    from cherdask.io.store import RESULT, load
    from cherdask.runtime.storage import inside
    from cherdask.words import counted

    targets = [each for each in (out, details, contributions) if each]
    check_table_targets(targets, overwrite=overwrite, inputs=[inside(fit, RESULT), screen])
    if (kind := (model := load_result(fit)).attrs["kind"]) != "fit":
        raise InputError(f"{fit} holds no fit, but the kind {kind!r}. Name the --out folder of `cherdask fit`.")
    if details and "margin" not in model:
        raise InputError(f"{fit} was fitted by an older version, and holds no intervals. Fit again for --details.")
    result = predict(model, load(screen), terms_only=terms_only, relabel=relabel, contributions=bool(contributions))
    predicted = pd.DataFrame(result["predicted"].to_pandas())
    write_table(predicted.reset_index(allow_duplicates=True), out)
    for path, table in [(details, details_table), (contributions, contributions_table)]:
        if path:
            write_table(table(result), path)
    samples, drugs = predicted.dropna(how="all").dropna(how="all", axis="columns").shape
    say(f"Wrote predictions for {counted(samples, 'sample')} and {counted(drugs, 'drug')} to {', '.join(targets)}.")
