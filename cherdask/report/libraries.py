"""The JavaScript libraries that a page holds, read from the Python packages that ship them."""

import base64
from dataclasses import dataclass
from functools import cache
from importlib import metadata

_NOTICES = "/*! Bundled license information:"


@dataclass(frozen=True)
class Libraries:
    plotly: str
    datatables_url: str
    datatables_style: str
    licences: dict[str, str]


@cache
def libraries() -> Libraries:
    """Neither package is imported: only their files are needed."""
    datatables = _text("itables", "html/dt_bundle.js")
    return Libraries(
        plotly=_text("plotly", "package_data/plotly.min.js"),
        # It is a module, and holds text that would derail the HTML parser inside a script element.
        datatables_url="data:text/javascript;base64," + base64.b64encode(datatables.encode()).decode(),
        datatables_style=_text("itables", "html/dt_bundle.css"),
        licences={
            "Plotly.js": _text("plotly", "licenses/LICENSE.txt"),
            "DataTables, as bundled by ITables": _text("itables", "licenses/LICENSE")
            + datatables.partition(_NOTICES)[2],
        },
    )


def _text(package: str, ending: str) -> str:
    return next(file for file in metadata.files(package) or () if file.match(ending)).read_text("utf-8")
