"""Signature extraction as a scikit-learn transformer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from cherdask.exposures.assignment import assign
from cherdask.extraction.restarts import LEAST_TUMOURS, check_size, find_signatures
from cherdask.extraction.settings import Settings
from cherdask.runtime.graph import fingerprint


class SignatureExtractor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn signatures from counts of tumours × channels, and turn tumours into their exposures.

    It runs on the active Dask client, or else on threads.

    Parameters
    ----------
    n_components : the number of signatures. By default it is learnt.
    restarts : exactly this many restarts. By default, until the consensus is clear.
    random_state : the seed, or a NumPy `RandomState` or None to draw one from.

    Attributes
    ----------
    components_ : signatures × channels, each summing to 1, the largest first.
    components_low_, components_high_ : their 90% intervals.
    n_components_, n_restarts_ : the signatures found, and the restarts done.
    share_, stable_ : the share of restarts that found each, and whether another seed would.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        restarts: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.restarts = restarts
        self.random_state = random_state

    def fit(self, X: Any, y: object = None, groups: Any = None) -> Self:
        """`groups`, such as cancer types, help to find the signatures. `y` is ignored."""
        counts = self._counts(X, reset=True, ensure_min_samples=LEAST_TUMOURS, ensure_min_features=2)
        check_consistent_length(counts, groups)
        given = self.random_state
        seed = given if isinstance(given, Integral) else check_random_state(given).randint(2**31 - 1)
        settings = Settings(rank=self.n_components, restarts=self.restarts, seed=seed)
        filled = _filled(counts)
        check_size(counts.shape[1], int(filled.sum()), settings.rank)
        numbers = None if groups is None else pd.factorize(np.asarray(groups)[filled], sort=True)[0]
        found = find_signatures(counts[filled].T, settings, groups=numbers)
        self.components_, self.components_low_, self.components_high_ = found.profiles, found.low, found.high
        self.share_, self.stable_, self.n_restarts_ = found.share, found.stable, found.restarts
        self.n_components_ = self._n_features_out = len(found.profiles)
        self._seed = settings.seed
        self._training = self._assigned(counts[filled])[0]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each tumour's mutations by signature, under the priors that the training tumours taught."""
        check_is_fitted(self)
        counts = self._counts(X, reset=False)
        exposures = np.zeros((len(counts), self.n_components_))
        if (filled := _filled(counts)).any():
            exposures[filled] = self._assigned(counts[filled], prior=self._training, separately=True)[1]
        return exposures

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The counts that these exposures lead one to expect."""
        check_is_fitted(self)
        return check_array(X) @ self.components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _counts(self, X: Any, **checks: Any) -> np.ndarray:
        counts = validate_data(self, X, dtype=np.float64, order="C", **checks)
        check_non_negative(counts, type(self).__name__)
        return counts

    def _assigned(self, counts: np.ndarray, **options: Any) -> tuple[xr.Dataset, np.ndarray]:
        """A tumour's name, and so its random numbers, follow from its counts and not from its place among the rows."""
        samples, names = [f"tumour {fingerprint(row)}" for row in counts], self.get_feature_names_out()
        channels = [f"channel {number}" for number in range(counts.shape[1])]
        catalog = pd.DataFrame(dict(zip(samples, counts, strict=True)), channels)
        result = assign(catalog, pd.DataFrame(self.components_.T, channels, names), seed=self._seed, **options)
        return result, result["exposure"].sel(sample=samples, signature=names).to_numpy()


def _filled(counts: np.ndarray) -> np.ndarray:
    return np.rint(counts.sum(axis=1)) > 0
