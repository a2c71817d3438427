"""The one place where a file becomes a header and columns.

    table = read_table("calls.xlsx#Sheet 2")    # CSV, TSV, GCT, .gz, workbook, Parquet, AnnData, DataFrame
    table.header                                # names, trimmed; "" for a column without one
    column = table.find("Hugo_Symbol", "gene")  # position, ignoring case and punctuation; or None
    table.text(column)                          # object array of trimmed text; 697 and NA stay text
    table.numbers([2, 3]).values                # rows x columns; text among numbers is an InputError
    table.place(row, column)                    # "calls.xlsx, row 7, column 'gene'", for messages
    table.notes                                 # what was skipped, for the record

Titles, comments, empty rows, closing rows and columns that add up as totals, and empty unnamed columns are left out.
"""

import csv
import itertools
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TypeAlias

import fsspec.compression
import fsspec.utils
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr
from python_calamine import CalamineError

from cherdask.errors import InputError
from cherdask.io.tables import workbook
from cherdask.io.tables.columns import Block, Chooser, Table, as_text, plain_name, wanted_columns
from cherdask.io.tables.delimited import DelimitedText
from cherdask.io.tables.edges import trimmed
from cherdask.io.tables.frames import from_h5ad, from_object, from_parquet
from cherdask.io.tables.header import COMMENT
from cherdask.io.tables.limits import MAX_WORKBOOK_BYTES
from cherdask.io.tables.lines import whole_lines
from cherdask.io.tables.packing import Packer, body_of_text
from cherdask.runtime.memory import check_memory
from cherdask.runtime.storage import Location, locate
from cherdask.words import counted, examples

__all__ = ["Source", "Table", "first_text", "plain_name", "read_table", "split_sheet"]

Source: TypeAlias = Location | pd.DataFrame | xr.DataArray

_PARQUET = (".parquet", ".pq")
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, csv.Error, CalamineError)


def read_table(
    source: Source,
    *,
    name: str = "the table",
    keep: Chooser | None = None,
    pack: type | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a file, a URL or a frame, whose index becomes its first column unless it is the default one.

    `name` stands for a frame in messages. `keep` picks positions from the header, so that the other columns
    of a large file take no memory. `pack` says that the table may be a matrix, and is the type in which a wide
    one's body is held; a large body of np.float32 goes to a temporary file. `decimal` is "." or ",", and is
    worked out from the cells if not given.
    """
    if isinstance(source, str | os.PathLike):
        table = _from_file(os.fspath(source), keep, pack, decimal)
    else:
        table = from_object(source, name, keep, pack)
    if not len(table) and table.header[:1] == ["ID_REF"]:
        raise InputError(
            f"{table.name} describes its samples but holds no values, as is usual for RNA-seq in GEO. "
            "Give the series' supplementary table of counts."
        )
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows of data. Export or download it again.")
    return trimmed(table)


def first_text(location: Location) -> str:
    """The first megabytes of a file that may not be a table; nothing if its format is not text."""
    name, _ = split_sheet(os.fspath(location))
    if name.lower().endswith((*workbook.SUFFIXES, *_PARQUET, ".h5ad")):
        return ""
    with _opened(name) as (raw, _), _uncompressed(raw, name) as stream:
        return "".join(itertools.islice(whole_lines(stream, name), 2))


@contextmanager
def _opened(name: str) -> Iterator[tuple[IO[bytes], int]]:
    """A file and its size. Any sign of damage becomes a message."""
    filesystem, path = locate(name)
    if filesystem.isdir(path):
        raise InputError(f"{name} is a folder. Give a file: CSV, TSV, GCT, xlsx, Parquet or h5ad.")
    try:
        with filesystem.open(path, "rb") as raw:
            yield raw, filesystem.size(path)
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist. Check the path.") from error
    except (*_DAMAGE, pa.ArrowException) as error:
        raise InputError(
            f"{name} cannot be read ({str(error)[:200]}). If it is cut short or corrupt, download it again; "
            "otherwise check that its name ends as its format does."
        ) from error


def _uncompressed(raw: IO[bytes], name: str) -> IO[bytes]:
    if (compression := fsspec.utils.infer_compression(name)) != "zip":
        return fsspec.compression.compr[compression](raw, mode="rb")
    archive = zipfile.ZipFile(raw)
    files = [each for each in archive.namelist() if not each.endswith("/") and not each.startswith("__MACOSX/")]
    if len(files) != 1:
        raise InputError(f"{name} holds {counted(len(files), 'file')}: {examples(files)}. Unpack it, and give one.")
    return archive.open(files[0])


def _from_file(location: str, keep: Chooser | None, pack: type | None, decimal: str | None) -> Table:
    name, sheet = split_sheet(location)
    with _opened(name) as (raw, size):
        if name.lower().endswith(workbook.SUFFIXES):
            return _from_workbook(raw, size, name, sheet, keep, decimal, is_matrix=bool(pack))
        if name.lower().endswith(_PARQUET):
            return from_parquet(raw, name, keep, pack)
        if name.lower().endswith(".h5ad"):
            return from_h5ad(raw, name, pack)
        with _uncompressed(raw, name) as stream:
            text = DelimitedText(stream, name, is_matrix=bool(pack))
            return _from_text(text, keep, pack, decimal, lambda: raw.tell() / size if size else 1)


def split_sheet(location: str) -> tuple[str, str | None]:
    endings = "|".join(map(re.escape, workbook.SUFFIXES))
    match = re.fullmatch(rf"(.*(?:{endings}))#([^/]+)", location, re.IGNORECASE)
    return (match[1], match[2]) if match else (location, None)


def _from_text(
    text: DelimitedText, keep: Chooser | None, pack: type | None, decimal: str | None, share_read: Callable[[], float]
) -> Table:
    wanted = wanted_columns(text.header, keep)
    table = _empty_table(text.name, text, wanted, decimal)
    table.semicolons = text.separator == ";"
    body = body_of_text(text.header, text.first_rows if pack and len(wanted) == len(text.header) else [])
    _fill(
        table, text.blocks(wanted, body, decimal), Packer(table, body, pack) if pack and body.size else None, share_read
    )
    return table


def _empty_table(
    name: str, head: DelimitedText | workbook.Workbook, wanted: Sequence[int], decimal: str | None
) -> Table:
    table = Table(name, head.header, np.empty(0, int), {}, head.notes, levels=head.levels, decimal=decimal)
    return table if len(wanted) == len(head.header) else table.select(wanted)


def _from_workbook(
    raw: IO[bytes],
    size: int,
    name: str,
    sheet: str | None,
    keep: Chooser | None,
    decimal: str | None,
    *,
    is_matrix: bool,
) -> Table:
    if size > MAX_WORKBOOK_BYTES:
        raise InputError(f"{name} is over the {MAX_WORKBOOK_BYTES >> 20} MB limit for workbooks. Save it as CSV.")
    check_memory(30 * size, f"Reading {name}")
    book = workbook.Workbook(raw, name, sheet, is_matrix=is_matrix)
    wanted = wanted_columns(book.header, keep)
    table = _empty_table(name, book, wanted, decimal)
    lengths = _fill(table, book.blocks(wanted), None, lambda: 1)
    if len(book.sheets) > 1:
        table.sheets = np.repeat(np.array(book.sheets, object), lengths)
    return table


def _fill(table: Table, blocks: Iterable[Block], packer: Packer | None, share_read: Callable[[], float]) -> list[int]:
    """Put the blocks' rows of data into the table, and return how many each block had."""
    kept, rows, used, held = [], [], [], 0
    for cells, numbers, body in blocks:
        is_data = ~_empty_or_comment(cells)
        if packer and body is not None:
            values = body if isinstance(body, np.ndarray) else packer.parse(body, numbers)
            is_data[~is_data] = ~np.isnan(values[~is_data]).all(axis=1)
            packer.add(values)
        kept.append(cells.filter(is_data) if not is_data.all() else cells)
        rows.append(numbers[is_data])
        used.append(is_data)
        held += cells.nbytes
        needed = 2 * (held + (packer.gathered.bytes_held if packer else 0))
        check_memory(needed / (share_read() or 1), f"Reading {table.name}")
    if kept:
        loose = packer.loose if packer else range(len(table.header))
        table.rows, table.packed = np.concatenate(rows), packer.finish(np.concatenate(used)) if packer else None
        table.texts = dict(zip(loose, map(as_text, pa.concat_tables(kept).columns), strict=True))
    del kept
    pa.default_memory_pool().release_unused()
    return [len(numbers) for numbers in rows]


def _empty_or_comment(block: pa.Table) -> np.ndarray:
    first = pc.utf8_trim_whitespace(block.column(0))
    spare = np.array(pc.match_substring_regex(first, f"^($|{'|'.join(COMMENT)})"), bool)
    for column in range(1, block.num_columns):
        if not spare.any():
            break
        spare &= np.array(pc.equal(pc.utf8_trim_whitespace(block.column(column)), ""))
    return spare
