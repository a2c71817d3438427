"""`cherdask catalog`."""

from typing import Any

import click

from cherdask.cli.running import cluster_options, say


@click.command("catalog")
@click.argument("files", metavar="VCF_OR_MAF...", nargs=-1, required=True)
@click.option("--reference", metavar="FASTA", required=True, help="The genome that the variants were called on.")
@click.option("--out", metavar="FILE", required=True, help="The catalogue to write, such as catalog.tsv.")
@click.option("--normal", metavar="NAME", multiple=True, help="A VCF sample that is a matched normal, or '*_N'.")
@click.option(
    "--same-name",
    type=click.Choice(["refuse", "merge", "separate"]),
    default="refuse",
    help="What to do where two files have a sample of one name.",
)
@click.option("--ignore-filter", is_flag=True, help="Also count records that failed FILTER.")
@click.option("--skip-unmatched", is_flag=True, help="Leave out a few variants that do not fit the reference.")
@cluster_options
@click.option("--overwrite", is_flag=True, help="Replace --out if it exists.")
def command(
    files: tuple[str, ...], out: str, workers: int | None, cluster: str | None, overwrite: bool, **options: Any
) -> None:
    """Count SBS96 mutations per sample in VCF and MAF files."""
    from cherdask.io.catalog import write_catalog
    from cherdask.io.results import check_table_target
    from cherdask.io.variants.counting import catalog
    from cherdask.runtime.clusters import cluster_session

    check_table_target(out, inputs=[*files, options["reference"]], overwrite=overwrite)
    with cluster_session(cluster, workers):
        counts = catalog(files, **options)
    write_catalog(counts, out)
    say(f"Wrote {out}. Next: cherdask signatures {out} --groups GROUPS.csv --out DIR")
