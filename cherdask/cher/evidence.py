"""How strong each term of a model is, in bits."""

import numpy as np

from cherdask.cher.kernel_types import INSIDE, KINDS, LEAST_RESIDUAL, ONE_SIDED_BITS, SHARED
from cherdask.cher.preparation import columns
from cherdask.runtime.tasks import Arrays

SEARCH_DISCOUNT = 5.0  # bits off every price, so that borderline terms are weighed too

_TOGETHER_BITS = 4.0


def term_columns(adjusted: np.ndarray, sides: np.ndarray, kind: np.ndarray, split: np.ndarray) -> np.ndarray:
    """(sample, term) values: each term's column of `adjusted`, and 0 on the side where it does not act."""
    acts = np.ones(adjusted.shape, bool)
    sided = kind != SHARED
    acts[:, sided] = (kind[sided] == INSIDE) == sides[split[sided]].T
    return adjusted * acts


def weigh_terms(
    prepared: Arrays,
    response: np.ndarray,
    terms: np.ndarray,
    split: int,
    feature_bits: np.ndarray,
    split_bits: np.ndarray,
) -> Arrays:
    """A term's evidence is the bits that it saves beyond its price, given the stronger terms.

    Terms are dropped one by one, weakest first. None is rated above a term that outlasts it, except that terms
    which are strong only together keep their joint rating less a margin, since noise also fits best in company.
    A feature with several terms keeps its strongest.
    """
    feature, kind = np.divmod(terms, KINDS)
    measured = ~np.isnan(response)
    splits = np.where(kind == SHARED, -1, split)
    x = term_columns(columns(prepared, feature), prepared["sides"], kind, splits)[measured]
    y = response[measured]
    freedom = len(y) - np.count_nonzero(prepared["baseline"][measured].any(axis=0))
    inverse = np.linalg.inv(x.T @ x)
    coefficients = inverse @ (x.T @ y)
    rss = max(np.sum((y - x @ coefficients) ** 2), LEAST_RESIDUAL * y @ y)
    dropped, savings = [], []
    left = np.ones(len(terms), bool)
    while left.any():
        sided = (kind != SHARED)[left]
        side_bits = ONE_SIDED_BITS + (split_bits[split] if sided.sum() == 1 else 0)
        worth = coefficients[left] ** 2 / inverse.diagonal()[left]
        net = (freedom - left.sum()) / 2 * np.log2(1 + worth / rss) - feature_bits[feature[left]] - sided * side_bits
        weakest = np.flatnonzero(left)[net.argmin()]
        dropped.append(weakest)
        savings.append(net.min())
        rss += worth[net.argmin()]
        pivot = inverse[weakest] / inverse[weakest, weakest]
        coefficients -= pivot * coefficients[weakest]
        inverse -= np.outer(pivot, inverse[weakest])
        left[weakest] = False
    alone = np.minimum.accumulate(savings[::-1])[::-1]
    evidence = np.empty(len(terms))
    evidence[dropped] = np.maximum(alone, np.maximum.accumulate(savings) - _TOGETHER_BITS)
    order = np.argsort(-evidence, kind="stable")
    kept = order[np.unique(feature[order], return_index=True)[1]]
    kept = kept[evidence[kept] >= -SEARCH_DISCOUNT]
    return {"feature": feature[kept], "kind": kind[kept], "split": splits[kept], "evidence": evidence[kept]}
