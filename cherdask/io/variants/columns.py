"""What MAF, ICGC, ANNOVAR, Sanger, COSMIC, DepMap and SigProfiler tables call their columns.

Each pattern lists whole names, best first, as `plain_name` spells them.
"""

import re
from collections.abc import Sequence

from cherdask.io.tables.columns import plain_name

_GENE_MODEL = "(refgene|ensgene|knowngene|ccdsgene|wgencodegencode).*"  # ANNOVAR appends its database's name.

LOCUS = {
    "contig": ("chromosome", "chrom", "chr", "seqnames"),
    "position": ("startposition", "chromosomestart", "posstart", "genomestart", "pos", "position", "start(pos)?"),
    "ref": ("referenceallele", "referencegenomeallele", "genomicwtallele", "ref(allele)?", "reference"),
    "alt": (
        "tumorseqallele2",
        "mutatedtoallele",
        "genomicmutallele",
        "alt(allele)?",
        "alternative",
        "alternateallele",
        "tumorseqallele1",
        "mut",
        "(variant|mutant|tumou?r)allele|var",
    ),
}
LOCUS_NAMES = tuple(name for names in LOCUS.values() for name in names)
FILTERS = ("(vcf|variant)?filter(s|status)?", "judgement")
ANNOVAR_EXTRAS = (r"otherinfo\d*",)
FORMAT_KEYS = re.compile(r"GT(:\w+)*|DP(:\w+)+")  # A VCF's FORMAT, as one of those extras.
ANNOVAR_GENES = (f"gene{_GENE_MODEL}",)
STATUSES = ("(mutation)?(somatic)?status", "(biological)?(validation|verification)status", "type", "ms|vs")
ALLELE_READS = ("(t|tumou?r)?(alt|var)(count|reads)",)
COVERING_READS = ("(t|tumou?r)?ref(count|reads)", "(t|tumou?r)depth")
ANNOVAR_CONSEQUENCES = (f"exonicfunc({_GENE_MODEL})?", f"func({_GENE_MODEL})?")
SURE_CONSEQUENCES = (
    "variantclassification",
    "variantinfo",
    "consequence",
    "consequencetype",
    "molecularconsequence",
    *ANNOVAR_CONSEQUENCES,
    "mutationdescription",
)
CONSEQUENCES = (*SURE_CONSEQUENCES, "effect", "mutationtype")
PROTEIN_CHANGES = (
    "hgvspshort",
    "hgvsp",
    "protein(change|mutation)",
    "(aa|aminoacid)(change|mutation)",
    "mutationaa",
    f"aachange{_GENE_MODEL}",
)
CODING_CHANGES = ("hgvsc", "c?dna(change|mutation)", "mutationcds", "cdsmutation")
DRIVER_FLAGS = ("hotspot", "cancerdriver")
DETAILS = (*CONSEQUENCES, *PROTEIN_CHANGES, *CODING_CHANGES, "varianttype", "variant", *LOCUS["ref"][:3])
VERDICTS = (*FILTERS, *ANNOVAR_EXTRAS, *STATUSES, *ALLELE_READS, *COVERING_READS, "isdefaultentry.*")


def named(header: Sequence[str], *patterns: str) -> list[int]:
    """The positions of the columns that have these names, best first."""
    anything = re.compile("|".join(patterns))
    found = {place: name for place, name in enumerate(map(plain_name, header)) if anything.fullmatch(name)}
    ranked = (place for pattern in patterns for place, name in found.items() if re.fullmatch(pattern, name))
    return list(dict.fromkeys(ranked))


def describes_variants(header: Sequence[str]) -> bool:
    return bool(named(header, *DETAILS))


def locates_variants(header: Sequence[str]) -> bool:
    return all(named(header, *LOCUS[role]) for role in ("position", "ref", "alt"))
