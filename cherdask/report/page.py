"""A result as one HTML file, which needs no network."""

from collections.abc import Callable

import jinja2
import xarray as xr

from cherdask.io.drafts import write_file
from cherdask.io.results import tables
from cherdask.report.cher_reports import evaluation_report, fit_report
from cherdask.report.content import Report, Section, table
from cherdask.report.embedding import embedded
from cherdask.report.signature_report import signature_report
from cherdask.runtime.storage import Location
from cherdask.schema.core import Schema
from cherdask.schema.fits import EVALUATION, FIT
from cherdask.schema.signatures import SIGNATURES

_REPORTS: dict[str, tuple[Schema, Callable[[xr.Dataset], Report]]] = {
    FIT.kind: (FIT, fit_report),
    EVALUATION.kind: (EVALUATION, evaluation_report),
    SIGNATURES.kind: (SIGNATURES, signature_report),
}


def write_report(result: xr.Dataset, path: Location) -> None:
    """Write a result of `fit`, `evaluate` or `signatures` as a page, to a file or URL, which it replaces."""
    write_file(_page(result).encode(errors="replace"), path)


def _page(result: xr.Dataset) -> str:
    kind = getattr(result, "attrs", {}).get("kind", type(result).__name__)
    if kind in _REPORTS:
        schema, make = _REPORTS[kind]
        report = make(schema.check(result))
    else:
        report = _plain_report(result)
    attrs = {"summary": [], "notes": [], "record": [], "parameters": {}, "fingerprints": {}} | result.attrs
    assets = jinja2.Environment(
        loader=jinja2.PackageLoader("cherdask.report", "assets"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return assets.get_template("page.html").render(
        report=report,
        attrs=attrs,
        parameters={name: _spelled(value) for name, value in sorted(attrs["parameters"].items())},
        data=embedded([section.blocks for section in report.sections]),
    )


def _plain_report(result: xr.Dataset) -> Report:
    blocks = []
    for name, frame in tables(result).items():
        formats = {str(column): "number" if frame[column].dtype.kind in "fiu" else "text" for column in frame}
        columns = {column: (column, form) for column, form in formats.items()}
        blocks.append(table(name, "The first 1,000 rows.", frame.head(1000).rename(columns=str), columns))
    return Report(result.attrs["kind"].capitalize(), [], [Section("Tables", blocks)], "")


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        value = [f"{name} = {_spelled(each)}" for name, each in value.items()]
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    return "not given" if value in (None, "") else str(value)
