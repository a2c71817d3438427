"""`cherdask report`."""

import click

from cherdask.cli.running import say


@click.command("report")
@click.argument("folder", metavar="DIR")
def command(folder: str) -> None:
    """Rebuild report.html from the result in DIR."""
    from cherdask.io.folder import REPORT, replace_file
    from cherdask.io.results import load_result
    from cherdask.report.page import write_report
    from cherdask.runtime.storage import inside

    result = load_result(folder)
    # Where the store itself is named, the report goes beside it: a store holds nothing but the result.
    if (store := folder.rstrip("/")).endswith(".zarr"):
        folder = store.removesuffix(store.rpartition("/")[2]) or "."
    replace_file(folder, REPORT, lambda path: write_report(result, path))
    say(*result.attrs["summary"], f"See {inside(folder, REPORT)}.")
