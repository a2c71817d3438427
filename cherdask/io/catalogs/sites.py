"""The file beside a catalogue of regions, with each channel's sites. Other tools need the catalogue itself plain."""

import os

import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.ownership import written_in
from cherdask.io.results import write_table
from cherdask.io.tables.reading import read_table
from cherdask.runtime.storage import Location, locate, locate_target
from cherdask.schema.inputs import CATALOG

_VARIABLES = ["region_sites", "genome_sites"]


def sites_path(catalog: Location) -> str:
    return f"{os.fspath(catalog)}.sites.csv"


def write_sites(catalog: xr.Dataset, out: Location) -> None:
    """Write the sites of the catalogue at `out`, or remove those of an earlier one."""
    if _VARIABLES[0] in catalog:
        frame = pd.DataFrame({name: catalog[name].to_series().astype(int) for name in _VARIABLES})
        write_table(frame.reset_index(names="MutationType"), sites_path(out))
        return
    filesystem, path = locate_target(sites_path(out))
    folder, _, name = path.rpartition("/")
    if filesystem.exists(path) and written_in(filesystem, folder, [name]):
        filesystem.rm_file(path)


def with_sites(catalog: xr.Dataset, path: Location) -> xr.Dataset:
    """The catalogue that was read from `path`, with its sites if it has any."""
    filesystem, beside = locate(sites_path(path))
    if not filesystem.isfile(beside):
        return catalog
    table = read_table(sites_path(path))
    rows = pd.Index(table.text(0))
    if table.header[1:] != _VARIABLES or sorted(rows) != sorted(catalog["channel"].values):
        raise InputError(f"{table.name} does not hold the sites of the channels in {path}. Count again, or remove it.")
    values = table.numbers([1, 2]).values[rows.get_indexer(catalog["channel"].values)]
    if not ((values[:, 0] >= 0) & (values[:, 0] <= values[:, 1])).all():
        raise InputError(f"{table.name} has an empty or impossible number of sites. Count again, or remove it.")
    about = {name: {"meaning": CATALOG.variables[name].meaning} for name in _VARIABLES}
    record = [*catalog.attrs.get("record", []), f"{table.name}: Read each channel's sites in the counted regions."]
    sites = {name: ("channel", column, about[name]) for name, column in zip(_VARIABLES, values.T, strict=True)}
    return catalog.assign(sites).assign_attrs(record=record)
