"""The channels of substitutions: single bases by their neighbours, and doublets."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from cherdask.channels.sets import BASES, CHANNELS, reverse_complement, site_and_change
from cherdask.io.variants.reference import AT_THE_END, BESIDE_UNKNOWN, OUTSIDE, UNKNOWN, Found, codes_at
from cherdask.io.variants.rules import Sieve

FLANKS = {"SBS96": 1, "SBS1536": 2, "DBS78": 0}

# SigProfilerMatrixGenerator takes substitutions this close together for one longer event, which is no doublet.
_CLUSTER_BASES = 5
_PAIRS = ["".join(pair) for pair in product(BASES, repeat=2)]


def describe_substitutions(sequence: str, variants: pd.DataFrame, channels: str) -> Found:
    """Without flanks, as for doublets, the channel is left to `doublets`."""
    flank, positions = FLANKS[channels], variants["position"].to_numpy()
    bases = codes_at(sequence, positions[:, None] + np.arange(-flank - 1, flank))
    ref, alt = (pd.Categorical(variants[name].cat.set_categories(list(BASES))) for name in ("ref", "alt"))
    channel = np.zeros(len(bases), np.int16)
    if flank:
        channel[:] = _channel_table(channels)[(*(bases % len(BASES)).T, alt.codes)]
    channel[(bases == UNKNOWN).any(axis=1)] = BESIDE_UNKNOWN
    channel[(bases == OUTSIDE).any(axis=1)] = AT_THE_END
    return Found(bases[:, flank], bases[:, flank] == ref.codes, channel, positions, ref, alt)


def starts_pair(mutations: pd.DataFrame) -> np.ndarray:
    """Which substitutions are directly followed by another. They are sorted by sample and place."""
    return _gaps(mutations)[2:-1] == 1


def doublets(mutations: pd.DataFrame, skipped: Counter[str]) -> pd.DataFrame:
    """Sorted substitutions, joined into the adjacent pairs that have no third one near."""
    gaps = _gaps(mutations)
    apart, adjacent = gaps > _CLUSTER_BASES, gaps == 1
    first = np.flatnonzero(adjacent[2:-1] & apart[1:-2] & apart[3:])
    sieve = Sieve(len(mutations), skipped)
    sieve.kept[first] = sieve.kept[first + 1] = False
    sieve.drop(adjacent[1:-2] | adjacent[2:-1], "part of a cluster of three or more substitutions")
    sieve.drop(sieve.kept, "single-base substitution")
    ref, alt = (mutations[name].cat.codes.to_numpy()[[first, first + 1]] for name in ("ref", "alt"))
    pairs = [pd.Categorical.from_codes(len(BASES) * bases[0] + bases[1], pd.Index(_PAIRS)) for bases in (ref, alt)]
    return mutations.iloc[first].assign(ref=pairs[0], alt=pairs[1], channel=_channel_table("DBS78")[(*ref, *alt)])


def _gaps(mutations: pd.DataFrame) -> np.ndarray:
    """Item i + 1 is the distance from substitution i back to the one before it in its sample and chromosome."""
    sample, chromosome, position = (np.diff(mutations[name]) for name in ("sample", "chromosome", "position"))
    far = _CLUSTER_BASES + 1
    gaps = np.full(len(mutations) + 3, far)
    gaps[2:-2] = np.where((sample == 0) & (chromosome == 0), position, far)
    return gaps


@cache
def _channel_table(channels: str) -> np.ndarray:
    """The channel of each site's bases and then its new bases, on either strand."""
    changes = [site_and_change(label) for label in sorted(CHANNELS[channels])]
    table = np.zeros((len(BASES),) * len("".join(changes[0])), np.int16)
    for place, (site, new) in enumerate(changes):
        for bases in (site + new, reverse_complement(site) + reverse_complement(new)):
            table[tuple(map(BASES.index, bases))] = place
    return table
