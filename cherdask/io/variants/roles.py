"""Which of a VCF's samples are tumours and which are matched normals: by their names, or else by their alleles."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from cherdask.errors import InputError
from cherdask.io.variants.carriers import is_not_somatic, too_many_for_a_normal
from cherdask.io.variants.vcf_block import Block
from cherdask.io.variants.vcf_header import Header
from cherdask.words import listed

_NORMAL_WORD = re.compile(r"NORMAL|(?<![A-Z])N(?![A-Z])")
_TUMOUR_WORD = re.compile("primary|(?<!non.)(?<!non)tumou?r|metasta|relapse|diagnos", re.IGNORECASE)
_GERMLINE_WORD = re.compile("normal|germline|blood|buffy|pbmc|saliva", re.IGNORECASE)
_RNA_WORD = re.compile("RNA|(?<![A-Za-z])rna")
_TCGA_NORMAL = re.compile(r"(TCGA-\w\w-\w{4}-)1\d")
# A caller passes next to no allele that its normal has, whereas tumours of one patient share much of theirs.
_FEW_LEAKS, _LEAKING_SHARE = 5, 0.05


class Roles(NamedTuple):
    """`appended` samples were not searched for mutations. `in_doubt` if a normal could be among the tumours."""

    tumours: list[str]
    normals: list[str]
    appended: list[str]
    in_doubt: bool


def find_roles(header: Header, patterns: Sequence[str], first: Block | None) -> Roles:
    """`patterns` are the user's names for normals, and `first` is the first block of records."""
    declared = _declared_tumours(header)
    named = _named_normals(header, declared, patterns)
    rna = [name for name in header.samples if header.caller.joint and _RNA_WORD.search(name)]
    normals = named or _evident_normals(header, declared.union(rna), first)
    others = [name for name in header.samples if name not in normals]
    tumours = [name for name in others if name not in rna] or others
    in_doubt = len(tumours) > 1 and not named and not declared.issuperset(tumours)
    return Roles(tumours, normals, [name for name in others if name not in tumours], in_doubt)


def is_named(sample: str, pattern: str) -> bool:
    return sample == pattern or fnmatchcase(sample, pattern)


def _pedigree(header: Header) -> list[tuple[str, str]]:
    """Each derived sample and its original, in the spellings of VCF 4.2 and 4.3."""
    return header.declared(r'PEDIGREE=<(?=.*\b(?:ID|Derived)="?([^,>"]+))(?=.*\bOriginal="?([^,>"]+))')


def _declared_tumours(header: Header) -> set[str]:
    """The samples that the file itself calls tumours, or derives from another sample."""
    pedigree = _pedigree(header)
    names = header.declared(r"tumou?r_sample=(.+)") + [derived for derived, _ in pedigree]
    names += [original for _, original in pedigree if _TUMOUR_WORD.search(original)]
    if key := header.caller.tumour_name:
        names += re.findall(rf"[\t;]{key}=([^;\t]+)", header.text)
    return set(names).intersection(header.samples)


def _named_normals(header: Header, tumours: set[str], patterns: Sequence[str]) -> list[str]:
    """The normals that the user, the header or their own names point out."""
    samples, capitals, pedigree = header.samples, set(map(str.upper, header.samples)), _pedigree(header)
    names = {name for name in samples if _is_named_as_normal(name.upper(), capitals)} - tumours
    names.update(header.declared("normal_sample=(.+)"))
    names.update(header.declared(r'SentieonCommandLine.*--normal_sample[ =]([^\s"]+)'))
    names.update(name for name in samples for text in patterns if is_named(name, text))
    roots = {original for _, original in pedigree} - tumours
    # A pedigree may also start from a primary tumour, and leave the normal out.
    if pedigree and not any(map(_GERMLINE_WORD.search, roots)):
        names.update(filter(_GERMLINE_WORD.search, set(samples) - tumours))
    if roots.issuperset(names.intersection(samples)):
        names |= roots
    if len(samples) == 2 and len(tumours) == 1 and names.isdisjoint(samples):
        names = set(samples) - tumours
    if samples and names.issuperset(samples):
        raise InputError(f"{header.path}: its only samples ({listed(samples)}) are normals. Leave the file out.")
    return [name for name in samples if name in names]


def _is_named_as_normal(name: str, samples: set[str]) -> bool:
    """NORMAL; P1_normal beside P1_tumor; P1-N beside P1-T; a TCGA normal beside that patient's tumour."""
    if tcga := _TCGA_NORMAL.match(name):
        return any(sample.startswith(f"{tcga[1]}0") for sample in samples)
    partners = {_NORMAL_WORD.sub(word, name) for word in ("TUMOR", "TUMOUR", "T")} - {name}
    return name == "NORMAL" or not partners.isdisjoint(samples)


def _evident_normals(header: Header, excluded: set[str], block: Block | None) -> list[str]:
    """The sample that lacks the somatic calls. Its column only breaks a tie, since pipelines reorder columns."""
    caller, samples = header.caller, header.samples
    if caller.normal_column is None or len(samples) < 2 or (len(samples) > 2 and not caller.joint):
        return []
    usual = samples[caller.normal_column]
    possible = sorted((name for name in samples if name not in excluded), key=lambda name: name != usual)
    if block is None or not possible:
        return possible[:1]
    called = ~(block.failed(caller.also_passing) | is_not_somatic(block, caller))
    if not caller.joint:
        return [min(possible, key=lambda name: block.fractions(name)[called].sum())]
    lacking = [name for name in possible if not _has_calls(block, name, called)]
    return lacking[:1] if usual in lacking or len(lacking) == 1 else []


def _has_calls(block: Block, sample: str, called: np.ndarray) -> bool:
    reads = block.reads(sample)
    covered = np.count_nonzero(called & (reads.depth > 0))
    leaks = np.count_nonzero(called & too_many_for_a_normal(reads))
    return bool(leaks > min(covered / 2, _FEW_LEAKS + _LEAKING_SHARE * covered))
