"""What VCF and MAF files have in common: alleles, sifted down to each sample's single-base substitutions."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cherdask.channels.sets import BASES
from cherdask.errors import InputError
from cherdask.runtime.tasks import Arrays

SUBSTITUTION = pa.schema(
    {
        "record": pa.uint32(),
        "contig": pa.dictionary(pa.int32(), pa.string()),
        "position": pa.int64(),
        "ref": pa.uint8(),
        "alt": pa.uint8(),
        "sample": pa.int32(),
    }
)

_SYMBOLIC = re.compile(r"<.+>|\*|.*[\[\]].*|\.\w+|\w+\.")
_SEQUENCE = re.compile("[ACGTNRYKMSWBDHV-]*")
_UNREADABLE = "unreadable"


@dataclass
class Calls:
    """One file's substitutions, with bases and samples as positions in `BASES` and in `samples`."""

    path: str
    samples: list[str]
    substitutions: pa.Table = field(default_factory=SUBSTITUTION.empty_table)
    skipped: Counter[str] = field(default_factory=Counter)
    contig_lengths: dict[str, int] = field(default_factory=dict)
    normals: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    unit: str = "record"

    def place(self, record: int, contig: str, position: object, ref: str, alt: str) -> str:
        return f"{self.path}, {self.unit} {record} ({contig}:{position} {ref:.20}>{alt:.20})"

    def packed(self) -> Arrays:
        """As plain bytes, which is what a task may hand back and a checkpoint may keep."""
        about = {name: value for name, value in vars(self).items() if name != "substitutions"}
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, SUBSTITUTION) as stream:
            stream.write(self.substitutions)
        parts = {"about": json.dumps(about).encode(), "substitutions": sink.getvalue()}
        return {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}

    @classmethod
    def unpacked(cls, arrays: Arrays) -> "Calls":
        about = json.loads(arrays["about"].tobytes())
        found = pa.ipc.open_stream(pa.py_buffer(arrays["substitutions"])).read_all()
        return cls(**about | {"substitutions": found, "skipped": Counter(about["skipped"])})


class Sieve:
    """Which rows are still in, and how many left for each reason. A row counts under its first reason."""

    def __init__(self, rows: int, skipped: Counter[str]) -> None:
        self.kept = np.ones(rows, bool)
        self.skipped = skipped

    def drop(self, rows: np.ndarray, reason: str) -> None:
        if leaving := int(np.count_nonzero(rows & self.kept)):
            self.skipped[reason] += leaving
            self.kept &= ~rows


def distinct(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    """The distinct texts and each cell's place among them, so that Python looks at each text only once."""
    encoded = cells.fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def fails_filter(cells: pa.Array) -> np.ndarray:
    verdicts, which = distinct(cells)
    return np.array([text.strip().upper() not in ("PASS", ".", "", "NA") for text in verdicts], bool)[which]


def substitutions(alleles: dict[str, pa.Array], sieve: Sieve, calls: Calls) -> pa.Table:
    """A row for each allele (record, contig, position, ref, alt). The sieve keeps the substitutions."""
    changes, which = distinct(pc.binary_join_element_wise(alleles["ref"], alleles["alt"], "\t"))
    kinds = [_classify(*change.upper().split("\t", 1)) for change in changes]
    reasons = np.array([kind[0] for kind in kinds], object)
    offset, ref, alt = np.array([kind[1:] for kind in kinds], int).reshape(-1, 3)[which].T
    numeric = pc.match_substring_regex(alleles["position"], r"^\d{1,15}$")
    _refuse(sieve.kept & ~numeric.to_numpy(zero_copy_only=False), alleles, calls, "position is not a number")
    _refuse(sieve.kept & (reasons == _UNREADABLE)[which], alleles, calls, "alleles are not DNA")
    for reason in sorted(set(reasons) - {""}):
        sieve.drop((reasons == reason)[which], reason)
    position = pc.if_else(numeric, alleles["position"], "0").cast(pa.int64()).to_numpy() + offset
    columns = [alleles["record"], alleles["contig"].dictionary_encode(), position, ref, alt]
    return pa.table(columns, schema=SUBSTITUTION.remove(len(columns)))


def of_samples(table: pa.Table, rows: np.ndarray, samples: np.ndarray) -> pa.Table:
    return table.take(rows).append_column("sample", pa.array(samples, pa.int32()))


def _classify(ref: str, alt: str) -> tuple[str, int, int, int]:
    """Why the allele is no substitution, or else where in REF its one changed base is, and the two bases."""
    if alt in (ref, ".", ""):
        reason = "no alternative allele"
    elif _SYMBOLIC.fullmatch(alt):
        reason = "symbolic or structural allele"
    elif not _SEQUENCE.fullmatch(ref + alt):
        reason = _UNREADABLE
    elif len(ref) != len(alt) or "-" in ref + alt:
        reason = "insertion or deletion"
    elif len(changed := [at for at in range(len(ref)) if ref[at] != alt[at]]) > 1:
        reason = "multi-base substitution"
    elif ref[changed[0]] not in BASES or alt[changed[0]] not in BASES:
        reason = "N or ambiguous allele"
    else:
        return "", changed[0], BASES.index(ref[changed[0]]), BASES.index(alt[changed[0]])
    return reason, 0, 0, 0


def _refuse(rows: np.ndarray, alleles: dict[str, pa.Array], calls: Calls, fault: str) -> None:
    if rows.any():
        cells = [alleles[name][int(rows.argmax())].as_py() for name in SUBSTITUTION.names[:-1]]
        raise InputError(f"{calls.place(*cells)}: its {fault}. Correct or remove it.")
