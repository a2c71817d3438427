"""A file's bytes as text, in blocks of whole lines."""

import io
from collections.abc import Iterator
from typing import IO

from bs4.dammit import UnicodeDammit

from cherdask.errors import InputError
from cherdask.io.tables.limits import MAX_LINE_CHARACTERS

BLOCK_BYTES = 8 << 20


def whole_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    encoding, rest = "utf-8", ""
    for block in _blocks(stream):
        decoded = UnicodeDammit(block, user_encodings=[encoding, "windows-1252"])
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding or encoding
        if "\0" in text.strip("\0\r\n"):
            raise InputError(
                f"{name} is not text, or is damaged: it has NUL bytes. Remove them, or end its name as its format "
                "does: .gz, .xlsx, .parquet or .h5ad."
            )
        lines, end, rest = (rest + newlines.decode(text)).rpartition("\n")
        if len(rest) > MAX_LINE_CHARACTERS:
            raise InputError(f"{name} has a line of over {MAX_LINE_CHARACTERS:,} characters, which is the limit.")
        if end:
            yield lines + end
    if rest := rest + newlines.decode("", final=True):
        yield rest


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """No block ends inside a character."""
    while block := stream.read(BLOCK_BYTES):
        while not block[-2:].isascii() and (more := stream.read(1024)):
            block += more
        yield block
