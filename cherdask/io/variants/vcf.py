"""VCF files: which sample carries which allele, worked out a block of records at a time."""

import gzip
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cherdask.errors import InputError
from cherdask.io.variants.calls import Calls, Sieve, distinct, fails_filter, of_samples, substitutions
from cherdask.words import listed, repeated

_FIXED = ["contig", "position", "id", "ref", "alt", "quality", "filter", "info", "format"]
_BLOCK_BYTES = 2**24
_ONLY_IN_NORMAL = "only in the normal"
_GZIP = b"\x1f\x8b"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_DECLARED_NORMAL = re.compile(r"##(?:normal_sample=|PEDIGREE=<.*\bOriginal=)([^,>]+)", re.IGNORECASE)
_DECLARED_TUMOUR = re.compile(r"##tumou?r_sample=(.+)", re.IGNORECASE)
_NORMAL_WORD = re.compile(r"NORMAL|(?<![A-Z])N(?![A-Z])")
_TCGA_NORMAL = re.compile(r"(TCGA-\w\w-\w{4}-)1\d")
_CONTIG = re.compile(r"##contig=<(?=.*\bID=([^,>]+))(?=.*\blength=(\d+))")


@dataclass(frozen=True)
class _Header:
    meta: list[str]
    columns: list[str]

    @property
    def samples(self) -> list[str]:
        return self.columns[len(_FIXED) :]

    def declared(self, pattern: re.Pattern[str]) -> list[Any]:
        return [found for line in self.meta for found in pattern.findall(line)]


def is_vcf(path: str) -> bool:
    with _open(path) as stream:
        start = stream.read(20).removeprefix(b"\xef\xbb\xbf")
    if start.startswith(b"BCF"):
        raise InputError(f"{path} is BCF. Convert it with `bcftools view -Oz`.")
    return start.startswith((b"##fileformat=VCF", b"#CHROM\tPOS")) or bool(re.search(r"\.vcf(\.b?gz)?$", path))


def is_named(sample: str, pattern: str) -> bool:
    return sample == pattern or fnmatchcase(sample, pattern)


def read_vcf(path: str, *, normal: Sequence[str], ignore_filter: bool) -> Calls:
    """The substitutions that each tumour carries and no normal does."""
    _check_end(path)
    with _open(path) as stream:
        header = _read_header(stream, path)
        normals = _normals(header, normal, path)
        tumours = [sample for sample in header.samples if sample not in normals]
        lengths = {contig: int(length) for contig, length in header.declared(_CONTIG)}
        calls = Calls(path, tumours or [""], contig_lengths=lengths, normals=normals)
        blocks = _blocks(stream, header, path)
        parts = [_read_block(block, first, calls, ignore_filter) for first, block in blocks]
    calls.substitutions = pa.concat_tables([calls.substitutions, *parts])
    if len(tumours) > 1 and not normals:
        calls.doubts.append(f"{path}: {listed(tumours)} are each counted. If one is a matched normal, give --normal.")
    if (only := calls.skipped[_ONLY_IN_NORMAL]) > len(calls.substitutions) / 10:
        calls.doubts.append(f"{path}: {only:,} substitutions are only in the normal. Are the columns swapped?")
    return calls


def _open(path: str) -> IO[bytes]:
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


def _read_header(stream: IO[bytes], path: str) -> _Header:
    meta: list[str] = []
    for raw in stream:
        line = raw.decode("utf-8-sig", errors="replace").strip()
        if line.startswith("#CHROM"):
            header = _Header(meta, [name.strip() for name in line.split("\t")])
            if header.columns[3:5] != ["REF", "ALT"] or len(header.columns) < _FIXED.index("format"):
                raise InputError(f"{path}: the #CHROM line lacks VCF's eight columns, separated by tabs.")
            if twice := repeated(header.samples):
                raise InputError(f"{path}: duplicate sample ids: {listed(twice)}. Rename them.")
            return header
        if line and not line.startswith("#"):
            break
        meta.append(line)
    raise InputError(f"{path}: no #CHROM line comes before the records. Give a whole VCF, with its header.")


def _normals(header: _Header, patterns: Sequence[str], path: str) -> list[str]:
    samples = header.samples
    names = set(header.declared(_DECLARED_NORMAL))
    capitals = set(map(str.upper, samples))
    names.update(name for name in samples if _is_named_as_normal(name.upper(), capitals))
    names.update(name for name in samples for text in patterns if is_named(name, text))
    tumours = set(header.declared(_DECLARED_TUMOUR)).intersection(samples)
    if len(samples) == 2 and len(tumours) == 1 and names.isdisjoint(samples):
        names = set(samples) - tumours
    if samples and names.issuperset(samples):
        raise InputError(f"{path}: its only samples ({listed(samples)}) are normals. Leave the file out.")
    return [name for name in samples if name in names]


def _is_named_as_normal(name: str, samples: set[str]) -> bool:
    """NORMAL; P1_normal beside P1_tumor; P1-N beside P1-T; a TCGA normal beside that patient's tumour."""
    if tcga := _TCGA_NORMAL.match(name):
        return any(sample.startswith(f"{tcga[1]}0") for sample in samples)
    partners = {_NORMAL_WORD.sub(word, name) for word in ("TUMOR", "TUMOUR", "T")} - {name}
    return name == "NORMAL" or not partners.isdisjoint(samples)


def _blocks(stream: IO[bytes], header: _Header, path: str) -> Iterator[tuple[int, dict[str, pa.Array]]]:
    """Each block's first record number, and its columns. A sample's is named by a tab and the sample."""
    names = (_FIXED + [f"\t{sample}" for sample in header.samples])[: len(header.columns)]
    first = 1
    while text := stream.read(_BLOCK_BYTES) + stream.readline():
        if text.strip():
            block = _parse(text, names, first, path)
            yield first, {name: block[name].combine_chunks() for name in block.column_names}
            first += len(block)


def _parse(text: bytes, names: list[str], first: int, path: str) -> pa.Table:
    wanted = [name for name in names if name not in ("id", "quality", "info")]
    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.extend([row] if row.text.strip() and not ragged else [])
        return "skip"

    block = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(text) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted),
    )
    for row in ragged:
        raise InputError(
            f"{path}, record {first + row.number - 1} ({':'.join(row.text.split()[:2])[:40]}): it has "
            f"{row.actual_columns} columns, and the header {row.expected_columns}. "
            "Correct it, or copy the file again if it was cut short."
        )
    return block


def _read_block(block: dict[str, pa.Array], first: int, calls: Calls, ignore_filter: bool) -> pa.Table:
    alts = pc.split_pattern(block["alt"], ",")
    row = pc.list_parent_indices(alts).to_numpy()
    number = np.arange(len(row)) - alts.offsets.to_numpy()[row] + 1
    alleles = {name: block[name].take(row) for name in ("contig", "position", "ref")}
    alleles |= {"record": pa.array(row + first), "alt": alts.flatten()}
    sieve = Sieve(len(row), calls.skipped)
    if not ignore_filter:
        sieve.drop(fails_filter(block["filter"])[row], "failed FILTER")
    table = substitutions(alleles, sieve, calls)
    if calls.samples == [""]:
        return of_samples(table, np.flatnonzero(sieve.kept), np.zeros(sieve.kept.sum()))

    genotypes = _Genotypes(block, row, number)
    if len(calls.samples) > 1 and (unassigned := sieve.kept & genotypes.absent).any():
        raise InputError(
            f"{calls.path}, record {first + row[unassigned.argmax()]}: it has no GT, so nothing says "
            f"which of {listed(calls.samples)} carries it. Name the matched normal with --normal."
        )
    return of_samples(table, *_carriers(genotypes, sieve, calls, ignore_filter))


def _carriers(
    genotypes: "_Genotypes", sieve: Sieve, calls: Calls, ignore_filter: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of an allele and a sample in which it is somatic."""
    carried = [np.flatnonzero(genotypes.carried_by(sample) | genotypes.absent) for sample in calls.samples]
    in_no_tumour = np.bincount(np.concatenate(carried), minlength=len(sieve.kept)) == 0
    for in_normal in map(genotypes.carried_by, calls.normals):
        sieve.drop(in_normal & in_no_tumour, _ONLY_IN_NORMAL)
        sieve.drop(in_normal, "also in the normal")
    sieve.drop(in_no_tumour, "in no sample's genotype")
    kept = []
    for sample, alleles in zip(calls.samples, carried, strict=True):
        own = Sieve(len(alleles), calls.skipped)
        own.kept &= sieve.kept[alleles]
        if not ignore_filter:
            own.drop(genotypes.filtered_in(sample)[alleles], "failed the sample's filter (FT)")
        kept.append(alleles[own.kept])
    return np.concatenate(kept), np.repeat(np.arange(len(kept)), list(map(len, kept)))


class _Genotypes:
    """Answers for each allele of a block: allele `number` of the record in `row`."""

    def __init__(self, block: dict[str, pa.Array], row: np.ndarray, number: np.ndarray) -> None:
        self.block, self.row, self.number = block, row, number
        formats, which = distinct(block["format"])
        keys = [text.split(":") for text in formats]
        self.places = {
            key: np.array([names.index(key) if key in names else -1 for names in keys], int)[which]
            for key in ("GT", "FT")
        }
        self.absent = self.places["GT"][row] < 0

    def carried_by(self, sample: str) -> np.ndarray:
        genotypes, which = distinct(self._field(sample, "GT"))
        held = [{int(allele) for allele in re.findall(r"\d+", text)} for text in genotypes]
        holds = [[allele in alleles for allele in range(self.number.max() + 1)] for alleles in held]
        return np.array(holds, bool)[which[self.row], self.number]

    def filtered_in(self, sample: str) -> np.ndarray:
        return fails_filter(self._field(sample, "FT"))[self.row]

    def _field(self, sample: str, key: str) -> pa.Array:
        """One FORMAT field of a sample; null where the record or the sample leaves it out."""
        places = self.places[key]
        if (places < 0).all():
            return pa.nulls(len(places), pa.string())
        fields = pc.split_pattern(self.block[f"\t{sample}"], ":", max_splits=int(places.max()) + 1)
        offsets = fields.offsets.to_numpy()
        return fields.values.take(pa.array(offsets[:-1] + places, mask=(places < 0) | (places >= np.diff(offsets))))
