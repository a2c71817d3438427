"""What most restarts agree on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, ndtri

from cherdask.extraction.overlap import unit_rows
from cherdask.runtime.sequential import beats

FOLDS = 5  # Each restart leaves out one of this many parts of the tumours.
MATCH = 0.9  # the cosine from which two profiles count as one signature
STABLE_SHARE, STABLE_AGREEMENT = 0.8, 0.95

_ROUGH_MATCH = 0.82  # Two profiles that each match a third have about this cosine, or more.
_LUCK = 0.05  # 4 of 5 restarts often find a signature that only half of all would; 5 of 5, or 12 of 15, seldom do.
_DOUBTFUL_SHARE = 0.25
_RESOLUTION = 2e-3  # of the mean channel. The prior's grid ends there, so smaller weights cannot be told from 0.


@dataclass(frozen=True)
class Candidates:
    """The free signatures of some restarts, a row for each."""

    restart: np.ndarray
    profiles: np.ndarray
    root_errors: np.ndarray  # the posterior's, of the profiles' square roots
    sizes: np.ndarray  # the mean share of a tumour's mutations
    supported: np.ndarray  # by the evidence, and not just one tumour's, or added to reach a given rank
    done: np.ndarray  # the restarts' numbers, with those that found nothing


@dataclass(frozen=True)
class Consensus:
    """A row for each signature, the largest first."""

    profiles: np.ndarray
    low: np.ndarray
    high: np.ndarray
    share: np.ndarray  # of restarts that found it
    agreement: np.ndarray  # the mean cosine of their profiles with it
    restarts: int
    clear: bool  # Each candidate is surely found by most restarts, or surely not.
    doubtful: np.ndarray  # the profiles of candidates left out, though a quarter of the restarts found them

    @property
    def stable(self) -> np.ndarray:
        by_luck = bdtrc(np.rint(self.share * self.restarts) - 1, self.restarts, 0.5)
        return (self.share >= STABLE_SHARE) & (by_luck < _LUCK) & (self.agreement >= STABLE_AGREEMENT)


def consensus_of(candidates: Candidates, rank: int | None, least: int) -> Consensus:
    """The signatures that half the restarts found, and the `least` commonest in any case; or the `rank` commonest."""
    restarts = len(candidates.done)
    clusters = sorted(_clusters(candidates), key=lambda members: (-candidates.supported[members].sum(), -len(members)))
    found = np.array([candidates.supported[members].sum() for members in clusters], int)
    count = rank or max(least, int((2 * found >= restarts).sum()))
    kept = sorted(clusters[:count], key=lambda members: -candidates.sizes[members].mean())
    versions, channels = [candidates.profiles[members] for members in kept], candidates.profiles.shape[1]
    means = np.reshape([each.mean(axis=0) for each in versions], (-1, channels))
    errors = np.reshape([_root_error(candidates, members) for members in kept], means.shape) * ndtri(0.95)
    doubtful = clusters[count : int((found >= _DOUBTFUL_SHARE * restarts).sum())]
    return Consensus(
        profiles=means,
        low=np.maximum(np.sqrt(means) - errors, 0) ** 2,
        high=np.minimum(np.sqrt(means) + errors, 1) ** 2,
        share=np.array([candidates.supported[members].sum() / restarts for members in kept]),
        agreement=np.array([(unit_rows(each) @ unit_rows(each.mean(axis=0))).mean() for each in versions]),
        restarts=restarts,
        clear=all(beats(max(times, restarts - times), 0, min(times, restarts - times)) for times in found),
        doubtful=np.reshape([candidates.profiles[members].mean(axis=0) for members in doubtful], (-1, channels)),
    )


def _clusters(candidates: Candidates) -> list[np.ndarray]:
    """Rows that match their mean, at most one from each restart. The densest clusters choose first."""
    units, restart = unit_rows(candidates.profiles), candidates.restart
    starts = np.flatnonzero(np.diff(restart, prepend=-1))
    free, clusters = np.ones(len(units), bool), []

    def density(row: int) -> float:
        return np.maximum(np.maximum.reduceat(units @ units[row] * free, starts) - _ROUGH_MATCH, 0).sum()

    densities = np.array([density(row) for row in range(len(units))])
    while free.any():
        # Densities only fall as rows are taken, so only the leader's needs bringing up to date.
        seed = int(np.where(free, densities, -1).argmax())
        if (now := density(seed)) < densities[seed]:
            densities[seed] = now
            continue
        centre = units[seed]
        for bar in (_ROUGH_MATCH, MATCH, MATCH):
            cosines = np.where(free, units @ centre, -1)
            nearest = np.lexsort((-cosines, restart))[starts]
            members = nearest[cosines[nearest] >= min(bar, cosines.max())]
            centre = unit_rows(candidates.profiles[members].mean(axis=0))
        free[members] = False
        clusters.append(members)
    return clusters


def _root_error(candidates: Candidates, members: np.ndarray) -> np.ndarray:
    """The standard error of each channel's square root.

    The jackknife over folds misses what all restarts take from the prior, and the posterior how exposures and
    signatures can trade off. So the two are added.
    """
    roots = np.sqrt(candidates.profiles[members])
    jackknife = (FOLDS - 1) * roots.var(axis=0, ddof=int(len(members) > 1))
    return np.sqrt(jackknife + np.median(candidates.root_errors[members], axis=0) ** 2 + _RESOLUTION / roots.shape[1])
