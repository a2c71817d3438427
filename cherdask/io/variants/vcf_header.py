"""A VCF's header: its caller, its contigs, and which of its samples are matched normals."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import IO, Any

from cherdask.errors import InputError
from cherdask.io.variants.callers import Caller, find_caller
from cherdask.words import listed, repeated

FIXED = ["contig", "position", "id", "ref", "alt", "quality", "filter", "info", "format"]

_NORMAL_WORD = re.compile(r"NORMAL|(?<![A-Z])N(?![A-Z])")
_TUMOUR_WORD = re.compile("primary|(?<!non.)(?<!non)tumou?r|metasta|relapse|diagnos", re.IGNORECASE)
_GERMLINE_WORD = re.compile("normal|germline|blood|buffy|pbmc|saliva", re.IGNORECASE)
_TCGA_NORMAL = re.compile(r"(TCGA-\w\w-\w{4}-)1\d")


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
        found = self._declared(r"contig=<(?=.*\bID=([^,>]+))(?=.*\blength=(\d+))")
        return {contig: int(length) for contig, length in found}

    @cached_property
    def tumours(self) -> set[str]:
        """The samples that the file itself calls tumours, or derives from another sample."""
        names = self._declared(r"tumou?r_sample=(.+)") + [derived for derived, _ in self._pedigree]
        names += [original for _, original in self._pedigree if _TUMOUR_WORD.search(original)]
        if key := self.caller.tumour_name:
            names += re.findall(rf"[\t;]{key}=([^;\t]+)", self.text)
        return set(names).intersection(self.samples)

    def named_normals(self, patterns: Sequence[str]) -> list[str]:
        """The normals that the user, the header or their own names point out."""
        samples, capitals = self.samples, set(map(str.upper, self.samples))
        names = {name for name in samples if _is_named_as_normal(name.upper(), capitals)} - self.tumours
        names.update(self._declared("normal_sample=(.+)"))
        names.update(name for name in samples for text in patterns if is_named(name, text))
        roots = {original for _, original in self._pedigree} - self.tumours
        # A pedigree may also start from a primary tumour, and leave the normal out.
        if self._pedigree and not any(map(_GERMLINE_WORD.search, roots)):
            names.update(filter(_GERMLINE_WORD.search, set(samples) - self.tumours))
        if roots.issuperset(names.intersection(samples)):
            names |= roots
        if len(samples) == 2 and len(self.tumours) == 1 and names.isdisjoint(samples):
            names = set(samples) - self.tumours
        if samples and names.issuperset(samples):
            raise InputError(f"{self.path}: its only samples ({listed(samples)}) are normals. Leave the file out.")
        return [name for name in samples if name in names]

    def placed_normals(self) -> list[str]:
        """The sample in the column where the caller writes its normal. Only SAGE writes more than a pair."""
        column, samples = self.caller.normal_column, self.samples
        if column is None or len(samples) < 2 or (len(samples) > 2 and not self.caller.by_reads):
            return []
        return [] if samples[column] in self.tumours else [samples[column]]

    @property
    def _pedigree(self) -> list[tuple[str, str]]:
        """Each derived sample and its original, in the spellings of VCF 4.2 and 4.3."""
        return self._declared(r'PEDIGREE=<(?=.*\b(?:ID|Derived)="?([^,>"]+))(?=.*\bOriginal="?([^,>"]+))')

    def _declared(self, pattern: str) -> list[Any]:
        return re.findall(f"^##{pattern}", self.text, re.IGNORECASE | re.MULTILINE)


def is_named(sample: str, pattern: str) -> bool:
    return sample == pattern or fnmatchcase(sample, pattern)


def read_header(stream: IO[bytes], path: str) -> Header:
    """Leaves the stream at the first record."""
    lines: list[str] = []
    for raw in stream:
        lines.append(line := unicodedata.normalize("NFC", raw.decode("utf-8-sig", errors="replace")).strip())
        if line.startswith("#CHROM"):
            start, record = stream.tell(), next(filter(bytes.strip, stream), b"").decode(errors="replace")
            stream.seek(start)
            header = Header(path, "\n".join([*lines, record]), [name.strip() for name in line.split("\t")])
            if header.columns[3:5] != ["REF", "ALT"] or len(header.columns) < FIXED.index("format"):
                raise InputError(f"{path}: the #CHROM line lacks VCF's eight columns, separated by tabs.")
            if twice := repeated(header.samples):
                raise InputError(f"{path}: duplicate sample ids: {listed(twice)}. Rename them.")
            return header
        if line and not line.startswith("#"):
            break
    raise InputError(f"{path}: no #CHROM line comes before the records. Give a whole VCF, with its header.")


def _is_named_as_normal(name: str, samples: set[str]) -> bool:
    """NORMAL; P1_normal beside P1_tumor; P1-N beside P1-T; a TCGA normal beside that patient's tumour."""
    if tcga := _TCGA_NORMAL.match(name):
        return any(sample.startswith(f"{tcga[1]}0") for sample in samples)
    partners = {_NORMAL_WORD.sub(word, name) for word in ("TUMOR", "TUMOUR", "T")} - {name}
    return name == "NORMAL" or not partners.isdisjoint(samples)
