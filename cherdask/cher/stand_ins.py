"""Features that the data cannot well tell from a reported one."""

import numpy as np

from cherdask.cher.evidence import term_columns
from cherdask.cher.preparation import blocks, columns
from cherdask.runtime.graph import Arrays

MOST_STAND_INS = 10

_CLOSE = 0.7  # a feature this correlated is always a stand-in
_RELATED = 0.4  # and one this correlated is, if it would serve nearly as well
_NEARLY_BITS = 3.0


def stand_ins(prepared: Arrays, span: range, reported: Arrays) -> Arrays:
    """For each reported term of the drugs in `span`: its stand-ins, closest first, padded with -1.

    Correlations are within contexts, over the samples that have the drug's response and where the term acts.
    """
    mine = (reported["drug"] >= span.start) & (reported["drug"] < span.stop)
    drug, feature, kind, split = (reported[name][mine] for name in ("drug", "feature", "kind", "split"))
    found = np.full((len(drug), MOST_STAND_INS), -1)
    correlation = np.full(found.shape, np.nan)
    acts = term_columns(~np.isnan(prepared["scores"][drug].T), prepared["sides"], kind, split)
    values = columns(prepared, feature) * acts
    related = _roughly_related(prepared, values, acts)
    for term in range(len(drug)):
        others = related[term][related[term] != feature[term]]
        candidates = columns(prepared, others) * acts[:, [term]]
        lengths = np.linalg.norm(candidates, axis=0) * np.linalg.norm(values[:, term])
        r = (np.einsum("i,ij->j", values[:, term], candidates) / lengths).round(9)
        rest = values[:, (drug == drug[term]) & (np.arange(len(drug)) != term)]
        bits = _bits_saved(
            prepared["scores"][drug[term]], rest, np.column_stack([values[:, term], candidates])
        )
        kept = (np.abs(r) >= _CLOSE) | ((np.abs(r) >= _RELATED) & (bits[1:] >= bits[0] - _NEARLY_BITS))
        closest = np.flatnonzero(kept)[np.argsort(-np.abs(r[kept]), kind="stable")][:MOST_STAND_INS]
        found[term, : len(closest)], correlation[term, : len(closest)] = others[closest], r[closest]
    return {"feature": found, "correlation": correlation}


def _roughly_related(prepared: Arrays, values: np.ndarray, acts: np.ndarray) -> list[np.ndarray]:
    """A float32 shortlist, a little wider than needed, since its last digits depend on the batch."""
    unit, mask = (values / np.linalg.norm(values, axis=0)).astype(np.float32).T, acts.astype(np.float32).T
    related = np.empty((values.shape[1], len(prepared["scale"])), bool)
    for place, block in blocks(prepared):
        related[:, place] = (unit @ block) ** 2 > (_RELATED - 0.01) ** 2 * (mask @ block**2) + 1e-6
    return [np.flatnonzero(row) for row in related]


def _bits_saved(response: np.ndarray, rest: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """By each candidate, on top of the `rest` of the model."""
    both = np.column_stack([np.nan_to_num(response), candidates])
    basis = np.linalg.qr(rest)[0]
    both -= basis @ (basis.T @ both)
    both /= np.maximum(np.linalg.norm(both, axis=0), 1e-9)
    unexplained = np.maximum(1 - (both[:, 0] @ both[:, 1:]) ** 2, 1e-12)
    return -np.count_nonzero(~np.isnan(response)) / 2 * np.log2(unexplained)
