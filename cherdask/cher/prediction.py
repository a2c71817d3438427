"""`predict`: a saved fit applied to new samples, with checks that the answer can mean something."""

import logging

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.contexts import Contexts
from cherdask.cher.cohort.labels import canonical
from cherdask.cher.predictor.applying import Application
from cherdask.cher.predictor.checks import check_contexts, check_labels, check_scales, profile_features, unfounded
from cherdask.cher.predictor.contributions import contributions as largest_parts
from cherdask.cher.predictor.intervals import new_margins
from cherdask.cher.predictor.placing import checked_labels
from cherdask.cher.settings import Relabel
from cherdask.schema.fits import FIT
from cherdask.schema.predictions import PREDICTION
from cherdask.words import counted

logger = logging.getLogger(__name__)


def predict(
    fit: xr.Dataset,
    screen: xr.Dataset,
    *,
    terms_only: bool = False,
    relabel: Relabel | None = None,
    contributions: bool = False,
) -> xr.Dataset:
    """Predict every fitted drug's response for every sample of `screen`, matching features by name.

    `terms_only` uses the reported terms and nothing else, which is easier to explain and less accurate.
    `relabel` gives the fit's names for the screen's contexts, as in `{"colon": "large_intestine"}`.

    The result holds `predicted` (sample, drug), NaN where there is nothing to predict from; `low` and `high`, a 90%
    interval for the measured response; and `notes`. With `contributions`, it also holds each prediction's `part`s
    and their `contribution`s, which add up to it.
    """
    screen = canonical(screen)
    relabel = checked_labels(relabel, Contexts.from_json(FIT.check(fit).attrs["contexts"]), screen)
    application = Application(fit, screen, terms_only=terms_only, relabel=relabel)
    fit, applied, profile = application.fit, application.apply(), profile_features(application)
    notes: list[str] = []
    predicted = np.where(unfounded(fit, applied, profile, notes), np.nan, applied.predicted).T
    check_contexts(application, notes)
    check_scales(fit, profile, applied.used, notes)
    check_labels(application, profile, notes)
    if skipped := np.isnan(fit["intercept"].values[:, 0]).sum():
        notes.append(f"{counted(skipped, 'drug')} that the fit skipped cannot be predicted.")
    if terms_only and (empty := (fit["status"].values == "no reliable term").sum()):
        notes.append(f"Only the contexts' means predict {counted(empty, 'drug')} without a reported term.")
    if seen := np.isin(screen["sample"].values, fit["sample"].values).sum():
        notes.append(f"{counted(seen, 'sample')} had a part in the fit, so these predictions do not test it.")
    for note in notes:
        logger.warning(note)
    arrays = {"sample": screen["sample"].values, "drug": fit["drug"].values, "predicted": predicted}
    if (name := "term_margin" if terms_only else "margin") in fit:
        measured = applied.measured / np.where(applied.total > 0, applied.total, np.inf)[:, None]
        margins = new_margins(fit, name, application.placement.strata, measured)
        arrays |= {"low": predicted + margins[:, :, 0], "high": predicted + margins[:, :, 1]}
    if contributions:
        arrays |= largest_parts(application, predicted)
    return PREDICTION.build(arrays, notes=notes, high_means=fit.attrs["high_means"])


def details_table(prediction: xr.Dataset) -> pd.DataFrame:
    """A row for each prediction that was made, with its interval."""
    return _rows(prediction, ["predicted", "low", "high"]).dropna(subset="predicted")


def contributions_table(prediction: xr.Dataset) -> pd.DataFrame:
    """A row for each part of each prediction."""
    rows = _rows(prediction, ["part", "contribution"]).rename(columns={"contribution": "value"})
    return rows[rows["part"] != ""]


def _rows(prediction: xr.Dataset, names: list[str]) -> pd.DataFrame:
    return prediction[names].to_dataframe(prediction[names[0]].dims).reset_index()[["sample", "drug", *names]]
