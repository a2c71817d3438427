"""The reference genome's bases around each variant, and whether the variants belong to this genome."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cherdask.channels.sets import BASES
from cherdask.errors import InputError
from cherdask.io.variants.calls import Calls, Sieve
from cherdask.words import listed

UNKNOWN, OUTSIDE, NO_CONTIG = 4, 5, 6

_CODES = np.full(256, UNKNOWN, np.uint8)
_CODES[list((BASES + BASES.lower()).encode())] = [0, 1, 2, 3] * 2
_MITOCHONDRION = re.compile(r"m|mt|rcrs|nc_012920(\.\d+)?")
_HUMAN_ACCESSION = re.compile(r"nc_0000(\d\d)\.\d+")
_SEX_CHROMOSOMES = {"23": "x", "24": "y"}
_CHROMOSOME = re.compile(r"\d+|x|y|mt")
# Another build disagrees at three bases in four; a lifted-over call set, at far fewer than this.
_MOST_MISMATCHES = 0.05
# Five bases agree with another build once in a thousand times.
_CONVINCING_MATCHES = 5


@dataclass(frozen=True)
class Context:
    """Per variant: the bases before, at and after it, and its place in the genome with contigs end to end."""

    reference: str
    bases: np.ndarray
    locus: np.ndarray
    lengths: dict[str, int]
    contigs: list[str]


def contig_key(name: str) -> str:
    """What the spellings of one contig share: 1 and chr1; chrM, MT and rCRS."""
    key = name.strip().lower().removeprefix("chr")
    if accession := _HUMAN_ACCESSION.fullmatch(key):
        return _SEX_CHROMOSOMES.get(accession[1], accession[1].lstrip("0"))
    return "mt" if _MITOCHONDRION.fullmatch(key) else key


def look_up(reference: str, variants: pd.DataFrame) -> Context:
    """One pass over the FASTA, a contig at a time. It needs no index and writes none."""
    rows_of = variants.groupby("contig", observed=True).indices
    claims: dict[str, list[tuple[str, int]]] = {}
    for contig in map(str, rows_of):
        key = contig_key(contig)
        claims.setdefault(key, []).append((contig, 1))
        if key in _SEX_CHROMOSOMES:
            claims.setdefault(_SEX_CHROMOSOMES[key], []).append((contig, 0))
    found = Context(reference, np.full((len(variants), 3), NO_CONTIG, np.uint8), np.zeros(len(variants), int), {}, [])
    positions, start = variants["position"].to_numpy(), 0
    closeness: dict[str, int] = {}
    for name, sequence in _sequences(reference):
        for contig, by_key in claims.get(contig_key(name), []):
            if (close := by_key + (contig == name)) > closeness.get(contig, -1):
                rows, closeness[contig], found.lengths[contig] = rows_of[contig], close, len(sequence)
                found.bases[rows] = _around(sequence, positions[rows])
                found.locus[rows] = start + np.minimum(positions[rows], len(sequence))
        found.contigs.append(name)
        start += len(sequence) + 1
    if not found.contigs:
        raise InputError(f"{reference} holds no sequences. Give the reference genome as FASTA.")
    return found


def _sequences(reference: str) -> Iterator[tuple[str, str]]:
    try:
        import pysam
    except ImportError as error:
        raise InputError("Reading a FASTA needs pysam, which runs on Linux, macOS and WSL.") from error
    verbosity = pysam.set_verbosity(0)
    try:
        with pysam.FastxFile(reference, persist=False) as fasta:
            for entry in fasta:
                yield entry.name or "", entry.sequence or ""
    except (OSError, ValueError) as error:
        raise InputError(
            f"{reference} is cut short, damaged or not FASTA. Give the reference genome, plain or gzipped."
        ) from error
    finally:
        pysam.set_verbosity(verbosity)


def _around(sequence: str, positions: np.ndarray) -> np.ndarray:
    letters = np.frombuffer(sequence.encode() or b"N", np.uint8)
    places = positions[:, None] + np.array([-2, -1, 0])
    return np.where((places >= 0) & (places < len(sequence)), _CODES[letters.take(places, mode="clip")], OUTSIDE)


def sift(calls: Calls, variants: pd.DataFrame, context: Context, *, skip_unmatched: bool) -> np.ndarray:
    """Which of one file's variants have a context. Refuses a file that was called against another genome.

    `variants` is the file's part of the frame that `context` was made from, with the frame's row numbers.
    """
    bases = context.bases[variants.index]
    site = bases[:, 1]
    absent, masked = site == NO_CONTIG, site == UNKNOWN
    matched = site == variants["ref"].to_numpy()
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
    sieve.drop((bases == OUTSIDE).any(axis=1), "at the end of a contig")
    sieve.drop((bases == UNKNOWN).any(axis=1), "at or beside an N in the reference")
    return sieve.kept


def _place(calls: Calls, variant: pd.Series) -> str:
    record, contig, position, ref, alt, _ = variant
    return calls.place(record, contig, position, BASES[ref], BASES[alt])


def _remedy(*, can_skip: bool) -> str:
    other_way = ", or leave these out with --skip-unmatched" if can_skip else ""
    return f"Give the reference that the variants were called against{other_way}."


def _check_contigs(calls: Calls, absent: pd.DataFrame, total: int, context: Context, skip: bool) -> None:
    """Editions of one build differ in their scaffolds and decoys, but not in their chromosomes."""
    most = len(absent) > total / 2
    needed = [name for name in absent["contig"].unique() if most or _CHROMOSOME.fullmatch(contig_key(name))]
    if needed and (most or not skip):
        raise InputError(
            f"{_place(calls, absent[absent['contig'] == needed[0]].iloc[0])}: {context.reference} has no "
            f"contig {listed(needed)}. It has {listed(context.contigs)}. {_remedy(can_skip=not most)}"
        )


def _mismatch(calls: Calls, variants: pd.DataFrame, site: np.ndarray, wrong: np.ndarray, reference: str) -> str:
    first, checked = int(wrong.argmax()), int((site != NO_CONTIG).sum())
    base = "ends before this position" if site[first] == OUTSIDE else f"has {(BASES + 'N')[site[first]]} here"
    few = wrong.sum() <= _MOST_MISMATCHES * (checked - wrong.sum())
    return (
        f"{_place(calls, variants.iloc[first])}: the reference {reference} {base}. It does not match "
        f"{wrong.sum():,} of the file's {checked:,} substitutions, so it may be the wrong build. "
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
