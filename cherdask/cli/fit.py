"""`cherdask fit`."""

from typing import Any

import click

from cherdask.cher.settings import FitOptions
from cherdask.cli.cher_options import screen_and_out
from cherdask.cli.options import flags
from cherdask.cli.running import computing_options, run_into, say


@click.command("fit")
@screen_and_out
@flags(FitOptions)
@computing_options
def command(screen: str, out: str, workers: int | None, cluster: str | None, overwrite: bool, **options: Any) -> None:
    """Find each drug's biomarkers, and the contexts where they act, by CHER."""
    from cherdask.cher.fitting import fit
    from cherdask.io.store import load

    data = load(screen)
    run_into(out, lambda: fit(data, **options), inputs=[screen], workers=workers, cluster=cluster, overwrite=overwrite)
    say(f"See report.html, terms.csv and drugs.csv in {out}.")
