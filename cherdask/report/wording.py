"""The results' labels, as a reader would say them."""

import re
from collections.abc import Mapping
from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

_CONTEXT = re.compile(r"(.+?)(!?=)(.+)")
_MODELS = {
    "cher": "CHER",
    "context_means": "Context means",
    "shrunk_means": "Shrunk context means",
    "cher_no_splits": "CHER without splits",
    "cher_no_transfer": "CHER without transfer",
    "cher_terms_only": "CHER's terms alone",
    "ridge": "Ridge regression",
    "elastic_net": "Elastic net",
    "multitask_lasso": "Multitask lasso",
    "multiple_kernel": "Multiple-kernel model",
}
CHER_MODELS = [model for model in _MODELS if model.startswith("cher")]


def model_name(model: str) -> str:
    """A user's own model keeps its name."""
    return _MODELS.get(model, model)


@cache
def context_name(context: str) -> str:
    """`tissue!=lung,skin` as "tissue other than lung, skin". A split on a feature is worded by carriers."""
    if not (parts := _CONTEXT.fullmatch(context)):
        return "all samples" if context == "all" else context
    column, relation, levels = parts.groups()
    if ":" in column and levels == "1":
        return f"{'carriers' if relation == '=' else 'non-carriers'} of {feature_title(column)}"
    return f"{column}{': ' if relation == '=' else ' other than '}{levels.replace(',', ', ')}"


def level_name(context: str) -> str:
    """As short as an axis needs: `tissue=lung` as "lung", and `mutation:TP53!=1` as "without TP53"."""
    if not (parts := _CONTEXT.fullmatch(context)):
        return context
    column, relation, levels = parts.groups()
    if ":" in column and levels == "1":
        return f"{'with' if relation == '=' else 'without'} {column.partition(':')[2]}"
    return f"{'not ' * (relation != '=')}{f'{column} ' * (levels in ('0', '1'))}{levels}"


def feature_title(label: str) -> str:
    """`mutation:BRAF` as "BRAF (mutation)"."""
    layer, colon, name = label.partition(":")
    return f"{name} ({layer})" if colon else label


def with_titles(rows: pd.DataFrame) -> pd.DataFrame:
    """With each feature's `label`, LAYER:FEATURE, and its `title`."""
    layer, feature = rows["layer"].astype(object), rows["feature"].astype(object)
    return rows.assign(label=layer + ":" + feature, title=feature + " (" + layer + ")")


def sample_tips(result: xr.Dataset) -> np.ndarray:
    """Each sample's name, with its context."""
    samples, strata = result["sample"].values, result["stratum"].values
    return np.where(strata == "all", samples, samples + " (" + strata + ")")


def joined_by(keys: pd.Series, names: pd.Series) -> pd.Series:
    """For each key, its names as one list."""
    return (names + ", ").groupby(keys).sum().str[:-2]


def reworded(sentence: str, words: Mapping[str, str]) -> str:
    """With words in place of the labels, where those stand by themselves."""
    labels = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)({labels})(?!\w)", lambda found: words[found[0]], sentence) if words else sentence


def response_label(result: xr.Dataset, noun: str = "Response") -> str:
    high_means = result.attrs["high_means"]
    return f"{noun} (higher: more {high_means})" if high_means else noun


def program(result: xr.Dataset) -> str:
    seed = result.attrs["parameters"].get("seed")
    return f"cherdask {result.attrs['cherdask_version']}" + f" (seed {seed})" * (seed is not None)
