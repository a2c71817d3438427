"""A fit and an evaluation as plain tables. Functions that take a fit for one table want it from `readable_fit`."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from cherdask.schema.core import looked_up, positions
from cherdask.schema.fits import readable_evaluation, readable_fit

_Z95 = -special.ndtri(0.025)
_DIRECTIONS = {
    "sensitive": ("more sensitive", "more resistant"),
    "resistant": ("more resistant", "more sensitive"),
    "": ("higher response", "lower response"),
}


def fit_tables(fit: xr.Dataset) -> dict[str, pd.DataFrame]:
    fit = readable_fit(fit)
    return {"terms.csv": terms_table(fit), "frequencies.csv": frequencies_table(fit), "drugs.csv": drugs_table(fit)}


def terms_table(fit: xr.Dataset) -> pd.DataFrame:
    """One row for each reported term, in the order of the `term` dimension."""
    context, inside = fit["term_context"].values, fit["term_split"].values
    effect, error, carriers = (fit[f"term_{name}"].values for name in ("effect", "error", "carriers"))
    rest = looked_up(fit["split_rest"].values, positions(fit, "term_split", "split"))
    kind = np.select([context == inside, context == rest], [1, 2], 0)
    acting = np.arange(len(kind)), kind
    table = _pairs(fit, "term") | {
        "context": context,
        "coefficient": _significant(effect[acting]),
        "frequency": fit["term_frequency"].values,
        "q_value": fit["term_q_value"].values,
        "direction": _directions(fit, effect[acting], ~np.isnan(carriers[:, 0])),
        "stand_ins": _stand_ins(fit),
        "group_frequency": fit["term_group_frequency"].values,
        "evidence_bits": fit["term_evidence"].values.round(2),
        "carriers": pd.array(carriers[acting], "Int64"),
        **_interval("", effect[acting], error[acting]),
        "split": inside,
    }
    for side, name in [(1, "inside"), (2, "outside")]:
        table[f"effect_{name}"] = _significant(effect[:, side])
        table |= _interval(f"_{name}", effect[:, side], error[:, side])
        table[f"carriers_{name}"] = pd.array(carriers[:, side], "Int64")
    return pd.DataFrame(table | {"rests_on": np.choose(_narrow_basis(fit, inside, rest), ["", inside, rest])})


def _narrow_basis(fit: xr.Dataset, inside: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """1 or 2 for a term of all contexts whose effect shows only on that, the smaller, side of its split; else 0."""
    counts = fit["member"].values.astype(np.float32) @ fit["response"].notnull().values.astype(np.float32)
    drug, contexts = positions(fit, "term_drug", "drug"), fit.get_index("context")
    smaller = np.where(counts[contexts.get_indexer(inside), drug] < counts[contexts.get_indexer(rest), drug], 1, 2)
    z, terms = np.abs(fit["term_effect"].values / fit["term_error"].values), np.arange(len(smaller))
    return smaller * (
        (fit["term_context"].values == "all") & (z[terms, smaller] > _Z95) & (z[terms, 3 - smaller] < _Z95)
    )


def frequencies_table(fit: xr.Dataset) -> pd.DataFrame:
    """`frequency` is the last round's. Earlier rounds show what transfer changed."""
    frequencies = fit["selection_frequency"].values
    table = _pairs(fit, "selection") | {"frequency": frequencies[:, -1]}
    for earlier in range(frequencies.shape[1] - 1):
        table[f"frequency_round_{earlier + 1}"] = frequencies[:, earlier]
    order = np.lexsort(
        (table["feature"], table["layer"], -frequencies[:, -1], positions(fit, "selection_drug", "drug"))
    )
    return pd.DataFrame(table).iloc[order].reset_index(drop=True)


def drugs_table(fit: xr.Dataset) -> pd.DataFrame:
    """`split` is the commonest choice of the resampled models, where no split is one of the choices."""
    choices = split_choices(fit)
    fitted = np.array([not status.startswith("skipped") for status in fit["status"].values], bool)
    return pd.DataFrame(
        {
            "drug": fit["drug"].values,
            "samples": fit["response"].count("sample").values,
            "split": np.where(fitted, np.append("none", fit["split"].values)[choices.argmax(axis=1)], ""),
            "split_frequency": np.where(fitted, choices.max(axis=1), np.nan),
            "status": fit["status"].values,
            "terms": np.bincount(positions(fit, "term_drug", "drug"), minlength=fit.sizes["drug"]),
        }
    )


def split_choices(fit: xr.Dataset) -> np.ndarray:
    """(drug, 1 + split) the share of the last round's models with no split, and with each."""
    used = fit["split_frequency"].values
    return np.column_stack([(1 - used.sum(axis=1)).round(9), used])


def shown_columns(fit: xr.Dataset) -> np.ndarray:
    """For each term, its feature's column of `shown_values`."""
    return positions(fit, "term_feature", "shown")


def binary_terms(fit: xr.Dataset) -> np.ndarray:
    """Whether each term's feature holds only 0 and 1."""
    values = fit["shown_values"].values
    return (np.isin(values, (0, 1)) | np.isnan(values)).all(axis=0)[shown_columns(fit)]


def evaluation_tables(evaluation: xr.Dataset) -> dict[str, pd.DataFrame]:
    evaluation = readable_evaluation(evaluation)
    scores = _with_intervals(evaluation["score"], evaluation["score_interval"], ["drug", "model"])
    for column, by_drug in {"samples": evaluation["response"].count("sample"), "status": evaluation["status"]}.items():
        scores[column] = scores["drug"].map(by_drug.to_series())
    if "drug_lead_interval" in evaluation and "r2" in evaluation["metric"] and "cher" in evaluation["model"]:
        r2 = evaluation.sel(metric=["r2"]).assign_coords(metric=["r2_lead"])
        lead = r2["score"].sel(model="cher", drop=True) - r2["score"]
        scores = scores.merge(_with_intervals(lead, r2["drug_lead_interval"], ["drug", "model"]))
    means = _with_intervals(evaluation["mean_score"], evaluation["mean_score_interval"], ["model"])
    return {"scores.csv": scores, "summary.csv": means}


def _with_intervals(score: xr.DataArray, interval: xr.DataArray, keys: list[str]) -> pd.DataFrame:
    metrics = score["metric"].values
    table = {metric: score.sel(metric=metric, drop=True) for metric in metrics}
    for metric in metrics:
        for bound in interval["bound"].values:
            table[f"{metric}_{bound}"] = interval.sel(metric=metric, bound=bound, drop=True)
    return xr.Dataset(table).to_dataframe(keys).round(6).reset_index()


def _pairs(fit: xr.Dataset, prefix: str) -> dict[str, np.ndarray]:
    feature = positions(fit, f"{prefix}_feature", "feature")
    return {
        "drug": fit[f"{prefix}_drug"].values,
        "layer": fit["layer"].values[feature],
        "feature": fit["feature_name"].values[feature],
    }


def _interval(suffix: str, effect: np.ndarray, error: np.ndarray) -> dict[str, np.ndarray]:
    return {
        f"descriptive_low{suffix}": _significant(effect - _Z95 * error),
        f"descriptive_high{suffix}": _significant(effect + _Z95 * error),
    }


def _significant(values: np.ndarray) -> np.ndarray:
    return np.array([float(f"{value:.6g}") for value in values])


def _directions(fit: xr.Dataset, effect: np.ndarray, discrete: np.ndarray) -> list[str]:
    """Only a feature of 0s and 1s is worded by carriers: a copy number of -1 is carried too, but is lower."""
    up, down = _DIRECTIONS[fit.attrs["high_means"]]
    carried = discrete & binary_terms(fit)
    return [
        f"{'carriers' if is_carried else 'higher values'}: {up if size > 0 else down}"
        for size, is_carried in zip(effect, carried, strict=True)
    ]


def _stand_ins(fit: xr.Dataset) -> list[str]:
    return [
        "; ".join(f"{other} (r={r:.2f})" for other, r in zip(others, rs, strict=True) if other)
        for others, rs in zip(fit["term_stand_in"].values, fit["term_stand_in_correlation"].values, strict=True)
    ]
