"""The names that public screens give their columns, best first. Case and punctuation do not count."""

import re
from collections.abc import Iterable, Mapping, Sequence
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
        "small_molecule_name",
        "pert_iname",
        "perturbagen",
    ],
    ["drug_id", "compound_id", "master_cpd_id", "broad_id", "nsc", "improve_drug_id", "treatment_id"],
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
        "genetic_feature",
        "display_label",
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
        "stable_id",
    ],
)

_VARIABLE_COLUMNS = {
    re.sub("[._]", "", name.lower()) for each in (DRUGS, FEATURES) for name in (*each.names, *each.ids)
}

_BEST_SAMPLE_IDS = ["tumorsamplebarcode", "modelid", "sampleid", "sample", "depmapid", "cosmicid"]
_SAMPLE_ID = re.compile(
    r"idsample|(ccle|sanger|primary|stripped|tumou?r|dbgap|icgc|submitted|cosmic)?([dr]naseq)?"
    r"(sample|cell|cellline|line|model|patient|subject|donor|specimen|ccle|cosmic|depmap|barcode)s?"
    r"(primary)?(ids?|names?|identifier|barcode)?"
)
# Numbers that describe a gene, a drug or a row rather than measure anything.
_DESCRIPTION = re.compile(
    r"(num)?chr(om(osome)?)?(name)?|(tx|gene|chr|chrom|chromosome|genomic)?(start|end|stop)(pos|position|bp)?"
    r"|pos(ition)?|strand|(genomic)?coordinate|mapinfo|(gene|transcript|effective)?length|width|cytoband|locusid|egid"
    r"|pubchem([cs]?id)?|nsc|.*version|rep(licate)?(id|no)?|(min|max)(conc|dose).*|numdata"
    r"|(residual|adj|adjusted)?[pq]val(ue)?s?(after.*)?|padj|fdr|gc(content|percent)|total(experiments|after.*|probes)"
    r"|(hg|grch)\d\d(chr|start|end|stop|pos).*|(chr|start|end|stop|pos)[a-z]*(hg|grch)\d\d|(n|num)(probes|markers|exons)"
    r"|basemean|aveexpr|log2?(fc|foldchange)|lfcse"
)
_IDENTIFIER = re.compile(r"(?i:.*[\s_.](id|identifier)|id|tissue|lineage|batch)|.*[a-z]I[Dd]|(TISSUE|MSI|MEDIA)_FACTOR")
_DOSE = re.compile(r"(drug|log\d*)?(dose|conc|concentration)([uμnm]m|micromolar)?")
_CONDITION = re.compile(
    r"(assay|treatment|exposure|incubation|pert)?(time(point)?|duration|hours?|hrs?|days?)(h|hrs?|hours|d|days)?"
    r"|(min|max|top|bottom|highest|lowest|start(ing)?)(imum)?(tested|screening)?(conc|dose).*"
    r"|(dose|conc|concentration)(range|min|max).*|.*(version|release)|screen(id)?|dataset(id)?|study(id)?"
)
_MEASURE = re.compile(
    r"(fit|ln|log\d*|p)?([ieg][cir]50|auc|aac|aoc|dss\d?|e(max|inf)|gr(max|aoc|inf)|actarea|viability)([uμnm]m)?"
    r"|.*(counts?|reads|signal|intensity|luminescence)|rmse|r2|zscore|(hill)?slope|amax"
)
_METRIC = re.compile(r"((dose)?response)?(metric|measure(ment)?|endpoint|readout)(name|type)?|units?")
_REPEAT = re.compile(
    r"(bio|biological|tech|technical)?(rep(lica|licate|eat)?|duplicate)s?(id|no|num|number|name)?"
    r"|(assay)?(plate|well|run|batch|scan|barcode)(id|no|num|number|name|barcode|pos|position)?"
    r"|(plate|well)(row|col|column)|(experiment|expt?|trial)(id|no|num|number)"
    r"|(assay|experiment|exp|plate|read|run|scan|screen(ing)?|seeding|test|treatment)?date(created)?"
)
_SPREAD = re.compile(
    r"sd|st(an)?d(ard)?(dev(iation)?|err(or)?)?|stdev|sem?|cv|iqr|n|n(rep|replicate)s?|m(in|ax)(imum)?"
    r"|(lower|upper)?(95)?ci(95)?(low(er)?|high|upper|lo|hi)?|(lower|upper)(95)?|percent(age)?"
)
AVERAGES = ("mean", "average", "avg", "median")
_TRIAL = "experiment|expt?|trial"
_TRAIT = re.compile(
    r"age(at.*|in.*|years?)?|sex|gender|stage|grade|passage(no|number)?|ploidy|(tumou?r)?purity"
    r"|doublingtime.*|growthrate|seedingdensity|msi(status)?|lineage\d"
)
VAGUE_NAMES = {"id", "name", "group", "tissue", "type", "mutationtype", "channel", "datasetname", "datasource"}
_SAMPLE_VALUE = re.compile(r"ACH-\d{6}|SIDM\d+|TCGA-\w\w-.*|CVCL_\w+|GSM\d+|(sample|patient|line)[ _-]?\d+", re.I)
_CCLE_VALUE = re.compile(r"\w+_(LUNG|BREAST|SKIN|OVARY|PANCREAS|LARGE_INTESTINE|[A-Z_]+_(TISSUE|SYSTEM|TRACT))")
_DATE = re.compile(r"\d{1,2}-(mar|sept?|dec|oct)|\d{4}-\d\d-\d\d( 00:00:00)?", re.IGNORECASE)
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


def names_variables(plain: str) -> bool:
    return plain in _VARIABLE_COLUMNS


def names_samples_and_variables(plain_names: Sequence[str]) -> bool:
    """As the header of a long table does."""
    return any(map(names_variables, plain_names)) and bool(sample_id_columns(dict(enumerate(plain_names))))


def names_a_column(plain: str) -> bool:
    """A word that heads a column of labels in many tables, and is unlikely to be a label itself."""
    return plain in VAGUE_NAMES or names_variables(plain) or sample_id_rank(plain) is not None


def describes_variable(plain: str) -> bool:
    return _DESCRIPTION.fullmatch(plain) is not None


def describes_sample(plain: str) -> bool:
    """A number about a patient or a line, such as an age, which is never a drug."""
    return _TRAIT.fullmatch(plain) is not None


def is_spread(plain: str) -> bool:
    """What stands beside a mean to describe it. The word is no proof: SEM is a cell line, and MAX a gene."""
    return _SPREAD.fullmatch(plain) is not None


def is_metric(plain: str) -> bool:
    """A column that says what kind of number each row holds."""
    return _METRIC.fullmatch(plain) is not None


def is_measure(plain: str) -> bool:
    """A kind of number that screens measure, such as an IC50."""
    return _MEASURE.fullmatch(plain) is not None


def is_condition(plain: str) -> bool:
    """Something that the experimenter chose, such as a time, even though it is a number."""
    return is_dose(plain) or _CONDITION.fullmatch(plain) is not None


def tells_repeats_apart(plain: str) -> bool:
    """Something in which true replicates differ, such as their plate."""
    return _REPEAT.fullmatch(plain) is not None


def is_trial(plain: str) -> bool:
    return re.fullmatch(_TRIAL, plain) is not None


def numbers_repeats(plain: str, cells: Iterable[str]) -> bool:
    """`Experiment` labels repeats if it holds 1 and 2, or Exp1 and Exp2, but not if it holds hypoxia."""
    return is_trial(plain) and all(re.fullmatch(rf"(?i)({_TRIAL})?[ _#-]*\d", x) for x in cells)


def is_identifier(name: str) -> bool:
    return _IDENTIFIER.fullmatch(name) is not None


def is_dose(plain: str) -> bool:
    return _DOSE.fullmatch(plain) is not None


def is_date(name: str) -> bool:
    """What a spreadsheet makes of a gene such as MARCH1, and equally of MARC1."""
    return _DATE.fullmatch(name) is not None


def sample_likeness(labels: list[str]) -> int:
    """1 for labels that look like public sample ids, -1 for genes, 0 where there is no telling."""
    if 2 * sum(bool(_SAMPLE_VALUE.fullmatch(x) or _CCLE_VALUE.fullmatch(x)) for x in labels) > len(labels):
        return 1
    return -int(any(_GENE_VALUE.fullmatch(x) for x in labels))
