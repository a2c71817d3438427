"""What the report of `assign` holds. That of `extract` shares its sections."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.report.catalogs import exposure_charts as charts
from cherdask.report.catalogs.methods import exposure_methods
from cherdask.report.charts import Chart
from cherdask.report.content import Chooser, Column, Report, Section, Table, places, table
from cherdask.report.panels import evenly
from cherdask.report.wording import joined_by
from cherdask.schema.exposures import checked
from cherdask.schema.extraction import EXTRACTION

_MOST_TUMOURS = 20_000  # with rows and a page of their own. So many make a file of about 30 MB.
_TUMOUR = Column("sample", "Tumour", "strong", link="tumour")
_SIGNATURE = Column("title", "Signature", "strong", to="signature", link="signature")
_GROUP = Column("group", "Group", filter=True, quiet=True)
_ACTIVITY_COLUMNS = [
    _TUMOUR,
    _GROUP,
    _SIGNATURE,
    Column("probability", "Probability", "percent"),
    Column("mutations", "Mutations", "count"),
    Column("low", "90% interval", "count", to="high"),
    Column("share", "Share", "percent"),
]
_TUMOUR_COLUMNS = [
    _TUMOUR,
    _GROUP,
    Column("mutations", "Mutations", "count"),
    Column("cosine", "Cosine", "score"),
    Column("explained", "Explained", filter=True),
    Column("signatures", "Signatures, the largest first", "list"),
    Column("ambiguous", "Cannot be told apart", "aside"),
]
_SIGNATURE_COLUMNS = [
    _SIGNATURE,
    Column("tumours", "Tumours", "count"),
    Column("prevalence", "Share of tumours", "percent"),
    Column("mutations", "Mutations in all", "count"),
    Column("median", "Median mutations", "count"),
    Column("share", "Median share", "percent"),
]


def whole_exposures(result: xr.Dataset) -> xr.Dataset:
    """A result of `assign` or `extract`, with any choice of its tumours. A reconstruction needs all else."""
    if getattr(result, "attrs", {}).get("kind") == EXTRACTION.kind:
        result = EXTRACTION.check(result, whole=["reference"])
    return checked(result, whole=["channel", "signature"])


def exposure_report(result: xr.Dataset) -> Report:
    called = np.count_nonzero(result["exposure"].values.any(axis=0))
    tiles = [(f"{called:,} of {result.sizes['signature']:,}", "signatures found"), *exposure_tiles(result)]
    return Report("Exposures to mutational signatures", tiles, exposure_sections(result), exposure_methods(result))


def exposure_tiles(result: xr.Dataset) -> list[tuple[str, str]]:
    counted = result["counts"].values.sum(axis=0) > 0
    return [
        (f"{len(counted):,}", "tumour" if len(counted) == 1 else "tumours"),
        (f"{np.count_nonzero(counted & ~result['explained'].values):,}", "not explained by the signatures"),
        (f"{result['cosine'].to_series().median():.3f}" if counted.any() else "none", "median cosine"),
    ]


def exposure_sections(whole: xr.Dataset) -> list[Section]:
    all_rows, result = charts.activities(whole), _with_pages(whole)
    tumours, signatures = result["sample"].values, result["signature"].values
    rows, count = all_rows[places(all_rows["sample"], tumours) >= 0], whole.sizes["sample"]
    some = (
        f" This report lists {len(tumours):,} of the {count:,} tumours: those that are not explained, then an even "
        "sample. The CSV files have all."
    ) * (len(tumours) < count)
    listing = table("activities", "", "", rows, _ACTIVITY_COLUMNS)
    of_tumour = listing.by_item(
        places(rows["sample"], tumours),
        "Signatures",
        "The probability is the chance that the signature caused any of this tumour's mutations.",
        without=("sample", "group"),
    )
    of_signature = listing.by_item(
        np.where(rows["called"], places(rows["signature"], signatures), -1),
        "Tumours that have it",
        "Those in which it was called, with most mutations first." + some,
        "It was called in no tumour." + some,
        without=("title",),
    )
    # A tumour of the median burden opens the page, as the most typical.
    typical = int(np.argsort(result["counts"].values.sum(axis=0), kind="stable")[len(tumours) // 2])
    blocks: list[Chart | Table] = [charts.tumour_spectrum(result), charts.tumour_exposures(result, rows), of_tumour]
    by_tumour = Chooser("tumour", tumours, typical, blocks, some.strip())
    commonest = int((whole["exposure"].values > 0).sum(axis=0).argmax())
    by_signature = Chooser("signature", signatures, commonest, [charts.signature_profile(result), of_signature])
    if len(tumours) == 1:
        return [Section("The tumour", [by_tumour]), Section("Signature by signature", [by_signature])]
    cohort: list[Chart | Table] = [
        charts.composition(whole),
        *([charts.prevalence(whole)] if all_rows["group"].nunique() > 1 else []),
        _signatures(all_rows[all_rows["called"]], count),
        charts.quality(whole),
        _tumours(result, rows[rows["called"]], some),
    ]
    return [
        Section("The cohort", cohort),
        Section("Tumour by tumour", [by_tumour]),
        Section("Signature by signature", [by_signature]),
    ]


def _with_pages(result: xr.Dataset) -> xr.Dataset:
    if result.sizes["sample"] <= _MOST_TUMOURS:
        return result
    flagged, others = (np.flatnonzero(result["explained"].values == explained) for explained in (False, True))
    flagged = flagged[evenly(len(flagged), _MOST_TUMOURS)]
    return result.isel(sample=np.union1d(flagged, others[evenly(len(others), _MOST_TUMOURS - len(flagged))]))


def _signatures(called: pd.DataFrame, tumours: int) -> Table:
    frame = called.groupby(["signature", "title"], as_index=False).agg(
        tumours=("sample", "size"),
        mutations=("mutations", "sum"),
        median=("mutations", "median"),
        share=("share", "median"),
    )
    frame = frame.assign(prevalence=frame["tumours"] / tumours).sort_values("tumours", ascending=False, kind="stable")
    caption = "Those called in any tumour. Medians are over the tumours that have the signature."
    return table("signatures", "Signatures in the cohort", caption, frame, _SIGNATURE_COLUMNS)


def _tumours(result: xr.Dataset, called: pd.DataFrame, some: str) -> Table:
    frame = result[["group", "cosine", "explained", "ambiguous"]].to_dataframe()
    frame["mutations"] = result["counts"].values.sum(axis=0)
    frame["signatures"] = joined_by(called["sample"], called["title"])
    caption = "Signatures that cannot be told apart in a tumour can stand in for each other there. Trust their sum."
    return table("tumours", "Tumours", caption + some, frame.reset_index(), _TUMOUR_COLUMNS)
