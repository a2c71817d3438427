"""`cherdask evaluate`."""

from typing import Any

import click

from cherdask.cher.settings import EXTRA_MODELS, FOLDS
from cherdask.cli.cher_options import cher_options
from cherdask.cli.running import run_into, say


@click.command("evaluate")
@click.option("--folds", default=FOLDS, help="Parts that the samples are dealt into.")
@click.option("--also", type=click.Choice(EXTRA_MODELS), multiple=True, help="Further models to score.")
@cher_options
def command(screen: str, out: str, workers: int | None, cluster: str | None, overwrite: bool, **options: Any) -> None:
    """Cross-validate CHER's predictions, beside ridge and an elastic net."""
    from cherdask.cher.evaluation import evaluate
    from cherdask.io.store import load

    data = load(screen)
    run_into(out, lambda: evaluate(data, **options), workers=workers, cluster=cluster, overwrite=overwrite)
    say(f"See report.html, scores.csv and summary.csv in {out}.")
