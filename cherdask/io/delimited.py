"""Delimited text, read a block at a time so that a large file is never in memory as text."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO, Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cherdask.errors import InputError
from cherdask.io.cells import MISSING
from cherdask.io.header import find_header
from cherdask.io.limits import MAX_LINE_CHARACTERS

BLOCK_CHARACTERS = 32 << 20
_HEAD_CHARACTERS = 1 << 19
_HEAD_LINES = range(8, 1000)
_SEPARATORS = "\t;,| "
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_NOT_ASCII = bytes(range(128, 256))


class DelimitedText:
    """A text file's separator, header and first rows, and then its blocks of rows."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.name = name
        self._text = _decoded(stream, name)
        lines = self._head()
        self.separator = max(_SEPARATORS, key=lambda separator: _regularity(lines, separator))
        reader = csv.reader(lines, delimiter=self.separator)
        rows, ends = [], []
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        self.header, self._rows_read, self.notes = find_header(rows, name)
        self.first_rows = [row for row in rows[self._rows_read :] if len(row) == len(self.header)]
        self._unread = "".join(lines[ends[min(self._rows_read, len(ends)) - 1] :])

    def blocks(self, wanted: Sequence[int], numeric: Sequence[int]) -> Iterator[tuple[pa.Table, np.ndarray]]:
        """The wanted columns and the row numbers. `numeric` columns come as floats where that is safe."""
        as_text = {str(column): pa.string() for column in wanted}
        trusted = numeric if self.separator != ";" else []
        typed = as_text | {str(column): pa.float64() for column in trusted}
        while data := self._next_block():
            try:
                block, odd = self._parse(data, typed)
            except pa.ArrowInvalid:
                block, odd = self._parse(data, as_text)
            numbers = np.delete(np.arange(block.num_rows + len(odd)), [row.number - 1 for row in odd])
            for row in odd:
                self._pass_over(row)
            if b'"' in data and data.count(b"\n") > block.num_rows + len(odd):
                self._check_quotes(block, numbers)
            yield block, numbers + self._rows_read + 1
            self._rows_read += block.num_rows + len(odd)

    def _line(self) -> str:
        line = self._text.readline(MAX_LINE_CHARACTERS)
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(f"{self.name} has a line of over {len(line):,} characters, which is the limit.")
        return line

    def _head(self) -> list[str]:
        lines: list[str] = []
        size = 0
        while len(lines) < _HEAD_LINES.start or (size < _HEAD_CHARACTERS and len(lines) < _HEAD_LINES.stop):
            if not (line := self._line()):
                break
            lines.append(line if lines else line.removeprefix("\ufeff"))
            size += len(line)
        return lines

    def _next_block(self) -> bytes:
        parts = [self._unread, self._text.read(BLOCK_CHARACTERS), self._line()]
        self._unread = ""
        quotes = sum(part.count('"') for part in parts if '"' in part)
        for line in itertools.islice(iter(self._line, ""), 100 * (quotes % 2)):
            parts.append(line)  # The block must not end inside a quoted cell.
            if line.count('"') % 2:
                break
        return b"".join(part.encode() for part in parts)

    def _parse(self, data: bytes, types: dict[str, pa.DataType]) -> tuple[pa.Table, list[Any]]:
        odd: list[Any] = []

        def set_aside(row: Any) -> str:
            odd.append(row)
            return "skip"

        block = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=[str(column) for column in range(len(self.header))],
                block_size=len(data) + 1,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=MISSING, check_utf8=False
            ),
        )
        return block, odd

    def _pass_over(self, row: Any) -> None:
        """A row of another length than the header is blank, a remark, or an error."""
        text, number = row.text.strip(f'{self.separator} \t\x1a"'), self._rows_read + row.number
        if not text or text.startswith(("#", "```")):
            return
        if row.actual_columns == 1 and text.count(" ") > 1:
            self.notes.append(f"skipped the remark in row {number}")
            return
        raise InputError(
            f"{self.name}, row {number}: {row.actual_columns} cell(s), but the header has "
            f"{row.expected_columns}. If the file is cut short, download it again; otherwise mend that row, "
            f"which begins {row.text[:40]!r}."
        )

    def _check_quotes(self, block: pa.Table, numbers: np.ndarray) -> None:
        """A quotation mark that is never closed turns the rows after it into one cell."""
        separators = len(self.header) - 1
        for cells in block.columns:
            if not pa.types.is_string(cells.type):
                continue
            for row in np.flatnonzero(pc.match_substring(cells, "\n")):
                later = cells[int(row)].as_py().split("\n")[1:]
                if any(line.count(self.separator) >= separators for line in later):
                    raise InputError(
                        f"{self.name}, row {self._rows_read + numbers[row] + 1}: a quotation mark is not "
                        "closed, so the next rows would be lost. Close or remove it."
                    )


def _decoded(stream: IO[bytes], name: str) -> IO[str]:
    start = stream.read(_HEAD_CHARACTERS)
    stream.seek(0)
    whole_characters = start if len(start) < _HEAD_CHARACTERS else start.rstrip(_NOT_ASCII)
    match = charset_normalizer.from_bytes(whole_characters, cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise InputError(f"{name} is not text in a known encoding. Save it as CSV (UTF-8), xlsx or Parquet.")
    return io.TextIOWrapper(stream, match.encoding)


def _regularity(lines: list[str], separator: str) -> tuple[float, bool]:
    """The share of rows that this separator cuts into the commonest number of cells."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    if not any(separator in line for line in lines):
        return 0, separator == "\t"
    widths = [len(row) for row in csv.reader(lines, delimiter=separator)]
    width, count = (
        Counter(width for width in widths if width > 1).most_common(1)[0] if max(widths) > 1 else (1, 0)
    )
    # R's header is one cell short, and a header may lack the separator that ends each row.
    share = (count + (width > 2 and widths[0] == width - 1 and separator != ",")) / len(lines)
    if separator == " " and (share < 1 or width < 3):
        return 0, False
    return share, False
