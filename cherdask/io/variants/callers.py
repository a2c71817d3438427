"""Which caller wrote a VCF, and how its own documentation says that its records are to be read."""

import re
from dataclasses import dataclass, replace

from cherdask.io.variants.rules import MUSE_TIERS


@dataclass(frozen=True)
class Caller:
    """How a caller departs from the plain reading, in which FILTER and GT make the call."""

    name: str
    rule: str  # for the record
    signature: str = ""  # a pattern that the header or the first record has
    by_reads: bool = False  # GT is a placeholder, and AD says who has the allele
    status: str | None = None  # the INFO key that tells somatic calls from the others
    somatic: tuple[str, ...] = ()  # its values for a somatic call
    also_passing: tuple[str, ...] = ()
    allele_filter: str | None = None  # the INFO key with each allele's own FILTER
    somatic_genotype: str | None = None  # the INFO key that says which of several ALT bases the tumour has
    normal_column: int | None = None  # where it writes the normal; None if it need have none, or names it
    joint: bool = False  # any number of normals, then tumours, then appended samples; the others call a pair
    tumour_name: str | None = None  # the INFO key that names the tumour
    germline_tag: str | None = None  # the INFO key by which it marks inherited variants, where it had no normal
    unfiltered: bool = False  # the header says that its filtering step has not been run


PLAIN = Caller("an unnamed caller", "FILTER and GT make the call")

_CALLERS = (
    Caller(
        "Mutect2",
        "reads say which tumour has an allele, and an allele can fail by itself",
        r"^##(source=(Mutect2|FilterMutectCalls)|MutectVersion|GATKCommandLine(\.|=<ID=)Mutect2"
        r"|SentieonCommandLine\.TNhaplotyper2)|AS_FilterStatus=SITE",
        by_reads=True,
        allele_filter="AS_FilterStatus",
    ),
    Caller(
        "SAGE",
        "reads say which tumour has an allele",
        r"^##(sageVersion|source=SAGE\b|FORMAT=<ID=RC_CNT,)",
        by_reads=True,
        normal_column=0,
        joint=True,
    ),
    Caller(
        "MuSE",
        "PASS and tiers 1 to 4 are calls",
        r"^##(MuSE_|source=MuSE)|Confident level 1",
        also_passing=MUSE_TIERS,
        normal_column=1,
    ),
    Caller(
        "VarDict",
        "StrongSomatic and LikelySomatic are calls",
        r"^##(source=VarDict|INFO=<ID=SHIFT3,)|\bSTATUS=((Strong|Likely)(Somatic|LOH)|Germline|AFDiff)",
        status="STATUS",
        somatic=("StrongSomatic", "LikelySomatic"),
        normal_column=1,
        tumour_name="SAMPLE",
    ),
    Caller(
        "VarScan",
        "SS=2 is a call",
        r"^##(source=VarScan|INFO=<ID=SS,.*Somatic status of variant)",
        status="SS",
        somatic=("2",),
        normal_column=0,
    ),
    Caller(
        "Strelka",
        "a record with NT=ref is the tumour's call",
        r"^##source=strelka",
        status="NT",
        somatic=("ref",),
        somatic_genotype="SGT",
        normal_column=0,
    ),
    Caller("cgpPindel", "each record is the tumour's call", r"\tGT:PP:NP:", normal_column=0),
    Caller("MuTect", PLAIN.rule, r"^##FILTER=<ID=REJECT,.*confident somatic mutation", normal_column=0),
    Caller(
        "DRAGEN",
        PLAIN.rule,
        # Its options may be in a file. Its germline mode gives a somatic quality (SQ) on the mitochondrion only.
        r"^##DRAGENCommandLine=.*--tumor-|^(?!(chr)?MT?\t).*\tGT:SQ:",
        normal_column=0,
        germline_tag="GermlineStatus",
    ),
    Caller("CaVEMan", PLAIN.rule, r"^##cavemanVersion", normal_column=0),
    Caller("TNscope", PLAIN.rule, r"^##SentieonCommandLine\.TNscope"),
    Caller("DeepSomatic", PLAIN.rule, r"^##FILTER=<ID=GERMLINE,.*Non somatic variants"),
    Caller("ClairS", PLAIN.rule, r"^##source=ClairS"),
    Caller("LoFreq", PLAIN.rule, r"^##source=lofreq"),
)


def find_caller(text: str) -> Caller:
    """The caller, from a VCF's header and first record."""
    found = [caller for caller in _CALLERS if re.search(caller.signature, text, re.IGNORECASE | re.MULTILINE)]
    if len(found) != 1:
        return replace(PLAIN, name=f"{' and '.join(each.name for each in found)}, merged") if found else PLAIN
    caller = found[0]
    if caller.status and not re.search(rf"\b{caller.status}[=,]|SOMATIC", text):  # It was not run on a pair.
        return replace(PLAIN, name=caller.name)
    if re.search(r"^##MuSE_sump=.*\s-G\b", text, re.MULTILINE):
        return replace(caller, rule="all tiers are calls in a genome", also_passing=(*MUSE_TIERS, "TIER5"))
    return replace(caller, unfiltered="unfiltered Mutect 2 calls" in text and "been filtered by" not in text)
