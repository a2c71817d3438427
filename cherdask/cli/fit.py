"""`cherdask fit`."""

from typing import Any

import click

from cherdask.cher.settings import FitOptions
from cherdask.cli.cher_options import relabel, screen_and_out
from cherdask.cli.options import flags, taken
from cherdask.cli.running import computing_options, run_into, say


@click.command("fit")
@screen_and_out
@flags(FitOptions)
@click.option("--for", "new", metavar="NEW.zarr", help="Fit for this screen's samples, from another platform.")
@relabel
@computing_options
def command(screen: str, out: str, new: str | None, **options: Any) -> None:
    """Find each drug's biomarkers, and the contexts where they act, by CHER."""
    from cherdask.cher.fitting import fit
    from cherdask.io.store import load

    data, other = load(screen), load(new) if new else None
    chosen = taken(FitOptions, options) | {"relabel": options.pop("relabel")}
    run_into(out, lambda: fit(data, for_screen=other, **chosen), inputs=[screen, new, chosen["prior"]], **options)
    say(f"See report.html, terms.csv and drugs.csv in {out}.")
