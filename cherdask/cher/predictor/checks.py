"""Whether predictions for a screen can mean something: its features, its contexts and its scales."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from cherdask.cher.cohort.blocks import fold_blocks
from cherdask.cher.predictor.applying import Application, Applied, NewBlock
from cherdask.errors import InputError
from cherdask.runtime.graph import concatenate
from cherdask.words import counted, listed

_MOST_ABSENT = 0.5  # of a model's weight, for features that the screen lacks
_LEAST_MEASURED = 0.02  # of a model's weight, for one sample
_NOTED_SHIFT, _REFUSED_SHIFT = 0.75, 2.0  # a typical feature's move, in training standard deviations
_NOTED_RATIO, _REFUSED_RATIO = 1.6, 3.0  # its change of spread
_LEAST_FOR_SPREAD, _LEAST_FOR_MEAN = 10, 3  # samples


@dataclass(frozen=True)
class Profile:
    """Each feature in the new samples, in training standard deviations from what the fit expects of them."""

    known: np.ndarray  # samples with a value
    mean: np.ndarray
    spread: np.ndarray  # within contexts


def profile_features(application: Application) -> Profile:
    arguments = ((block, application.baseline, application.placement.strata) for block in application.blocks)
    return fold_blocks("cher-profile", _profile, arguments, _joined, on_workers=application.on_workers)


def unfounded(fit: xr.Dataset, applied: Applied, profile: Profile, notes: list[str]) -> np.ndarray:
    """(drug, sample) the predictions whose models rest mostly on features that the screen, or the sample, lacks."""
    refused = _lacking_drugs(fit, applied, profile, notes)[:, None]
    bare = (applied.measured < _LEAST_MEASURED * applied.total[:, None]) & ~refused
    if bare.any():
        notes.append(f"{counted(bare.sum(), 'prediction')} left empty, for samples that lack what the model uses.")
    return refused | bare


def _lacking_drugs(fit: xr.Dataset, applied: Applied, profile: Profile, notes: list[str]) -> np.ndarray:
    absent = applied.used & (profile.known == 0)
    refused = applied.absent > _MOST_ABSENT * applied.total
    if not absent.any():
        return refused
    layers, counts = np.unique(fit["layer"].values[absent], return_counts=True)
    what = ", ".join(f"{count:,} of {layer}" for layer, count in zip(layers, counts, strict=True))
    example = fit["feature"].values[absent][0]
    lacking = f"The screen lacks features that the fit uses ({what}), such as {example}."
    if refused[applied.total > 0].all():
        raise InputError(
            f"{lacking} Too little is left to predict from. Import it with the fit's layer and feature names."
        )
    notes.append(f"{lacking} They get their training means.")
    if refused.any():
        names = listed(fit["drug"].values[refused])
        notes.append(f"{counted(refused.sum(), 'drug')} left empty, since over half of the model is gone: {names}.")
    return refused


def check_contexts(application: Application, notes: list[str]) -> None:
    contexts, placed = application.contexts, application.placement
    columns = " and ".join(contexts.columns)
    if (unseen := placed.strata < 0).all():
        raise InputError(
            f"No sample has a {columns} that the fit has seen ({listed(contexts.stratum_labels())}). "
            "Spell the contexts as the fit's screen did; a fit says little about other cancers."
        )
    if unseen.any():
        example = application.table.annotations.index[unseen][0]
        notes.append(
            f"The fit has not seen the {columns} of {counted(unseen.sum(), 'sample')}, such as "
            f"{example}. Such a sample gets the overall mean, and is outside every split."
        )
    if lacking := np.isnan(placed.covariates).any(axis=1).sum():
        notes.append(f"Training means stand in for the missing or unseen covariates of {counted(lacking, 'sample')}.")
    notes += contexts.unmeasured_notes(application.table)


def check_scales(fit: xr.Dataset, profile: Profile, used: np.ndarray, notes: list[str]) -> None:
    """Compare each layer with what the fit expects for these contexts. Medians ignore a few odd features."""
    comparable = (fit["scale"].values > 0) & (profile.known > 0)
    for layer in sorted(set(fit["layer"].values[used & comparable])):
        mine = comparable & (fit["layer"].values == layer)
        # A few samples stray from the mean by chance, and more so on a few features.
        chance = (0.7 + 3 / np.sqrt(mine.sum())) / np.sqrt(np.median(profile.known[mine]))
        shift = np.median(np.abs(profile.mean[mine])) - chance
        continuous = mine & fit["continuous"].values & (profile.known >= _LEAST_FOR_SPREAD)
        ratio = np.median(profile.spread[continuous]) if continuous.any() else 1.0
        change = max(ratio, 1 / max(ratio, 1e-9))
        found = (
            f"In the layer {layer!r}, a typical feature lies {shift + chance:.1f} standard deviations from its "
            f"training mean, with {ratio:.2g} times the spread."
        )
        if shift > _REFUSED_SHIFT or change > _REFUSED_RATIO:
            raise InputError(f"{found} That is another scale. Transform and normalise it as the fit's data were.")
        if shift > _NOTED_SHIFT or change > _NOTED_RATIO:
            notes.append(f"{found} Trust the order of the predictions more than their level.")


def _joined(*parts: Profile) -> Profile:
    return concatenate(*parts)


def _profile(block: NewBlock, baseline: np.ndarray, strata: np.ndarray) -> Profile:
    known, deviations = block.deviations(baseline)
    count = known.sum(axis=0)
    mean = np.nansum(deviations, axis=0, dtype=float) / np.maximum(count, 1)
    return Profile(count, mean, _spread_within(deviations.astype(float), strata))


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
