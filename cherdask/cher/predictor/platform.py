"""A fit for samples that were measured on another platform: the features that carry over, and their scale.

Each feature is moved and stretched until the new samples have the mean and spread that the training samples would
have in the same mix of contexts. A cohort of one cancer is thus not mistaken for a cohort of all.
"""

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
from cherdask.cher.predictor.checks import check_labels, profile_features
from cherdask.cher.predictor.placing import check_any_seen, checked_labels, place_samples
from cherdask.cher.settings import Relabel
from cherdask.errors import InputError
from cherdask.runtime.graph import concatenate, fingerprint
from cherdask.schema.fits import FIT
from cherdask.words import counted, listed

_LEAST_SAMPLES = 10  # with fewer, a feature's mean is off by over a third of its spread


@dataclass(frozen=True)
class _Rescaling:
    shift: np.ndarray
    gain: np.ndarray
    offset: np.ndarray


class Platform:
    """Fit on `training`, call `prepare` with its cohort, and give the fit to `rescaled`."""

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
        codes = pd.factorize(screen["layer"].values[shared])[0]
        ours, theirs = _surveyed(screen, shared, codes), _surveyed(self._new, places[shared], codes)
        arguments = ((block,) for block in theirs.blocks)
        varies, known = fold_blocks("cher-measured", _measured, arguments, _stacked, on_workers=False)
        is_call = theirs.survey.is_call
        # A call and an amount are different things, even under one name.
        kept = (ours.survey.is_call == is_call) & np.where(is_call, known > 0, varies * known >= _LEAST_SAMPLES)
        if not kept.any():
            raise InputError(
                f"None of the {len(shared):,} shared features carries over to --for. Each must be a call in both "
                f"screens, or else be measured in {_LEAST_SAMPLES} of the new samples, from which its scale is learnt."
            )
        self.training = screen.isel(feature=shared[kept])
        self._is_call, self._skewed = is_call[kept], skewed_features(theirs.survey, codes)[kept]
        self._fingerprint = theirs.fingerprint
        self._notes = _notes(screen["layer"].values, shared[kept], len(shared), self._new.sizes["sample"])
        self._relabel: dict[str, str] = {}

    def prepare(self, cohort: Cohort, relabel: Relabel | None) -> None:
        """Refuse, before the work is done, a fit that could not place the new samples."""
        self._relabel = checked_labels(relabel, cohort.contexts, self._new)
        check_any_seen(cohort.contexts, place_samples(cohort.contexts, self._new, self._relabel)[1])
        _check_covariates(cohort.contexts, feature_labels(self.training)[~self._is_call])
        cohort.notes.extend(self._notes)

    def rescaled(self, fit: xr.Dataset) -> xr.Dataset:
        """The fit, with what puts the new platform's values on its scale."""
        parameters = fit.attrs["parameters"] | {"relabel": self._relabel}
        fingerprints = fit.attrs["fingerprints"] | {"for_screen": fingerprint(self._fingerprint)}
        fit = fit.assign_attrs(parameters=parameters, fingerprints=fingerprints)
        application = Application(fit, self._new, terms_only=False)
        # The application holds the features in the order of their labels.
        order = fit.get_index("feature").get_indexer(application.fit["feature"].values)
        shares = np.where(application.is_stratum, fit["baseline_mean"].values, 0)
        given = application.baseline, application.placement.strata < 0, shares
        arguments = (
            (block, self._is_call[order[block.place]], self._skewed[order[block.place]], *given)
            for block in application.blocks
        )
        found = fold_blocks("cher-rescale", _rescaling, arguments, concatenate, on_workers=application.on_workers)
        for name, values in vars(found).items():
            declared = FIT.variables[f"platform_{name}"]
            fit[f"platform_{name}"] = declared.dims, values[np.argsort(order)], {"meaning": declared.meaning}
        application, notes = Application(fit, self._new, terms_only=False), list(fit.attrs["notes"])
        check_labels(application, profile_features(application), notes)
        return fit.assign_attrs(notes=notes)


def _surveyed(screen: xr.Dataset, features: np.ndarray, layers: np.ndarray) -> Features:
    return survey_features(screen["features"].data[:, features], np.arange(screen.sizes["sample"]), layers)


def _measured(block: Block) -> np.ndarray:
    values = block.read()
    return np.array([np.fmax.reduce(values) > np.fmin.reduce(values), (~np.isnan(values)).sum(axis=0)])


def _stacked(*parts: np.ndarray) -> np.ndarray:
    return np.hstack(parts)


def _rescaling(
    block: NewBlock,
    is_call: np.ndarray,
    skewed: np.ndarray,
    baseline: np.ndarray,
    unseen: np.ndarray,
    shares: np.ndarray,
) -> _Rescaling:
    raw, on_baseline = block.values.read(), block.on_baseline.read()
    shift = np.full(len(skewed), np.nan)
    shift[skewed] = shifts(raw[:, skewed])
    values = logged(raw, shift).astype(float)
    expected = np.where(np.isnan(values), np.nan, baseline @ on_baseline)
    # A sample of an unseen context is expected at the overall mean, from which contexts differ.
    between = shares @ (on_baseline - shares @ on_baseline) ** 2 * np.average(~np.isnan(values) & unseen[:, None], 0)
    between *= len(values) / (~np.isnan(values)).sum(axis=0)
    wanted = np.sqrt(np.nanvar(expected, axis=0) + between + block.scale**2)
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
