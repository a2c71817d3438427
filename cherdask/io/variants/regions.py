"""The regions of an exome or panel: which mutations lie in them, and at how many sites each channel can occur."""

from collections import defaultdict

import numpy as np
import pandas as pd

from cherdask.channels.sets import BASES, CHANNELS, reverse_complement, site_and_change
from cherdask.errors import InputError
from cherdask.io.variants.htslib import text_of
from cherdask.io.variants.reference import UNKNOWN, Spellings, contig_key, encoded, is_chromosome
from cherdask.words import counted, listed

_CODES = UNKNOWN + 1
_BASES_AT_ONCE = 2**20


class Regions:
    """A BED file's intervals. `visit` must see each contig of the reference before the rest is asked."""

    def __init__(self, path: str, channels: str) -> None:
        self.path = path
        self._edges = _read_edges(path)
        self._spellings = Spellings(self._edges)
        self._placed: dict[str, tuple[str, int]] = {}
        self._sites = [] if channels == "ID83" else [site_and_change(label)[0] for label in sorted(CHANNELS[channels])]
        self._width = len(self._sites[0]) if self._sites else 0
        self._in_genome = np.zeros(_CODES**self._width, int)
        self._in_regions: dict[str, np.ndarray] = {}

    def visit(self, name: str, sequence: str) -> None:
        contigs = list(self._spellings.of(name))
        for contig in contigs:
            self._placed[contig], self._in_regions[contig] = (name, len(sequence)), np.zeros_like(self._in_genome)
        centre = (self._width - 1) // 2
        for start in range(0, len(sequence) - self._width + 1 if self._width else 0, _BASES_AT_ONCE):
            words = _words(encoded(sequence[start : start + _BASES_AT_ONCE + self._width - 1]), self._width)
            self._in_genome += np.bincount(words, minlength=len(self._in_genome))
            for contig in contigs:
                runs = np.diff(np.clip(self._edges[contig] - start - centre, 0, len(words)), prepend=0)
                inside = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
                self._in_regions[contig] += np.bincount(words[: len(inside)][inside], minlength=len(self._in_genome))

    def checked(self, reference: str) -> str:
        """A sentence for the record. Refuses regions that belong to another genome."""
        absent = [contig for contig in self._edges if contig not in self._placed]
        if lacking := [contig for contig in absent if is_chromosome(contig) or not self._placed]:
            raise InputError(f"{self.path} has regions on {listed(lacking)}, which {reference} lacks. Check both.")
        for contig, (name, length) in self._placed.items():
            if (end := self._edges[contig][-1]) > length:
                raise InputError(
                    f"{self.path} has a region up to {end:,} on {name}, which has {length:,} bases in {reference}. "
                    "Give regions of the same build."
                )
        bases = sum(int(np.diff(self._edges[contig])[::2].sum()) for contig in self._placed)
        left_out = f", without those on {listed(absent)}, which the reference lacks" * bool(absent)
        return f"The regions of {self.path} cover {counted(bases, 'base')}{left_out}."

    def hold(self, mutations: pd.DataFrame, contigs: list[str]) -> np.ndarray:
        """Whether each mutation's first changed base lies in a region; for an insertion, the base before it."""
        deleted = mutations["ref"].str.len().to_numpy(int) > mutations["alt"].str.len().to_numpy(int)
        places = mutations["position"].to_numpy() - 1 + deleted
        rows_of = {contigs[code]: rows for code, rows in mutations.groupby("chromosome").indices.items()}
        inside = np.zeros(len(mutations), bool)
        for contig, (name, _) in self._placed.items():
            if (rows := rows_of.get(name)) is not None:
                inside[rows] |= np.searchsorted(self._edges[contig], places[rows], "right") % 2 == 1
        return inside

    def sites(self) -> dict[str, list[int]]:
        """The catalogue's variables. Indels have none: their channels do not follow from a fixed context."""
        tallies = {"region_sites": sum(self._in_regions.values()), "genome_sites": self._in_genome}
        strands = [{site, reverse_complement(site)} for site in self._sites]
        return {
            name: [
                sum(np.reshape(tally, [_CODES] * self._width)[*map(BASES.index, s)] for s in both) for both in strands
            ]
            for name, tally in tallies.items()
            if strands
        }


def _words(bases: np.ndarray, width: int) -> np.ndarray:
    """Each run of `width` bases as one number."""
    count = len(bases) - width + 1
    words = bases[:count].astype(np.uint16)
    for offset in range(1, width):
        words *= _CODES
        words += bases[offset : offset + count]
    return words


def _read_edges(path: str) -> dict[str, np.ndarray]:
    """For each contig, the starts and ends in turn of its merged intervals."""
    lines = "".join(text_of(path)).splitlines()
    intervals = defaultdict(list)
    for number, cells in enumerate(map(str.split, lines), 1):
        if not cells or cells[0].startswith("#") or cells[0] in ("track", "browser"):
            continue
        numbers = [int(cell) for cell in cells[1:3] if cell.isdecimal() and len(cell) < 16]
        if len(numbers) == 2 and numbers[0] <= numbers[1]:
            intervals[cells[0]].append(numbers)
        elif intervals or "start" not in "".join(cells[1:2]).lower():
            raise InputError(
                f"{path}, line {number}: {lines[number - 1][:60]!r} is not a chromosome, a start and an end. "
                "Give a BED file: tabs between the columns, and starts counted from 0."
            )
    spelt: dict[str, str] = {}
    for contig in list(intervals):
        if (first := spelt.setdefault(contig_key(contig), contig)) != contig:
            intervals[first] += intervals.pop(contig)
    if not any(start < end for pairs in intervals.values() for start, end in pairs):
        raise InputError(f"{path} holds no regions. In BED, the first base of a chromosome is 0 to 1.")
    return {contig: _merged(np.array(sorted(pairs))) for contig, pairs in intervals.items()}


def _merged(pairs: np.ndarray) -> np.ndarray:
    starts, reach = pairs[:, 0], np.maximum.accumulate(pairs[:, 1])
    gap = starts[1:] > reach[:-1]
    return np.column_stack([starts[np.append(True, gap)], reach[np.append(gap, True)]]).ravel()
