"""Non-negative matrix factorisation of the same counts, as a yardstick."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from cherdask.runtime.graph import batch, batch_size, compute, gather, share, spans
from cherdask.runtime.seeds import generator
from cherdask.runtime.tasks import Arrays
from cherdask.starkmeans.assess.weights import cosines
from cherdask.starkmeans.partitions import adjusted_rand_index
from cherdask.starkmeans.points import unit_rows

_RESTARTS, _ITERATIONS = 20, 3000
_SECONDS_PER_ITERATION, _SECONDS_PER_CELL = 8e-5, 1e-8


@dataclass(frozen=True)
class Factorisation:
    nmf: list[str]
    nmf_signature: np.ndarray
    nmf_exposure: np.ndarray
    nmf_cosine: np.ndarray
    nmf_stability: np.ndarray
    nmf_ari: float
    nmf_mass: np.ndarray
    nmf_cluster_cosine: np.ndarray


def factorise(counts: np.ndarray, rank: int, seed: int) -> Arrays:
    """The restarts' `signatures` (each summing to 1), `exposures` and `divergence`, best restart first."""
    data = share("groups", {"counts": counts})
    size = batch_size(_ITERATIONS * (_SECONDS_PER_ITERATION + _SECONDS_PER_CELL * counts.size))
    parts = [batch("nmf", _restarts, data, rank, seed, span) for span in spans(range(_RESTARTS), size)]
    (joined,) = compute("NMF", gather(parts))
    order = np.argsort(joined["divergence"], kind="stable")
    return {name: values[order] for name, values in joined.items()}


def matched_cosines(signatures: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Each signature's cosine with its partner, once the two sets are paired one to one."""
    similarity = unit_rows(signatures.T) @ unit_rows(other.T).T
    return similarity[linear_sum_assignment(similarity, maximize=True)]


def leading_signatures(signatures: np.ndarray, exposures: np.ndarray) -> np.ndarray:
    """A partition: each channel goes to the signature that gives it most, all groups counting alike."""
    shares = exposures / exposures.sum(axis=1, keepdims=True)
    return (signatures * shares.sum(axis=0)).argmax(axis=1)


def nmf_comparison(counts: np.ndarray, clusters: np.ndarray, seed: int) -> Factorisation:
    """NMF with as many signatures as `clusters` (channels × clusters) has columns."""
    fits = factorise(counts, clusters.shape[1], seed)
    (best, *others), exposures = fits["signatures"], fits["exposures"][0]
    leading = [leading_signatures(*fit) for fit in zip(fits["signatures"], fits["exposures"], strict=True)]
    found = {
        "nmf": [f"N{number}" for number in range(best.shape[1])],
        "nmf_signature": best,
        "nmf_exposure": exposures,
        "nmf_cosine": cosines(counts.T, exposures @ best.T),
        "nmf_stability": np.mean([matched_cosines(best, other) for other in others], axis=0),
        "nmf_ari": np.mean([adjusted_rand_index(leading[0], other) for other in leading[1:]]),
        "nmf_mass": best.T @ (clusters > 0),
        "nmf_cluster_cosine": unit_rows(best.T) @ unit_rows(clusters.T).T,
    }
    return Factorisation(**found)


def _restarts(data: Arrays, rank: int, seed: int, span: range) -> Arrays:
    fits = [_restart(data["counts"], rank, seed, restart) for restart in span]
    return {name: np.array([fit[name] for fit in fits]) for name in fits[0]}


def _restart(counts: np.ndarray, rank: int, seed: int, restart: int) -> Arrays:
    from sklearn.decomposition import NMF

    # Kullback-Leibler loss is the Poisson likelihood. With no tolerance, all restarts get the same effort.
    model = NMF(
        rank,
        init="random",
        solver="mu",
        beta_loss="kullback-leibler",
        tol=0,
        max_iter=_ITERATIONS,
        random_state=int(generator(seed, "nmf", restart).integers(2**31)),
    )
    signatures = model.fit_transform(counts)
    sums = np.maximum(signatures.sum(axis=0), np.finfo(float).tiny)
    exposures = model.components_.T * sums
    order = np.argsort(-exposures.sum(axis=0), kind="stable")
    return {
        "signatures": (signatures / sums)[:, order],
        "exposures": exposures[:, order],
        "divergence": np.array(model.reconstruction_err_),
    }
