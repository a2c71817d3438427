"""`cherdask demo`."""

from itertools import count
from pathlib import Path
from typing import Any

import click

from cherdask.cli.running import computing_options, run_into, say

_FOLDER = "cherdask-demo"


@click.command("demo")
@click.option("--out", metavar="DIR", help=f"Folder for the data and results.  [default: a new {_FOLDER}]")
@computing_options
def command(out: str | None, seed: int, **running: Any) -> None:
    """Run every method on simulated data, and say how much of the planted truth they find."""
    say("Simulating a screen and some tumours. The first run also compiles the kernels.")
    from cherdask.demonstration import Demo
    from cherdask.io.results import check_table_targets, write_table
    from cherdask.runtime.storage import inside

    names = (f"{_FOLDER}-{number}".removesuffix("-1") for number in count(1))
    out = out or next(name for name in names if not Path(name).exists())
    demo = Demo(seed)
    tables = {inside(out, f"data/{name}"): table for name, table in demo.tables().items()}
    check_table_targets(list(tables), overwrite=running["overwrite"])
    parts = {
        "fit": ("Biomarkers, by `fit`", demo.fit),
        "exposures": ("Exposures to known signatures, by `assign`", demo.exposures),
        "extraction": ("New signatures, by `extract`", demo.extraction),
        "signatures": ("Clusters of channels, by `signatures`", demo.signatures),
    }
    for name, (title, work) in parts.items():
        say(f"\n{title}")
        run_into(inside(out, name), work, **running)
    for path, table in tables.items():
        write_table(table, path)
    say(f"\nEach of {', '.join(parts)} in {out} has a report.html. The inputs are in {out}/data.")
