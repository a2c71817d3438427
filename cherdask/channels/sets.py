"""The standard channel sets, in COSMIC's spelling and in the order in which the field plots them."""

from collections.abc import Iterable
from itertools import product

BASES = "ACGT"
SUBSTITUTIONS = ("C>A", "C>G", "C>T", "T>A", "T>C", "T>G")

_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_DOUBLETS = ("AC", "AT", "CC", "CG", "CT", "GC", "TA", "TC", "TG", "TT")
# These doublets read alike on both strands, so only convention says which of two spellings is the label.
_PALINDROME_ALTS = {
    "AT": ("CA", "CC", "CG", "GA", "GC", "TA"),
    "CG": ("AT", "GC", "GT", "TA", "TC", "TT"),
    "GC": ("AA", "AG", "AT", "CA", "CG", "TA"),
    "TA": ("AT", "CG", "CT", "GC", "GG", "GT"),
}


def reverse_complement(bases: str) -> str:
    return bases.translate(_COMPLEMENT)[::-1]


def site_and_change(label: str) -> tuple[str, str]:
    """A substitution's bases in the reference, and its new ones: ACG and T for `A[C>T]G`."""
    old, new = label.split(">")
    new, _, right = new.partition("]")
    return old.replace("[", "") + right, new


def _doublet_alts(ref: str) -> Iterable[str]:
    both_changed = (first + second for first, second in product(*(BASES.replace(base, "") for base in ref)))
    return _PALINDROME_ALTS.get(ref, both_changed)


_SBS96 = tuple(f"{left}[{change}]{right}" for change, left, right in product(SUBSTITUTIONS, BASES, BASES))

CHANNELS: dict[str, tuple[str, ...]] = {
    "SBS96": _SBS96,
    "SBS192": tuple(f"{strand}:{label}" for label, strand in product(_SBS96, "TU")),
    "SBS1536": tuple(f"{left}{label}{right}" for label, left, right in product(_SBS96, BASES, BASES)),
    "DBS78": tuple(f"{ref}>{alt}" for ref in _DOUBLETS for alt in _doublet_alts(ref)),
    "ID83": (
        *(f"1:{kind}:{base}:{run}" for kind, base, run in product(("Del", "Ins"), "CT", range(6))),
        *(f"{size}:{kind}:R:{run}" for kind, size, run in product(("Del", "Ins"), range(2, 6), range(6))),
        *(f"{size}:Del:M:{run}" for size, runs in ((2, "1"), (3, "12"), (4, "123"), (5, "12345")) for run in runs),
    ),
}
SET_OF = {label: name for name, labels in CHANNELS.items() for label in labels}


def channel_set(labels: Iterable[str]) -> str:
    """The name of the standard set that these canonical labels make up in full, or "other"."""
    given = sorted(labels)
    return next((name for name, standard in CHANNELS.items() if sorted(standard) == given), "other")


def display_order(labels: Iterable[str]) -> list[str]:
    """The canonical labels in the order of the field's plots. Those of no standard set keep their order."""
    given = [str(label) for label in labels]
    return list(CHANNELS.get(channel_set(given), given))
