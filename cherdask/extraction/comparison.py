"""Each signature as a known one, one that others match as well, a mixture of a few, or new."""

from dataclasses import dataclass

import numpy as np

from cherdask.extraction.consensus import MATCH
from cherdask.extraction.overlap import unit_rows

KNOWN, AMBIGUOUS, MIXTURE, NEW = "known", "ambiguous", "mixture", "new"
MOST_PARTS = 3
# A few of many known signatures can imitate most profiles at 0.9, so a mixture is held to more than a single match.
CLOSE_MATCH = 0.95

_LEAST_GAIN = 0.015  # in the cosine, for each part
_LEAST_PART = 0.2  # of a split signature. Less only touches up a near match.
_BEAM = 20


@dataclass(frozen=True)
class Match:
    verdict: str
    cosines: np.ndarray  # with each reference signature
    weights: np.ndarray  # of each in the best mixture, summing to 1
    mixture_cosine: float
    needed: float  # for the mixture to count
    chance: float  # the share of reference signatures that as many of the others imitate as well
    rival: np.ndarray  # the weights in the best mixture without the nearest reference signature
    rival_cosine: float


def matches(profiles: np.ndarray, agreement: np.ndarray, reference: np.ndarray) -> list[Match]:
    """Both sets are signatures × channels. A profile on which restarts agree less may lie further from its mixture."""
    units, lengths = unit_rows(reference), np.linalg.norm(reference, axis=1)
    gram = units @ units.T
    imitations = np.array([_mixtures(gram, row, barred=own)[0] for own, row in enumerate(gram)])
    found = []
    for cosines, agreed in zip(unit_rows(profiles) @ units.T, agreement, strict=True):
        fits, weights = _mixtures(gram, cosines)
        extra = int((fits - _LEAST_GAIN * np.arange(MOST_PARTS)).argmax())
        needed = _needed(agreed)
        mixed = extra and fits[0] < CLOSE_MATCH and fits[extra] >= needed
        rival_fits, rivals = _mixtures(gram, cosines, barred=int(cosines.argmax()))
        single = KNOWN if _told_apart(fits[-1], rival_fits[-1], agreed) else AMBIGUOUS
        verdict = MIXTURE if mixed else single if fits[0] >= MATCH else NEW
        best, rival = _in_mutations(weights[extra], lengths), _in_mutations(rivals[-1], lengths)
        chance = (imitations[:, extra] >= fits[extra]).mean()
        found.append(Match(verdict, cosines, best, fits[extra], needed, chance, rival, rival_fits[-1]))
    return found


def splits(profiles: np.ndarray, agreement: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Signatures × reference: the weights of the two signatures that make up a reference one which neither matches."""
    units, lengths = unit_rows(profiles), np.linalg.norm(profiles, axis=1)
    gram, found = units @ units.T, np.zeros((len(profiles), len(reference)))
    for number, cosines in enumerate(unit_rows(reference) @ units.T):
        (alone, together, *_), weights = _mixtures(gram, cosines)
        parts = _in_mutations(weights[1], lengths)
        if alone < MATCH and together >= _needed(agreement.mean()) and parts.max() <= 1 - _LEAST_PART:
            found[:, number] = parts
    return found


def _told_apart(with_it: float, without_it: float, agreement: float) -> bool:
    """Whether a reference signature is needed, from the cosines of the best mixtures with and without it.

    It must gain more than the restarts differ by, and more than the misfit that is left, which no reference explains.
    """
    return without_it < MATCH or with_it - without_it > 1 - min(agreement, with_it)


def _in_mutations(weights: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Weights of unit vectors as shares of the mutations."""
    mutations = weights / lengths
    return mutations / (mutations.sum() or 1)


def _needed(agreement: float) -> float:
    return max(MATCH, CLOSE_MATCH - (1 - agreement))


def _mixtures(gram: np.ndarray, cosines: np.ndarray, barred: int = -1) -> tuple[np.ndarray, np.ndarray]:
    """For 1, 2, ... parts at most, the best cosine of a positive mixture and its weights, by a beam search."""
    allowed = np.flatnonzero(np.arange(len(gram)) != barred)
    fits, weights = np.zeros(MOST_PARTS), np.zeros((MOST_PARTS, len(gram)))
    beam = np.empty((1, 0), int)
    for extra in range(MOST_PARTS):
        sets = np.column_stack([beam.repeat(len(allowed), axis=0), np.tile(allowed, len(beam))])
        sets = np.unique(np.sort(sets, axis=1), axis=0)
        sets = sets[np.diff(sets, axis=1).all(axis=1)]
        grams = gram[sets[:, :, None], sets[:, None]] + 1e-9 * np.eye(extra + 1)
        solved = np.linalg.solve(grams, cosines[sets][..., None])[..., 0]
        squares = (solved * cosines[sets]).sum(axis=1) * (solved > 0).all(axis=1)
        best = np.argsort(-squares, kind="stable")[:_BEAM]
        beam = sets[best]
        if len(best) and squares[best[0]] > fits[extra] ** 2:
            fits[extra:], weights[extra:] = np.sqrt(squares[best[0]]), 0
            weights[extra:, beam[0]] = solved[best[0]]
    return fits, weights
