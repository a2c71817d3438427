"""From a labelled screen and the user's choices to the cohort that is fitted."""

import functools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from cherdask.cher.cohort.blocks import Block
from cherdask.cher.cohort.contexts import Contexts, learn_contexts
from cherdask.cher.cohort.labels import SampleTable, as_list, canonical, find, match
from cherdask.cher.cohort.samples import Observations
from cherdask.cher.cohort.survey import Features, check_finite, survey_features
from cherdask.cher.settings import MIN_SAMPLES, CohortOptions, Where
from cherdask.errors import InputError
from cherdask.runtime.graph import fingerprint, share
from cherdask.schema.fits import ABOUT_DRUGS
from cherdask.words import counted, listed

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cohort:
    """The samples and drugs of one analysis, as the driver knows them. `screen` has all samples, sorted."""

    screen: xr.Dataset
    table: SampleTable
    contexts: Contexts
    features: Features
    observations: Observations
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
    def blocks(self) -> list[Block] | list[Delayed]:
        """The features, for tasks."""
        return self.features.for_tasks()

    def labels(self) -> dict[str, np.ndarray]:
        """What every result holds of its samples and drugs."""
        return {
            **{name: self.screen[name].values for name in ("drug", *ABOUT_DRUGS) if name in self.screen},
            "sample": self.screen["sample"].values[self.observations.rows],
            "response": self.observations.response,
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


def select_cohort(screen: xr.Dataset, options: CohortOptions) -> Cohort:
    """Apply the user's choices, and survey the features."""
    screen = canonical(screen)
    if not screen.sizes["drug"]:
        raise InputError("This screen holds no responses. Import it again with --response.")
    if options.drug:
        screen = screen.isel(drug=sorted({find(name, screen["drug"].values, "drug") for name in options.drug}))
    if not isinstance(where := options.where or {}, Mapping):
        raise InputError(f"where maps columns to values, as in {{'tissue': ['skin', 'lung']}}; it is not {where!r}.")
    response = np.asarray(screen["response"].values, np.float64)
    check_finite(response, "response")
    everyone = SampleTable(screen, np.arange(len(response)))
    kept = {column: _levels(everyone, column, names) for column, names in where.items()}
    wanted = np.ones(len(response), bool)
    for column, levels in kept.items():
        wanted &= np.isin(everyone.annotation(column), levels)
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
    contexts = learn_contexts(table, options, features.survey.smaller_side, notes)
    placement = contexts.place(table)
    groups = _groups(table, options.group_by, placement.strata)
    chosen = np.ascontiguousarray(response if len(rows) == len(response) else response[rows])
    notes += contexts.unmeasured_notes(table) + _missing_layers(layer_names, features.survey.measured)
    notes += _odd_responses(screen["drug"].values, screen["sample"].values[rows], chosen)
    for note in notes:
        logger.info(note)
    fingerprints = {
        "response": fingerprint(response),
        "features": features.fingerprint,
        "annotations": fingerprint(everyone.annotations.to_numpy()),
    }
    observations = Observations(rows, placement, groups, np.ones(len(rows)), chosen, layers)
    return Cohort(screen, table, contexts, features, observations, kept, fingerprints, notes)


def conditions(where: Where) -> str:
    """The choice of samples in words, to follow "samples whose"."""
    return " and whose ".join(f"{column} is {' or '.join(as_list(levels))}" for column, levels in where.items())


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


def _groups(table: SampleTable, column: str | None, strata: np.ndarray) -> np.ndarray:
    """Related samples get one number. A sample without a value is related to no other."""
    if column is None:
        return np.arange(len(table))
    values = table.annotation(column)
    groups = pd.factorize(np.array([value or place for place, value in enumerate(values)], object))[0]
    if groups.max() + 1 < MIN_SAMPLES:
        raise InputError(
            f"--group-by {column} leaves {groups.max() + 1} unrelated groups, and a fit needs {MIN_SAMPLES}. "
            "Name a column such as a patient id; a tissue belongs in --context."
        )
    # Groups trade places within their context, so one that fills its context is never permuted.
    if (pd.Series(groups).groupby(strata).transform("nunique") == 1).mean() > 0.5:
        raise InputError(
            f"--group-by {column} makes one group of each context, which leaves nothing to resample or permute. "
            "Name a column such as a patient id, or leave the option out."
        )
    return groups


def _missing_layers(layers: np.ndarray, measured: np.ndarray) -> list[str]:
    return [
        f"The layer {layer!r} is missing for {np.sum(~has):,} of {len(has):,} samples. "
        "The context's mean stands in, which is no evidence for or against a feature."
        for layer, has in zip(layers, measured, strict=True)
        if not has.all()
    ]


def _odd_responses(drugs: np.ndarray, samples: np.ndarray, response: np.ndarray) -> list[str]:
    """The search goes by ranks, but effects and predictions are least squares."""
    wild, binary = [], []
    for drug, values in zip(drugs, response.T, strict=True):
        if len(known := np.flatnonzero(~np.isnan(values))) < MIN_SAMPLES:
            continue
        squares = (values[known] - np.median(values[known])) ** 2
        ordered = np.sort(squares)
        if len(np.unique(values[known])) == 2:
            binary.append(drug)
        elif (2 * ordered > ordered.cumsum())[-max(1, len(known) // 20) :].any():
            worst = known[squares.argmax()]
            wild.append(f"{drug} ({values[worst]:g} in {samples[worst]})")
    notes = [
        f"A few responses outweigh all the others: {listed(wild)}. They can inflate effects and spoil predictions. "
        "Look for a typing error or a code for missing values, or take logarithms.",
        f"The response has only two values for {listed(binary)}. It is fitted as a number, not as a probability.",
    ]
    return [note for note, named in zip(notes, (wild, binary), strict=True) if named]
