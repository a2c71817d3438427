"""VCF files: which sample carries which allele, worked out a block of records at a time."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cherdask.errors import InputError
from cherdask.io.variants.callers import Caller
from cherdask.io.variants.calls import Alleles, Calls
from cherdask.io.variants.carriers import ONLY_IN_NORMAL, carriers, is_not_somatic
from cherdask.io.variants.htslib import opened, text_of
from cherdask.io.variants.roles import find_roles
from cherdask.io.variants.rules import FAILED_FILTER, NOT_SOMATIC, Sieve
from cherdask.io.variants.settings import Counting
from cherdask.io.variants.vcf_block import Block
from cherdask.io.variants.vcf_header import FIXED, Header, read_header
from cherdask.words import listed


def is_vcf(path: str) -> bool:
    with opened(path) as stream:
        start = stream.read(20)
    if start.startswith(b"BCF"):
        raise InputError(f"{path} is BCF. Convert it with `bcftools view -Oz`.")
    return bool(re.search(b"##fileformat=VCF|#CHROM\tPOS", start) or re.search(r"\.vcf(\.b?gz)?$", path.lower()))


def read_vcf(path: str, settings: Counting) -> Calls:
    """The mutations that each tumour carries and no normal does."""
    texts = text_of(path)
    header, records = read_header(texts, path)
    caller, blocks = header.caller, _blocks(itertools.chain([records], texts), header)
    first = next(blocks, None)
    roles = find_roles(header, settings.normal, first)
    source = f"VCF from {caller.name}: {caller.rule}"
    source += f"; {listed(roles.appended)} is left out, as RNA that was appended" * bool(roles.appended)
    calls = Calls(path, roles.tumours or [""], source, contig_lengths=header.contig_lengths, normals=roles.normals)
    parts = [_read_block(block, calls, caller, settings) for block in itertools.chain([first] if first else [], blocks)]
    calls.variants = pa.concat_tables([calls.variants, *parts])
    if roles.in_doubt:
        several = listed(roles.tumours)
        calls.doubts.append(f"{path}: {several} are each counted. If one is a matched normal, give --normal.")
    if (only := calls.skipped[ONLY_IN_NORMAL]) > len(calls.variants) / 10:
        calls.doubts.append(f"{path}: {only:,} alleles are only in the normal. Are the columns swapped?")
    return calls


def _blocks(texts: Iterable[str], header: Header) -> Iterator[Block]:
    """A sample's column is named by a tab and the sample."""
    names = (FIXED + [f"\t{sample}" for sample in header.samples])[: len(header.columns)]
    needs_info = header.caller.status or header.caller.allele_filter or header.caller.germline_tag
    unread = ("id", "quality") if needs_info else ("id", "quality", "info")
    wanted, first = [name for name in names if name not in unread], 1
    for text in texts:
        if text.strip():
            table = _parse(text.encode(), names, wanted, first, header.path)
            yield Block({name: table[name].combine_chunks() for name in wanted}, first)
            first += len(table)


def _parse(text: bytes, names: list[str], wanted: list[str], first: int, path: str) -> pa.Table:
    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.extend([row] if row.text.strip() and not ragged else [])
        return "skip"

    block = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(text) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted, check_utf8=False
        ),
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
    sieve.drop(is_not_somatic(block, caller), NOT_SOMATIC)
    if caller.germline_tag and not calls.normals:  # A matched normal is better evidence than a database.
        sieve.drop(block.judged(block.info(caller.germline_tag), lambda tag: tag.startswith("Germline")), NOT_SOMATIC)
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
        failed, unclear = block.failed_alone(key, calls.samples[0])
        sieve.drop(failed, f"failed the allele's filter ({key})")
        if (unclear & sieve.kept).any():
            calls.doubts.append(
                f"{calls.path}: {key} does not match the ALT alleles, so some that failed by themselves may be "
                "counted. Give the file as it was before its records were split."
            )
