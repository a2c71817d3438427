"""A result as one HTML file, which needs no network."""

from collections.abc import Callable
from functools import cache

import jinja2
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.drafts import write_file
from cherdask.report.catalogs.clusters import signature_report
from cherdask.report.catalogs.exposures import exposure_report, whole_exposures
from cherdask.report.catalogs.extraction import extraction_report
from cherdask.report.content import Report
from cherdask.report.embedding import embedded
from cherdask.report.libraries import libraries
from cherdask.report.screens.evaluation import evaluation_report
from cherdask.report.screens.evaluation_charts import whole_evaluation
from cherdask.report.screens.fit import fit_report
from cherdask.report.screens.replication import replication_report
from cherdask.report.wording import reworded
from cherdask.runtime.storage import Location
from cherdask.schema.fits import readable_fit
from cherdask.schema.replication import REPLICATION
from cherdask.schema.signatures import arranged

# For each kind of result: how it is made ready to read, and what its report holds.
_REPORTS: dict[str, tuple[Callable[[xr.Dataset], xr.Dataset], Callable[[xr.Dataset], Report]]] = {
    "fit": (readable_fit, fit_report),
    "evaluation": (whole_evaluation, evaluation_report),
    "replication": (REPLICATION.check, replication_report),
    "exposures": (whole_exposures, exposure_report),
    "extraction": (whole_exposures, extraction_report),
    "signatures": (arranged, signature_report),
}


def write_report(result: xr.Dataset, path: Location) -> None:
    """Write a result as a page, to a file or URL, which it replaces."""
    write_file(_page(result).encode(errors="replace"), path)


def _page(result: xr.Dataset) -> str:
    kind = getattr(result, "attrs", {}).get("kind", type(result).__name__)
    if kind not in _REPORTS:
        raise InputError(f"A report needs the result of a command that computes, not a {kind}.")
    readable, make = _REPORTS[kind]
    result = readable(result)
    if empty := [dim for dim in ("drug", "sample") if result.sizes.get(dim) == 0]:
        raise InputError(f"No {empty[0]} is selected, so there is nothing to report.")
    report, attrs = make(result), result.attrs
    return _template().render(
        report=report,
        attrs=attrs,
        findings=[reworded(sentence, report.words) for sentence in attrs["summary"]],
        parameters={name.replace("_", "-"): _spelled(value) for name, value in sorted(attrs["parameters"].items())},
        data=embedded([section.blocks for section in report.sections]),
        libraries=libraries(),
    )


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("cherdask.report", "assets")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined).get_template(
        "page.html"
    )


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        value = [f"{name} = {_spelled(each)}" for name, each in value.items()]
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    return "not given" if value in (None, "") else str(value)
