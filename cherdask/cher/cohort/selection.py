"""From a labelled screen and the user's choices to the cohort that is fitted."""

import functools
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from cherdask.cher.cohort.blocks import Block
from cherdask.cher.cohort.contexts import Contexts, learn_contexts
from cherdask.cher.cohort.groups import related_groups
from cherdask.cher.cohort.labels import SampleTable, as_list, canonical, find, match
from cherdask.cher.cohort.samples import Observations
from cherdask.cher.cohort.sketch import Sketch
from cherdask.cher.cohort.survey import Features, check_finite, skewed_features, survey_features
from cherdask.cher.settings import EXCEPT, MIN_SAMPLES, CohortOptions, Where
from cherdask.errors import InputError
from cherdask.runtime.graph import fingerprint, share, spans
from cherdask.schema.fits import ABOUT_DRUGS
from cherdask.words import counted, listed

logger = logging.getLogger(__name__)

_MOST_PANEL_DRUGS, _DRUGS_IN_A_PART = 512, 256
_UPSTREAM_NAME = r"mut|fusion|variant|copy|gistic|(^|[^a-z])(cn[av]?|snvs?|indels?|maf)($|[^a-z])"
_DOWNSTREAM_NAME = r"expr|rna|prot|methyl"


@dataclass(frozen=True)
class Cohort:
    """The samples and drugs of one analysis, as the driver knows them. `screen` has all samples, sorted."""

    screen: xr.Dataset
    table: SampleTable
    contexts: Contexts
    features: Features
    observations: Observations
    response: np.ndarray  # (sample, drug)
    where: dict[str, list[str]]
    fingerprints: dict[str, str]
    notes: list[str]

    def __len__(self) -> int:
        return len(self.table)

    @functools.cached_property
    def shared(self) -> Delayed:
        """The observations, for tasks."""
        return share("cher-cohort", self.observations)

    @functools.cached_property
    def shared_responses(self) -> list[Delayed]:
        """(sample, drug) parts of the response, for tasks."""
        parts = spans(range(self.response.shape[1]), _DRUGS_IN_A_PART)
        return [share("cher-response", self.response[:, part.start : part.stop]) for part in parts]

    @functools.cached_property
    def blocks(self) -> list[Block] | list[Delayed]:
        """The features, for tasks."""
        return self.features.for_tasks()

    def labels(self) -> dict[str, np.ndarray]:
        """What every result holds of its samples and drugs."""
        return {
            **{name: self.screen[name].values for name in ("drug", *ABOUT_DRUGS) if name in self.screen},
            "sample": self.screen["sample"].values[self.observations.rows],
            "response": self.response,
            "stratum": self.contexts.stratum_labels()[self.observations.placement.strata],
        }

    def provenance(self, parameters: dict[str, object]) -> dict[str, object]:
        """What a result says of where it came from."""
        return {
            "parameters": parameters | {"context": self.contexts.columns, "where": self.where},
            "fingerprints": self.fingerprints,
            "record": list(self.screen.attrs.get("record", [])),
            "high_means": self.screen.attrs.get("high_means") or "",
            "notes": self.notes,
        }


def select_cohort(screen: xr.Dataset, options: CohortOptions, skewed: np.ndarray | None = None) -> Cohort:
    """Apply the user's choices, and survey the features. `skewed` says which enter as logarithms, if that is known."""
    screen = canonical(screen)
    if not screen.sizes["drug"]:
        raise InputError("This screen holds no responses. Import it again with --response.")
    panel, one_class = _panel(screen), len(classes := _drug_classes(screen)) == 1 and "" not in classes
    if options.layer:
        names = pd.unique(screen["layer"].values)
        chosen_layers = [names[find(name, names, "layer")] for name in options.layer]
        screen = screen.isel(feature=np.flatnonzero(np.isin(screen["layer"].values, chosen_layers)))
    if options.drug:
        screen = screen.isel(drug=sorted({find(name, screen["drug"].values, "drug") for name in options.drug}))
    if not isinstance(where := options.where or {}, Mapping):
        raise InputError(f"where maps columns to values, as in {{'tissue': ['skin', 'lung']}}; it is not {where!r}.")
    response = np.asarray(screen["response"].values, np.float64)
    check_finite(response, "response")
    everyone = SampleTable(screen, np.arange(len(response)))
    kept = {column: _levels(everyone, column.removesuffix(EXCEPT), names) for column, names in where.items()}
    wanted = np.ones(len(response), bool)
    for column, levels in kept.items():
        wanted &= np.isin(everyone.annotation(column.removesuffix(EXCEPT)), levels) != column.endswith(EXCEPT)
    rows = np.flatnonzero(wanted & ~np.isnan(response).all(axis=1))
    if len(rows) < MIN_SAMPLES:
        raise InputError(
            f"Only {len(rows)} of the chosen samples have a response, and a fit needs {MIN_SAMPLES}. "
            "Choose more samples or drugs."
        )
    notes = []
    if kept:
        notes.append(f"Kept the {wanted.sum():,} of {len(wanted):,} samples whose {conditions(kept)}.")
    if unmeasured := wanted.sum() - len(rows):
        notes.append(f"Left out {counted(unmeasured, 'sample')} with no response to the chosen drugs.")
    table, (layers, layer_names) = SampleTable(screen, rows), pd.factorize(screen["layer"].values)
    features = survey_features(screen["features"].data, rows, layers)
    contexts = learn_contexts(table, options, features.survey, notes)
    placement = contexts.place(table)
    sketches = tuple(features.survey.sketches.values())
    groups = related_groups(table, options.group_by, placement.strata, sketches, panel[rows], notes)
    chosen = np.ascontiguousarray(response if len(rows) == len(response) else response[rows])
    notes += contexts.unmeasured_notes(table) + _missing_layers(layer_names, sketches) * options.searches
    notes += _odd_responses(screen["drug"].values, screen["sample"].values[rows], chosen)
    fingerprints = {
        "response": fingerprint(response),
        "features": features.fingerprint,
        "annotations": fingerprint(everyone.annotations.to_numpy()),
    }
    skewed = skewed_features(features.survey, layers) if skewed is None else skewed
    observations = Observations(
        rows=rows,
        placement=placement,
        groups=groups,
        panel=panel[rows],
        one_class=one_class,
        axes=contexts.axes(),
        layers=layers,
        upstream=_upstream(layer_names, layers, features.survey.is_call),
        skewed=skewed,
        is_call=features.survey.is_call,
    )
    notes += _logarithms(layer_names, layers, skewed)
    for note in notes:
        logger.info(note)
    return Cohort(screen, table, contexts, features, observations, chosen, kept, fingerprints, notes)


def conditions(where: Where) -> str:
    """The choice of samples in words, to follow "samples whose"."""
    return " and whose ".join(
        f"{column.removesuffix(EXCEPT)} is {'not ' * column.endswith(EXCEPT)}{' or '.join(as_list(levels))}"
        for column, levels in where.items()
    )


def _levels(table: SampleTable, column: str, wanted: str | Sequence[str]) -> list[str]:
    """The column's values that are asked for. In one text, commas part the values, unless a value holds them."""
    levels = sorted(set(table.annotation(column)) - {""})
    pieces = wanted.split(",") if isinstance(wanted, str) else as_list(wanted)
    found = []
    while pieces:
        joined = [",".join(pieces[: count + 1]) for count in range(len(pieces) if isinstance(wanted, str) else 1)]
        last = max(np.flatnonzero(match(joined, levels) >= 0), default=0)
        found.append(levels[find(joined[last], levels, f"{column!r} value")])
        pieces = pieces[last + 1 :]
    return found


def _panel(screen: xr.Dataset) -> np.ndarray:
    """The responses to all drugs, or to an even choice of them."""
    drugs = np.unique(np.linspace(0, screen.sizes["drug"] - 1, _MOST_PANEL_DRUGS).round().astype(int))
    check_finite(panel := np.asarray(screen["response"].isel(drug=drugs).values, np.float64), "response")
    return panel


def _drug_classes(screen: xr.Dataset) -> set[str]:
    return set(screen["drug_class"].values) if "drug_class" in screen else set()


def _upstream(names: np.ndarray, layers: np.ndarray, is_call: np.ndarray) -> np.ndarray:
    """By the layer's name where that tells, and else by the feature's values."""
    up, down = (
        np.array([bool(re.search(pattern, name, re.IGNORECASE)) for name in names])[layers]
        for pattern in (_UPSTREAM_NAME, _DOWNSTREAM_NAME)
    )
    return up | (is_call & ~down)


def _logarithms(names: np.ndarray, layers: np.ndarray, skewed: np.ndarray) -> list[str]:
    return [
        f"In the layer {name!r}, {counted(count, 'skewed feature')} enter as logarithms, with effects per doubling."
        for name, count in zip(names, np.bincount(layers[skewed], minlength=len(names)), strict=True)
        if count
    ]


def _missing_layers(layers: np.ndarray, sketches: Sequence[Sketch]) -> list[str]:
    return [
        f"The layer {layer!r} is missing for {np.sum(~has):,} of {len(has):,} samples. "
        "The context's mean stands in, which is no evidence for or against a feature."
        for layer, has in zip(layers, (each.measured > 0 for each in sketches), strict=True)
        if not has.all()
    ]


def _odd_responses(drugs: np.ndarray, samples: np.ndarray, response: np.ndarray) -> list[str]:
    """The search reins such values in, but effects and predictions are least squares."""
    wild, binary = [], []
    for part in spans(range(len(drugs)), _DRUGS_IN_A_PART):
        values = response[:, part.start : part.stop].T.copy()
        ordered, known = np.sort(values), np.count_nonzero(~np.isnan(values), axis=1)[:, None]
        squares = (values - np.take_along_axis(ordered, (known - [1, 0]) // 2, 1).mean(axis=1, keepdims=True)) ** 2
        enough, two_values = known[:, 0] >= MIN_SAMPLES, np.count_nonzero(np.diff(ordered) > 0, axis=1) == 1
        ordered, largest = np.sort(squares), np.arange(len(samples)) >= known - np.maximum(known // 20, 1)
        outweigh = ((2 * ordered > ordered.cumsum(axis=1)) & largest).any(axis=1)
        binary += drugs[part][enough & two_values].tolist()
        for row in np.flatnonzero(enough & outweigh & ~two_values):
            worst = np.nanargmax(squares[row])
            wild.append(f"{drugs[part[row]]} ({values[row, worst]:g} in {samples[worst]})")
    notes = [
        f"A few responses outweigh all the others: {listed(wild)}. They can inflate effects and spoil predictions. "
        "Look for a typing error or a code for missing values, or take logarithms.",
        f"The response has only two values for {listed(binary)}. It is fitted as a number, not as a probability.",
    ]
    return [note for note, named in zip(notes, (wild, binary), strict=True) if named]
