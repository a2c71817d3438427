"""A result as one HTML file, which needs no network."""

from functools import cache
from pkgutil import resolve_name

import jinja2
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.drafts import write_file
from cherdask.report.embedding import embedded
from cherdask.report.libraries import libraries
from cherdask.report.wording import reworded
from cherdask.runtime.storage import Location

# For each kind of result: what makes it ready to read, and what makes its report. Only one kind's are imported.
_REPORTS = {
    "fit": ("schema.fits:readable_fit", "report.screens.fit:fit_report"),
    "evaluation": ("report.screens.evaluation_charts:whole_evaluation", "report.screens.evaluation:evaluation_report"),
    "replication": ("schema.replication:REPLICATION.check", "report.screens.replication:replication_report"),
    "exposures": ("report.catalogs.exposures:whole_exposures", "report.catalogs.exposures:exposure_report"),
    "extraction": ("report.catalogs.exposures:whole_exposures", "report.catalogs.extraction:extraction_report"),
    "signatures": ("schema.signatures:arranged", "report.catalogs.clusters:signature_report"),
}


def write_report(result: xr.Dataset, path: Location) -> None:
    """Write a result as a page, to a file or URL, which it replaces."""
    write_file(_page(result).encode(errors="replace"), path)


def _page(result: xr.Dataset) -> str:
    kind = getattr(result, "attrs", {}).get("kind", type(result).__name__)
    if kind not in _REPORTS:
        raise InputError(f"A report needs the result of a command that computes, not a {kind}.")
    readable, make = (resolve_name(f"cherdask.{name}") for name in _REPORTS[kind])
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
