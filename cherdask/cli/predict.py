"""`cherdask predict`."""

import click

from cherdask.cli.running import say
from cherdask.errors import InputError


@click.command("predict")
@click.argument("fit", metavar="DIR")
@click.argument("screen", metavar="SCREEN.zarr")
@click.option("--out", required=True, metavar="FILE", help="Table to write: samples in rows, drugs in columns.")
@click.option("--terms-only", is_flag=True, help="Predict from the reported terms alone; less accurate.")
@click.option("--overwrite", is_flag=True, help="Replace --out if it exists.")
def command(fit: str, screen: str, out: str, terms_only: bool, overwrite: bool) -> None:
    """Predict drug responses for new samples, from a saved fit."""
    import pandas as pd

    from cherdask.cher.prediction import predict
    from cherdask.io.results import check_table_target, load_result, write_table
    from cherdask.io.store import RESULT, load
    from cherdask.runtime.storage import inside
    from cherdask.words import counted

    check_table_target(out, overwrite=overwrite, inputs=[inside(fit, RESULT), screen])
    if (kind := (model := load_result(fit)).attrs["kind"]) != "fit":
        raise InputError(f"{fit} holds no fit, but the kind {kind!r}. Name the --out folder of `cherdask fit`.")
    predicted = pd.DataFrame(predict(model, load(screen), terms_only=terms_only)["predicted"].to_pandas())
    write_table(predicted.reset_index(allow_duplicates=True), out)
    samples, drugs = predicted.dropna(how="all").dropna(how="all", axis="columns").shape
    say(f"Wrote predictions for {counted(samples, 'sample')} and {counted(drugs, 'drug')} to {out}.")
