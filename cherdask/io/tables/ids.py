"""When two spellings are one id."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd


def id_key(sample: str) -> str:
    """What two spellings of one id have in common. Punctuation counts: T-T and TT are different lines."""
    return unicodedata.normalize("NFKC", sample).casefold()


def id_keys(samples: Iterable[str]) -> set[str]:
    return {id_key(sample) for sample in set(samples)} - {""}


def distinct(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes into the distinct labels, where letter case does not count and the commonest spelling stands."""
    codes, spellings = pd.factorize(labels)
    counts = np.bincount(codes, minlength=len(spellings))
    merged, keys = pd.factorize(np.array([id_key(spelling) for spelling in spellings], object))
    best = np.empty(len(keys), object)
    for i in sorted(range(len(spellings)), key=lambda i: (-counts[i], spellings[i]), reverse=True):
        best[merged[i]] = spellings[i]
    return merged[codes], best
