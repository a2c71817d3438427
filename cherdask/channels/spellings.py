"""Channel labels as other tools spell them, turned into canonical ones.

A label is cut into words, numbers and arrows, so `A[C>A]A` becomes `A C > A A`, whether it stood in one
column or in several. Where the letters alone do not say which is which (`ACAA`), the reading that gives each
channel of a standard set exactly once is the right one.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from cherdask.channels.sets import CHANNELS, SET_OF, reverse_complement
from cherdask.errors import InputError
from cherdask.words import listed, repeated

_MOST_LABEL_COLUMNS = 4
_PROBED_ROWS = 8


def _substitution_patterns(*templates: str) -> list[re.Pattern[str]]:
    """Each template for one and for two flanking bases, after an optional transcriptional strand."""
    patterns = []
    for flank in ("[ACGT]", "[ACGT]{2}"):
        parts = {name: f"(?P<{name}>[ACGT])" for name in ("ref", "alt")}
        parts |= {name: f"(?P<{name}>{flank})" for name in ("left", "right")}
        patterns += [re.compile("(?:(?P<strand>[TU]) )?" + text.format(**parts)) for text in templates]
    return patterns


_CLEAR = [
    *_substitution_patterns(
        "{left} {ref} > {alt} {right}",  # A[C>A]A
        "{left}{ref}{right} (?:> )?(?P=left){alt}(?P=right)",  # ACA>AAA
        "{left}{ref}{right} (?:> |(?P=ref) (?:> )?)?{alt}",  # ACA>A; ACA, C>A
        "{ref} (?:> )?{alt} (?:AT |IN )?{left}P?(?P=ref)P?{right}",  # C>A, ACA; C>A at ApCpA
        "{ref} > {alt} {left}[ XN]{right}",  # C>A, A_A
    ),
    *map(
        re.compile,
        [
            r"(?P<ref>[ACGT]{2}) (?:> )?(?P<alt>[ACGT]{2})",  # CC>TT
            r"(?:X )?(?P<size>\d) (?P<kind>DEL|INS) (?P<unit>[ACGTRM]) (?P<run>\d)",  # 1:Del:C:0
            r"(?P<kind>DEL|INS) (?P<unit>[ACGT]|REPEATS?|MH) (?P<size>\d) (?P<run>\d)",  # DEL_C_1_0
            r"(?:(?P<unit>[CT]) ?|(?:X )?(?P<size>\d) (?:BP )?)(?P<kind>DEL|INS)(?:ETION|ERTION)?"
            r"(?P<homology>M| WITH MICROHOMOLOGY)? (?P<length>\d)",  # C_deletion_1; 2delm1
        ],
    ),
]
_WORD_READINGS = [
    _substitution_patterns("{left} ?{ref} ?{alt} ?{right}"),
    _substitution_patterns("{ref} ?{alt} ?{left} ?{right}"),
    _substitution_patterns("{left} ?{ref} ?{right} ?{alt}"),
    [re.compile("(?P<ref>[ACGT]{2})(?P<alt>[ACGT]{2})")],
]


class _Channel(NamedTuple):
    label: str
    ref_as_spelt: str


@dataclass(frozen=True)
class Reading:
    """Labels understood as a standard set. A label that is no channel of the set stays as it was spelt."""

    name: str
    columns: tuple[int, ...]
    spelt: list[str]
    labels: list[str]
    reference_alleles: int

    @property
    def strangers(self) -> list[str]:
        return [label for label in self.labels if SET_OF.get(label) != self.name]

    @property
    def missing(self) -> list[str]:
        return sorted(set(CHANNELS[self.name]) - set(self.labels))

    @property
    def faults(self) -> int:
        return len(self.labels) - len(CHANNELS[self.name]) + 2 * len(self.missing)

    def check(self) -> list[str]:
        """The canonical labels, if they are the set's channels once each."""
        problems = []
        if self.missing:
            problems.append(f"missing: {listed(self.missing)}")
        if twice := repeated(self.labels):
            rows = [spelt for spelt, label in zip(self.spelt, self.labels, strict=True) if label == twice[0]]
            how = f" (given as {listed(rows)})" if len(set(rows)) > 1 else ""
            problems.append(f"repeated: {listed([twice[0] + how, *twice[1:]])}")
        if self.strangers:
            problems.append(f"not in the set: {listed([repr(label) for label in self.strangers])}")
        if problems:
            raise InputError(
                f"The channels are {self.name}, but some are {'; '.join(problems)}. Give each of the "
                f"{len(CHANNELS[self.name])} channels exactly once, with zeros where it has no mutations."
            )
        return self.labels


def recognise(columns: Sequence[Sequence[str]]) -> Reading | None:
    """The best reading of some of these columns, in any order; None if they do not hold channel labels."""
    readings: list[Reading] = []
    for size in range(1, _MOST_LABEL_COLUMNS + 1):
        for chosen in permutations(range(len(columns)), size):
            readings += _readings(columns, chosen)
        if any(reading.faults == 0 for reading in readings):
            break
    # Swapping the old and the new allele also gives a whole set, but one with every base as a reference.
    return min(readings, key=lambda reading: (reading.faults, reading.reference_alleles), default=None)


def is_another_set(reading: Reading, columns: Sequence[Sequence[str]]) -> bool:
    """Many extra channels (SBS288, ID96, both strands kept apart) are a design. A few are a mistake."""
    rows = len(reading.labels)
    if len(reading.strangers) > rows / 10:
        return True
    return len(set(reading.labels)) < rows * 2 / 3 and len(set(zip(*columns, strict=True))) == rows


def _readings(columns: Sequence[Sequence[str]], chosen: tuple[int, ...]) -> Iterable[Reading]:
    rows = range(len(columns[0]))

    def spell(row: int) -> str:
        return " ".join(columns[column][row] for column in chosen)

    probes = [spell(row) for row in rows[:: max(1, len(rows) // _PROBED_ROWS)]]
    for words in range(len(_WORD_READINGS)):
        if 2 * sum(_parse(probe, words) is not None for probe in probes) <= len(probes):
            continue
        spelt = [spell(row) for row in rows]
        parsed = [_parse(text, words) for text in spelt]
        known = [channel for channel in parsed if channel]
        name = Counter(SET_OF[channel.label] for channel in known).most_common(1)[0][0]
        labels = [channel.label if channel else text for channel, text in zip(parsed, spelt, strict=True)]
        yield Reading(name, chosen, spelt, labels, len({channel.ref_as_spelt for channel in known}))


@lru_cache(maxsize=2**14)
def _parse(spelt: str, words: int) -> _Channel | None:
    text = " ".join(re.findall(r"[^\W\d_]+|\d+|>", re.sub("[→/]", ">", spelt.upper())))
    if stranded := re.fullmatch("(.*?) ?(UN)?TRANSCRIBED ?(.*)", text):
        text = f"{'U' if stranded[2] else 'T'} {stranded[1]}{stranded[3]}"
    for pattern in (*_CLEAR, *_WORD_READINGS[words]):
        if match := pattern.fullmatch(text):
            parts = match.groupdict(default="")
            spellings = _indel(parts) if "kind" in parts else _substitution(parts)
            return next((_Channel(label, parts.get("ref", "")) for label in spellings if label in SET_OF), None)
    return None


def _substitution(parts: dict[str, str]) -> list[str]:
    """The label on each strand. At most one of them is canonical."""
    ref, alt = parts["ref"], parts["alt"]
    forward, reverse = f"{ref}>{alt}", f"{reverse_complement(ref)}>{reverse_complement(alt)}"
    if "left" not in parts:
        return [forward, reverse]
    left, right = parts["left"], parts["right"]
    if parts["strand"]:
        # Beside a purine, nothing says which base of the pair the strand refers to.
        return [f"{parts['strand']}:{left}[{forward}]{right}"]
    return [f"{left}[{forward}]{right}", f"{reverse_complement(right)}[{reverse}]{reverse_complement(left)}"]


def _indel(parts: dict[str, str]) -> list[str]:
    kind, size = parts["kind"].title(), parts["size"] or "1"
    unit = parts["unit"][:1] or ("M" if parts["homology"] else "R")
    # Some tools count the deleted copy in the length of a repeat, which COSMIC's labels do not.
    run = parts.get("run") or int(parts["length"]) - (kind == "Del" and unit != "M")
    return [f"{size}:{kind}:{base}:{run}" for base in (unit, reverse_complement(unit))]
