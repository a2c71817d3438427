"""The ID83 channels of insertions and deletions, by the repeat or microhomology in which they lie."""

import numpy as np
import pandas as pd

from cherdask.channels.sets import CHANNELS
from cherdask.io.variants.calls import trimmed
from cherdask.io.variants.reference import AT_THE_END, BESIDE_UNKNOWN, OUTSIDE, UNKNOWN, Found, codes_at

_PLACES = {label: place for place, label in enumerate(sorted(CHANNELS["ID83"]))}
_LONGEST = 5  # Sizes, repeats and homologies beyond this share a channel.


def describe_indels(sequence: str, variants: pd.DataFrame) -> Found:
    """Each indel is moved as far left as it goes, and spelt as in a VCF."""
    sequence, positions = sequence.upper(), variants["position"].to_numpy(copy=True)
    refs, alts = (variants[name].to_numpy(object, copy=True) for name in ("ref", "alt"))
    # An insertion without REF may follow the last base, so the base before stands for it.
    site = codes_at(sequence, positions - 1 - ((refs == "") & (positions > 1)))
    matched = np.zeros(len(variants), bool)
    channel = np.where(site == OUTSIDE, AT_THE_END, BESIDE_UNKNOWN).astype(np.int16)
    for row in np.flatnonzero(site != OUTSIDE):
        start = int(positions[row]) - 1
        matched[row] = sequence.startswith(refs[row], start)
        if matched[row] and site[row] != UNKNOWN:
            shared, lost, gained = trimmed(refs[row], alts[row])
            start, unit = _leftmost(sequence, start + shared, lost or gained)
            channel[row] = _PLACES[_label(sequence, start + len(lost), unit, deleted=bool(lost))]
            anchor = sequence[start - 1] if start else sequence[len(lost) : len(lost) + 1]
            longer = anchor + unit if start else unit + anchor
            positions[row], (refs[row], alts[row]) = max(start, 1), (longer, anchor) if lost else (anchor, longer)
    return Found(site, matched, channel, positions, refs, alts)


def _leftmost(sequence: str, start: int, unit: str) -> tuple[int, str]:
    """The first place at which losing or gaining a rotation of these bases gives the same sequence."""
    shift = 0
    while shift < start and sequence[start - shift - 1] == unit[(-shift - 1) % len(unit)]:
        shift += 1
    turn = -shift % len(unit)
    return start - shift, unit[turn:] + unit[:turn]


def _label(sequence: str, after: int, unit: str, *, deleted: bool) -> str:
    """At its leftmost, all of an indel's repeats and homology lie after it."""
    size, same = len(unit), 0
    for base in sequence[after : after + _LONGEST * size]:
        if base != unit[same % size]:
            break
        same += 1
    kind = "Del" if deleted else "Ins"
    if size == 1:
        return f"1:{kind}:{'C' if unit in 'CG' else 'T'}:{same}"
    if deleted and 0 < same < size:
        return f"{min(size, _LONGEST)}:Del:M:{min(same, _LONGEST)}"
    return f"{min(size, _LONGEST)}:{kind}:R:{same // size}"
