"""The samples that a fit and another screen both hold."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special
from sklearn.covariance import ledoit_wolf
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

from cherdask.cher.cohort.ids import other_ids
from cherdask.cher.settings import MIN_SAMPLES
from cherdask.io.tables.columns import plain_name
from cherdask.schema.inputs import LIST_SEPARATOR
from cherdask.words import counted

_LEAST_Z = 3.0  # of the features' mean correlation between twins, which is near 0 if only their ids agree
_UNLIKE = 0.3  # Even across platforms, that correlation is far higher.
_LEAST_FEATURES, _MOST_FEATURES = 20, 200  # continuous ones, to know a sample by
_SAME_Z = 7.0  # of two samples' likeness. Between different lines of GDSC and CCLE, it reaches 6.7.
_TISSUE = re.compile(r"_[A-Z_]{4,}$")  # as in CCLE's A549_LUNG


@dataclass(frozen=True)
class Twins:
    """For each of the other screen's samples, the place of the fit's that is the same, or -1."""

    places: np.ndarray
    trusted: np.ndarray  # the same, where their features bear that out


def find_twins(
    fit: xr.Dataset, annotations: pd.DataFrame, own: np.ndarray, theirs: np.ndarray, notes: list[str]
) -> Twins:
    """By ids and by features. `own` and `theirs` are the (sample, feature) values of those that both screens have.

    In doubt a sample counts as shared, since a shared one that passed for new would flatter the fit.
    """
    by_id = _same_id(fit, annotations)
    count, agreement = np.sum(by_id >= 0), _agreement(own[by_id[by_id >= 0]], theirs[by_id >= 0])
    alike = agreement * np.sqrt(count) > _LEAST_Z
    if not alike and count >= MIN_SAMPLES and agreement + 2 / np.sqrt(count) < _UNLIKE:
        notes.append(f"{count:,} samples share an id with the fit's, but not their features, so they count as new.")
        by_id[:] = -1
    by_features = np.where(by_id < 0, _same_features(own, theirs), -1)
    if found := int(np.sum(by_features >= 0)):
        notes.append(
            f"By their features, the fit had {counted(found, 'sample')} under other ids. Across platforms, more may "
            "have gone unnoticed: give both imports a sample table with an id in common."
        )
    places = np.maximum(by_id, by_features)
    return Twins(places, places if alike else by_features)


def _same_id(fit: xr.Dataset, annotations: pd.DataFrame) -> np.ndarray:
    further = fit["other_ids"].values if "other_ids" in fit else [""] * fit.sizes["sample"]
    known: dict[str, int] = {}
    for place, keys in enumerate(_keys(fit["sample"].values, further)):
        known |= dict.fromkeys(keys, place)
    theirs = _keys(annotations.index.to_numpy(), other_ids(annotations))
    return np.array([next((known[key] for key in keys if key in known), -1) for keys in theirs], int)


def _agreement(own: np.ndarray, theirs: np.ndarray) -> float:
    """The mean correlation of (twin, feature) values, or NaN. Two screens may just both count S1, S2 and so on."""
    return pd.DataFrame(own).rank().corrwith(pd.DataFrame(theirs).rank()).mean() if len(own) > 2 else np.nan


def _same_features(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The nearest of the fit's samples, where it is far nearer than chance allows."""
    twins, ranks = np.full(len(theirs), -1), [pd.DataFrame(values).rank() for values in (own, theirs)]
    continuous = np.all([each.nunique() > each.count() / 2 for each in ranks], axis=0)
    if len(used := np.flatnonzero(continuous)[:_MOST_FEATURES]) < _LEAST_FEATURES:
        return twins
    scores = [special.ndtri(each[used] / (each[used].count() + 1)) for each in ranks]
    first, second = (each[each.notna().mean(axis=1) > 0.8].fillna(0) for each in scores)
    if min(len(first), len(second)) < MIN_SAMPLES:
        return twins
    # Whitened, so that what a tissue's samples have in common does not make them alike.
    values, vectors = np.linalg.eigh(ledoit_wolf(first)[0])
    ours, others = (
        normalize(each.to_numpy() @ vectors / np.sqrt(np.maximum(values, 1e-6))) for each in (first, second)
    )
    nearest = pairwise_distances_argmin(others, ours)
    likeness = np.arctanh(np.sum(others * ours[nearest], axis=1).clip(-0.9999, 0.9999))
    same = likeness > _SAME_Z * np.std(others[:500] @ ours[:500].T)
    twins[second.index[same]] = first.index[nearest[same]]
    return twins


def _keys(samples: np.ndarray, further: np.ndarray | list[str]) -> Iterator[list[str]]:
    """The exact id first: T-T and TT are two cell lines."""
    for sample, ids in zip(samples, further, strict=True):
        names = [sample, *ids.split(LIST_SEPARATOR), _TISSUE.sub("", sample)]
        yield [f"={sample}", *filter(None, map(plain_name, names))]
