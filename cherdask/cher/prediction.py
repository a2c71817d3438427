"""`predict`: a saved fit applied to new samples, with checks that the answer can mean something."""

import logging

import numpy as np
import xarray as xr

from cherdask.cher.cohort.labels import canonical
from cherdask.cher.predictor.applying import Application
from cherdask.cher.predictor.checks import check_contexts, check_scales, profile_features, unfounded
from cherdask.schema.predictions import PREDICTION
from cherdask.words import counted

logger = logging.getLogger(__name__)


def predict(fit: xr.Dataset, screen: xr.Dataset, *, terms_only: bool = False) -> xr.Dataset:
    """Predict every fitted drug's response for every sample of `screen`, matching features by name.

    `terms_only` uses the reported terms and nothing else, which is easier to explain and less accurate.
    The result holds `predicted` (sample, drug), NaN where there is nothing to predict from, and `notes`.
    """
    screen = canonical(screen)
    application = Application(fit, screen, terms_only=terms_only)
    fit, applied, profile = application.fit, application.apply(), profile_features(application)
    notes: list[str] = []
    predicted = np.where(unfounded(fit, applied, profile, notes), np.nan, applied.predicted).T
    check_contexts(application, notes)
    check_scales(fit, profile, applied.used, notes)
    if skipped := np.isnan(fit["intercept"].values[:, 0]).sum():
        notes.append(f"{counted(skipped, 'drug')} that the fit skipped cannot be predicted.")
    if terms_only and (empty := (fit["status"].values == "no reliable term").sum()):
        notes.append(f"Only the contexts' means predict {counted(empty, 'drug')} without a reported term.")
    if seen := np.isin(screen["sample"].values, fit["sample"].values).sum():
        notes.append(f"{counted(seen, 'sample')} had a part in the fit, so these predictions do not test it.")
    for note in notes:
        logger.warning(note)
    arrays = {"sample": screen["sample"].values, "drug": fit["drug"].values, "predicted": predicted}
    return PREDICTION.build(arrays, notes=notes, high_means=fit.attrs["high_means"])
