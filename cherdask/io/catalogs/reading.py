"""Catalogues of mutation counts, and tables of reference signatures, as files."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.catalogs.frames import Groups, as_catalog
from cherdask.io.catalogs.grid import Grid
from cherdask.io.catalogs.layout import channels_by_samples
from cherdask.io.results import write_table
from cherdask.io.tables.reading import Table, read_table
from cherdask.runtime.memory import check_memory
from cherdask.runtime.storage import Location
from cherdask.words import listed

logger = logging.getLogger(__name__)

_BYTES_PER_CELL = 80
_CALL_COLUMNS = (("POS", "REF", "ALT"), ("Start_Position", "Reference_Allele"))  # of VCF, and of MAF
_GROUP_COLUMNS = ("group", "groups", "cancer type", "tumor type", "tumour type", "type", "tissue", "cohort")


def read_catalog(path: Location, *, groups: Location | Groups | None = None, sheet: str | None = None) -> xr.Dataset:
    """Read counts by channel and sample, or a table of reference signatures, matching channels by label.

    `groups` is a table of samples and their groups, or a mapping. `sheet` names a workbook's sheet.
    """
    if os.fspath(path).lower().endswith((".vcf", ".vcf.gz", ".vcf.bgz")):
        raise _not_counts(path)
    table = read_table(path if sheet is None else f"{os.fspath(path)}#{sheet}")
    if any(all(table.find(name) is not None for name in names) for names in _CALL_COLUMNS):
        raise _not_counts(table.name)
    grid = _grid(table)
    with _naming(table.name):
        counts, understood = channels_by_samples(grid)
    blamed = table.name
    if isinstance(groups, str | os.PathLike):
        blamed, groups = os.fspath(groups), _read_groups(read_table(groups), list(counts.columns))
    with _naming(blamed):
        catalog = as_catalog(counts, groups=groups)
    record = [f"{table.name}: {line}" for line in (*understood, *(f"Also {note}." for note in table.notes))]
    if blamed != table.name:
        record.append(f"{blamed}: Read each sample's group.")
    for line in record:
        logger.info(line)
    return catalog.assign_attrs(record=record)


def write_catalog(catalog: xr.Dataset, out: Location) -> None:
    """Whole counts, in the layout that SigProfiler reads."""
    frame = pd.DataFrame(catalog["counts"].to_pandas()).astype(int)
    write_table(frame.reset_index(names="MutationType"), out)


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


def _grid(table: Table) -> Grid:
    check_memory(_BYTES_PER_CELL * len(table) * len(table.header), f"Reading {table.name}")
    _settle_thousands(table)
    values, bounds, words = table.parse(range(len(table.header)))
    return Grid([table.header], np.where(bounds, np.nan, values), words | bounds, table.text, table.rows)


def _settle_thousands(table: Table) -> None:
    """Where all other cells are whole numbers below 1,000, a cell such as 1,530 is no fraction."""
    cells = pc.utf8_trim_whitespace(pa.chunked_array(table.texts.values()))
    others = cells.filter(pc.match_substring_regex(cells, r"^\d[\d.,]{3,}$|^\d[.,]\d$"))
    if not len(others) or not pc.any(pc.match_substring_regex(cells, r"^[1-9]\d{0,2}$")).as_py():
        return
    for mark, decimal in (",.", ".,"):
        if pc.all(pc.match_substring_regex(others, rf"^[1-9]\d{{0,2}}(\{mark}\d{{3}})+$")).as_py():
            if mark == ("," if table.semicolons else "."):
                raise InputError(
                    f"{table.name}: among whole counts, the '{mark}' in {others[0]} could mark decimals or "
                    "thousands. Save the file without thousands separators."
                )
            table.decimal = decimal
            table.notes.append(f"read the '{mark}' in {others[0]} as a thousands separator")


def _read_groups(table: Table, samples: Sequence[str]) -> pd.Series:
    """The column that names most samples holds the ids. A header that names one is really a first row."""
    known = {name.casefold() for sample in samples for name in (sample, sample.rpartition("::")[2])}
    columns = range(len(table.header))
    matches = [len(known.intersection(cell.casefold() for cell in table.text(column))) for column in columns]
    if not any(matches):
        raise InputError(
            f"{table.name} names none of the catalogue's samples ({listed(samples, 3)}). "
            "Give a table with a column of sample ids and a column of groups."
        )
    ids = int(np.argmax(matches))
    others = [column for column in columns if column != ids]
    others = [column for column in others if table.header[column]] or others
    group = table.find("group")
    if group is None:
        named = [column for column in map(table.find, _GROUP_COLUMNS) if column in others]
        choices = others if len(others) == 1 else named
        if len(choices) != 1:
            raise InputError(
                f"{table.name}: which column holds the groups? It has {listed(table.header)}. Name that column 'group'."
            )
        group = choices[0]
    first = [table.header] if table.header[ids].casefold() in known else []
    cells = [[*(row[column] for row in first), *table.text(column)] for column in (group, ids)]
    return pd.Series(cells[0], cells[1], dtype=object)
