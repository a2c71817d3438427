"""The names that public screens give their columns, best first. Case and punctuation do not count."""

import re
from collections.abc import Mapping
from typing import NamedTuple


class Variables(NamedTuple):
    """What a file measures in each sample, and the columns that name and identify those things."""

    noun: str
    names: list[str]
    ids: list[str]


DRUGS = Variables(
    "drug",
    [
        "drug_name",
        "compound_name",
        "cpd_name",
        "drug",
        "compound",
        "inhibitor",
        "treatment",
        "agent",
        "entity_stable_id",
    ],
    ["drug_id", "compound_id", "master_cpd_id", "broad_id"],
)
FEATURES = Variables(
    "feature",
    [
        "hugo_symbol",
        "gene_symbol",
        "hgnc_symbol",
        "symbol",
        "gene_name",
        "gene",
        "genes",
        "feature_name",
        "feature",
        "protein",
        "gene_symbols",
        "gene.refGene",
        "gene.refGeneWithVer",
        "gene.ensGene",
        "gene.knownGene",
    ],
    [
        "entrez_gene_id",
        "entrez_id",
        "entrez",
        "gene_id",
        "ensembl_gene_id",
        "ensembl_id",
        "probe_id",
        "probe",
        "feature_id",
        "id_ref",
        "gene_affected",
        "uniprot_id",
    ],
)

CONSEQUENCES = [
    "variant_classification",
    "variant_info",
    "consequence",
    "molecular_consequence",
    "effect",
    "mutation_type",
]
VARIANT_DETAILS = [
    "protein_change",
    "dna_change",
    "hgvsp",
    "hgvsp_short",
    "hgvsc",
    "amino_acid_change",
    "aa_change",
    "aa_mutation",
    "protein_mutation",
    "cdna_mutation",
    "variant_type",
    "reference_allele",
    "variant",
]

_BEST_SAMPLE_IDS = ["tumorsamplebarcode", "modelid", "sampleid", "sample", "depmapid", "cosmicid"]
_SAMPLE_ID = re.compile(
    r"idsample|(ccle|sanger|primary|stripped|tumou?r|dbgap|icgc|submitted|cosmic)?"
    r"(sample|cell|cellline|line|model|patient|subject|donor|specimen|ccle|cosmic|depmap|barcode)s?"
    r"(primary)?(id|ids|name|identifier|barcode)?"
)
# Numbers that describe a gene, a drug or a row rather than measure anything.
_DESCRIPTION = re.compile(
    r"(num)?chr(om(osome)?)?|(tx|gene|chr|chrom)?(start|end|stop)(pos|position|bp)?|pos(ition)?|strand"
    r"|(gene|transcript|effective)?length|width|cytoband|locusid|egid|pubchem(c?id)?|.*version|rep(licate)?(id|no)?"
    r"|(min|max)(conc|dose).*|numdata"
)
_IDENTIFIER = re.compile(r"(?i:.*[\s_.](id|identifier)|id|index|tissue|lineage|batch)|.*([a-z]I[Dd]|_FACTOR)")
_DOSE = re.compile(r"(drug|log\d*)?(dose|conc|concentration)([uμnm]m|micromolar)?")
_SAMPLE_VALUE = re.compile(r"ACH-\d{6}|SIDM\d+|TCGA-\w\w-.*|CVCL_\w+|GSM\d+|(sample|patient|line)[ _-]?\d+", re.I)
_CCLE_VALUE = re.compile(r"\w+_(LUNG|BREAST|SKIN|OVARY|PANCREAS|LARGE_INTESTINE|[A-Z_]+_(TISSUE|SYSTEM|TRACT))")
_GENE_VALUE = re.compile(r"\S+ \(\d+\)|ENS[GT]\d+.*|TP53|EGFR|KRAS|BRAF|PTEN|MYC|(?i:gene)[ _-]?\d+")


def sample_id_rank(plain: str) -> int | None:
    """Lower for a likelier column of sample ids; None for a name that does not suggest one."""
    if plain in _BEST_SAMPLE_IDS:
        return _BEST_SAMPLE_IDS.index(plain)
    if not _SAMPLE_ID.fullmatch(plain):
        return None
    return len(_BEST_SAMPLE_IDS) + plain.startswith(("patient", "subject", "donor"))


def sample_id_columns(plain_names: Mapping[int, str]) -> list[int]:
    """The columns whose names suggest sample ids, likeliest first."""
    ranks = {column: rank for column, name in plain_names.items() if (rank := sample_id_rank(name)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def describes_variable(plain: str) -> bool:
    return _DESCRIPTION.fullmatch(plain) is not None


def is_identifier(name: str) -> bool:
    return _IDENTIFIER.fullmatch(name) is not None


def is_dose(plain: str) -> bool:
    return _DOSE.fullmatch(plain) is not None


def sample_likeness(labels: list[str]) -> int:
    """1 for labels that look like public sample ids, -1 for genes, 0 where there is no telling."""
    if 2 * sum(bool(_SAMPLE_VALUE.fullmatch(x) or _CCLE_VALUE.fullmatch(x)) for x in labels) > len(labels):
        return 1
    return -int(any(_GENE_VALUE.fullmatch(x) for x in labels))
