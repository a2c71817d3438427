"""`cherdask replicate`."""

from typing import Any

import click

from cherdask.cher.replication.settings import NOT_OFFERED, ReplicateOptions
from cherdask.cli import cher_options
from cherdask.cli.options import flags
from cherdask.cli.running import run_into, say


@click.command("replicate")
@click.argument("fit", metavar="DIR")
@click.argument("other", metavar="OTHER.zarr")
@click.option("--out", required=True, metavar="DIR", help="Folder for the table, report and result.")
@cher_options.relabel
@flags(ReplicateOptions, NOT_OFFERED)
@click.option("--overwrite", is_flag=True, help="Replace a finished result in --out.")
def command(fit: str, other: str, out: str, overwrite: bool, **options: Any) -> None:
    """Test a fit's terms in another screen.

    --context, --covariate, --group-by and --where speak of the other screen. The first three default to the fit's.
    The fit's --where holds too, but for the columns that you give to --where here.
    """
    from cherdask.cher.replication.replicating import replicate
    from cherdask.cli.fits import fit_and_screen
    from cherdask.io.store import RESULT
    from cherdask.runtime.storage import inside

    (model, screen), inputs = fit_and_screen(fit, other), [fit, inside(fit, RESULT), other]
    run_into(
        out, lambda: replicate(model, screen, **options), inputs=inputs, workers=1, cluster=None, overwrite=overwrite
    )
    say(f"See report.html and replication.csv in {out}.")
