"""What else could explain a candidate term: its stand-ins, and the odds that it is the wrong feature.

Permutations show how often noise passes for a marker. They cannot show how often a real effect is credited to
a gene that merely correlates with the one behind it, so those odds are worked out from the likelihoods.
"""

import numpy as np

from cherdask.cher.inference.evidence import Arrays
from cherdask.cher.search.gathered import Gathered
from cherdask.cher.search.kernel_types import KINDS
from cherdask.cher.search.tallies import Tally, prices
from cherdask.runtime.graph import concatenate

DRUGS_PER_BATCH = 8
MOST_STAND_INS = 10

_CLOSE = 0.7  # a feature this correlated is always a stand-in
_RELATED = 0.4  # and one this correlated is, if it would serve nearly as well
_NEARLY_BITS = 3.0
_FEW_SAMPLES = 18
_SETTLED_BITS = 4.0  # evidence with which a term stays in the model while a stronger one is challenged
_CERTAIN_BITS = 10.0  # evidence with which a term stands for all its related features together


def rivals(span: range, prepared: Gathered, candidates: Arrays, *tallies: Tally) -> Arrays:
    """For each candidate of the drugs in `span`: its odds, and its stand-ins, closest first, padded with -1."""
    terms = [{name: values[candidates["drug"] == drug] for name, values in candidates.items()} for drug in span]
    probes = [_probes(prepared, drug, mine) for drug, mine in zip(span, terms, strict=True)]
    vectors, masks = (np.vstack(parts, dtype=np.float32) for parts in zip(*probes, strict=True))
    products = np.ascontiguousarray(prepared.times_samples(vectors.T).T)
    squares = np.hstack([masks @ tile**2 for tile in prepared.tiles])[:, : products.shape[1]]
    by_drug = zip(
        terms,
        probes,
        np.split(products, np.cumsum([len(own) for own, _ in probes])[:-1]),
        np.split(squares, len(span)),
        prices(prepared, np.array(span), tallies)[0],
        strict=True,
    )
    return concatenate(*(_challenge(*drug) for drug in by_drug))


def _probes(prepared: Gathered, drug: int, terms: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """The terms' columns and the response, on all measured samples and then on each side of the drug's split."""
    measured = ~np.isnan(prepared.responses.scores[drug])
    split = terms["split"].max(initial=-1)
    sides = [side[split] if split >= 0 else False for side in (prepared.sides, prepared.rests)]
    masks = np.array([measured, *(measured & side for side in sides)])
    values = prepared.term_columns(terms["feature"], terms["kind"], terms["split"])
    vectors = np.vstack([values.T, np.nan_to_num(prepared.responses.scores[drug])])
    return np.vstack([vectors * mask for mask in masks]), masks


def _challenge(
    terms: Arrays, probes: tuple[np.ndarray, np.ndarray], products: np.ndarray, squares: np.ndarray, bits: np.ndarray
) -> Arrays:
    """Put every feature in each term's place, on the same samples and beside the same other terms."""
    count, samples = len(terms["feature"]), probes[1][0].sum()
    vectors = probes[0][: count + 1]
    gram = vectors @ vectors.T
    by_kind = np.split(products, KINDS), squares
    acting = probes[1].sum(axis=1)
    odds = np.empty(count)
    stand_in, correlation = np.full((count, MOST_STAND_INS), -1), np.full((count, MOST_STAND_INS), np.nan)
    for term, (feature, kind, evidence) in enumerate(
        zip(terms["feature"], terms["kind"], terms["evidence"], strict=True)
    ):
        product, square = by_kind[0][kind], np.maximum(by_kind[1][kind], 1e-3)
        others = np.flatnonzero((np.arange(count) < term) | (terms["evidence"] > _SETTLED_BITS))
        # On a few samples, the best of thousands of features can mimic several true ones at once, which no single
        # rival's likelihood shows. So likelihoods and correlations count for less there.
        trust = 1 / (1 + (_FEW_SAMPLES / acting[kind]) ** 2)
        net = trust * _bits_saved(gram, others[others != term], product, square, samples) - bits
        lead = net - net[feature]
        r = np.clip(product[term] / np.sqrt(square * gram[term, term]), -1, 1).round(4)
        standing = (np.abs(r) >= _CLOSE) | ((np.abs(r) >= _RELATED) & (lead >= -_NEARLY_BITS))
        rival = np.abs(r) * np.sqrt(trust) < (_RELATED if evidence >= _CERTAIN_BITS else _CLOSE)
        rival[feature] = False
        odds[term] = np.exp2(np.minimum(lead[rival], 30)).sum()
        standing[feature] = False
        closest = np.flatnonzero(standing)[np.argsort(-np.abs(r[standing]), kind="stable")][:MOST_STAND_INS]
        stand_in[term, : len(closest)], correlation[term, : len(closest)] = closest, r[closest]
    return {"odds": odds, "stand_in": stand_in, "stand_in_correlation": correlation}


def _bits_saved(
    gram: np.ndarray, others: np.ndarray, product: np.ndarray, square: np.ndarray, samples: int
) -> np.ndarray:
    """By each feature, on top of the `others`. The last row of `gram` and of `product` is the response's."""
    whiten = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(others, others)]))
    explained, overlap = whiten @ gram[others, -1], whiten.astype(np.float32) @ product[others]
    left = np.maximum(square - np.einsum("ij,ij->j", overlap, overlap), 0.05 * square)
    rss = max(gram[-1, -1] - explained @ explained, 1e-6 * gram[-1, -1])
    share = (product[-1] - explained.astype(np.float32) @ overlap) ** 2 / left / rss
    return -samples / 2 * np.log2(np.maximum(1 - share, 1e-6))
