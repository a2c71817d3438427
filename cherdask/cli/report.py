"""`cherdask report`."""

import click


@click.command("report")
@click.argument("folder", metavar="DIR")
def command(folder: str) -> None:
    """Rebuild report.html from the result in DIR."""
    from cherdask.io.locations import inside
    from cherdask.io.results import load_result
    from cherdask.report.page import write_report

    result = load_result(folder)
    # Where the store itself is named, the report goes beside it: a store holds nothing but the result.
    store = folder.rstrip("/")
    path = inside(folder, "report.html")
    if store.endswith(".zarr"):
        path = store.removesuffix(store.rpartition("/")[2]) + "report.html"
    write_report(result, path)
    click.echo("\n".join(result.attrs["summary"]), err=True)
    click.echo(f"See {path}.", err=True)
