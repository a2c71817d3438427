"""What the features say of the samples themselves: which are one line twice, and which column is their tissue."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cherdask.cher.cohort.sketch import Sketch
from cherdask.cher.settings import MIN_STRATUM

_TISSUE_NAMES = ("tissue", "lineage", "(cancer|tumou?r).?type", "primary.?(site|disease)|site.?primary", "^organ$")
_LEAST_EXPLAINED = 0.05  # of the features' variance; tissue explains 15 to 30% of expression in cell line panels
_LEAST_COSINE = 0.75  # within contexts; one pair of GDSC's 988 lines passes it, and one of CCLE's
_MOST_COSINE = 0.95  # so that a single shared feature is never proof
_FALSE_PAIRS = 0.01  # expected in a screen
_ROWS_AT_ONCE = 512


def tissue_column(annotations: pd.DataFrame, sketches: Sequence[Sketch]) -> str | None:
    """The column that is named like a tissue, or else the one whose levels differ most in the features, if much."""
    usable = [name for name, values in annotations.items() if _could_be_context(values)]
    for pattern in _TISSUE_NAMES:
        if named := [str(name) for name in usable if re.search(pattern, str(name), re.IGNORECASE)]:
            return min(named, key=len)
    sums = np.hstack([sketch.sums for sketch in sketches])
    explained = {str(name): _explained(sums, pd.factorize(annotations[name])[0]) for name in usable}
    best = max(explained, key=explained.__getitem__, default=None)
    return best if best is not None and explained[best] >= _LEAST_EXPLAINED else None


def duplicate_pairs(sketches: Sequence[Sketch], response: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """(pair, 2) samples that are too alike for chance, in their features and their responses together."""
    parts = [_centred(np.where(each.measured[:, None] > 0, each.sums, np.nan), strata) for each in sketches]
    features, responses = unit_rows(np.hstack(parts)), unit_rows(_standardised(_centred(response, strata)))
    pairs, cosines = [], []
    for start, cosine in cosines_onwards(features):
        pairs.append(start + np.argwhere(cosine >= _LEAST_COSINE))
        cosines.append(cosine[cosine >= _LEAST_COSINE])
    one, other = np.concatenate(pairs).T
    squares, fourths = (sum(getattr(each, name) for each in sketches) for name in ("squares", "fourths"))
    rests_on = np.minimum(squares**2 / np.maximum(fourths, 1e-30), effective_dimensions(features))
    evidence = _surprise(np.concatenate(cosines), np.minimum(rests_on[one], rests_on[other]))
    needed, dimensions = np.log(len(strata) ** 2 / 2 / _FALSE_PAIRS), effective_dimensions(responses)
    likely = evidence + _surprise(np.array(1.0), dimensions) > needed
    one, other, evidence = one[likely], other[likely], evidence[likely]
    agreement = np.array([responses[a] @ responses[b] for a, b in zip(one, other, strict=True)])
    return np.column_stack([one, other])[evidence + _surprise(agreement, dimensions) > needed]


def cosines_onwards(rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each pair of unit rows once: a start, and the cosines of a few rows from there with all that follow them."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        yield start, np.triu(rows[start : start + _ROWS_AT_ONCE] @ rows[start:].T, 1)


def _surprise(cosine: np.ndarray, dimensions: np.ndarray | float) -> np.ndarray:
    """Minus the log chance of such a cosine between unrelated samples."""
    return -np.maximum(dimensions - 1, 0) / 2 * np.log1p(-(np.clip(cosine, 0, _MOST_COSINE) ** 2))


def effective_dimensions(rows: np.ndarray) -> float:
    """In effect, from how far the cosines of most pairs spread. Duplicates are too few to move that."""
    some = rows[:: max(len(rows) // _ROWS_AT_ONCE, 1)]
    cosines = np.abs((some @ some.T)[np.triu_indices(len(some), 1)])
    return min(float(1.645 / max(np.quantile(cosines, 0.9), 1e-3)) ** 2, rows.shape[1])


def _could_be_context(values: pd.Series) -> bool:
    sizes = values[values != ""].value_counts()
    sizes = sizes[sizes >= MIN_STRATUM]
    return 2 <= len(sizes) <= len(values) / 5 and sizes.sum() > len(values) / 2


def _explained(values: np.ndarray, levels: np.ndarray) -> float:
    """The adjusted R²."""
    left = np.square(_centred(values, levels)).sum() / (len(levels) - levels.max() - 1)
    return float(1 - left / max(values.var(axis=0, ddof=1).sum(), 1e-30))


def _centred(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    frame = pd.DataFrame(values, dtype=np.float32)
    return np.nan_to_num((frame - frame.groupby(strata).transform("mean")).to_numpy())


def _standardised(centred: np.ndarray) -> np.ndarray:
    return centred / np.maximum(centred.std(axis=0), 1e-30)


def unit_rows(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-30)
