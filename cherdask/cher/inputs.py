"""From a labelled screen to the plain arrays that the fits work on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.contexts import Contexts, learn_contexts
from cherdask.cher.labels import annotation, as_list, canonical, find, match
from cherdask.cher.settings import MIN_SAMPLES
from cherdask.errors import InputError
from cherdask.runtime.graph import fingerprint
from cherdask.runtime.memory import check_memory
from cherdask.runtime.tasks import Arrays
from cherdask.words import counted, listed

logger = logging.getLogger(__name__)

Where = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True)
class Cohort:
    """The samples and drugs of one analysis. `rows` are its samples' places in `screen`."""

    screen: xr.Dataset
    rows: np.ndarray
    contexts: Contexts
    arrays: Arrays
    choices: dict[str, object]
    notes: list[str]

    def labels(self) -> dict[str, np.ndarray]:
        """What every result holds of its samples and drugs."""
        return {
            "sample": self.screen["sample"].values[self.rows],
            "drug": self.screen["drug"].values,
            "response": self.arrays["response"],
            "stratum": self.contexts.stratum_labels()[self.arrays["strata"]],
        }

    def provenance(self, parameters: dict[str, object]) -> dict[str, object]:
        """What a result says of where it came from."""
        names = ["response", "features"]
        return {
            "parameters": self.choices | parameters,
            "fingerprints": {name: fingerprint({name: self.screen[name].values}) for name in names},
            "record": list(self.screen.attrs.get("record", [])),
            "high_means": self.screen.attrs.get("high_means") or "",
            "notes": self.notes,
        }


def select_cohort(
    screen: xr.Dataset,
    *,
    context: str | Sequence[str],
    split: str | Sequence[str],
    covariate: str | Sequence[str],
    drug: str | Sequence[str],
    where: Where | None,
    group_by: str | None,
) -> Cohort:
    """Apply the user's choices. The feature matrix is not copied: the arrays name the rows to use."""
    screen = canonical(screen)
    context, split, covariate, drug = map(as_list, (context, split, covariate, drug))
    if not screen.sizes["drug"]:
        raise InputError("This screen holds no responses. Import it again with --response.")
    if drug:
        screen = screen.isel(drug=sorted({find(name, screen["drug"].values, "drug") for name in drug}))
    if not isinstance(where or {}, Mapping):
        raise InputError(f"where maps columns to values, as in {{'tissue': ['skin', 'lung']}}; it is not {where!r}.")
    response = screen["response"].values.astype(np.float64)
    kept = {column: _levels(screen, column, names) for column, names in (where or {}).items()}
    wanted = np.ones(len(response), bool)
    for column, levels in kept.items():
        wanted &= np.isin(annotation(screen, column), levels)
    rows = np.flatnonzero(wanted & ~np.isnan(response).all(axis=1))
    if len(rows) < MIN_SAMPLES:
        raise InputError(
            f"Only {len(rows)} of the chosen samples have a response, and a fit needs {MIN_SAMPLES}. "
            "Choose more samples or drugs."
        )
    _check_size(len(rows), screen.sizes["feature"], screen.sizes["drug"])
    notes = []
    if kept:
        notes.append(f"Kept the {wanted.sum():,} of {len(wanted):,} samples whose {conditions(kept)}.")
    if unmeasured := wanted.sum() - len(rows):
        notes.append(f"Left out {counted(unmeasured, 'sample')} with no response to the chosen drugs.")
    contexts = learn_contexts(screen, rows, context=context, split=split, covariate=covariate, notes=notes)
    notes += _missing_layers(screen, rows) + _odd_responses(screen, rows)
    placed = contexts.place(screen, rows)
    arrays = {
        "features": screen["features"].values,
        "rows": rows,
        "response": response[rows],
        "strata": placed.strata,
        "covariates": placed.covariates,
        "sides": placed.sides,
        "groups": _groups(screen, rows, group_by, placed.strata),
        "layers": pd.factorize(screen["layer"].values)[0],
    }
    for note in notes:
        logger.info(note)
    choices = {"context": contexts.columns, "split": split, "covariate": covariate, "group_by": group_by}
    return Cohort(screen, rows, contexts, arrays, {**choices, "drug": drug, "where": kept}, notes)


def conditions(where: Where) -> str:
    """The choice of samples in words, to follow "samples whose"."""
    return " and whose ".join(f"{column} is {' or '.join(as_list(levels))}" for column, levels in where.items())


def _check_size(samples: int, features: int, drugs: int) -> None:
    """Three float32 copies of the features, two of the predictor's weights, and the drugs' similarities."""
    needed = 12 * samples * features + 8 * drugs * features + 32 * drugs**2
    check_memory(needed, f"Fitting {drugs:,} drugs on {samples:,} samples and {features:,} features")


def _levels(screen: xr.Dataset, column: str, wanted: str | Sequence[str]) -> list[str]:
    """The column's values that are asked for. In one text, commas part the values, unless a value holds them."""
    levels = sorted(set(annotation(screen, column)) - {""})
    pieces = wanted.split(",") if isinstance(wanted, str) else as_list(wanted)
    found = []
    while pieces:
        joined = [",".join(pieces[: count + 1]) for count in range(len(pieces) if isinstance(wanted, str) else 1)]
        last = max(np.flatnonzero(match(joined, levels) >= 0), default=0)
        found.append(levels[find(joined[last], levels, f"{column!r} value")])
        pieces = pieces[last + 1 :]
    return found


def _groups(screen: xr.Dataset, rows: np.ndarray, column: str | None, strata: np.ndarray) -> np.ndarray:
    """Related samples get one number. A sample without a value is related to no other."""
    if column is None:
        return np.arange(len(rows))
    values = annotation(screen, column)[rows]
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


def _missing_layers(screen: xr.Dataset, rows: np.ndarray) -> list[str]:
    layers, starts = np.unique(screen["layer"].values, return_index=True)
    notes = []
    for layer, values in zip(layers, np.split(screen["features"].values, starts[1:], axis=1), strict=True):
        if lacking := np.isnan(np.fmax.reduce(values, axis=1))[rows].sum():
            notes.append(
                f"The layer {layer!r} is missing for {lacking:,} of {len(rows):,} samples. "
                "The context's mean stands in, which is no evidence for or against a feature."
            )
    return notes


def _odd_responses(screen: xr.Dataset, rows: np.ndarray) -> list[str]:
    """The search goes by ranks, but effects and predictions are least squares."""
    wild, binary = [], []
    for drug, values in zip(screen["drug"].values, screen["response"].values[rows].T, strict=True):
        if len(known := np.flatnonzero(~np.isnan(values))) < MIN_SAMPLES:
            continue
        squares = (values[known] - np.median(values[known])) ** 2
        ordered = np.sort(squares)
        if len(np.unique(values[known])) == 2:
            binary.append(drug)
        elif (2 * ordered > ordered.cumsum())[-max(1, len(known) // 20) :].any():
            worst = known[squares.argmax()]
            wild.append(f"{drug} ({values[worst]:g} in {screen['sample'].values[rows[worst]]})")
    notes = [
        f"A few responses outweigh all the others: {listed(wild)}. They can inflate effects and spoil predictions. "
        "Look for a typing error or a code for missing values, or take logarithms.",
        f"The response has only two values for {listed(binary)}. It is fitted as a number, not as a probability.",
    ]
    return [note for note, drugs in zip(notes, (wild, binary), strict=True) if drugs]
