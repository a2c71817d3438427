"""The one place where a file becomes a header and columns.

    table = read_table("calls.xlsx#Sheet 2")    # CSV, TSV, GCT, .gz, workbook, Parquet, AnnData, DataFrame
    table.header                                # names, trimmed; "" for a column without one
    column = table.find("Hugo_Symbol", "gene")  # position, ignoring case and punctuation; or None
    table.text(column)                          # object array of trimmed text; 697 and NA stay text
    table.numbers([2, 3]).values                # rows x columns; text among numbers is an InputError
    table.place(row, column)                    # "calls.xlsx, row 7, column 'gene'", for messages
    table.notes                                 # what was skipped, for the record

Titles, comments, empty rows, closing total rows and columns, and empty unnamed columns are left out.
"""

import csv
import dataclasses
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from typing import IO, TypeAlias

import fsspec.compression
import fsspec.utils
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from cherdask.errors import InputError
from cherdask.io.tables import workbook
from cherdask.io.tables.columns import Block, Chooser, Table, as_text, plain_name, wanted_columns
from cherdask.io.tables.delimited import DelimitedText
from cherdask.io.tables.frames import as_frame, from_frame, read_h5ad, read_parquet
from cherdask.io.tables.limits import MAX_WORKBOOK_BYTES
from cherdask.io.tables.packing import Packer, body_columns
from cherdask.runtime.memory import check_memory
from cherdask.runtime.storage import Location, locate

__all__ = ["Source", "Table", "plain_name", "read_table"]

Source: TypeAlias = Location | pd.DataFrame

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, csv.Error, CalamineError)
_SUMMARY = re.compile(r"((grand|column|row) )?(totals?|sum|mean|average|median)( *\(.*\))? *:?", re.IGNORECASE)
_TOTAL = re.compile(r"((grand|row) )?(totals?|sum) *:?", re.IGNORECASE)


def read_table(
    source: Source,
    *,
    name: str = "the table",
    keep: Chooser | None = None,
    pack: bool = False,
    decimal: str | None = None,
) -> Table:
    """Read a file, a URL or a frame, whose index becomes its first column unless it is the default one.

    `name` stands for a frame in messages. `keep` picks positions from the header, so that the other columns
    of a large file take no memory. `pack` holds the body of a wide matrix as float32 instead of text.
    `decimal` is "." or ",", and is worked out from the cells if not given.
    """
    if isinstance(source, str | os.PathLike):
        table = _from_file(os.fspath(source), keep, pack, decimal)
    else:
        table = from_frame(as_frame(source, name), name, keep, pack)
    _drop_closing_rows(table)
    if not len(table):
        raise InputError(f"{table.name} has a header but no rows of data. Export or download it again.")
    return _without_spare_columns(table)


def _from_file(location: str, keep: Chooser | None, pack: bool, decimal: str | None) -> Table:
    name, sheet = _split_sheet(location)
    filesystem, path = locate(name)
    if filesystem.isdir(path):
        raise InputError(f"{name} is a folder. Give a file: CSV, TSV, GCT, xlsx, Parquet or h5ad.")
    try:
        with filesystem.open(path, "rb") as raw:
            size = filesystem.size(path)
            if name.lower().endswith(workbook.SUFFIXES):
                return _from_workbook(raw, size, name, sheet, keep, decimal)
            if name.lower().endswith((".parquet", ".pq")):
                return from_frame(read_parquet(raw, name), name, keep, pack)
            if name.lower().endswith(".h5ad"):
                return from_frame(as_frame(read_h5ad(raw, name), name), name, keep, pack)
            compression = fsspec.utils.infer_compression(name)
            with fsspec.compression.compr[compression](raw, mode="rb") as stream:
                text = DelimitedText(stream, name)
                return _from_text(text, keep, pack, decimal, lambda: raw.tell() / size if size else 1)
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{name} mixes text encodings, or is damaged. Save it as UTF-8.") from error
    except (*_DAMAGE, pa.ArrowException) as error:
        raise InputError(
            f"{name} cannot be read ({str(error)[:200]}). If it is cut short or corrupt, download it again; "
            "otherwise check that its name ends as its format does."
        ) from error


def _split_sheet(location: str) -> tuple[str, str | None]:
    endings = "|".join(map(re.escape, workbook.SUFFIXES))
    match = re.fullmatch(rf"(.*(?:{endings}))#([^/]+)", location, re.IGNORECASE)
    return (match[1], match[2]) if match else (location, None)


def _from_text(
    text: DelimitedText, keep: Chooser | None, pack: bool, decimal: str | None, share_read: Callable[[], float]
) -> Table:
    wanted = wanted_columns(text.header, keep)
    whole = len(wanted) == len(text.header)
    body = body_columns(text.first_rows) if pack and whole else []
    table = Table(text.name, [text.header[i] for i in wanted], np.empty(0, int), {}, text.notes)
    table.decimal, table.semicolons = decimal, text.separator == ";"
    _fill(table, text.blocks(wanted, body, decimal), body, share_read)
    return table


def _from_workbook(
    raw: IO[bytes], size: int, name: str, sheet: str | None, keep: Chooser | None, decimal: str | None
) -> Table:
    if size > MAX_WORKBOOK_BYTES:
        raise InputError(f"{name} is over the {MAX_WORKBOOK_BYTES >> 20} MB limit for workbooks. Save it as CSV.")
    check_memory(30 * size, f"Reading {name}")
    book = workbook.Workbook(raw, name, sheet)
    wanted = wanted_columns(book.header, keep)
    table = Table(name, [book.header[i] for i in wanted], np.empty(0, int), {}, book.notes, decimal=decimal)
    lengths = _fill(table, book.blocks(wanted), [], lambda: 1)
    if len(book.sheets) > 1:
        table.sheets = np.repeat(np.array(book.sheets, object), lengths)
    return table


def _fill(table: Table, blocks: Iterable[Block], body: list[int], share_read: Callable[[], float]) -> list[int]:
    """Put the blocks' rows of data into the table, and return how many each block had."""
    packer = Packer(table, body)
    loose = sorted(set(range(len(table.header))) - set(body))
    kept, rows, held = [], [], 0
    for cells, numbers, values in blocks:
        if body and values is None:
            cells, values = cells.select(loose), packer.parse(cells, numbers)
        is_data = ~_empty_or_comment(cells)
        if values is not None:
            is_data[~is_data] = ~np.isnan(values[~is_data]).all(axis=1)
            packer.add(values if is_data.all() else values[is_data])
        kept.append(cells.filter(is_data) if not is_data.all() else cells)
        rows.append(numbers[is_data])
        held += cells.nbytes + 4 * len(body) * len(numbers)
        check_memory(2 * held / (share_read() or 1), f"Reading {table.name}")
    pa.default_memory_pool().release_unused()
    if kept:
        table.rows, table.packed = np.concatenate(rows), packer.finish()
        table.texts = dict(zip(loose, map(as_text, pa.concat_tables(kept).columns), strict=True))
    return [len(numbers) for numbers in rows]


def _empty_or_comment(block: pa.Table) -> np.ndarray:
    first = pc.utf8_trim_whitespace(block.column(0))
    spare = np.array(pc.or_(pc.equal(first, ""), pc.match_substring_regex(first, "^(#|```)")))
    for column in range(1, block.num_columns):
        if not spare.any():
            break
        spare &= np.array(pc.equal(pc.utf8_trim_whitespace(block.column(column)), ""))
    return spare


def _drop_closing_rows(table: Table) -> None:
    """Totals and footnotes at the foot of the table."""
    end = len(table)
    while end > 1:
        cells = [table.texts[i][end - 1].as_py().strip() for i in list(table.texts)[:50]]
        first, *others = [cell for cell in cells if cell] or [""]
        is_footnote = not others and len(cells) > 2 and first == cells[0] and first.count(" ") > 2
        if not (is_footnote or any(_SUMMARY.fullmatch(cell) for cell in (first, cells[-1]))):
            break
        above = {table.texts[i][end - 2].as_py().strip() for i in (0, len(table.header) - 1)}
        if not is_footnote and above & {cell for cell in cells if _SUMMARY.fullmatch(cell)}:
            break  # The word is a value of its column, as in a column of methods.
        end -= 1
        table.notes.append(f"skipped the closing row {table.rows[end]} ({first[:30]})")
    table.rows = table.rows[:end]
    table.texts = {column: cells[:end] for column, cells in table.texts.items()}
    table.packed = None if table.packed is None else table.packed[:end]
    table.sheets = None if table.sheets is None else table.sheets[:end]


def _without_spare_columns(table: Table) -> Table:
    """Leave out unnamed empty columns, and a closing column of totals."""
    spare = {i for i, name in enumerate(table.header) if not name and not any(table.text(i))}
    kept = [i for i in range(len(table.header)) if i not in spare]
    if len(kept) > 2 and _TOTAL.fullmatch(table.header[kept[-1]]):
        table.notes.append(f"skipped the closing column {table.header[kept.pop()]}")
    if len(kept) == len(table.header):
        return table
    return dataclasses.replace(
        table,
        header=[table.header[i] for i in kept],
        texts={position: table.texts[i] for position, i in enumerate(kept) if i in table.texts},
        packed=None if table.packed is None else table.packed[:, kept],
    )
