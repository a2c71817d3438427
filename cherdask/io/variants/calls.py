"""What VCFs and tables have in common: alleles, sifted down to each sample's substitutions or indels."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cherdask.channels.sets import BASES
from cherdask.errors import InputError
from cherdask.io.variants.rules import Sieve

_TEXT = pa.dictionary(pa.int32(), pa.string())
VARIANT = pa.schema(
    {"record": pa.uint32(), "contig": _TEXT, "position": pa.int64(), "ref": _TEXT, "alt": _TEXT, "sample": pa.int32()}
)

_SYMBOLIC = re.compile(r"<.+>|\*|.*[\[\]].*|\.\w+|\w+\.|0")
_SEQUENCE = re.compile("[ACGTNRYKMSWBDHV/]*")
_UNREADABLE = "unreadable"
_AMBIGUOUS = "N or ambiguous allele"


@dataclass
class Calls:
    """One file's single-base substitutions or its indels, with samples as positions in `samples`.

    An indel's alleles are as the file gave them. An empty `ref` lies just before its position.
    """

    path: str
    samples: list[str]
    source: str
    variants: pa.Table = field(default_factory=VARIANT.empty_table)
    skipped: Counter[str] = field(default_factory=Counter)
    contig_lengths: dict[str, int] = field(default_factory=dict)
    normals: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    unit: str = "record"

    def place(self, record: int, contig: str, position: object, ref: str, alt: str) -> str:
        return f"{self.path}, {self.unit} {record} ({contig}:{position} {ref or '-':.20}>{alt or '-':.20})"

    def packed(self) -> dict[str, np.ndarray]:
        """As plain bytes, which is what a task may hand back and a checkpoint may keep."""
        about = {name: value for name, value in vars(self).items() if name != "variants"}
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, VARIANT) as stream:
            stream.write(self.variants)
        parts = {"about": json.dumps(about).encode(), "variants": sink.getvalue()}
        return {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}

    @classmethod
    def unpacked(cls, arrays: dict[str, np.ndarray]) -> "Calls":
        about = json.loads(arrays["about"].tobytes())
        found = pa.ipc.open_stream(pa.py_buffer(arrays["variants"])).read_all()
        return cls(**about | {"variants": found, "skipped": Counter(about["skipped"])})


class _Piece(NamedTuple):
    """One mutation of an allele, `offset` bases from its position."""

    offset: int
    ref: str
    alt: str


class Alleles:
    """Alleles as text (record, contig, position, ref, alt). The sieve keeps the indels, or else the substitutions.

    A substitution of several bases is taken apart, so that it counts as it would in several records.
    `insertion_offset` leads from the position of an insertion without REF to the base after it.
    """

    def __init__(
        self, cells: dict[str, pa.Array], sieve: Sieve, calls: Calls, *, indels: bool, insertion_offset: int = 1
    ) -> None:
        self.cells = cells
        changes, self.which = distinct(pc.binary_join_element_wise(cells["ref"], cells["alt"], "\t"))
        found = [_pieces(*change.upper().split("\t", 1), indels=indels, gap=insertion_offset) for change in changes]
        reasons = np.array([each if isinstance(each, str) else "" for each in found], object)
        self.counts = np.array([0 if isinstance(each, str) else len(each) for each in found], int)
        self.pieces = [piece for each in found if not isinstance(each, str) for piece in each]
        numeric = pc.match_substring_regex(cells["position"], r"^\d{1,15}$").to_numpy(zero_copy_only=False)
        self._refuse(sieve.kept & ~numeric, calls, "position is not a number")
        self._refuse(sieve.kept & (reasons == _UNREADABLE)[self.which], calls, "alleles are not DNA")
        for reason in sorted(set(reasons) - {""}):
            sieve.drop((reasons == reason)[self.which], reason)

    def of_samples(self, rows: np.ndarray, samples: np.ndarray) -> pa.Table:
        """The mutations that these alleles make in these samples."""
        counts = self.counts[self.which[rows]]
        piece = np.repeat(self.counts.cumsum()[self.which[rows]] - counts.cumsum(), counts) + np.arange(counts.sum())
        rows = np.repeat(rows, counts)
        offsets, refs, alts = zip(*self.pieces, strict=True) if self.pieces else ((), (), ())
        return pa.table(
            [
                self.cells["record"].take(rows),
                self.cells["contig"].dictionary_encode().take(rows),
                self.cells["position"].take(rows).cast(pa.int64()).to_numpy() + np.array(offsets, int)[piece],
                *(pa.array(bases, pa.string()).dictionary_encode().take(piece) for bases in (refs, alts)),
                np.repeat(samples, counts),
            ],
            schema=VARIANT,
        )

    def _refuse(self, rows: np.ndarray, calls: Calls, fault: str) -> None:
        if rows.any():
            cells = [self.cells[name][int(rows.argmax())].as_py() for name in VARIANT.names[:-1]]
            raise InputError(f"{calls.place(*cells)}: its {fault}. Correct or remove it.")


def distinct(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    """The distinct texts and each cell's place among them, so that Python looks at each text only once."""
    encoded = cells.fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def trimmed(ref: str, alt: str) -> tuple[int, str, str]:
    """The alleles without the bases that they share at either end, and how many those are at the start."""
    start = _shared(ref, alt)
    end = _shared(ref[start:][::-1], alt[start:][::-1])
    return start, ref[start : len(ref) - end], alt[start : len(alt) - end]


def _shared(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)


def _pieces(ref: str, alt: str, *, indels: bool, gap: int) -> list[_Piece] | str:
    """The allele's mutations of the wanted kind, or the reason why it has none."""
    if alt in (ref, ".", ""):
        return "no alternative allele"
    if _SYMBOLIC.fullmatch(alt) or ref == "0":
        return "symbolic or structural allele"
    if len(ref) == 1 < len(alt) and alt[0] in "+-":  # VarScan's +AT and -AT follow the base in REF.
        ref, alt = (ref, ref + alt[1:]) if alt[0] == "+" else (ref + alt[1:], ref)
    ref, alt = ref.strip("-"), alt.strip("-")
    if not _SEQUENCE.fullmatch(ref + alt):
        return _UNREADABLE
    if "/" in ref + alt:
        return _AMBIGUOUS
    if (len(ref) != len(alt)) != indels:
        return "substitution" if indels else "insertion or deletion"
    if indels:
        _, lost, gained = trimmed(ref, alt)
        if lost and gained:
            return "deletion and insertion in one"
        return _AMBIGUOUS if (lost + gained).strip(BASES) else [_Piece(0 if ref else gap, ref, alt)]
    pieces = [_Piece(at, old, new) for at, (old, new) in enumerate(zip(ref, alt, strict=True)) if old != new]
    return _AMBIGUOUS if any((old + new).strip(BASES) for _, old, new in pieces) else pieces
