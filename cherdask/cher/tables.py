"""A fit as plain tables. Functions that make one table want the fit from `readable_fit`."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.inference.regression import Z95
from cherdask.schema.core import positions
from cherdask.schema.fits import GENERAL_SENSITIVITY, readable_fit
from cherdask.schema.rounding import significant
from cherdask.words import listed

_NAMED_DRUGS, _NAMED_FOLLOWERS = 20, 5
_DIRECTIONS = {
    "sensitive": ("more sensitive", "more resistant"),
    "resistant": ("more resistant", "more sensitive"),
    "": ("higher response", "lower response"),
}


def fit_tables(fit: xr.Dataset) -> dict[str, pd.DataFrame]:
    fit = readable_fit(fit)
    makers = {"terms.csv": terms_table, "frequencies.csv": frequencies_table, "drugs.csv": drugs_table}
    if "association_drug" in fit:
        makers |= {"effects.csv": effects_table, "associations.csv": associations_table, "general.csv": general_table}
    if "marker_class" in fit:
        makers["classes.csv"] = classes_table
    return {name: make(fit) for name, make in makers.items()}


def terms_table(fit: xr.Dataset) -> pd.DataFrame:
    """One row for each reported term, in the order of the `term` dimension."""
    context, inside = fit["term_context"].values, fit["term_split"].values
    effect, error, carriers = (fit[f"term_{name}"].values for name in ("effect", "error", "carriers"))
    acting = np.arange(len(context)), positions(fit, "term_side", "side")
    table = _pairs(fit, "term") | {
        "context": context,
        "coefficient": significant(effect[acting]),
        "frequency": fit["term_frequency"].values,
        "q_value": fit["term_q_value"].values,
        "direction": _directions(fit, effect[acting], ~np.isnan(carriers[:, 0]) & binary_terms(fit)),
        "stand_ins": _stand_ins(fit),
        "group_frequency": fit["term_group_frequency"].values,
        "evidence_bits": fit["term_evidence"].values.round(2),
        "carriers": pd.array(carriers[acting], "Int64"),
        **_interval("", effect[acting], error[acting]),
        "split": inside,
    }
    for side, name in [(1, "inside"), (2, "outside")]:
        table[f"effect_{name}"] = significant(effect[:, side])
        table |= _interval(f"_{name}", effect[:, side], error[:, side])
        table[f"carriers_{name}"] = pd.array(carriers[:, side], "Int64")
    table["rests_on"] = fit["term_rests_on"].values
    if "term_probability" in fit:
        table |= {"probability": fit["term_probability"].values.round(4), "tracks": fit["term_tracks"].values}
        table |= {"tracked_by": _tracked_by(fit), "transform": _transforms(fit, "term")}
    if "term_prior" in fit:
        table |= {"prior": fit["term_prior"].values, "leans_on_prior": fit["term_leans"].values}
    return pd.DataFrame(table)


def effects_table(fit: xr.Dataset) -> pd.DataFrame:
    """Each reported pair of drug and feature, in all samples and in each context."""
    effect, half_width = fit["local_effect"].values, fit["local_half_width"].values
    table = _pairs(fit, "local") | {
        "context": fit["local_context"].values,
        "effect": significant(effect),
        "low": significant(effect - half_width),
        "high": significant(effect + half_width),
        "samples": fit["local_samples"].values,
        "carriers": pd.array(fit["local_carriers"].values, "Int64"),
    }
    pairs = pd.MultiIndex.from_arrays([fit["term_drug"].values, fit["term_feature"].values]).unique()
    term = pairs.get_indexer(pd.MultiIndex.from_arrays([fit["local_drug"].values, fit["local_feature"].values]))
    order = np.lexsort((table["context"], table["context"] != "all", term))
    return pd.DataFrame(table).iloc[order[term[order] >= 0]].reset_index(drop=True)


def associations_table(fit: xr.Dataset) -> pd.DataFrame:
    table = _pairs(fit, "association") | {
        "effect": significant(fit["association_effect"].values, 5),
        "q_value": significant(fit["association_q_value"].values, 3),
        "explained_by": fit["association_explained_by"].values,
        "p_value": significant(fit["association_p_value"].values, 3),
        "layer_q_value": significant(fit["association_layer_q_value"].values, 3),
    }
    return pd.DataFrame(table).iloc[_by_drug_and_strength(fit)].reset_index(drop=True)


def classes_table(fit: xr.Dataset) -> pd.DataFrame:
    """The markers of whole classes of drugs, by class and then strongest first."""
    feature, effect = positions(fit, "marker_feature", "feature"), fit["marker_effect"].values
    table = {
        "class": fit["marker_class"].values,
        "layer": fit["layer"].values[feature],
        "feature": fit["feature_name"].values[feature],
        "effect": significant(effect, 5),
        **{name: significant(fit[f"marker_{name}"].values, 3) for name in ("q_value", "p_value")},
        "direction": _directions(fit, effect, _is_event(fit, feature)),
        **{name: fit[f"marker_{name}"].values for name in ("members", "drugs", "drug_names")},
    }
    return pd.DataFrame(table).sort_values(["class", "p_value", "layer", "feature"], ignore_index=True)


def general_table(fit: xr.Dataset) -> pd.DataFrame:
    """Each programme that some drugs go with; then the features that go most with general sensitivity."""
    broad = pd.DataFrame({name: fit[f"broad_{name}"].values for name in ("drug", "programme", "z", "q_value")})
    rows: list[tuple[Any, ...]] = []
    for programme, own in broad.sort_values(["q_value", "drug"]).groupby("programme"):
        about = fit.sel(programme=programme)
        layer, drugs = about["programme_layer"].item(), own["drug"].unique()
        name, q = str(programme).removeprefix(f"{layer}:"), own["q_value"].min()
        named = listed(drugs, _NAMED_DRUGS), about["programme_features"].item()
        rows.append(("programme", layer, name, np.nan, q, "", len(drugs), *named))
    rows.sort(key=lambda row: -row[6])
    feature, effect = positions(fit, "correlate_feature", "feature"), fit["correlate_effect"].values
    names, q = fit["feature_name"].values[feature], fit["correlate_q_value"].values
    directions = _directions(fit, effect, _is_event(fit, feature))
    for place in np.lexsort((names, -np.abs(effect * fit["scale"].values[feature]), q)):
        row = GENERAL_SENSITIVITY, fit["layer"].values[feature[place]], names[place], effect[place], q[place]
        rows.append((*row, directions[place], None, "", ""))
    columns = ["kind", "layer", "feature", "effect", "q_value", "direction", "drugs", "drug_names", "leading_features"]
    table = pd.DataFrame(rows, columns=columns).astype({"drugs": "Int64", "effect": float, "q_value": float})
    return table.assign(
        effect=significant(table["effect"].to_numpy(), 5), q_value=significant(table["q_value"].to_numpy(), 3)
    )


def _is_event(fit: xr.Dataset, feature: np.ndarray) -> np.ndarray:
    """For features whose values the fit lacks. Their layer's name must tell them from copy numbers, which can be -1."""
    by_name = pd.Series(fit["layer"].values[feature], dtype=object).str.contains("mut|variant|fusion", case=False)
    return by_name.to_numpy(bool) & ~fit["continuous"].values[feature]


def _by_drug_and_strength(fit: xr.Dataset) -> np.ndarray:
    """The order of the associations."""
    name = np.argsort(np.argsort(fit["feature"].values))[positions(fit, "association_feature", "feature")]
    return np.lexsort((name, fit["association_p_value"].values, positions(fit, "association_drug", "drug")))


def _tracked_by(fit: xr.Dataset) -> list[str]:
    """For a mutation or copy number: the drug's terms that follow it, and the strongest pairs that it explains."""
    upstream, follow = fit["feature"].values[fit["upstream"].values], defaultdict(list)
    explained = fit[[f"association_{name}" for name in ("drug", "feature", "explained_by", "p_value")]].to_dataframe()
    explained.columns = pd.Index(["drug", "feature", "cause", "p"])
    explained = explained[explained["cause"].isin(upstream) & ~explained["feature"].isin(upstream)]
    terms = [fit[f"term_{name}"].values for name in ("drug", "feature", "tracks")]
    for drug, feature, cause in (*zip(*terms, strict=True), *explained.sort_values(["p", "feature"]).to_numpy()[:, :3]):
        if cause:
            follow[drug, cause].append(feature)
    named = {pair: "; ".join(list(dict.fromkeys(own))[:_NAMED_FOLLOWERS]) for pair, own in follow.items()}
    return [named.get(pair, "") for pair in zip(*terms[:2], strict=True)]


def _transforms(fit: xr.Dataset, dim: str) -> list[str]:
    shifts = fit["shift"].values[positions(fit, f"{dim}_feature", "feature")]
    return ["" if np.isnan(shift) else f"log2(value + {shift:g})" for shift in shifts]


def frequencies_table(fit: xr.Dataset) -> pd.DataFrame:
    """`frequency` is the last round's. The first round's shows what transfer changed."""
    frequencies = fit["selection_frequency"].values
    table = _pairs(fit, "selection") | {"frequency": frequencies[:, -1]}
    for earlier in range(frequencies.shape[1] - 1):
        table[f"frequency_round_{fit['round'].values[earlier]}"] = frequencies[:, earlier]
    name = np.argsort(np.lexsort((fit["feature_name"].values, fit["layer"].values)))
    name = name[positions(fit, "selection_feature", "feature")]
    order = np.lexsort((name, -frequencies[:, -1], positions(fit, "selection_drug", "drug")))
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
    return np.column_stack([fit["no_split_frequency"].values, fit["split_frequency"].values])


def shown_columns(fit: xr.Dataset) -> np.ndarray:
    """For each term, its feature's column of `shown_values`."""
    return positions(fit, "term_feature", "shown")


def binary_terms(fit: xr.Dataset) -> np.ndarray:
    """Whether each term's feature holds only 0 and 1."""
    values = fit["shown_values"].values
    return (np.isin(values, (0, 1)) | np.isnan(values)).all(axis=0)[shown_columns(fit)]


def _pairs(fit: xr.Dataset, prefix: str) -> dict[str, np.ndarray]:
    feature = positions(fit, f"{prefix}_feature", "feature")
    return {
        "drug": fit[f"{prefix}_drug"].values,
        "layer": fit["layer"].values[feature],
        "feature": fit["feature_name"].values[feature],
    }


def _interval(suffix: str, effect: np.ndarray, error: np.ndarray) -> dict[str, np.ndarray]:
    return {
        f"descriptive_low{suffix}": significant(effect - Z95 * error),
        f"descriptive_high{suffix}": significant(effect + Z95 * error),
    }


def _directions(fit: xr.Dataset, effect: np.ndarray, carried: np.ndarray) -> list[str]:
    """Only a feature of 0s and 1s counts as `carried`: a copy number of -1 is carried too, but is lower."""
    up, down = _DIRECTIONS[fit.attrs["high_means"]]
    return [
        f"{'carriers' if is_carried else 'higher values'}: {up if size > 0 else down}"
        for size, is_carried in zip(effect, carried, strict=True)
    ]


def _stand_ins(fit: xr.Dataset) -> list[str]:
    return [
        "; ".join(f"{other} (r={r:.2f})" for other, r in zip(others, rs, strict=True) if other)
        for others, rs in zip(fit["term_stand_in"].values, fit["term_stand_in_correlation"].values, strict=True)
    ]
