"""Whether a row is a call at all: its status and its filter. `import` and `catalog` both ask here."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from cherdask.io.tables.cells import for_each
from cherdask.io.tables.columns import Table, plain_name
from cherdask.io.variants import columns

FAILED_FILTER = "failed FILTER"
NOT_SOMATIC = "not somatic"
MUSE_TIERS = ("TIER1", "TIER2", "TIER3", "TIER4")

_PASSING = ("PASS", "", "NA")
# A table has no header to name its caller, so MuTect's and MuSE's own words pass in any.
_PASSING_IN_TABLES = ("KEEP", "N/A", "NAN", "-", *MUSE_TIERS)
_NOT_SOMATIC = re.compile(
    r".*germline(variant)?|germline(?!.*somatic).*|(strong|likely)?loh|lossofheterozygosity|afdiff|no[nt]somatic"
    r"|wildtype|wt|reference|uncalled|posttranscriptional.*"
)
_REFUTED = re.compile(r"(testedand)?(invalid(ated)?|not(verified|valid))|art[ie]fact|falsepositive")
_SOME_READS = re.compile(r"[1-9]\d*")


class Sieve:
    """Which rows are still in, and how many left for each reason. A row counts under its first reason."""

    def __init__(self, rows: int, skipped: Counter[str]) -> None:
        self.kept = np.ones(rows, bool)
        self.skipped = skipped

    def drop(self, rows: np.ndarray, reason: str) -> None:
        if leaving := int(np.count_nonzero(rows & self.kept)):
            self.skipped[reason] += leaving
            self.kept &= ~rows


def fails(verdict: str, also_passing: Collection[str] = ()) -> bool:
    words = re.split("[;,]", unicodedata.normalize("NFKC", verdict).upper())
    return any(word.strip(" .") not in (*_PASSING, *also_passing) for word in words)


def sift_rows(table: Table, sieve: Sieve, *, ignore_filter: bool = False, exempt: Collection[int] = ()) -> None:
    """Drop the rows that are not calls. The `exempt` columns have no say."""
    for column in [] if ignore_filter else _filter_columns(table):
        if column not in exempt:
            sieve.drop(for_each(table.text(column), lambda text: fails(text, _PASSING_IN_TABLES)), FAILED_FILTER)
    for column in columns.named(table.header, *columns.STATUSES):
        if column not in exempt:
            statuses = for_each(table.text(column), plain_name, object)
            sieve.drop(for_each(statuses, _NOT_SOMATIC.fullmatch), NOT_SOMATIC)
            refuted = for_each(statuses, _REFUTED.fullmatch)
            # Beside Somatic, None is MAF's word for a refuted call. Elsewhere it is Python's for a blank.
            if table.plain_header[column] == "mutationstatus" and (statuses == "somatic").any():
                refuted |= statuses == "none"
            sieve.drop(refuted, "refuted by validation")
    sieve.drop(_only_genotyped(table, exempt), "no read has it in this sample")


def _only_genotyped(table: Table, exempt: Collection[int]) -> np.ndarray:
    """Tables of related tumours list each one's variants in all. A 0 by itself may only mean "not counted"."""
    kinds = (columns.ALLELE_READS, columns.COVERING_READS, columns.LOCUS["position"])
    found = [[i for i in columns.named(table.header, *names) if i not in exempt] for names in kinds]
    if not all(found):
        return np.zeros(len(table), bool)
    reads, covering, positions = (table.text(places[0]) for places in found)
    seen = pd.Index(positions, object).isin(positions[for_each(reads, _SOME_READS.fullmatch)])
    return (reads == "0") & for_each(covering, _SOME_READS.fullmatch) & seen


def _filter_columns(table: Table) -> list[int]:
    """ANNOVAR carries a VCF's FILTER along under a number, as one of its Otherinfo columns."""
    extras = columns.named(table.header, *columns.ANNOVAR_EXTRAS)
    carried = [i - 2 for i in extras[2:] if columns.FORMAT_KEYS.fullmatch(table.text(i)[0]) and i - 2 in extras]
    carried = [i for i in extras if (table.text(i) == "PASS").any()] or carried
    return columns.named(table.header, *columns.FILTERS) + carried[:1]
