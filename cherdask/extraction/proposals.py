"""Candidates for new signatures: what several tumours have left over in common."""

import numpy as np

from cherdask.extraction.factorisation import Fit

_STARTS, _ITERATIONS = 6, 6
# In standard errors: the most that one cell counts for, and the least that shows a tumour to lean a direction's way.
_MOST_RESIDUAL, _LEANING = 5, 1.5
_MOST_EXCESS = 100  # so that one wild tumour does not get all the starts
_BACKGROUND = 0.2  # of the leaning tumours' own spectrum, so that no channel of a candidate starts at 0


class Proposer:
    """It remembers the directions that led nowhere, and looks elsewhere."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._failed: list[np.ndarray] = []
        self._latest: list[np.ndarray] = []

    def propose(self, fit: Fit, count: int) -> np.ndarray:
        channels, tumours = fit.cohort.channels, fit.cohort.tumours
        scale, expected, spectra = (
            each[:channels, :tumours].astype(float)
            for each in (np.sqrt(fit.precision()), fit.expected, fit.cohort.spectra)
        )
        residuals = (spectra - expected) * scale
        left = np.clip(residuals, -_MOST_RESIDUAL, _MOST_RESIDUAL)
        for direction in self._failed:
            left = _less(left, direction)
        self._latest, profiles = [], []
        for _ in range(count):
            direction, weights = self._direction(left, np.minimum(fit.noise.excess[:tumours], _MOST_EXCESS))
            self._latest.append(direction)
            left = _less(left, direction)
            excess = np.maximum(residuals @ weights, 1e-12) / (scale @ weights)
            background = (expected * scale) @ weights / (scale @ weights)
            profiles.append(excess / excess.sum() + _BACKGROUND * background / background.sum())
        return np.array(profiles)

    def overlaps(self, fit: Fit, count: int) -> np.ndarray:
        """What pairs of large signatures have in common.

        A process that nearly every tumour has may be spread over other signatures, and then leaves little over.
        """
        first, second = np.triu_indices(fit.rank, 1)
        common, sizes = np.minimum(fit.profiles[first], fit.profiles[second]) + 1e-9, fit.shares.mean(axis=1) + 1e-9
        promise = common.sum(axis=1) ** 2 * np.minimum(sizes[first], sizes[second])
        return common[np.argsort(self._random.exponential(size=len(promise)) / promise)[:count]]

    def give_up(self) -> None:
        """On the latest proposal."""
        self._failed += self._latest

    def _direction(self, residuals: np.ndarray, excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A one-sided power iteration from tumours that fit badly. Returns it with each tumour's weight in it.

        Tumours that lack a signature have been given `excess` noise, which hides their misfit, so they count for more.
        """
        misfit = (residuals**2).sum(axis=0) ** 2 * excess + 1e-12
        directions = _unit(residuals[:, self._random.choice(len(misfit), _STARTS, p=misfit / misfit.sum())])
        for _ in range(_ITERATIONS):
            leaning = residuals.T @ directions
            weights = np.where(leaning > _LEANING, leaning * np.minimum(leaning / 4, 1) ** 2, 1e-9)
            directions = _unit(residuals @ weights)
        gains = np.maximum(np.maximum(residuals.T @ directions, 0) ** 2 - 4, 0) * (1 + np.log(excess))[:, None]
        best = (gains.sum(axis=0) - gains.max(axis=0)).argmax()  # One tumour alone is no signature.
        return directions[:, best], weights[:, best]


def _unit(columns: np.ndarray) -> np.ndarray:
    return columns / (np.linalg.norm(columns, axis=0) + 1e-30)


def _less(residuals: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return residuals - np.outer(direction, np.maximum(direction @ residuals, 0))
