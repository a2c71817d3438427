"""Files and frames as a checked catalogue: canonical channels, sorted samples, and their groups."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.catalogs.counts import Counts, settle_thousands
from cherdask.io.catalogs.groups import Groups, groups_of, read_groups
from cherdask.io.catalogs.layout import channels_by_samples
from cherdask.io.catalogs.sites import with_sites, write_sites
from cherdask.io.results import write_table
from cherdask.io.tables.reading import read_table
from cherdask.io.variants.columns import locates_variants
from cherdask.runtime.storage import Location
from cherdask.schema.inputs import CATALOG

logger = logging.getLogger(__name__)


def as_catalog(data: xr.Dataset | pd.DataFrame, *, groups: Groups | None = None) -> xr.Dataset:
    """A catalogue with canonical channel labels, and with its channels and samples sorted.

    `data` is a catalogue, or a frame in any layout that `read_catalog` understands. Each sample's group comes
    from `groups` (sample -> group), or else from the catalogue itself, or else from names of the form `Type::id`.
    """
    if isinstance(data, pd.DataFrame):
        counts, record = channels_by_samples(Counts.of_frame(data))
        return _catalog(counts, groups).assign_attrs(record=record)
    if not isinstance(data, xr.Dataset):
        raise InputError(
            f"Expected a catalog dataset or a labelled DataFrame, not a {type(data).__name__}. "
            "Read a file with cherdask.read_catalog first."
        )
    given = CATALOG.check(data)
    if groups is None and "group" in given:
        groups = given["group"].to_series()
    catalog = as_catalog(pd.DataFrame(given["counts"].to_pandas()), groups=groups)
    sites = {
        name: given[name].sel(channel=catalog["channel"]) for name in ("region_sites", "genome_sites") if name in given
    }
    return catalog.assign(sites).assign_attrs(given.attrs)


def _catalog(counts: pd.DataFrame, groups: Groups | None) -> xr.Dataset:
    arrays = {"channel": list(counts.index), "sample": list(counts.columns), "counts": counts.to_numpy()}
    named = groups_of(list(counts.columns), groups)
    return CATALOG.build(arrays | ({"group": named} if named else {}))


def read_catalog(path: Location, *, groups: Location | Groups | None = None, sheet: str | None = None) -> xr.Dataset:
    """Read counts by channel and sample, or a table of reference signatures, matching channels by label.

    `groups` is a table of samples and their groups, or a mapping. `sheet` names a workbook's sheet.
    """
    if os.fspath(path).lower().endswith((".vcf", ".vcf.gz", ".vcf.bgz")):
        raise _not_counts(path)
    table = read_table(path if sheet is None else f"{os.fspath(path)}#{sheet}")
    if locates_variants(table.header) or table.find("Reference_Allele") is not None:
        raise _not_counts(table.name)
    settle_thousands(table)
    cells = Counts(table)
    with _naming(table.name):
        counts, understood = channels_by_samples(cells)
    blamed = table.name
    if isinstance(groups, str | os.PathLike):
        blamed, groups = os.fspath(groups), read_groups(read_table(groups), list(counts.columns))
    with _naming(blamed):
        catalog = _catalog(counts, groups)
    record = [f"{table.name}: {line}" for line in (*understood, *(f"Also {note}." for note in table.notes))]
    if blamed != table.name:
        record.append(f"{blamed}: Read each sample's group.")
    for line in record:
        logger.info(line)
    return with_sites(catalog.assign_attrs(record=record), path)


def write_catalog(catalog: xr.Dataset, out: Location) -> None:
    """Whole counts, in the layout that SigProfiler reads."""
    frame = pd.DataFrame(catalog["counts"].to_pandas()).astype(int)
    write_table(frame.reset_index(names="MutationType"), out)
    write_sites(catalog, out)


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _not_counts(file: Location) -> InputError:
    return InputError(
        f"{file} lists variants, not counts. Count them first: "
        f"cherdask catalog {file} --reference GENOME.fa --out catalog.tsv"
    )
