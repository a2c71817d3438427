"""`cherdask catalog`."""

from typing import Any

import click

from cherdask.cli.options import flags
from cherdask.cli.running import cluster_options, say
from cherdask.io.variants.settings import Counting


@click.command("catalog")
@click.argument("files", metavar="CALLS...", nargs=-1, required=True)
@click.option("--reference", metavar="FASTA", required=True, help="The genome that the variants were called on.")
@click.option("--out", metavar="FILE", required=True, help="The catalogue to write, such as catalog.tsv.")
@click.option("--regions", metavar="BED", help="Count only in these regions, such as an exome's or a panel's.")
@click.option("--mutations", metavar="FILE", help="Also write a row for each counted mutation, with its channel.")
@flags(Counting)
@cluster_options
@click.option("--overwrite", is_flag=True, help="Replace --out if it exists.")
def command(
    files: tuple[str, ...],
    reference: str,
    out: str,
    regions: str | None,
    mutations: str | None,
    workers: int | None,
    cluster: str | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Count each sample's mutations by channel, in VCFs and tables of variants."""
    from cherdask.io.catalogs import write_catalog
    from cherdask.io.catalogs.sites import sites_path
    from cherdask.io.results import check_table_targets, write_table
    from cherdask.io.variants.counting import count
    from cherdask.runtime.clusters import cluster_session
    from cherdask.words import listed

    targets = [target for target in (out, sites_path(out), mutations) if target]
    check_table_targets(targets, inputs=[*files, reference, regions], overwrite=overwrite)
    with cluster_session(cluster, workers):
        counts, listing = count(files, reference, regions, Counting(**options))
    write_catalog(counts, out)
    if mutations:
        write_table(listing, mutations)
    written = [target for target in targets if "region_sites" in counts or target != sites_path(out)]
    say(f"Wrote {listed(written)}. Next: cherdask assign {out} --signatures COSMIC.txt --out DIR")
