"""Whether predictions for a screen can mean something: its features, its contexts and its scales."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.blocks import fold_blocks
from cherdask.cher.predictor.applying import Application, Applied, NewBlock
from cherdask.cher.predictor.placing import check_any_seen
from cherdask.errors import InputError
from cherdask.runtime.graph import concatenate
from cherdask.words import counted, listed

_MOST_ABSENT = 0.5  # of a model's weight, for features that the screen lacks
_LEAST_MEASURED = 0.02  # of a model's weight, for one sample
_NOTED_SHIFT, _REFUSED_SHIFT = 0.75, 2.0  # a typical feature's move, in training standard deviations
_NOTED_RATIO, _REFUSED_RATIO = 1.6, 3.0  # its change of spread
_LEAST_FOR_SPREAD, _LEAST_FOR_MEAN = 10, 3  # samples
_LEAST_FOR_LABEL = 5  # samples
_PLAINLY_FARTHER = 1.5  # times the squared distance to the nearest context
_FOR = "If it was measured on another platform, fit again with `fit --for` this screen."


@dataclass(frozen=True)
class Profile:
    """Each feature in the new samples, in training standard deviations from what the fit expects of them."""

    known: np.ndarray  # samples with a value
    mean: np.ndarray
    spread: np.ndarray  # within contexts
    # The new samples of each context label, against the fit's strata, summed over continuous features
    distance: np.ndarray  # (block, label, stratum) squared, between their means, less what chance adds in the label's
    compared: np.ndarray  # (block, label) features


def profile_features(application: Application) -> Profile:
    labels, continuous = _labels(application)[0], application.fit["continuous"].values
    given = application.baseline, application.placement.strata, labels, application.is_stratum
    arguments = ((block, continuous[block.place], *given) for block in application.blocks)
    join: Callable[..., Profile] = concatenate
    return fold_blocks("cher-profile", _profile, arguments, join, on_workers=application.on_workers)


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
            f"{lacking} Too little is left to predict from. Import it with the fit's layer and feature names. {_FOR}"
        )
    notes.append(f"{lacking} They get their training means.")
    if refused.any():
        names = listed(fit["drug"].values[refused])
        notes.append(
            f"{counted(refused.sum(), 'drug')} left empty, since over half of the model is gone: {names}. "
            "`fit --for` this screen would use only the features that it has."
        )
    return refused


def check_contexts(application: Application, notes: list[str]) -> None:
    contexts, placed = application.contexts, application.placement
    columns = " and ".join(contexts.columns)
    check_any_seen(contexts, placed)
    if (unseen := placed.strata < 0).any():
        example = application.table.annotations.index[unseen][0]
        notes.append(
            f"The fit has not seen the {columns} of {counted(unseen.sum(), 'sample')}, such as "
            f"{example}. Such a sample counts as a mix of the contexts that it resembles, outside every split."
        )
    if lacking := np.isnan(placed.covariates).any(axis=1).sum():
        notes.append(f"Training means stand in for the missing or unseen covariates of {counted(lacking, 'sample')}.")
    notes += contexts.unmeasured_notes(application.table)


def label_matches(application: Application, profile: Profile) -> tuple[dict[str, str], dict[str, str]]:
    """The fit's nearest context for each label that it has not seen; and for each whose samples plainly belie it."""
    codes, labels = _labels(application)
    names, fit = application.contexts.stratum_labels(), application.fit
    sizes = fit["baseline_mean"].values[: len(names)] * fit.attrs["sizes"]["sample"]
    compared, unseen, belied = profile.compared.sum(axis=0), {}, {}
    for code in np.flatnonzero((np.bincount(codes) >= _LEAST_FOR_LABEL) & (compared > 0) & (labels != "")):
        distance = profile.distance[:, code].sum(axis=0) / compared[code] - 1 / sizes
        own, nearest = application.placement.strata[codes == code][0], distance.argmin()
        chance = (1 / sizes[own] + 1 / sizes[nearest] + 1 / np.sum(codes == code)) * (0.5 + 6 / np.sqrt(compared[code]))
        if own < 0:
            unseen[labels[code]] = names[nearest]
        elif distance[own] > _PLAINLY_FARTHER * max(distance[nearest], 0) + chance:
            belied[labels[code]] = names[nearest]
    return unseen, belied


def belied_note(label: str, nearest: str) -> str:
    return f"The new samples labelled {label!r} are plainly more like the fit's {nearest!r} than its {label!r}."


def check_labels(application: Application, profile: Profile, notes: list[str]) -> None:
    unseen, belied = label_matches(application, profile)
    notes += [f"{belied_note(*each)} If the label means something else, use --relabel." for each in belied.items()]
    if unseen and len(application.contexts.columns) == 1:
        notes.append(
            "--relabel NEW=OLD names the fit's context for a label that it has not seen. By their features, the "
            f"nearest are {', '.join(map('='.join, unseen.items()))}; take those that you know to be the same cancer."
        )


def check_scales(fit: xr.Dataset, profile: Profile, used: np.ndarray, notes: list[str]) -> None:
    """Compare each layer with what the fit expects for these contexts. Medians ignore a few odd features."""
    whose = "the --for screen's" if "platform_gain" in fit else "the fit's"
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
            raise InputError(f"{found} That is another scale. Normalise it as {whose} data were. {_FOR}")
        if shift > _NOTED_SHIFT or change > _NOTED_RATIO:
            notes.append(f"{found} Trust the order of the predictions more than their level. {_FOR}")


def _labels(application: Application) -> tuple[np.ndarray, np.ndarray]:
    """Each new sample's number among the combinations of context labels, and those."""
    table = application.table
    columns = [table.annotation(column) for column in application.contexts.columns] or [np.full(len(table), "")]
    return pd.factorize(np.array([", ".join(cell) for cell in zip(*columns, strict=True)], object), sort=True)


def _profile(
    block: NewBlock,
    continuous: np.ndarray,
    baseline: np.ndarray,
    strata: np.ndarray,
    labels: np.ndarray,
    is_stratum: np.ndarray,
) -> Profile:
    known, deviations = block.deviations(baseline)
    count = known.sum(axis=0)
    mean = np.nansum(deviations, axis=0, dtype=float) / np.maximum(count, 1)
    used = continuous & (block.scale > 0)
    centres = block.on_baseline.read()[is_stratum][:, used] / block.scale[used]
    by_label = pd.DataFrame(deviations[:, used] + baseline[:, is_stratum] @ centres).groupby(labels)
    means, errors = by_label.mean().to_numpy(), by_label.sem().to_numpy()
    distance = np.array([np.nansum((means - centre) ** 2 - errors**2, axis=1) for centre in centres]).T
    spread = _spread_within(deviations.astype(float), strata)
    return Profile(count, mean, spread, distance[None], (~np.isnan(errors)).sum(axis=1)[None])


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
