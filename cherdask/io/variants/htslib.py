"""Files as htslib opens them: plain, gzipped or bgzipped, whatever their names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import IO

from cherdask.errors import InputError
from cherdask.io.tables.lines import whole_lines

_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def text_of(path: str) -> Iterator[str]:
    """Blocks of whole lines."""
    with opened(path) as stream:
        yield from whole_lines(stream, path)


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    try:
        _check_end(path)
        with _pysam().BGZFile(path) as stream:
            yield stream
    except OSError as error:
        raise InputError(f"{path} is cut short or damaged ({error}). Copy or download it again.") from error


def sequences(fasta: str) -> Iterator[tuple[str, str]]:
    """Each contig's name and bases."""
    try:
        with _pysam().FastxFile(fasta, persist=False) as entries:
            for entry in entries:
                yield entry.name or "", entry.sequence or ""
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(
            f"{fasta} is cut short, damaged or not FASTA. Give the reference genome, plain or gzipped."
        ) from error


def _pysam() -> ModuleType:
    try:
        import pysam
    except ImportError as error:
        raise InputError("Counting variants needs pysam, which runs on Linux, macOS and WSL.") from error
    return pysam


def _check_end(path: str) -> None:
    """bgzip ends its blocks where lines end, so a file cut between two blocks would read as a shorter one."""
    with Path(path).open("rb") as raw:
        start = raw.read(14)
        raw.seek(max(0, Path(path).stat().st_size - len(_BGZF_END)))
        if start[:4] == _BGZF_END[:4] and start[12:] == b"BC" and raw.read() != _BGZF_END:
            raise OSError("it lacks bgzip's end marker")
