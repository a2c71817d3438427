"""Which of a VCF's tumours has each allele as a somatic mutation."""

import numpy as np
from scipy.special import bdtrc

from cherdask.errors import InputError
from cherdask.io.variants.callers import Caller
from cherdask.io.variants.calls import Calls
from cherdask.io.variants.rules import Sieve
from cherdask.io.variants.vcf_block import Block, Reads
from cherdask.words import listed

ONLY_IN_NORMAL = "only in the normal"

# A base of quality 30 is wrong once in 1,000 reads, and then is each of the three other bases as often.
_ERROR_RATE = 1e-3 / 3
# So errors lend one tumour about 1 in 1,000 of the mutations that only its sisters have.
_STRAY_CHANCE = 1e-3
# SAGE's most lenient limit for the germline, so no record that it passed is overruled.
_MOST_IN_NORMAL = 0.1


def carriers(
    block: Block, sieve: Sieve, calls: Calls, caller: Caller, *, ignore_filter: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of an allele and a tumour in which it is somatic."""
    if caller.somatic_genotype:
        sieve.drop(block.outside_genotype(caller.somatic_genotype), "in no sample's genotype")
    vouched = _vouched(block, calls, caller)
    carried, stray = _in_tumours(block, sieve, calls, caller)
    carried |= vouched
    in_no_tumour = carried.sum(axis=0) == 0
    for sample in calls.normals:
        in_normal = _in_normal(block, sample, caller) & ~vouched
        sieve.drop(in_normal & in_no_tumour, ONLY_IN_NORMAL)
        sieve.drop(in_normal, "also in the normal")
    sieve.drop(in_no_tumour, "in no tumour's reads" if caller.by_reads else "in no sample's genotype")
    pairs = Sieve(carried.size, calls.skipped)
    pairs.kept &= ((carried | stray) & sieve.kept).ravel()
    pairs.drop(~carried.ravel(), "no more reads in this tumour than errors would give")
    if not ignore_filter and not block.lacks("FT").all():
        pairs.drop(np.ravel([block.filtered_in(sample) for sample in calls.samples]), "failed the sample's filter (FT)")
    tumour, allele = np.nonzero(pairs.kept.reshape(carried.shape))
    return allele, tumour


def is_not_somatic(block: Block, caller: Caller) -> np.ndarray:
    """The alleles to which the caller gives another status."""
    if not caller.status:
        return np.zeros(len(block), bool)
    return block.judged(block.info(caller.status), lambda text: text not in ("", *caller.somatic))


def too_many_for_a_normal(reads: Reads) -> np.ndarray:
    return (reads.allele > _MOST_IN_NORMAL * reads.depth) & _beyond_errors(reads)


def _vouched(block: Block, calls: Calls, caller: Caller) -> np.ndarray:
    """The alleles that the caller itself calls somatic in the only tumour. GT cannot overrule that."""
    if len(calls.samples) > 1:
        return np.zeros(len(block), bool)
    by_pindel = ~(block.lacks("PP") | block.lacks("NP"))  # Its records are often joined to CaVEMan's.
    stated = block.judged(block.info(caller.status), bool) if caller.status else by_pindel
    return stated & (block.alts == 1)


def _in_tumours(block: Block, sieve: Sieve, calls: Calls, caller: Caller) -> tuple[np.ndarray, np.ndarray]:
    """For tumours x alleles: whether it has the allele, and whether it has only stray reads of it."""
    no_genotype = block.lacks("GT")
    carried = np.array([block.in_genotype(sample) for sample in calls.samples]) | no_genotype
    if not caller.by_reads and not no_genotype.any():
        return carried, np.zeros_like(carried)
    reads = Reads(*map(np.array, zip(*map(block.reads, calls.samples), strict=True)))
    if len(calls.samples) == 1:
        carried |= caller.by_reads & block.uncalled(calls.samples[0])
    elif (unassigned := sieve.kept & no_genotype & ~reads.known.any(axis=0)).any():
        raise InputError(
            f"{calls.path}, record {block.alleles['record'][int(unassigned.argmax())]}: it has no GT, so nothing says "
            f"which of {listed(calls.samples)} carries it. Name the matched normal with --normal."
        )
    else:
        carried &= ~no_genotype
    # The caller has judged the record's best evidence, however slight. The rest must stand out from errors.
    best = np.zeros(block.row[-1] + 1, int)
    np.maximum.at(best, block.row, reads.allele.max(axis=0) * sieve.kept)
    seen, decide = reads.allele > 0, reads.known & (caller.by_reads | no_genotype)
    clear = seen & ((reads.allele == best[block.row]) | _beyond_errors(reads))
    return np.where(decide, clear, carried), decide & seen & ~clear


def _in_normal(block: Block, sample: str, caller: Caller) -> np.ndarray:
    carried = block.in_genotype(sample)
    if caller.by_reads and (uncalled := block.uncalled(sample)).any():
        carried |= uncalled & too_many_for_a_normal(block.reads(sample))
    return carried


def _beyond_errors(reads: Reads) -> np.ndarray:
    return bdtrc(reads.allele - 1, reads.depth, _ERROR_RATE) < _STRAY_CHANCE
