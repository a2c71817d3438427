"""A fit for samples that were measured on another platform: the features that carry over, and their scale.

Each feature is moved and stretched until the new samples have the mean and spread that the training samples would
have in the same mix of contexts. A cohort of one cancer is thus not mistaken for a cohort of all.
"""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.blocks import Block, fold_blocks
from cherdask.cher.cohort.contexts import Contexts
from cherdask.cher.cohort.labels import canonical, feature_labels, find, match
from cherdask.cher.cohort.selection import Cohort
from cherdask.cher.cohort.skew import logged, shifts
from cherdask.cher.cohort.survey import Features, skewed_features, survey_features
from cherdask.cher.predictor.applying import Application, NewBlock
from cherdask.cher.predictor.checks import belied_note, label_matches, profile_features
from cherdask.cher.predictor.placing import check_any_seen, checked_labels, place_samples
from cherdask.cher.settings import Relabel
from cherdask.errors import InputError
from cherdask.runtime.graph import concatenate
from cherdask.schema.fits import FIT
from cherdask.words import counted, listed

logger = logging.getLogger(__name__)

_LEAST_SAMPLES = 10  # with fewer, a feature's mean is off by over a third of its spread
_ROUNDS = 4  # The scale and the likely contexts of unlabelled samples each rest on the other.


@dataclass(frozen=True)
class _Rescaling:
    shift: np.ndarray
    gain: np.ndarray
    offset: np.ndarray


class Platform:
    """Fit on `training` with its `skewed` features, call `prepare` with its cohort, and give the fit to `rescaled`."""

    def __init__(self, screen: xr.Dataset, new: xr.Dataset, layers: tuple[str, ...]) -> None:
        screen, self._new = canonical(screen), canonical(new)
        if layers:
            names = pd.unique(screen["layer"].values)
            screen = screen.isel(
                feature=np.isin(screen["layer"], [names[find(each, names, "layer")] for each in layers])
            )
        places = match(feature_labels(screen), feature_labels(self._new))
        if not len(shared := np.flatnonzero(places >= 0)):
            raise InputError(
                f"The screens share no feature: one has {_examples(screen)}, and --for has {_examples(self._new)}. "
                "Import both with the same names for their layers and features."
            )
        # Whole layers are surveyed, since the shared genes alone may look skewed where their layer is not.
        (ours, skewed), (theirs, skewed_there), places = _surveyed(screen), _surveyed(self._new), places[shared]
        arguments = ((block,) for block in theirs.blocks)
        varies, known = fold_blocks("cher-measured", _measured, arguments, _stacked, on_workers=False)[:, places]
        is_call = theirs.survey.is_call[places]
        # A call and an amount are different things, even under one name.
        kept = (ours.survey.is_call[shared] == is_call) & np.where(is_call, known > 0, varies * known >= _LEAST_SAMPLES)
        if not kept.any():
            raise InputError(
                f"None of the {len(shared):,} shared features carries over to --for. Each must be a call in both "
                f"screens, or else be measured in {_LEAST_SAMPLES} of the new samples, from which its scale is learnt."
            )
        self.training = screen.isel(feature=shared[kept])
        self.skewed = skewed[shared[kept]]
        self._is_call, self._skewed_there = is_call[kept], skewed_there[places[kept]]
        self._fingerprint = theirs.fingerprint
        self._notes = _notes(screen["layer"].values, shared[kept], len(shared), self._new.sizes["sample"])
        self._relabel: dict[str, str] = {}

    def prepare(self, cohort: Cohort, relabel: Relabel | None) -> None:
        """Refuse, before the work is done, a fit that could not place the new samples."""
        self._relabel = checked_labels(relabel, cohort.contexts, self._new)
        check_any_seen(cohort.contexts, place_samples(cohort.contexts, self._new, self._relabel)[1])
        _check_covariates(cohort.contexts, feature_labels(self.training)[~self._is_call])
        cohort.notes.extend(self._notes)
        for note in self._notes:
            logger.info(note)

    def rescaled(self, fit: xr.Dataset) -> xr.Dataset:
        """The fit, with what puts the new platform's values on its scale."""
        labels, notes = dict(self._relabel), list(fit.attrs["notes"])
        fit = fit.assign_attrs(parameters=fit.attrs["parameters"] | {"relabel": labels})
        application = Application(fit, self._new, terms_only=False)
        # Unscaled values cannot tell a context, so the first round goes by the labels alone.
        fit = self._with_scale(fit, application, application.placement.baseline(fit["baseline_mean"].values))
        application = Application(fit, self._new, terms_only=False)
        for label, nearest in label_matches(application, profile_features(application))[1].items():
            if len(application.contexts.columns) == 1 and match([label], list(labels.values()))[0] < 0:
                labels[label] = ""
                notes.append(
                    f"{belied_note(label, nearest)} They are placed by their features instead. "
                    f"--relabel {label}={label} keeps the label."
                )
                logger.warning(notes[-1])
        fit = fit.assign_attrs(parameters=fit.attrs["parameters"] | {"relabel": labels})
        for _ in range(_ROUNDS if "" in labels.values() or (application.placement.strata < 0).any() else 0):
            application = Application(fit, self._new, terms_only=False)
            fit = self._with_scale(fit, application, application.baseline)
        return fit.assign_attrs(notes=notes, fingerprints=fit.attrs["fingerprints"] | {"for_screen": self._fingerprint})

    def _with_scale(self, fit: xr.Dataset, application: Application, baseline: np.ndarray) -> xr.Dataset:
        order = fit.get_index("feature").get_indexer(application.fit["feature"].values)
        is_call, skewed = self._is_call[order], self._skewed_there[order]
        arguments = (
            (block, is_call[block.place], skewed[block.place], baseline, application.is_stratum)
            for block in application.blocks
        )
        found = fold_blocks("cher-rescale", _rescaling, arguments, concatenate, on_workers=application.on_workers)
        named = {f"platform_{name}": values[np.argsort(order)] for name, values in vars(found).items()}
        return fit.assign({name: ("feature", named[name], {"meaning": FIT.variables[name].meaning}) for name in named})


def _surveyed(screen: xr.Dataset) -> tuple[Features, np.ndarray]:
    layers = pd.factorize(screen["layer"].values)[0]
    features = survey_features(screen["features"].data, np.arange(screen.sizes["sample"]), layers)
    return features, skewed_features(features.survey, layers)


def _measured(block: Block) -> np.ndarray:
    values = block.read()
    return np.array([np.fmax.reduce(values) > np.fmin.reduce(values), (~np.isnan(values)).sum(axis=0)])


def _stacked(*parts: np.ndarray) -> np.ndarray:
    return np.hstack(parts)


def _rescaling(
    block: NewBlock, is_call: np.ndarray, skewed: np.ndarray, baseline: np.ndarray, is_stratum: np.ndarray
) -> _Rescaling:
    raw, on_baseline = block.values.read(), block.on_baseline.read()
    shift = np.full(len(skewed), np.nan)
    shift[skewed] = shifts(raw[:, skewed])
    values = logged(raw, shift).astype(float)
    expected = np.where(np.isnan(values), np.nan, baseline @ on_baseline)
    # A sample that is a mix of contexts may be any of them.
    mix, means = baseline[:, is_stratum], on_baseline[is_stratum]
    between = np.mean(mix @ means**2 - (mix @ means) ** 2, axis=0, where=~np.isnan(values))
    wanted = np.sqrt(np.nanvar(expected, axis=0) + np.maximum(between, 0) + block.scale**2)
    gain = np.divide(wanted, np.nanstd(values, axis=0), out=np.ones(len(wanted)), where=~is_call)
    return _Rescaling(shift, gain, np.where(is_call, 0, np.nanmean(expected - gain * values, axis=0)))


def _check_covariates(contexts: Contexts, rescaled: np.ndarray) -> None:
    sources = [each.source for each in contexts.covariates] + [each.source for each in contexts.sets if each.is_feature]
    for source in sources:
        if match([source], rescaled)[0] >= 0:
            raise InputError(f"With --for, a covariate or split cannot be {source}, whose scale differs. Leave it out.")


def _examples(screen: xr.Dataset) -> str:
    return listed(feature_labels(screen)[np.unique(screen["layer"].values, return_index=True)[1]])


def _notes(layers: np.ndarray, kept: np.ndarray, shared: int, samples: int) -> list[str]:
    counts = [f"{np.sum(layers[kept] == name):,} of {np.sum(layers == name):,} in {name}" for name in pd.unique(layers)]
    notes = [
        f"Fitted for a screen of {counted(samples, 'sample')}, on the features that it has too: {', '.join(counts)}. "
        "Its values are put on the training scale, so predictions rank its samples but say nothing of their mean."
    ]
    if dropped := shared - len(kept):
        notes.append(
            f"Left out {counted(dropped, 'shared feature')}: calls in one screen only, or hardly measured in --for."
        )
    return notes
