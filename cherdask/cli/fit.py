"""`cherdask fit`."""

from typing import Any

import click

from cherdask.cli.cher_options import cher_options
from cherdask.cli.running import run_into, say


@click.command("fit")
@cher_options
def command(screen: str, out: str, workers: int | None, cluster: str | None, overwrite: bool, **options: Any) -> None:
    """Find each drug's biomarkers, and the contexts where they act, by CHER."""
    from cherdask.cher.fitting import fit
    from cherdask.io.store import load

    data = load(screen)
    run_into(out, lambda: fit(data, **options), workers=workers, cluster=cluster, overwrite=overwrite)
    say(f"See report.html, terms.csv and drugs.csv in {out}.")
