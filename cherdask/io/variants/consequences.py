"""Whether a call changes its gene's protein, in whichever words and columns the table says so."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum

import numpy as np

from cherdask.io.tables.cells import MISSING, for_each
from cherdask.io.tables.choosing import ticked
from cherdask.io.tables.columns import Table, plain_name
from cherdask.io.variants import columns


class Effect(IntEnum):
    """What a cell says. Of several terms in one cell, the highest holds."""

    UNSTATED = 0
    UNRECOGNISED = 1
    SILENT = 2
    CHANGING = 3


# The terms of MAF, the Sequence Ontology, Funcotator, ANNOVAR, VAGrENT and COSMIC, as `plain_name` spells them.
_SILENT = re.compile(
    r"(substitutioncoding)?silent.*|synonymous.*|(stop|start)retained.*|intron.*|.*utr([35].*)?|.*primeutr.*"
    r"|[35]utr.*|[35](prime)?flank|igr|promoter.*|(up|down)stream.*|int(er|ra)genic.*|(linc|nc)?rna.*|noncoding.*"
    r"|nc(ess)?splice.*|ncvariant|(mature)?mirna.*|nmdtranscript.*|splice(donor)?region.*|splicepolypyrimidine.*"
    r"|splicedonor5thbase.*|(codingsequence|codingtranscript|exon|gene|sequence|transcript)variant|exonregion"
    r"|sequencefeature|startgained|regulatoryregion.*|tfbindingsite.*|tfbs.*|targetedregion|wt|wildtype"
    r"|incompleteterminalcodon.*|conservedintron.*|conservedintergenic.*"
    r"|(five|three)primeflank|codingsynonymous|splicebranch.*"
)
_CHANGING = re.compile(
    r"missense|nonsense(?!mediated)|nonsyn|nonsilent|frameshift|inframe|outofframe|nonstop|readthrough|truncat|splic"
    r"|stop(gain|los[st]|codon)|start(los[st]|codon)|initiatorcodon|translationstart|proteinaltering|exon(loss|skip)"
    r"|transcript(ablation|amplification)|featureelongation|fusion$|cdsdisrupted|com(plex|pound)sub|wholegenedel"
    r"|(internal|partial)tandemdup|^[ip]td$|multihit|rareaminoacid|largedeletion"
)
_UNSTATED = {*map(plain_name, MISSING), "unknown", "couldnotdetermine", "exonic", "exon", "transcript", "custom"}
_UNSTATED |= {
    "structuralinteractionvariant",
    "proteinproteincontact",
}  # SnpEff's words for a place, whatever the change.
_SAME_RESIDUE = re.compile(r"([A-Za-z]{1,3}|\*)\d+\1|.*(=|%3D)")
_NEW_RESIDUE = re.compile(r"([A-Za-z]{1,3}|[*-])?\d+.*[A-Za-z*?].*|0")
_SPLICE_SITE = re.compile(r"c\.(.*_)?\d+[-+][12](?!\d)")
_PROBED_ROWS = 2000


def consequence_columns(table: Table, others: Iterable[int]) -> list[int]:
    """The columns of consequences, known by their terms: those with a usual name, or else the best of `others`.

    A name alone proves nothing: ICGC's `mutation_type` holds "single base substitution".
    """
    others = list(others)
    usual = [i for i in columns.named(table.header, *columns.CONSEQUENCES) if i in others]
    if found := [column for column in usual if _recognised(table, column)[0] >= 0.5]:
        return found
    shares = {column: _recognised(table, column) for column in others}
    found = [column for column, (share, changing) in shares.items() if share >= 0.5 and changing]
    return sorted(found, key=lambda column: -shares[column][0])


def effects(table: Table, consequences: Sequence[int]) -> np.ndarray:
    """Each row's `Effect`, from the first of these columns that settles it, or else from its HGVS notation."""
    proteins = columns.named(table.header, *columns.PROTEIN_CHANGES)
    judges = [(column, _of_terms) for column in consequences] + [(column, _of_protein) for column in proteins]
    judges += [(column, _of_coding) for column in columns.named(table.header, *columns.CODING_CHANGES)]
    found = np.full(len(table), Effect.UNSTATED, np.uint8)
    for column, judge in judges:
        if (unsettled := found < Effect.SILENT).any():
            found[unsettled] = np.maximum(found[unsettled], for_each(table.text(column)[unsettled], judge, np.uint8))
    blank = found == Effect.UNSTATED  # An unknown class stays in doubt: large changes often have no notation.
    if blank.any() and any(for_each(table.text(column), _of_protein).any() for column in proteins):
        found[blank] = Effect.SILENT  # The table spells out changes of protein, and has none here.
    return found


def is_driver(table: Table) -> np.ndarray:
    """The rows that the table flags as a hotspot or driver, such as those in TERT's promoter."""
    flags = [ticked(table, column) for column in columns.named(table.header, *columns.DRIVER_FLAGS)]
    return np.any([np.zeros(len(table), bool), *flags], axis=0)


def _recognised(table: Table, column: int) -> tuple[float, bool]:
    """The share of a column's stated cells that are consequences, and whether any changes the protein."""
    cells = table.texts[column]
    probe = cells.take(np.arange(0, len(cells), 1 + len(cells) // _PROBED_ROWS)).to_numpy(zero_copy_only=False)
    found = for_each(probe, _of_terms, np.uint8)
    return (found >= Effect.SILENT).sum() / max(1, np.count_nonzero(found)), bool((found == Effect.CHANGING).any())


def _of_terms(cell: str) -> Effect:
    return max(_of_term(plain_name(term)) for term in re.split(r"[&,;+|]|\\x3b", cell))


def _of_term(term: str) -> Effect:
    if term in _UNSTATED:
        return Effect.UNSTATED
    if _SILENT.fullmatch(term):
        return Effect.SILENT
    return Effect.CHANGING if _CHANGING.search(term) else Effect.UNRECOGNISED


def _of_protein(cell: str) -> Effect:
    changes = [change.strip("()") for change in re.findall(r"\bp\.([^,;:\s]+)", cell) or [cell]]
    others = [change for change in changes if not _SAME_RESIDUE.fullmatch(change)]
    if any(map(_NEW_RESIDUE.fullmatch, others)):
        return Effect.CHANGING
    return Effect.UNSTATED if others else Effect.SILENT


def _of_coding(cell: str) -> Effect:
    return Effect.CHANGING if _SPLICE_SITE.search(cell) else Effect.UNSTATED
