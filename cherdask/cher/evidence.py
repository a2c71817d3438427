"""How strong each term is: its evidence in bits, and the q-value that permutations give that evidence."""

import numpy as np

from cherdask.cher.kernel import INSIDE, KINDS, LEAST_RESIDUAL, ONE_SIDED_BITS, SHARED
from cherdask.cher.preparation import columns
from cherdask.runtime.graph import Arrays

SEARCH_DISCOUNT = 5.0  # bits off every price, so that borderline terms are weighed too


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
    """A term's evidence is the surcharge on all prices, in bits, at which it drops out of the model.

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
    evidence, surcharge = np.empty(len(terms)), -np.inf
    left = np.ones(len(terms), bool)
    while left.any():
        sided = (kind != SHARED)[left]
        side_bits = ONE_SIDED_BITS + (split_bits[split] if sided.sum() == 1 else 0)
        worth = coefficients[left] ** 2 / inverse.diagonal()[left]
        net = (
            (freedom - left.sum()) / 2 * np.log2(1 + worth / rss)
            - feature_bits[feature[left]]
            - sided * side_bits
        )
        weakest = np.flatnonzero(left)[net.argmin()]
        evidence[weakest] = surcharge = max(surcharge, net.min())
        rss += worth[net.argmin()]
        pivot = inverse[weakest] / inverse[weakest, weakest]
        coefficients -= pivot * coefficients[weakest]
        inverse -= np.outer(pivot, inverse[weakest])
        left[weakest] = False
    order = np.argsort(-evidence, kind="stable")
    kept = order[np.unique(feature[order], return_index=True)[1]]
    kept = kept[evidence[kept] >= -SEARCH_DISCOUNT]
    return {"feature": feature[kept], "kind": kind[kept], "split": splits[kept], "evidence": evidence[kept]}


def q_values(real: np.ndarray, null: np.ndarray, null_run: np.ndarray, permutations: int) -> np.ndarray:
    """For each real evidence, the least estimated false discovery rate of any cut that keeps it.

    Similar drugs make false terms come in clumps, which counting alone would take for many findings. So if a
    permuted run matches the best real term, no q-value is below the chance of such a match.
    """
    if not len(real):
        return np.empty(0)
    # Rounding keeps a permutation that changes nothing tied with the real run.
    real, null = real.round(8), null.round(8)
    cuts = np.sort(real)
    false = len(null) - np.searchsorted(np.sort(null), cuts)
    found = len(cuts) - np.searchsorted(cuts, cuts)
    rates = np.minimum.accumulate((1 + false) / (permutations * found))
    rivals = len(np.unique(null_run[null >= cuts[-1]]))
    floor = (1 + rivals) / (1 + permutations) if rivals else 0
    return np.clip(rates[np.searchsorted(cuts, real)], floor, 1)
