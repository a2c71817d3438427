"""`cherdask evaluate`."""

from typing import Any

import click

from cherdask.cher.settings import EXTRA_MODELS
from cherdask.cli.cher_options import cher_options
from cherdask.cli.running import run_into


@click.command("evaluate")
@click.option("--folds", default=10, help="Parts that the samples are dealt into.")
@click.option("--also", type=click.Choice(EXTRA_MODELS), multiple=True, help="Further models to score.")
@cher_options
def command(screen: str, out: str, workers: int | None, cluster: str | None, overwrite: bool, **options: Any) -> None:
    """Cross-validate CHER's predictions, beside ridge and an elastic net."""
    from cherdask.cher.evaluation import evaluate
    from cherdask.io.store import load

    data = load(screen)
    result = run_into(out, lambda: evaluate(data, **options), workers=workers, cluster=cluster, overwrite=overwrite)
    click.echo("\n".join(result.attrs["summary"]), err=True)
    click.echo(f"See report.html, scores.csv and summary.csv in {out}.", err=True)
