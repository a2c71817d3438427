"""What the report of a *K-means result holds."""

import xarray as xr

from cherdask.report.catalogs import cluster_charts as charts
from cherdask.report.catalogs.methods import signature_methods
from cherdask.report.charts import Chart
from cherdask.report.content import Column, Report, Section, Table, table
from cherdask.starkmeans.tables import signature_tables

_CHANNEL_COLUMNS = [
    Column("channel", "Channel", "strong"),
    Column("cluster", "Cluster", filter=True),
    Column("weight", "Weight", "number"),
    Column("certainty", "Certainty", "percent"),
    Column("stability", "Stability", "percent"),
    Column("tied", "Tied", filter=True),
]
_GROUP_COLUMNS = [
    Column("group", "Group", "strong"),
    Column("samples", "Samples", "count"),
    Column("mutations", "Mutations", "count"),
    Column("cosine", "Cosine", "score"),
    Column("chance_cosine", "By chance", "score"),
    Column("worse_than_chance", "Worse than chance", filter=True),
    Column("top_sample_share", "Largest sample's share", "percent"),
    Column("dominated", "Dominated by it", filter=True),
    Column("unstructured", "No structure", filter=True),
]
_MATCH_COLUMNS = [
    Column("cluster", "Cluster", "strong"),
    Column("channels", "Channels", "count"),
    Column("reference", "Reference"),
    Column("cosine", "Cosine", "score"),
    Column("correlation", "Correlation within the cluster", "score"),
]
_OPTIONAL = {
    "reference": "--compare (reference matches)",
    "stability_ari": "--stability",
    "validation_ari": "--validate (another catalogue)",
    "scan_k": "--scan (other numbers of clusters)",
    "nmf": "--nmf",
}


def signature_report(result: xr.Dataset) -> Report:
    tables, names = signature_tables(result), result["cluster_name"].values
    caption = (
        "Certainty is the share of runs that put the channel in its reported cluster. It is tied if a partition "
        "that the winner has not beaten puts it elsewhere; after a short search, that can be true of most channels."
    )
    channels = tables["clusters.csv"].assign(cluster=names[result["label"].values])
    groups = table(
        "groups",
        "Groups",
        "The channels are clustered by how they vary between these.",
        tables["groups.csv"],
        _GROUP_COLUMNS,
    )
    matches: list[Chart | Table] = []
    if "reference" in result:
        best = charts.meaningful_matches(result)
        best = best.assign(cluster=names[best["cluster"].to_numpy(int)])
        closest = table("matches", "Closest references", "", best, _MATCH_COLUMNS)
        matches = [charts.matches(result), closest]
    checks = [
        draw(result) for name, draw in [("stability_ari", charts.stability), ("nmf", charts.nmf)] if name in result
    ]
    if absent := [option for name, option in _OPTIONAL.items() if name not in result]:
        checks.append(Chart("Not run", otherwise=f"These analyses run only when asked for: {', '.join(absent)}."))
    sections = [
        Section(
            "Clusters",
            [charts.signatures(result), *matches, table("channels", "Channels", caption, channels, _CHANNEL_COLUMNS)],
        ),
        Section("Certainty", [charts.modes(result), charts.coclustering(result), charts.rank(result)]),
        Section("Groups", [charts.exposures(result), charts.group_fit(result), groups]),
        Section("Further checks", checks),
    ]
    lead = "a clear winner" if result["clear"] else "not a clear winner"
    chance = float(result["chance_cosine"].median())
    tiles = [
        (f"{len(names):,}", "clusters" if result["structured"] else "clusters, with no evidence of structure"),
        (f"{result.sizes['group']:,}", f"groups, of {result.sizes['sample']:,} samples"),
        (f"{float(result['share']):.1%}", f"of runs: {lead}"),
        (f"{float(result['cosine'].median()):.3f}", f"median cosine; {chance:.3f} by chance"),
    ]
    return Report("Clusters of mutation channels", tiles, sections, signature_methods(result))
