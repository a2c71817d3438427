"""VCF files: which sample carries which allele, worked out a block of records at a time."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cherdask.errors import InputError
from cherdask.io.variants.callers import Caller
from cherdask.io.variants.calls import Alleles, Calls
from cherdask.io.variants.carriers import ALSO_IN_NORMAL, ONLY_IN_NORMAL, carriers
from cherdask.io.variants.rules import FAILED_FILTER, NOT_SOMATIC, Sieve
from cherdask.io.variants.settings import Counting
from cherdask.io.variants.vcf_block import Block
from cherdask.io.variants.vcf_header import FIXED, Header, read_header
from cherdask.words import listed

_BLOCK_BYTES = 2**24
_GZIP = b"\x1f\x8b"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def is_vcf(path: str) -> bool:
    with open_bytes(path) as stream:
        start = stream.read(20).removeprefix(b"\xef\xbb\xbf")
    if start.startswith(b"BCF"):
        raise InputError(f"{path} is BCF. Convert it with `bcftools view -Oz`.")
    return start.startswith((b"##fileformat=VCF", b"#CHROM\tPOS")) or bool(re.search(r"\.vcf(\.b?gz)?$", path))


def read_vcf(path: str, settings: Counting) -> Calls:
    """The mutations that each tumour carries and no normal does."""
    _check_end(path)
    with open_bytes(path) as stream:
        header = read_header(stream, path)
        caller, named = header.caller, header.named_normals(settings.normal)
        normals = named or header.placed_normals()
        tumours = [sample for sample in header.samples if sample not in normals]
        source = f"VCF from {caller.name}: {caller.rule}"
        calls = Calls(path, tumours or [""], source, contig_lengths=header.contig_lengths, normals=normals)
        parts = [_read_block(block, calls, caller, settings) for block in _blocks(stream, header)]
    calls.variants = pa.concat_tables([calls.variants, *parts])
    if len(tumours) > 1 and not named and not header.tumours.issuperset(tumours):
        calls.doubts.append(f"{path}: {listed(tumours)} are each counted. If one is a matched normal, give --normal.")
    if (only := calls.skipped[ONLY_IN_NORMAL]) > len(calls.variants) / 10:
        calls.doubts.append(f"{path}: {only:,} alleles are only in the normal. Are the columns swapped?")
    elif not named and (also := calls.skipped[ALSO_IN_NORMAL]) > len(calls.variants) / 10:
        calls.doubts.append(f"{path}: {also:,} alleles are in {normals[0]} too. If it is no normal, give --normal.")
    return calls


def open_bytes(path: str) -> IO[bytes]:
    with Path(path).open("rb") as raw:
        compressed = raw.read(len(_GZIP)) == _GZIP
    return cast(IO[bytes], (gzip.open if compressed else open)(path, "rb"))


def _check_end(path: str) -> None:
    """bgzip ends its blocks where lines end, so a file cut between two blocks would read as a shorter one."""
    with Path(path).open("rb") as raw:
        start = raw.read(14)
        raw.seek(max(0, Path(path).stat().st_size - len(_BGZF_END)))
        if start[:4] == _BGZF_END[:4] and start[12:] == b"BC" and raw.read() != _BGZF_END:
            raise EOFError("it lacks bgzip's end marker")


def _blocks(stream: IO[bytes], header: Header) -> Iterator[Block]:
    """A sample's column is named by a tab and the sample."""
    names = (FIXED + [f"\t{sample}" for sample in header.samples])[: len(header.columns)]
    unread = ("id", "quality") if header.caller.status or header.caller.allele_filter else ("id", "quality", "info")
    wanted, first = [name for name in names if name not in unread], 1
    while text := stream.read(_BLOCK_BYTES) + stream.readline():
        if text.strip():
            table = _parse(text, names, wanted, first, header.path)
            yield Block({name: table[name].combine_chunks() for name in wanted}, first)
            first += len(table)


def _parse(text: bytes, names: list[str], wanted: list[str], first: int, path: str) -> pa.Table:
    # Annotations in INFO need not be UTF-8.
    types = {name: pa.binary() if name == "info" else pa.string() for name in wanted}
    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.extend([row] if row.text.strip() and not ragged else [])
        return "skip"

    block = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(text) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(column_types=types, include_columns=wanted),
    )
    for row in ragged:
        raise InputError(
            f"{path}, record {first + row.number - 1} ({':'.join(row.text.split()[:2])[:40]}): it has "
            f"{row.actual_columns} columns, and the header {row.expected_columns}. "
            "Correct it, or copy the file again if it was cut short."
        )
    return block


def _read_block(block: Block, calls: Calls, caller: Caller, settings: Counting) -> pa.Table:
    sieve = Sieve(len(block), calls.skipped)
    if not settings.ignore_filter:
        _sift_by_filter(block, sieve, calls, caller)
    if caller.status:
        sieve.drop(block.judged(block.info(caller.status), lambda text: text not in ("", *caller.somatic)), NOT_SOMATIC)
    alleles = Alleles(block.alleles, sieve, calls, indels=settings.channels == "ID83")
    if calls.samples == [""]:
        return alleles.of_samples(np.flatnonzero(sieve.kept), np.zeros(sieve.kept.sum(), int))
    return alleles.of_samples(*carriers(block, sieve, calls, caller, ignore_filter=settings.ignore_filter))


def _sift_by_filter(block: Block, sieve: Sieve, calls: Calls, caller: Caller) -> None:
    if caller.unfiltered and block.judged(block.columns["filter"], ".".__eq__).any():
        raise InputError(
            f"{calls.path} holds Mutect2's unfiltered candidates, many of them germline or artefacts. "
            "Run FilterMutectCalls on it, or count them all with --ignore-filter."
        )
    sieve.drop(block.failed(caller.also_passing), FAILED_FILTER)
    if key := caller.allele_filter:
        failed, unclear = block.failed_alone(key)
        sieve.drop(failed, f"failed the allele's filter ({key})")
        if (unclear & sieve.kept).any():
            calls.doubts.append(
                f"{calls.path}: {key} does not match the ALT alleles, so some that failed by themselves may be "
                "counted. Give the file as it was before its records were split."
            )
