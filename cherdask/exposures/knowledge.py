"""What is expected of a tumour before any other is seen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Signatures are known by COSMIC's names, and others are treated alike. These are coarse tiers of common knowledge,
# which a cohort soon overrules: the clock-like signatures, which nearly all tumours have; those of many cancers;
# and, mostly from SBS45 on, possible artefacts and what was only found in special cohorts.
_CLOCK_LIKE, _CLOCK_LIKE_RATE = {"SBS1", "SBS5", "ID1", "ID2"}, 0.9
_WIDESPREAD = {*(f"SBS{n}" for n in (2, 13, "17a", "17b", 18, 40, "40a")), "DBS2", "DBS4", "ID5", "ID8"}
_WIDESPREAD_RATE = 0.2
_SELDOM_SEEN, _SELDOM_FACTOR = re.compile(r"SBS(10[cd]|27|43|4[5-9]|[5-9]\d|\d{3})[a-z]?"), 0.1
# How many of the rest a tumour is expected to have, however many are offered.
_OTHERS_PRESENT, _MOST_RATE = 1.0, 0.4
_ALL_PRESENT = 3.0
_UNKNOWN_RATE = 0.01
# A signature's usual share runs from the first, if it has one peak, to the second, if it is flat. A small part of a
# flat one could not be detected, so to expect it would make "present" meaningless.
_PEAKED_SHARE, _FLAT_SHARE = 0.06, 0.45
_UNKNOWN_SHARE = 0.15
_DISPERSION = 0.02


@dataclass(frozen=True)
class Knowledge:
    rates: np.ndarray  # (group, component): the chance of being present; 0 where it is not allowed
    centres: np.ndarray  # (component + trait): of the log share, and of each trait
    clock_like: np.ndarray  # (component): believed at any size


def general_knowledge(names: Sequence[str], profiles: np.ndarray, allowed: np.ndarray) -> Knowledge:
    """`profiles` is (signature, channel), and `allowed` is (group, signature)."""
    named = np.array([_CLOCK_LIKE_RATE * (n in _CLOCK_LIKE) + _WIDESPREAD_RATE * (n in _WIDESPREAD) for n in names])
    weights = allowed * np.array([_SELDOM_FACTOR if _SELDOM_SEEN.fullmatch(name) else 1 for name in names])
    expected = np.maximum(_OTHERS_PRESENT, _ALL_PRESENT - (allowed * named).sum(axis=1, keepdims=True))
    each = expected / np.maximum((weights * (named == 0)).sum(axis=1, keepdims=True), _SELDOM_FACTOR)
    rates = allowed * np.maximum(named, np.minimum(_MOST_RATE, each * weights))
    evenness = 1 / (profiles.shape[1] * (profiles**2).sum(axis=1))
    shares = _PEAKED_SHARE + (_FLAT_SHARE - _PEAKED_SHARE) * evenness
    centres = np.log([*shares, _UNKNOWN_SHARE, 1, _DISPERSION])
    rates = np.column_stack([rates, np.full(len(rates), _UNKNOWN_RATE)])
    return Knowledge(rates, centres, np.append(named == _CLOCK_LIKE_RATE, False))
