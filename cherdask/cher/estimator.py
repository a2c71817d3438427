"""CHER as a scikit-learn regressor."""

import logging
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cherdask.cher.cohort.contexts import NO_CONTEXT
from cherdask.cher.cohort.labels import canonical
from cherdask.cher.fitting import fit
from cherdask.cher.predictor.applying import Application, mean_slopes
from cherdask.cher.settings import MIN_SAMPLES, FitOptions
from cherdask.cher.tables import terms_table
from cherdask.errors import InputError
from cherdask.schema.inputs import SCREEN, as_text
from cherdask.schema.options import declared, takes

logger = logging.getLogger(__name__)

Columns = str | int | Sequence[str | int] | None

_LAYER = "X"
_GROUPS = "related samples"
# The options of `fit` that are not passed on as they are
_OWN_WAY = ("context", "split", "covariate", "drug", "layer", "where", "group_by", "seed")


class CHERRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Predicts one response or several, and reports the features that are reliably behind them.

    `X` and `y` may hold NaN, `y` only where it has several columns. A response with fewer than 20 values, or
    a constant one, is predicted by its mean. Rows are paired by position, so pandas objects that hold the same
    sample ids in different places are refused.

    Parameters
    ----------
    context, covariate : columns of `X`, by name or position, that are not features. They may hold text.
    split : binary columns of `X` to try as splits.
    terms_only : predict from the reported terms alone.
    random_state : the seed.

    The others are those of `cherdask.fit`.

    Attributes
    ----------
    coef_ : (response, column of `X`), or (column,) for a flat `y`: the prediction's slope, per unit of each feature, or
        per doubling where it enters as a logarithm. A slope that differs between contexts is averaged over the
        training samples. Contexts and covariates get 0.
    terms_ : the rows of terms.csv.
    result_ : the dataset that `cherdask.fit` gives.
    """

    @takes(FitOptions, omit=_OWN_WAY)
    def __init__(
        self,
        *,
        context: Columns = None,
        split: Columns = None,
        covariate: Columns = None,
        terms_only: bool = False,
        random_state: int | np.random.RandomState | None = FitOptions.seed,
        **options: Any,
    ) -> None:
        self.context = context
        self.split = split
        self.covariate = covariate
        self.terms_only = terms_only
        self.random_state = random_state
        for name, value in options.items():
            setattr(self, name, value)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` marks related samples, which count as one."""
        X, y = _as_pandas(X), _as_pandas(y)
        arrays = self._screen_arrays(X, y, reset=True)
        names = getattr(y, "columns", [getattr(y, "name", None) or "y"])
        several = np.asarray(y).ndim > 1
        response = check_array(y, ensure_2d=False, dtype=float, ensure_all_finite="allow-nan", input_name="y")
        _check_order(X, y=y, groups=groups)
        check_consistent_length(arrays["sample"], response, groups)
        if not several and np.isnan(response).any():
            raise InputError("Input y contains NaN. Drop those samples, or give y as a table, which may have gaps.")
        self._one_output, response = not several, response.reshape(len(response), -1)
        self._drugs = [str(name) for name in (names if len(names) == response.shape[1] else range(response.shape[1]))]
        self._means = pd.DataFrame(response).mean().to_numpy()
        if groups is not None:
            arrays["annotation"] = [*arrays["annotation"], _GROUPS]
            arrays["annotations"] = np.column_stack([arrays["annotations"], _text(pd.DataFrame(np.asarray(groups)))])
        self.result_: xr.Dataset | None = None
        self.terms_ = pd.DataFrame()
        if len(response) < MIN_SAMPLES:
            logger.warning("With fewer than %d samples, CHERRegressor predicts the mean.", MIN_SAMPLES)
            return self
        seed = self.random_state
        self.result_ = fit(
            SCREEN.build(arrays | {"drug": self._drugs, "response": response}),
            context=self._named(self.context) or NO_CONTEXT,
            split=[f"{_LAYER}:{name}" for name in self._named(self.split)],
            covariate=self._named(self.covariate),
            group_by=None if groups is None else _GROUPS,
            seed=int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31)),
            **{name: getattr(self, name) for name, _, _ in declared(FitOptions, _OWN_WAY)},
        )
        self.terms_ = terms_table(self.result_).drop(columns="layer")
        return self

    @property
    def coef_(self) -> np.ndarray:
        check_is_fitted(self)
        slopes = np.zeros((len(self._drugs), self.n_features_in_))
        if self.result_ is not None:
            result = self.result_.sel(drug=self._drugs)
            columns = pd.Index(self._column_names()).get_indexer(result["feature_name"].values)
            slopes[:, columns] = mean_slopes(result, terms_only=self.terms_only)
        return slopes[0] if self._one_output else slopes

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        screen = canonical(SCREEN.build(self._screen_arrays(_as_pandas(X), "no_validation", reset=False)))
        predicted = np.tile(self._means, (screen.sizes["sample"], 1))
        if self.result_ is not None:
            modelled = Application(self.result_, screen, terms_only=self.terms_only).apply().predicted.T
            modelled = modelled[:, self.result_.get_index("drug").get_indexer(self._drugs)]
            predicted = np.where(np.isnan(modelled), predicted, modelled)
        return predicted[:, 0] if self._one_output else predicted

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², averaged over the responses, each on the samples that have it."""
        observed = check_array(y, ensure_2d=False, dtype=float, ensure_all_finite="allow-nan", input_name="y")
        predicted = self.predict(X).reshape(-1, len(self._drugs))
        weights = np.ones(len(predicted)) if sample_weight is None else np.asarray(sample_weight)
        check_consistent_length(observed, predicted, weights)
        scores = [
            r2_score(truth[known], guess[known], sample_weight=weights[known])
            for truth, guess in zip(observed.reshape(len(observed), -1).T, predicted.T, strict=True)
            if (known := ~np.isnan(truth)).sum() > 1
        ]
        return float(np.mean(scores)) if scores else np.nan

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _screen_arrays(self, X: Any, y: Any, *, reset: bool) -> dict[str, Any]:
        """A screen without drugs. Contexts and covariates become its sample columns, and the rest features."""
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        names = self._column_names()
        wanted = self._named(self.context) + self._named(self.covariate)
        if unknown := [name for name in wanted + self._named(self.split) if name not in names]:
            raise InputError(f"X has no column {unknown[0]!r}. Give a column's exact name, or its position.")
        apart = np.isin(names, wanted)
        frame = pd.DataFrame(X)
        if isinstance(X, pd.DataFrame):
            _check_numeric(X.loc[:, ~apart])
        features = check_array(
            frame.loc[:, ~apart] if apart.any() else X, dtype=np.float32, ensure_all_finite="allow-nan"
        )
        return {
            "sample": [f"{row:09d}" for row in range(len(features))],
            "drug": [],
            "response": np.empty((len(features), 0)),
            "layer": [_LAYER] * features.shape[1],
            "feature_name": names[~apart],
            "features": features,
            "annotation": names[apart],
            "annotations": _text(frame.loc[:, apart]),
        }

    def _column_names(self) -> np.ndarray:
        numbered = [f"x{position}" for position in range(self.n_features_in_)]
        return np.array(getattr(self, "feature_names_in_", numbered), object)

    def _named(self, columns: Columns) -> list[str]:
        listed = [] if columns is None else [columns] if isinstance(columns, str | int | np.integer) else columns
        return [column if isinstance(column, str) else self._column_names()[column] for column in listed]


def _as_pandas(table: Any) -> Any:
    """A table of polars or Arrow keeps its column names and types."""
    return table.to_pandas() if hasattr(table, "to_pandas") else table


def _check_order(X: Any, **others: Any) -> None:
    """Tables read from separate files often list the samples in other orders, which would shuffle the response."""
    for name, other in others.items():
        if not (_has_ids(X) and _has_ids(other)):
            continue
        for row, (own, theirs) in enumerate(zip(X.index, other.index, strict=False)):
            if own != theirs and own in other.index:
                raise InputError(
                    f"X and {name} list their samples in different orders: row {row} is {own!r} in X and {theirs!r} "
                    f"in {name}. Give {name}.reindex(X.index), or an array if the rows are already paired."
                )


def _has_ids(table: Any) -> bool:
    return isinstance(table, pd.DataFrame | pd.Series) and not table.index.equals(pd.RangeIndex(len(table)))


def _check_numeric(features: pd.DataFrame) -> None:
    for name, column in features.select_dtypes(exclude=["number", "bool"]).items():
        if (text := column[pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()]).size:
            raise InputError(
                f"The column {name!r} of X holds {text.iloc[0]!r}, and features must be numbers. "
                "Name it in `context` or `covariate`, or drop it."
            )


def _text(frame: pd.DataFrame) -> np.ndarray:
    return as_text(frame.to_numpy(object).ravel()).reshape(frame.shape)
