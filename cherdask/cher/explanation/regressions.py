"""One drug's responses as its fit had them, and any feature's least-squares effect on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from cherdask.cher.cohort.contexts import Contexts
from cherdask.cher.cohort.features import carried, usual_values
from cherdask.cher.cohort.labels import SampleTable
from cherdask.cher.cohort.skew import logged
from cherdask.cher.inference.regression import FEWEST_FOR_EFFECT, orthonormal, slopes, without
from cherdask.cher.settings import MIN_CARRIERS
from cherdask.schema.core import positions
from cherdask.schema.fits import GENERAL_SENSITIVITY

_Z_FOR_POWER = special.ndtri(0.8)
_LEVEL = 0.05  # for a feature's effect to differ across any of the splits


@dataclass(frozen=True)
class Measured:
    """A feature's effect, per unit of it."""

    by_context: pd.DataFrame  # all samples first
    rarer: float  # the fewer of its carriers and non-carriers; NaN if it is continuous
    freedom: float
    error: float
    p_without_contexts: float
    absorbed: float  # the share of its variance that contexts and covariates take
    taken_by: dict[str, float]  # the share of its effect that each term, and general sensitivity, accounts for


def detectable(z: float, error: float, freedom: float) -> float:
    """The effect that reaches this z four times in five, given its standard error."""
    return float(error * (np.sqrt(freedom * np.expm1(z**2 / freedom)) + _Z_FOR_POWER))


class Regressions:
    """`fit` holds this one drug, and `table` its samples. Related samples are pooled, as in the fit."""

    def __init__(self, fit: xr.Dataset, table: SampleTable) -> None:
        contexts = Contexts.from_json(fit.attrs["contexts"])
        placed = contexts.place(table)
        self._fit, self._pools = fit, [placed.strata, fit["group"].values]
        response, covariates = self._pooled(fit["response"].values)[:, 0], self._pooled(placed.covariates)
        self._used = ~np.isnan(response)
        strata = self._pooled(placed.strata[:, None] == np.unique(placed.strata))
        self._whole_baseline = np.hstack([strata, np.nan_to_num(covariates - pd.DataFrame(covariates).mean().values)])
        self.response, self.baseline = response[self._used], self._whole_baseline[self._used]
        groups = self._pooled(fit["group"].values[:, None])[:, 0].astype(int)
        self._dependence = np.bincount(groups)[groups].mean()

        members = self._pooled(placed.members.T)[self._used] > 0.5
        self._members = pd.DataFrame(members, columns=contexts.set_labels())
        levels = [each for each in contexts.sets if not each.source or each.label in fit.get_index("split")]
        self._axes = pd.Series([each.label for each in levels]).groupby([each.source for each in levels]).agg(list)
        searched = not fit.attrs["parameters"].get("split")
        self._tried = {each.source for each in levels if each.is_feature and searched}
        self._terms = fit["term_feature"].values
        shown = fit["shown_values"].values[:, positions(fit, "term_feature", "shown")]
        columns = [self._adjusted(self._values(*each)) for each in zip(self._terms, shown.T, strict=True)]
        acting = self._members[fit["term_context"].values].to_numpy()
        self._columns = np.reshape(columns, (len(columns), len(self.response))).T * acting
        self._general = np.nan_to_num(self._pooled(fit["general_response"].values[:, None])[self._used])

    def noise(self) -> tuple[float, float]:
        """The deviation that the baseline and the terms leave, and its degrees of freedom."""
        basis = orthonormal(np.hstack([self.baseline, self._columns]))
        freedom = max(len(basis) - basis.shape[1], 1)
        return float(np.linalg.norm(without(basis, self.response)) / np.sqrt(freedom)), freedom / self._dependence

    def measure(self, label: str, raw: np.ndarray) -> Measured:
        """By itself, among the samples that have it. Beside the terms, a missing value is its context's mean."""
        values, pooled = self._values(label, raw), self._pooled(raw[:, None]).astype(np.float32)
        usual, own, adjusted = usual_values(pooled), values[self._used], self._adjusted(values)
        known, carries = ~np.isnan(own), carried(pooled[self._used], usual)[:, 0]
        others = self._columns[:, (self._terms != label) & (self._fit["term_tracks"].values != label)]
        by_axis = []
        for source, labels in self._axes.items():
            members = self._members[labels].to_numpy(float)
            fixed = np.hstack([self.baseline, members])
            alone = slopes(self.response[known], (own[:, None] * members)[known], fixed[known]) if known.any() else None
            given = slopes(self.response, adjusted[:, None] * members, np.hstack([fixed, others])).effect
            effect, error = alone or np.full((2, len(labels)), np.nan)
            counts = {"samples": (known @ members).astype(int), "carriers": carries @ members + 0 * usual}
            found = {"effect": effect, "error": error, "given": given}
            by_axis.append(pd.DataFrame({"source": source, "context": labels, **counts, **found}))
        table = pd.concat(by_axis, ignore_index=True)
        unshown = (table["samples"] < FEWEST_FOR_EFFECT) | (table["carriers"] % table["samples"] == 0)
        table.loc[unshown, ["effect", "error", "given"]] = np.nan
        table["error"] *= np.sqrt(self._dependence)
        freedom = np.maximum(np.minimum(table["samples"] - 1, known.sum() - self.baseline.shape[1]) - 1, 1)
        half_width, whole = table["error"] * special.stdtrit(freedom, 0.975), table.iloc[0]
        rarer = np.minimum(table["carriers"], table["samples"] - table["carriers"])
        p_value = 2 * special.stdtr(freedom, -np.abs(table["effect"] / table["error"]))
        by_context = table[["context", "samples", "carriers", "effect"]].assign(
            low=table["effect"] - half_width,
            high=table["effect"] + half_width,
            p_value=p_value.mask(rarer < MIN_CARRIERS),
            effect_given_terms=table["given"],
            notable=self._notable(label, table, rarer),
        )
        spread = own[known].var() if known.any() else 0
        absorbed = 1 - np.mean(adjusted[known] ** 2) / spread if spread else 0
        shares = self._shares(label, adjusted)
        return Measured(by_context, rarer[0], freedom[0], whole["error"], self._raw_p(own), absorbed, shares)

    def _notable(self, label: str, table: pd.DataFrame, rarer: pd.Series) -> pd.Series:
        """A split that nobody asked for counts only if the feature is a term on one side, or the sides differ."""
        sides = table.assign(variance=table["error"].mask(rarer < MIN_CARRIERS) ** 2).groupby("source")
        gap = sides["effect"].transform(np.ptp) / np.sqrt(sides["variance"].transform(lambda each: each.values.sum()))
        differs = 2 * special.ndtr(-gap) * len(self._tried) < _LEVEL
        acting = table["source"][table["context"].isin(self._fit["term_context"].values[self._terms == label])]
        wanted = ~table["source"].isin(self._tried) | table["source"].isin(acting) | differs
        return wanted & (table["source"] != label)

    def _raw_p(self, values: np.ndarray) -> float:
        if (count := (known := ~np.isnan(values)).sum()) < FEWEST_FOR_EFFECT:
            return np.nan
        effect, error = slopes(self.response[known], values[known, None], np.ones((count, 1)))
        return float(2 * special.stdtr(count - 2, -abs(effect / error)[0]))

    def _shares(self, label: str, adjusted: np.ndarray) -> dict[str, float]:
        """The feature's moment with the response is the sum of its moments with the parts of the drug's model."""
        basis, others = orthonormal(self.baseline), self._terms != label
        columns = without(basis, np.hstack([self._columns[:, others], self._general]))
        response = without(basis, self.response)
        shares = adjusted @ columns * np.linalg.lstsq(columns, response)[0] / (adjusted @ response or np.inf)
        return pd.Series(shares).groupby([*self._terms[others], GENERAL_SENSITIVITY]).sum().to_dict()

    def _values(self, label: str, raw: np.ndarray) -> np.ndarray:
        shift = self._fit["shift"].values[self._fit.get_index("feature").get_loc(label)]
        return logged(self._pooled(raw[:, None]), np.array([shift]))[:, 0]

    def _adjusted(self, values: np.ndarray) -> np.ndarray:
        known, adjusted = ~np.isnan(values), np.zeros(len(values))
        adjusted[known] = without(orthonormal(self._whole_baseline[known]), values[known])
        return adjusted[self._used]

    def _pooled(self, values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values.astype(float)).groupby(self._pools).mean().to_numpy()
