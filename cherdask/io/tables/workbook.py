"""The sheet of a workbook that holds the table, or several sheets that continue one table."""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cherdask.errors import InputError
from cherdask.io.tables.columns import Block
from cherdask.io.tables.header import find_header
from cherdask.words import counted

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
Merged = list[tuple[int, int, int]]  # The first row, last row and column of each merged cell.


class Workbook:
    """The header and rows of the chosen sheets. `sheets` names the sheet of each block."""

    def __init__(self, stream: IO[bytes], name: str, sheet: str | None, *, is_matrix: bool) -> None:
        book = CalamineWorkbook.from_filelike(stream)
        cells, merged = {}, {}
        for title in _candidates(book, name, sheet):
            cells[title], merged[title] = _cells(book, title, has_merges=not name.lower().endswith(".ods"))
        tables = {title: rows for title, rows in cells.items() if len(rows) > 1 and len(rows[0]) > 1}
        self._cells = tables or dict([max(cells.items(), key=lambda item: len(item[1]))])
        self._headers = {title: find_header(rows, name, is_matrix=is_matrix) for title, rows in self._cells.items()}
        self.sheets = list(self._cells)
        self.header, _, self.notes, self.levels = self._headers[self.sheets[0]]
        if any(header.names != self.header for header in self._headers.values()):
            raise InputError(f"{name} has sheets with different columns. {choose_sheet(name, self.sheets)}")
        for title, rows in self._cells.items():
            _fill_merged(rows, merged[title], self._headers[title].start)
        if len(book.sheet_names) > 1:
            self.notes.insert(0, f"read {counted(len(self.sheets), 'sheet')}: {', '.join(self.sheets)}")

    def blocks(self, wanted: Sequence[int]) -> Iterator[Block]:
        for title, rows in self._cells.items():
            start = self._headers[title].start
            columns = {str(i): pa.array([row[i] for row in rows[start:]], pa.string()) for i in wanted}
            yield Block(pa.table(columns), np.arange(start, len(rows)) + 1)


def choose_sheet(name: str, sheets: Sequence[str]) -> str:
    return f"Choose a sheet by writing '{name}#{sheets[0]}'. The sheets are: {', '.join(sheets)}."


def _candidates(book: CalamineWorkbook, name: str, sheet: str | None) -> list[str]:
    worksheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    titles = [each.name for each in worksheets]
    if not titles:
        raise InputError(f"{name} has no worksheet. Export it again.")
    if sheet is None:
        return [each.name for each in worksheets if each.visible == SheetVisibleEnum.Visible] or titles
    if chosen := [title for title in titles if title.strip().casefold() == sheet.strip().casefold()]:
        return chosen[:1]
    raise InputError(f"{name} has no sheet {sheet!r}. {choose_sheet(name, titles)}")


def _cells(book: CalamineWorkbook, title: str, *, has_merges: bool) -> tuple[list[list[str]], Merged]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=has_merges)
    above, before = sheet.start or (0, 0)
    ranges = sheet.merged_cell_ranges if has_merges else []
    merged = [(top, bottom, left - before) for (top, left), (bottom, _) in ranges if left >= before]
    rows = [[_text(cell) for cell in row] for row in sheet.to_python()]
    return [[""] * len(rows[0])] * above + rows if rows else [], merged


def _fill_merged(rows: list[list[str]], merged: Merged, start: int) -> None:
    """A cell that is merged down over several rows of data belongs to each, but is stored in the first."""
    for top, bottom, column in merged:
        for row in rows[top + 1 : bottom + 1] if top >= start else ():
            if any(row) and column < len(row):
                row[column] = rows[top][column]


def _text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
