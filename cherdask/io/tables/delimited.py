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
from cherdask.io.tables.cells import MISSING
from cherdask.io.tables.columns import Block
from cherdask.io.tables.header import find_header
from cherdask.io.tables.limits import MAX_LINE_CHARACTERS
from cherdask.words import counted

BLOCK_CHARACTERS = 16 << 20
_HEAD_CHARACTERS = 1 << 19
_HEAD_LINES = range(8, 1000)
_SEPARATORS = "\t;,| "
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_BINARY = (b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"\x89HDF")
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

    def blocks(self, wanted: Sequence[int], body: Sequence[int], decimal: str | None) -> Iterator[Block]:
        """The wanted columns as text, except that a `body` of clean numbers comes as an array."""
        mark = decimal or ("," if self.separator == ";" else ".")
        is_one_run = bool(body) and body[-1] - body[0] + 1 == len(body)
        while data := self._next_block():
            clean = self._clean_block(data, body[0], body[-1] + 1, mark) if is_one_run else None
            yield clean or self._text_block(data, wanted)

    def _text_block(self, data: bytes, wanted: Sequence[int]) -> Block:
        cells, odd = self._parse(data, range(len(self.header)), wanted)
        rows = np.delete(np.arange(cells.num_rows + len(odd)), [row.number - 1 for row in odd])
        for row in odd:
            self._pass_over(row)
        if b'"' in data and data.count(b"\n") > cells.num_rows + len(odd) - (not data.endswith(b"\n")):
            self._check_quotes(cells, rows)
        rows += self._rows_read + 1
        self._rows_read += cells.num_rows + len(odd)
        return Block(cells, rows)

    def _clean_block(self, data: bytes, start: int, stop: int, decimal: str) -> Block | None:
        """Read the columns from `start` to `stop` as one long column, or give None if anything is irregular.

        pyarrow spends kilobytes and microseconds on each column of each block, which adds up over 60,000.
        """
        separator, width = self.separator.encode(), len(self.header)
        edges, numbers = [], []
        for line in data.removesuffix(b"\n").split(b"\n"):
            *left, rest = line.split(separator, start)
            middle, *right = rest.rsplit(separator, width - stop)
            if middle.count(separator) != stop - start - 1:
                return None
            edges.append(separator.join(left + right))
            numbers.append(middle.replace(separator, b"\n"))
        columns = [*range(start), *range(stop, width)]
        cells, odd = self._parse(b"\n".join(edges), columns, columns)
        values = _floats(b"\n".join([*numbers, b""]), self.separator, decimal)
        if odd or cells.num_rows != len(edges) or values is None:
            return None
        rows = np.arange(len(edges)) + self._rows_read + 1
        self._rows_read += len(edges)
        return Block(cells, rows, values.reshape(len(edges), stop - start))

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

    def _parse(self, data: bytes, columns: Sequence[int], wanted: Sequence[int]) -> tuple[pa.Table, list[Any]]:
        """The wanted ones of these columns, and the rows that have another number of cells."""
        types = {str(column): pa.string() for column in wanted}
        odd: list[Any] = []

        def set_aside(row: Any) -> str:
            odd.append(row)
            return "skip"

        block = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=[str(column) for column in columns], block_size=len(data) + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=[], check_utf8=False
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
            f"{self.name}, row {number}: {counted(row.actual_columns, 'cell')}, but the header has "
            f"{row.expected_columns}. If the file is cut short, download it again; otherwise mend that row, "
            f"which begins {row.text[:40]!r}."
        )

    def _check_quotes(self, block: pa.Table, numbers: np.ndarray) -> None:
        """A quotation mark that is never closed turns the rows after it into one cell."""
        separators = len(self.header) - 1
        for cells in block.columns:
            for row in np.flatnonzero(pc.match_substring(cells, "\n")):
                later = cells[int(row)].as_py().split("\n")[1:]
                if any(line.count(self.separator) >= separators for line in later):
                    raise InputError(
                        f"{self.name}, row {self._rows_read + numbers[row] + 1}: a quotation mark is not "
                        "closed, so the next rows would be lost. Close or remove it."
                    )


def _floats(lines: bytes, separator: str, decimal: str) -> np.ndarray | None:
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(lines),
            pyarrow.csv.ReadOptions(column_names=["value"]),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types={"value": pa.float64()}, null_values=MISSING, decimal_point=decimal
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table.column(0).to_numpy()


def _decoded(stream: IO[bytes], name: str) -> IO[str]:
    start = stream.read(_HEAD_CHARACTERS)
    stream.seek(0)
    if start.startswith(_BINARY):
        raise InputError(f"{name} is not text. End its name as its format does: .gz, .xlsx, .parquet or .h5ad.")
    whole_characters = start if len(start) < _HEAD_CHARACTERS else start.rstrip(_NOT_ASCII)
    fitting = charset_normalizer.from_bytes(
        whole_characters, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    )
    # Its own ranking is made for prose, and takes a table's lone "−" or "µ" in UTF-8 for Windows text.
    match = min(fitting, key=lambda each: each.encoding == "cp1252", default=None)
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
    width, count = Counter(width for width in widths if width > 1).most_common(1)[0] if max(widths) > 1 else (1, 0)
    # R's header is one cell short, and a header may lack the separator that ends each row.
    share = (count + (width > 2 and widths[0] == width - 1 and separator != ",")) / len(lines)
    if separator == " " and (share < 1 or width < 3):
        return 0, False
    return share, False
