"""`cherdask evaluate`."""

from typing import Any

import click

from cherdask.cher.settings import EvaluateOptions
from cherdask.cli.cher_options import screen_and_out
from cherdask.cli.options import flags
from cherdask.cli.running import computing_options, run_into, say


@click.command("evaluate")
@screen_and_out
@flags(EvaluateOptions)
@computing_options
def command(screen: str, out: str, workers: int | None, cluster: str | None, overwrite: bool, **options: Any) -> None:
    """Cross-validate CHER's predictions, beside ridge and an elastic net."""
    from cherdask.cher.evaluation import evaluate
    from cherdask.io.store import load

    data = load(screen)
    run_into(
        out,
        lambda: evaluate(data, **options),
        inputs=[screen, options["prior"]],
        workers=workers,
        cluster=cluster,
        overwrite=overwrite,
    )
    say(f"See report.html, scores.csv and summary.csv in {out}.")
