"""One pass over the reference genome, and whether the variants belong to it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cherdask.channels.sets import BASES
from cherdask.errors import InputError
from cherdask.io.variants.calls import Calls
from cherdask.io.variants.htslib import sequences
from cherdask.io.variants.rules import Sieve
from cherdask.words import listed, repeated

UNKNOWN, OUTSIDE, NO_CONTIG = 4, 5, 6
AT_THE_END, BESIDE_UNKNOWN = -1, -2

_CODES = bytes(BASES.index(chr(byte).upper()) if chr(byte) in "ACGTacgt" else UNKNOWN for byte in range(256))
_MITOCHONDRION = re.compile(r"m|mt|rcrs|nc_012920(\.\d+)?")
_HUMAN_ACCESSION = re.compile(r"nc_0000(\d\d)\.\d+")
_SEX_CHROMOSOMES = {"23": "x", "24": "y"}
_CHROMOSOME = re.compile(r"\d+|x|y|mt")
# Another build disagrees at three bases in four; a lifted-over call set, at far fewer than this.
_MOST_MISMATCHES = 0.05
# Five bases agree with another build once in a thousand times.
_CONVINCING_MATCHES = 5


class Found(NamedTuple):
    """What the reference says of each of one contig's variants."""

    site: np.ndarray  # the code of the base at the position
    matched: np.ndarray  # whether REF is what the reference has
    channel: np.ndarray  # a place among the sorted channels, or AT_THE_END or BESIDE_UNKNOWN
    position: np.ndarray  # with `ref` and `alt`, the mutation in its one normal spelling
    ref: pd.Categorical | np.ndarray
    alt: pd.Categorical | np.ndarray


@dataclass(frozen=True)
class Context:
    """`found` has a row for each variant: the columns of `Found`, and the reference's name for its contig."""

    reference: str
    found: pd.DataFrame
    lengths: dict[str, int]
    contigs: list[str]


class Spellings:
    """Matches the contig names of other files to the reference's, as those come by."""

    def __init__(self, names: Iterable[str]) -> None:
        self._claims: dict[str, list[tuple[str, int]]] = {}
        self._closeness: dict[str, int] = {}
        for contig in names:
            key = contig_key(contig)
            self._claims.setdefault(key, []).append((contig, 1))
            if key in _SEX_CHROMOSOMES:
                self._claims.setdefault(_SEX_CHROMOSOMES[key], []).append((contig, 0))

    def of(self, name: str) -> Iterator[str]:
        """The names for which this contig of the reference is the closest so far."""
        for contig, by_key in self._claims.get(contig_key(name), []):
            if (close := by_key + (contig == name)) > self._closeness.get(contig, -1):
                self._closeness[contig] = close
                yield contig


def contig_key(name: str) -> str:
    """What the spellings of one contig share: 1 and chr1; chrM, MT and rCRS."""
    key = name.strip().lower().removeprefix("chr")
    if accession := _HUMAN_ACCESSION.fullmatch(key):
        return _SEX_CHROMOSOMES.get(accession[1], accession[1].lstrip("0"))
    return "mt" if _MITOCHONDRION.fullmatch(key) else key


def is_chromosome(name: str) -> bool:
    """Editions of one build differ in their scaffolds and decoys, but not in their chromosomes."""
    return _CHROMOSOME.fullmatch(contig_key(name)) is not None


def encoded(sequence: str) -> np.ndarray:
    """Each base as its place in `BASES`, or as UNKNOWN."""
    return np.frombuffer(sequence.encode("ascii", "replace").translate(_CODES), np.uint8)


def codes_at(sequence: str, places: np.ndarray) -> np.ndarray:
    letters = np.frombuffer(sequence.encode("ascii", "replace") or b"N", np.uint8).take(places, mode="clip")
    return np.where((places >= 0) & (places < len(sequence)), np.frombuffer(_CODES, np.uint8)[letters], OUTSIDE)


def look_up(
    reference: str,
    variants: pd.DataFrame,
    describe: Callable[[str, pd.DataFrame], Found],
    visit: Callable[[str, str], None] | None,
) -> Context:
    """Read the FASTA a contig at a time, showing each to `visit`. It needs no index and writes none."""
    rows_of = variants.groupby("contig", observed=True).indices
    spellings = Spellings(map(str, rows_of))
    parts, lengths, contigs = {}, {}, list[str]()

    def described(sequence: str, rows: np.ndarray, chromosome: int) -> pd.DataFrame:
        own = variants.iloc[rows]
        return pd.DataFrame(describe(sequence, own)._asdict(), own.index).assign(chromosome=np.int32(chromosome))

    for name, sequence in sequences(reference):
        for contig in spellings.of(name):
            parts[contig], lengths[contig] = described(sequence, rows_of[contig], len(contigs)), len(sequence)
        contigs.append(name)
        if visit:
            visit(name, sequence)
    if not contigs:
        raise InputError(f"{reference} holds no sequences. Give the reference genome as FASTA.")
    if twice := repeated(contigs):
        raise InputError(f"{reference} has several sequences named {listed(twice)}. Give each contig once.")
    absent = described("", np.flatnonzero(~variants["contig"].isin(parts)), 0).assign(site=np.uint8(NO_CONTIG))
    found = pd.concat([part for part in (*parts.values(), absent) if len(part)] or [absent]).sort_index()
    return Context(reference, found, lengths, contigs)


def sift(calls: Calls, variants: pd.DataFrame, context: Context, *, skip_unmatched: bool) -> np.ndarray:
    """Which of one file's variants have a context. Refuses a file that was called against another genome.

    `variants` is the file's part of the frame that `context` was made from, with the frame's row numbers.
    """
    site, matched, channel = (context.found[name].to_numpy()[variants.index] for name in Found._fields[:3])
    absent, masked = site == NO_CONTIG, ~matched & (site == UNKNOWN)
    mismatched = ~(absent | masked | matched)
    _check_contigs(calls, variants[absent], len(variants), context, skip_unmatched)
    if mismatched.sum() > (_MOST_MISMATCHES * matched.sum() if skip_unmatched else 0):
        raise InputError(_mismatch(calls, variants, site, mismatched, context.reference))
    if masked.sum() > max(matched.sum(), _CONVINCING_MATCHES):
        raise InputError(_mismatch(calls, variants, site, masked, context.reference))
    _check_lengths(calls, variants, matched, mismatched, context)
    sieve = Sieve(len(variants), calls.skipped)
    sieve.drop(absent, "contig not in the reference")
    sieve.drop(mismatched, "base differs from the reference")
    sieve.drop(channel == AT_THE_END, "at the end of a contig")
    sieve.drop(channel == BESIDE_UNKNOWN, "at or beside an N in the reference")
    return sieve.kept


def _place(calls: Calls, variant: pd.Series) -> str:
    return calls.place(*variant[["record", "contig", "position", "ref", "alt"]])


def _remedy(*, can_skip: bool) -> str:
    other_way = ", or leave these out with --skip-unmatched" if can_skip else ""
    return f"Give the reference that the variants were called against{other_way}."


def _check_contigs(calls: Calls, absent: pd.DataFrame, total: int, context: Context, skip: bool) -> None:
    most = len(absent) > total / 2
    needed = [name for name in absent["contig"].unique() if most or is_chromosome(name)]
    if needed and (most or not skip):
        raise InputError(
            f"{_place(calls, absent[absent['contig'] == needed[0]].iloc[0])}: {context.reference} has no "
            f"contig {listed(needed)}. It has {listed(context.contigs)}. {_remedy(can_skip=not most)}"
        )


def _mismatch(calls: Calls, variants: pd.DataFrame, site: np.ndarray, wrong: np.ndarray, reference: str) -> str:
    first, checked = int(wrong.argmax()), int((site != NO_CONTIG).sum())
    base = "ends before this position" if site[first] == OUTSIDE else f"has {(BASES + 'N')[site[first]]} here"
    if site[first] < UNKNOWN and len(variants["ref"].iloc[first]) > 1:
        base = "has other bases here"
    few = wrong.sum() <= _MOST_MISMATCHES * (checked - wrong.sum())
    return (
        f"{_place(calls, variants.iloc[first])}: the reference {reference} {base}. It does not match "
        f"{wrong.sum():,} of the file's {checked:,} variants, so it may be the wrong build. "
        f"{_remedy(can_skip=bool(few))}"
    )


def _check_lengths(
    calls: Calls, variants: pd.DataFrame, matched: np.ndarray, mismatched: np.ndarray, context: Context
) -> None:
    """A contig of another length may be another assembly of it, where some bases still agree by chance."""
    declared = calls.contig_lengths
    others = [name for name in variants["contig"].unique() if name in declared and name in context.lengths]
    others = [name for name in others if declared[name] != context.lengths[name]]
    if not others:
        return
    sizes = f"is {declared[others[0]]:,} bases long, but {context.lengths[others[0]]:,} in {context.reference}"
    there = variants["contig"].isin(others).to_numpy()
    if mismatched[there].any() or matched[there].sum() < _CONVINCING_MATCHES:
        raise InputError(
            f"{calls.path}: its header says that contig {others[0]} {sizes}, so it may be the wrong build. "
            f"{_remedy(can_skip=False)}"
        )
    calls.doubts.append(f"{calls.path}: its header says that contig {others[0]} {sizes}. The bases do match.")
