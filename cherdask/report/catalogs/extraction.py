"""What the report of `extract` holds."""

import numpy as np
import xarray as xr

from cherdask.extraction.consensus import MATCH
from cherdask.extraction.tables import extraction_tables
from cherdask.report.catalogs import extraction_charts as charts
from cherdask.report.catalogs.exposures import exposure_sections, exposure_tiles
from cherdask.report.catalogs.methods import extraction_methods
from cherdask.report.charts import Chart
from cherdask.report.content import Column, Report, Section, Table, table

_COLUMNS = [
    Column("signature", "Signature", "strong", link="signature"),
    Column("tumours", "Tumours", "count"),
    Column("share", "Restarts that found it", "percent"),
    Column("stable", "Stable"),
    Column("verdict", "Verdict", filter=True),
    Column("nearest", "Closest reference"),
    Column("cosine", "Its cosine", "score"),
    Column("mixture", "Closest mixture", "list"),
    Column("mixture_cosine", "Mixture's cosine", "score"),
    Column("mixture_needed", "A mixture needs", "score"),
    Column("rival", "Best without the closest", "list"),
    Column("rival_cosine", "Cosine without it", "score"),
    Column("part_of", "Part of"),
]
_VERDICTS = (
    f"A single reference signature matches from a cosine of {MATCH}; a mixture needs the cosine shown. A match is "
    "known if the best mixture without that reference fits clearly worse, and otherwise ambiguous. With no match, a "
    "signature is new. Tumours are those that have the extracted signature: for a flat or blended one, that is not "
    "the number that have the closest reference."
)


def extraction_report(result: xr.Dataset) -> Report:
    tables, compared = extraction_tables(result), "verdict" in result
    frame, caption = tables["stability.csv"], "To learn which of them are known, extract again with --compare."
    if compared:
        frame = frame.merge(tables["matches.csv"].drop(columns="stable"), on="signature")
        caption = _VERDICTS
    found: list[Chart | Table] = [
        table("found", "Signatures found", caption, frame, _COLUMNS),
        charts.signatures(result),
    ]
    checks = [charts.stability(result), *([charts.matches(result)] if compared else [])]
    sections = [Section("Signatures", [*found, *checks]), *exposure_sections(result)]
    sought = ~result["fixed"].values
    tile = f"{sought.sum():,}", f"signatures found, {np.count_nonzero(sought & result['stable'].values):,} stable"
    return Report("Extracted signatures", [tile, *exposure_tiles(result)], sections, extraction_methods(result))
