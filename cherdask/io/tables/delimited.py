"""Delimited text, read a block at a time so that a large file is never in memory as text."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cherdask.errors import InputError
from cherdask.io.tables.cells import MISSING, is_fraction
from cherdask.io.tables.columns import Block
from cherdask.io.tables.header import COMMENT, find_header
from cherdask.io.tables.limits import MAX_LINE_CHARACTERS
from cherdask.io.tables.lines import whole_lines
from cherdask.words import counted

_HEAD_CHARACTERS = 1 << 19
_SEPARATORS = "\t;,| "
_MOST_COMMENTS = 100_000
_MOST_LINES_IN_A_CELL = 100


class _OddRow(NamedTuple):
    """A row of another length than the header, as pyarrow describes one."""

    number: int
    actual_columns: int
    text: str


class DelimitedText:
    """A text file's separator, header and first rows, and then its blocks of rows."""

    def __init__(self, stream: IO[bytes], name: str, *, is_matrix: bool = False) -> None:
        self.name = name
        self._text, self._unread = whole_lines(stream, name), ""
        lines = self._head()
        self.separator = max(_SEPARATORS, key=lambda separator: _regularity(lines, separator))
        reader = csv.reader(lines, delimiter=self.separator)
        rows, ends = [], []
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        self.header, self._rows_read, self.notes, self.levels = find_header(rows, name, is_matrix=is_matrix)
        self.first_rows = [row for row in rows[self._rows_read :] if len(row) == len(self.header)]
        self._unread = "".join([*lines[ends[min(self._rows_read, len(ends)) - 1] :], self._unread])

    def blocks(self, wanted: Sequence[int], body: np.ndarray, decimal: str | None) -> Iterator[Block]:
        """The wanted columns as text, and apart from them the `body` of a wide matrix.

        pyarrow spends kilobytes and microseconds on each column of each block, so it never sees a body as columns.
        """
        self.first_rows = []
        mark = decimal or ("," if self.separator == ";" else ".")
        is_one_run = body.size and body[-1] - body[0] + 1 == len(body)
        while data := self._next_block():
            clean = self._clean_block(data, body[0], body[-1] + 1, mark) if is_one_run else None
            yield clean or (self._irregular_block(data, body) if body.size else self._text_block(data, wanted))

    def _irregular_block(self, data: bytes, body: np.ndarray) -> Block:
        numbers, rows, number = [], [], 0
        for number, row in enumerate(csv.reader(io.StringIO(data.decode()), delimiter=self.separator), 1):
            if len(row) != len(self.header):
                self._pass_over(_OddRow(number, len(row), self.separator.join(row)))
            elif any(map(str.strip, row)):
                numbers.append(number)
                rows.append(row)
        cells = np.array(rows, object).reshape(len(rows), len(self.header))
        loose = np.delete(np.arange(len(self.header)), body)
        edges = pa.table({str(column): pa.array(cells[:, column], pa.string()) for column in loose})
        self._check_quotes(edges, np.array(numbers) - 1)
        block = Block(edges, np.array(numbers, int) + self._rows_read, pa.array(cells[:, body].ravel(), pa.string()))
        self._rows_read += number
        return block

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
        """Read the columns from `start` to `stop` as one long column, or give None if anything is irregular."""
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
        cells, odd = self._parse(b"\n".join([*edges, b""]), columns, columns)
        values = _floats(b"\n".join([*numbers, b""]), self.separator, decimal)
        if odd or cells.num_rows != len(edges) or values is None:
            return None
        rows = np.arange(len(edges)) + self._rows_read + 1
        self._rows_read += len(edges)
        return Block(cells, rows, values.reshape(len(edges), stop - start))

    def _head(self) -> list[str]:
        """Comments, and then a good many lines if they are short, and a few if they are long."""
        lines: list[str] = []
        count = size = start = 0
        while count < (1000 if size < _HEAD_CHARACTERS else 16 if size < 32 * _HEAD_CHARACTERS else 3):
            if start == len(self._unread):
                start, self._unread = 0, next(self._text, "")
            stop = self._unread.find("\n", start) + 1 or len(self._unread)
            if stop == start or len(lines) > _MOST_COMMENTS:
                break
            lines.append(line := self._unread[start:stop])
            start = stop
            if not line.startswith(COMMENT):
                count, size = count + 1, size + len(line)
        self._unread = self._unread[start:]
        return lines

    def _next_block(self) -> bytes:
        text, self._unread = self._unread or next(self._text, ""), ""
        if '"' in text and text.count('"') % 2:  # The block must not end inside a quoted cell.
            lines = io.StringIO(next(self._text, ""))
            for line in itertools.islice(lines, _MOST_LINES_IN_A_CELL):
                text += line
                if line.count('"') % 2:
                    break
            self._unread = lines.read()
        return text.encode()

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
        if not text or text.startswith(COMMENT):
            return
        if row.actual_columns == 1 and text.count(" ") > 1:
            self.notes.append(f"skipped the remark in row {number}")
            return
        raise InputError(
            f"{self.name}, row {number}: {counted(row.actual_columns, 'cell')}, but the header has "
            f"{len(self.header)}. If the file is cut short, download it again; otherwise mend that row, "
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


def _are_labelled_values(lines: list[str]) -> bool:
    """`L1 lung` or `L1 0.5` in each line, as against a list of names of two words, such as `Patient 1`."""
    rows = [line.split() for line in lines]
    if any(len(row) != 2 or set(line) & set(_SEPARATORS.strip(" ")) for row, line in zip(rows, lines, strict=True)):
        return False
    labels, values = ({row[column] for row in rows} for column in (0, 1))
    return len(labels) == len(rows) and (1 < len(values) < len(rows) or any(map(is_fraction, values)))


def _regularity(lines: list[str], separator: str) -> tuple[float, bool]:
    """The share of rows that this separator cuts into the commonest number of cells."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    lines = [line for line in lines if line.strip() and not line.startswith(COMMENT)] or lines
    if not any(separator in line for line in lines):
        return 0, separator == "\t"
    widths = [len(row) for row in csv.reader(lines, delimiter=separator)]
    width, count = Counter(width for width in widths if width > 1).most_common(1)[0] if max(widths) > 1 else (1, 0)
    # R's header is one cell short, and a header may lack the separator that ends each row.
    is_r = widths[0] == width - 1 and (lines[0].startswith('"') or (width > 2 and separator != ","))
    is_r = is_r or (separator == " " and widths[0] == 1 and _are_labelled_values(lines[1:]))
    share = (count + is_r) / len(lines)
    if separator == " " and (share < 1 or (width < 3 and not is_r)):
        return 0, False
    return share, False
