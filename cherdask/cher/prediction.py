"""`predict`: a saved fit applied to new samples, with checks that the answer can mean something."""

import logging

import numpy as np
import xarray as xr
from scipy import sparse

from cherdask.cher.contexts import Contexts, Placement
from cherdask.cher.labels import canonical, feature_labels, match
from cherdask.cher.predictor import apply_predictor
from cherdask.cher.preparation import baseline_columns
from cherdask.errors import InputError
from cherdask.schema.fits import FIT, PREDICTION
from cherdask.words import counted, listed

logger = logging.getLogger(__name__)

_MOST_ABSENT = 0.5  # of a model's weight, for features that the screen lacks
_LEAST_MEASURED = 0.02  # of a model's weight, for one sample
_NOTED_SHIFT, _REFUSED_SHIFT = 0.75, 2.0  # a typical feature's move, in training standard deviations
_NOTED_RATIO, _REFUSED_RATIO = 1.6, 3.0  # its change of spread
_LEAST_FOR_SPREAD, _LEAST_FOR_MEAN = 10, 3  # samples


def predict(fit: xr.Dataset, screen: xr.Dataset, *, terms_only: bool = False) -> xr.Dataset:
    """Predict every fitted drug's response for every sample of `screen`, matching features by name.

    `terms_only` uses the reported terms and nothing else, which is easier to explain and less accurate.
    The result holds `predicted` (sample, drug), NaN where there is nothing to predict from, and `notes`.
    """
    fit, screen = FIT.check(fit).compute(), canonical(screen)
    notes: list[str] = []
    features, present = _aligned(fit, screen)
    weight = _weight_shares(fit, terms_only)
    refused = _absent_features(fit, weight, present, notes)
    placed = _placed(fit, screen, features, notes)
    _check_scales(fit, features, placed, weight.sum(axis=0) > 0, notes)
    predicted = apply_fit(fit, features, placed, terms_only=terms_only)
    predicted[:, refused] = np.nan
    bare = ((~np.isnan(features)).astype(np.float32) @ weight.T < _LEAST_MEASURED) & weight.any(axis=1) & ~refused
    if bare.any():
        notes.append(f"{counted(bare.sum(), 'prediction')} left empty, for samples that lack what the model uses.")
        predicted[bare] = np.nan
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


def apply_fit(fit: xr.Dataset, features: np.ndarray, placed: Placement, *, terms_only: bool) -> np.ndarray:
    """(sample, drug) predictions, unchecked, from features in the fit's order."""
    model = {str(name): variable.values for name, variable in fit.variables.items()}
    inputs = {"features": features, "rows": np.arange(len(features)), **placed._asdict()}
    return apply_predictor(model, inputs, terms_only=terms_only)


def _aligned(fit: xr.Dataset, screen: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The screen's values in the fit's order of features, and which features it has at all."""
    places = match(feature_labels(fit), feature_labels(screen))
    features = screen["features"].values[:, places].astype(np.float32, copy=False)
    features[:, places < 0] = np.nan
    return features, ~np.isnan(np.fmax.reduce(features, axis=0))


def _weight_shares(fit: xr.Dataset, terms_only: bool) -> np.ndarray:
    """(drug, feature) shares of each model's squared weights."""
    prefix = "term" if terms_only else "sided"
    drug, feature, coefficient = (fit[f"{prefix}_{name}"].values for name in ("drug", "feature", "coefficient"))
    squares = sparse.coo_array((coefficient**2, (drug, feature)), fit["weights"].shape, np.float32).toarray()
    if not terms_only:
        squares += fit["weights"].values ** 2
    total = squares.sum(axis=1, keepdims=True)
    return squares / np.where(total > 0, total, 1)


def _absent_features(fit: xr.Dataset, weight: np.ndarray, present: np.ndarray, notes: list[str]) -> np.ndarray:
    """The drugs whose models rest mostly on features that the screen lacks."""
    absent = weight.any(axis=0) & ~present
    refused = weight @ absent > _MOST_ABSENT
    if not absent.any():
        return refused
    layers, counts = np.unique(fit["layer"].values[absent], return_counts=True)
    what = ", ".join(f"{count:,} of {layer}" for layer, count in zip(layers, counts, strict=True))
    lacking = f"The screen lacks features that the fit uses ({what}), such as {feature_labels(fit)[absent][0]}."
    if refused[weight.any(axis=1)].all():
        raise InputError(
            f"{lacking} Too little is left to predict from. Import it with the fit's layer and feature names."
        )
    notes.append(f"{lacking} They get their training means.")
    if refused.any():
        names = listed(fit["drug"].values[refused])
        notes.append(f"{counted(refused.sum(), 'drug')} left empty, since over half of the model is gone: {names}.")
    return refused


def _placed(fit: xr.Dataset, screen: xr.Dataset, features: np.ndarray, notes: list[str]) -> Placement:
    contexts = Contexts.from_json(fit.attrs["contexts"])
    names = {name: fit[name].variable for name in ("layer", "feature_name")}
    aligned = screen.drop_dims("feature").assign({"features": (("sample", "feature"), features), **names})
    try:
        placed = contexts.place(aligned, np.arange(len(features)))
    except InputError as error:
        raise InputError(f"{error} The fit uses that column, so give it to import with --samples.") from error
    columns = " and ".join(contexts.columns)
    if (unseen := placed.strata < 0).all():
        raise InputError(
            f"No sample has a {columns} that the fit has seen ({listed(contexts.stratum_labels())}). "
            "Spell the contexts as the fit's screen did; a fit says little about other cancers."
        )
    if unseen.any():
        notes.append(
            f"The fit has not seen the {columns} of {counted(unseen.sum(), 'sample')}, such as "
            f"{screen['sample'].values[unseen][0]}. Such a sample gets the overall mean, and is outside every split."
        )
    if lacking := np.isnan(placed.covariates).any(axis=1).sum():
        notes.append(f"Training means stand in for the missing or unseen covariates of {counted(lacking, 'sample')}.")
    return placed


def _check_scales(fit: xr.Dataset, features: np.ndarray, placed: Placement, used: np.ndarray, notes: list[str]) -> None:
    """Compare each layer with what the fit expects for these contexts. Medians ignore a few odd features."""
    baseline = baseline_columns(placed.strata, placed.covariates, fit["baseline_mean"].values)
    comparable = (fit["scale"].values > 0) & ~np.isnan(features).all(axis=0)
    for layer in np.unique(fit["layer"].values[used & comparable]):
        mine = comparable & (fit["layer"].values == layer)
        values = features[:, mine]
        z = (values - baseline @ fit["feature_baseline"].values[:, mine]) / fit["scale"].values[mine]
        known = (~np.isnan(z)).sum(axis=0)
        # A few samples stray from the mean by chance, and more so on a few features.
        chance = (0.7 + 3 / np.sqrt(mine.sum())) / np.sqrt(np.median(known))
        shift = np.median(np.abs(np.nanmean(z, axis=0))) - chance
        continuous = fit["continuous"].values[mine] & (known >= _LEAST_FOR_SPREAD)
        ratio = np.median(_spread_within(z[:, continuous], placed.strata)) if continuous.any() else 1.0
        change = max(ratio, 1 / max(ratio, 1e-9))
        found = (
            f"In the layer {layer!r}, a typical feature lies {shift + chance:.1f} standard deviations from its "
            f"training mean, with {ratio:.2g} times the spread."
        )
        if shift > _REFUSED_SHIFT or change > _REFUSED_RATIO:
            raise InputError(f"{found} That is another scale. Transform and normalise it as the fit's data were.")
        if shift > _NOTED_SHIFT or change > _NOTED_RATIO:
            notes.append(f"{found} Trust the order of the predictions more than their level.")


def _spread_within(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each column's spread around its strata's own means; the fit's means would add spread to a shrunken layer."""
    _, groups, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    groups[sizes[groups] < _LEAST_FOR_MEAN] = -1
    squares, freedom = np.zeros((2, values.shape[1]))
    for group in np.unique(groups):
        members = values[groups == group]
        known = (~np.isnan(members)).sum(axis=0)
        squares += np.nansum((members - np.nansum(members, axis=0) / np.maximum(known, 1)) ** 2, axis=0)
        freedom += np.maximum(known - 1, 0)
    return np.sqrt(squares / np.maximum(freedom, 1))
