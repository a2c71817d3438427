"""A VCF's header: its caller, its contigs and its samples."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cherdask.errors import InputError
from cherdask.io.variants.callers import Caller, find_caller
from cherdask.words import listed, repeated

FIXED = ["contig", "position", "id", "ref", "alt", "quality", "filter", "info", "format"]

_RECORD = re.compile(r"^[ \t]*[^#\s].*", re.MULTILINE)


@dataclass(frozen=True)
class Header:
    """`text` is the header and the first record, since some callers show only in their records."""

    path: str
    text: str
    columns: list[str]

    @property
    def samples(self) -> list[str]:
        return self.columns[len(FIXED) :]

    @cached_property
    def caller(self) -> Caller:
        return find_caller(self.text)

    @property
    def contig_lengths(self) -> dict[str, int]:
        found = self.declared(r"contig=<(?=.*\bID=([^,>]+))(?=.*\blength=(\d+))")
        return {contig: int(length) for contig, length in found}

    def declared(self, pattern: str) -> list[Any]:
        """The pattern's groups, in each `##` line that begins with it."""
        return re.findall(f"^##{pattern}", self.text, re.IGNORECASE | re.MULTILINE)


def read_header(texts: Iterator[str], path: str) -> tuple[Header, str]:
    """The header, and the records that came in one block of text with its end."""
    text, record = "", None
    while not record and (more := next(texts, "")):
        text += more
        record = _RECORD.search(text, len(text) - len(more))
    start, end = record.span() if record else (len(text), len(text))
    lines = [line.strip() for line in unicodedata.normalize("NFC", text[:end]).split("\n")]
    if not (names := next((line for line in lines if line.startswith("#CHROM")), None)):
        raise InputError(f"{path}: no #CHROM line comes before the records. Give a whole VCF, with its header.")
    header = Header(path, "\n".join(lines), [name.strip() for name in names.split("\t")])
    if header.columns[3:5] != ["REF", "ALT"] or len(header.columns) < FIXED.index("format"):
        raise InputError(f"{path}: the #CHROM line lacks VCF's eight columns, separated by tabs.")
    if twice := repeated(header.samples):
        raise InputError(f"{path}: duplicate sample ids: {listed(twice)}. Rename them.")
    return header, text[start:]
