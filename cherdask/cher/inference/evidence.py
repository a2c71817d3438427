"""How strong each term of a model is, in bits."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from cherdask.cher.search.batches import run_scores, whole_models
from cherdask.cher.search.gathered import Gathered
from cherdask.cher.search.kernel_types import KINDS, LEAST_RESIDUAL, ONE_SIDED_BITS, SHARED
from cherdask.cher.search.tallies import Tally, prices
from cherdask.runtime.graph import concatenate

Arrays = dict[str, np.ndarray]

SEARCH_DISCOUNT = 5.0  # bits off every price, so that borderline terms are weighed too

_OWN_BITS = 4.0  # a term must save this much in its own drug, however many similar drugs chose it
_TOGETHER_BITS = 4.0


def weigh_runs(prepared: Gathered, seed: int, runs: range, span: range, tallies: Sequence[Sequence[Tally]]) -> Arrays:
    """One entry for each feature with some evidence on all samples, for each run and the drugs numbered `span`."""
    drugs = np.array(span)
    responses = np.vstack([run_scores(prepared, drugs, run, seed) for run in runs])
    feature_bits, split_bits = map(np.vstack, zip(*(prices(prepared, drugs, own) for own in tallies), strict=True))
    models = whole_models(prepared, responses, np.maximum(feature_bits - SEARCH_DISCOUNT, _OWN_BITS), split_bits)
    parts = []
    for k, (run, drug) in enumerate(product(runs, span)):
        terms = models.terms[k][models.terms[k] >= 0]
        found = weigh_terms(prepared, responses[k], terms, models.split[k], feature_bits[k], split_bits[k])
        parts.append(found | {"run": np.full_like(found["feature"], run), "drug": np.full_like(found["feature"], drug)})
    return concatenate(*parts)


def weigh_terms(
    prepared: Gathered,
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
    x = prepared.term_columns(feature, kind, splits)[measured]
    y = response[measured]
    freedom = len(y) - np.count_nonzero(prepared.samples.baseline[measured].any(axis=0))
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
