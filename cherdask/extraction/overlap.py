"""Parting signatures that rise and fall together.

If no tumour has SBS13 without SBS2, the counts are fitted as well by SBS2 and a blend of the two, and priors that take
exposures to be independent prefer the blend. Taking one signature out of another never worsens the fit, so for such
pairs the convention here is the least overlap.
"""

import numpy as np

from cherdask.extraction.factorisation import Fit

# Signatures with a higher cosine are variants of one. The closest of COSMIC's common ones, SBS12 and 26, have 0.93.
_SAME = 0.95
# Pairs are parted fully above the higher correlation and in part between the two, so that no result hangs on a cut.
_UNRELATED, _RELATED = 0.1, 0.3
# Likewise for the share of each one's mutations that lie in tumours with the other.
_APART, _TOGETHER = 0.4, 0.6
# And for the share of the channels that a signature in effect has. A flat one would fit inside almost any other.
_PEAKED, _FLAT = 0.1, 0.2
_OVERDRAFT = 0.05  # the share of what is taken out that may fall below 0, as noise does
_AMOUNTS = np.linspace(0, 0.9, 91)
_REMNANT = 0.02  # of each channel stays


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def parted(fit: Fit) -> np.ndarray:
    """The fit's profiles. Of each related pair, one is taken out of the other, whichever way moves more mutations."""
    profiles, relation = fit.profiles.copy(), _relations(fit)
    relation[: fit.signatures.held] = 0
    amounts, sizes = np.zeros_like(relation), fit.shares.mean(axis=1, keepdims=True)
    stale = relation > 0
    while relation.any():
        for host, guest in np.argwhere(stale):
            amounts[host, guest] = _room(profiles[host], profiles[guest])
        moved = np.where(relation > 0, amounts * relation * sizes, -1)
        host, guest = np.unravel_index(moved.argmax(), moved.shape)
        rest = profiles[host] - amounts[host, guest] * relation[host, guest] * profiles[guest]
        rest = np.maximum(rest, _REMNANT * profiles[host])
        profiles[host] = rest / rest.sum()
        relation[host, guest] = relation[guest, host] = 0
        changed = np.arange(len(profiles)) == host
        stale = (changed[:, None] | changed) & (relation > 0)
    return profiles


def merged(profiles: np.ndarray, sizes: np.ndarray, held: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Variants of one signature are averaged, unless `held`. Returns the profiles, sizes and rows that are left."""
    profiles, sizes, rows = profiles.copy(), sizes.copy(), np.arange(len(sizes))
    while True:
        cosines = np.triu(unit_rows(profiles) @ unit_rows(profiles).T, 1)
        cosines[:, :held] = 0
        if cosines.max() < _SAME:
            return profiles, sizes, rows
        first, second = np.unravel_index(cosines.argmax(), cosines.shape)
        if first >= held:
            profiles[first] = np.average(profiles[[first, second]], axis=0, weights=sizes[[first, second]] + 1e-12)
        sizes[first] += sizes[second]
        profiles, sizes, rows = (np.delete(each, second, axis=0) for each in (profiles, sizes, rows))


def _relations(fit: Fit) -> np.ndarray:
    """Hosts × guests, from 0 to 1. For a guest with peaks, it is enough to be in the same tumours as the host."""
    inside = fit.shares @ fit.present.T / (fit.shares.sum(axis=1, keepdims=True) + 1e-9)
    together = np.interp(np.minimum(inside, inside.T), (_APART, _TOGETHER), (0, 1))
    peaked = np.interp(1 / (fit.profiles**2).sum(axis=1) / fit.cohort.channels, (_PEAKED, _FLAT), (1, 0))
    correlated = np.interp(_correlations(fit), (_UNRELATED, _RELATED), (0, 1))
    return np.maximum(correlated, together * peaked) * (1 - np.eye(fit.rank))


def _correlations(fit: Fit) -> np.ndarray:
    """Of the signatures' shares within groups, less two standard errors."""
    cohort = fit.cohort
    roots = np.zeros_like(fit.exposures.mean)
    roots[:, : cohort.tumours] = np.sqrt(fit.shares) * (fit.present > 0.5)
    means = cohort.group_sums(roots) / cohort.group_sums(np.ones(len(cohort.totals)))
    centred = (roots - means[:, cohort.groups]) * cohort.real[0]
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    freedom = max(cohort.tumours - means.shape[1], 1)
    return centred @ centred.T - 2 / np.sqrt(freedom)


def _room(host: np.ndarray, guest: np.ndarray) -> float:
    """How much of the guest the host can give up."""
    overdrafts = np.maximum(_AMOUNTS[:, None] * guest - host, 0).sum(axis=1)
    return _AMOUNTS[overdrafts <= _OVERDRAFT * _AMOUNTS].max()
