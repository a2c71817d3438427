"""`explain`: any feature's effect on one drug, and why it is or is not a term."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.blocks import read_columns
from cherdask.cher.cohort.genes import Genes
from cherdask.cher.cohort.labels import SampleTable, as_list, find, fold_case, match
from cherdask.cher.explanation.regressions import Regressions, detectable
from cherdask.cher.explanation.verdicts import Records
from cherdask.cher.wording import roughly
from cherdask.errors import InputError
from cherdask.schema.core import positions
from cherdask.schema.fits import FIT, readable_fit
from cherdask.schema.inputs import LIST_SEPARATOR, SCREEN
from cherdask.words import counted, listed

_RUNNERS_UP = 5
_NAME_PARTS = re.compile(r"[()]|_\d+$")  # as in Trametinib (GSK1120212) and Selumetinib_1062
_CARRIED = 0.1  # the share of carriers for which a detectable effect is given
_COLUMNS = ["drug", "layer", "feature", "context", "samples", "carriers", "effect", "low", "high", "p_value"]
_COLUMNS += ["effect_given_terms", "frequency", "probability", "q_value", "verdict", "reason", "notable"]


def explain(fit: xr.Dataset, screen: xr.Dataset, drug: str, feature: str | Sequence[str] | None = None) -> pd.DataFrame:
    """Say why each feature is or is not a term of a drug; without any, go through its terms and runners-up.

    `screen` is the one that was fitted. A feature is `LAYER:NAME`, or a bare name or gene for all its layers. The frame
    has a row for each feature in all samples and in each context. Its `attrs["summary"]` says in sentences what the
    drug has, and how large an effect the screen could have shown. It also names any feature that was not found.
    """
    fit, screen = FIT.check(fit, whole=["term", "feature"]), SCREEN.check(screen)
    if "needed_z" not in fit.attrs.get("priors", {}):
        raise InputError("This fit is from an earlier release, and lacks what `explain` needs. Run the fit again.")
    fit = readable_fit(fit.isel(drug=[_drug(drug, fit)]))
    name, status = fit["drug"].item(), fit["status"].item()
    if status.startswith("skipped"):
        raise InputError(f"{name} was {status}. So the fit is no evidence for or against any feature of it.")
    rows, records = _rows(fit, screen), Records(fit)
    table = SampleTable(screen, rows)
    asked, unknown = _asked(as_list(feature), fit, table.feature_labels)
    labels = pd.unique(fit["feature"].values[asked]) if asked else _notable(records)
    regressions, parts = Regressions(fit, table), []
    for label, values in zip(labels, _values(fit, screen, rows, labels, table.feature_labels).T, strict=True):
        measured, about = regressions.measure(label, values), fit.get_index("feature").get_loc(label)
        verdict = records.verdict(label, measured)
        known = {"drug": name, "layer": fit["layer"].values[about], "feature": fit["feature_name"].values[about]}
        known |= {each: records.candidates[each].get(label, np.nan) for each in ("probability", "q_value")}
        known |= {"frequency": records.frequencies.get(label, 0.0), "verdict": verdict.verdict}
        shift = fit["shift"].values[about]
        unit = f" Its effects are per unit of log2(value + {shift:g})." * bool(np.isfinite(shift))
        parts.append(measured.by_context.assign(**known, reason=verdict.reason + unit)[_COLUMNS])
    explained = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=_COLUMNS)
    explained = explained.astype({"carriers": "Int64"})
    explained.attrs["summary"] = _summary(fit, records, regressions) + unknown
    return explained


def _drug(name: str, fit: xr.Dataset) -> int:
    """By its name; or by a synonym, or else a part of its name, that only it has."""
    drugs, synonyms = fit["drug"].values, fit["synonyms"].values if "synonyms" in fit else np.empty(0, object)
    for others in ([own.split(LIST_SEPARATOR) for own in synonyms], map(_NAME_PARTS.split, drugs)):
        having = [place for place, own in enumerate(others) if fold_case(name) in map(fold_case, filter(None, own))]
        if len(having) == 1 and match([name], drugs)[0] < 0:
            return having[0]
    return _find(name, drugs, "drug")


def _asked(names: list[str], fit: xr.Dataset, in_screen: pd.Index) -> tuple[list[int], list[str]]:
    """The places of the features that were found, and a message for each other name."""
    places, unknown = [], []
    for name in names:
        try:
            places += _features(name, fit, in_screen)
        except InputError as error:
            unknown.append(str(error))
    if unknown and not places:
        raise InputError(" ".join(unknown))
    return places, unknown


def _features(name: str, fit: xr.Dataset, in_screen: pd.Index) -> list[int]:
    labels, names, folded = fit["feature"].values, fit["feature_name"].values, fold_case(name)
    if (place := int(match([name], labels)[0])) >= 0:
        return [place]
    holding = np.flatnonzero([folded in each.casefold() for each in names])
    of_gene = holding[sorted(Genes(names[holding], fit["upstream"].values[holding]).features(name.strip()))]
    if found := [each for each in holding.tolist() if fold_case(names[each]) == folded or each in of_gene]:
        return found
    if left_out := [each for each in in_screen if folded in (each.casefold(), each.casefold().partition(":")[2])]:
        raise InputError(f"The screen has {listed(left_out)}, but the fit left that out, by --layer or --for.")
    return [_find(name, labels, "feature")]


def _find(name: str, known: np.ndarray, what: str) -> int:
    try:
        return find(name, known, what)
    except InputError as error:
        raise InputError(str(error).replace("The screen", "The fit", 1)) from None


def _notable(records: Records) -> np.ndarray:
    """The terms, and then the runners-up: other candidates, and pairs that pass by themselves with no explanation."""
    unexplained = records.associations[records.associations["explained_by"] == ""].sort_values("q_value", kind="stable")
    terms = records.terms.index.unique()
    near = records.candidates.index.append(unexplained.index).unique().difference(terms, sort=False)
    return np.append(terms, near[:_RUNNERS_UP])


def _rows(fit: xr.Dataset, screen: xr.Dataset) -> np.ndarray:
    """The fit's samples in the screen."""
    rows, drug = screen.get_index("sample").get_indexer(fit["sample"].values), fit["drug"].values
    if (rows < 0).any() or drug[0] not in screen.get_index("drug"):
        raise _another_screen("lacks the drug, or some of the samples")
    if not np.array_equal(screen["response"].sel(drug=drug).values[rows], fit["response"].values, equal_nan=True):
        raise _another_screen(f"has other responses to {drug[0]}")
    return rows


def _values(fit: xr.Dataset, screen: xr.Dataset, rows: np.ndarray, labels: np.ndarray, known: pd.Index) -> np.ndarray:
    """(sample, feature). Only the blocks that hold these features are read."""
    if not len(labels):
        return np.empty((len(rows), 0))
    if ((columns := known.get_indexer(labels)) < 0).any():
        raise _another_screen(f"lacks {listed(labels[columns < 0])}")
    values = read_columns(screen["features"].data, columns.tolist())[rows].astype(np.float32)
    shown = positions(fit.assign(asked=("asked", labels)), "asked", "shown")
    if not np.array_equal(values[:, shown >= 0], fit["shown_values"].values[:, shown[shown >= 0]], equal_nan=True):
        raise _another_screen("has other values of the features")
    return values


def _another_screen(fault: str) -> InputError:
    return InputError(f"This is not the screen that was fitted: it {fault}. Give the one that the fit was made from.")


def _summary(fit: xr.Dataset, records: Records, regressions: Regressions) -> list[str]:
    terms = counted(len(records.terms), "term") if len(records.terms) else "no reliable term"
    lines = [f"{fit['drug'].item()} has {terms}, on {counted(int(fit['response'].count()), 'sample')}."]
    deviation, freedom = regressions.noise()
    sizes = []
    for layer, z in fit.attrs["priors"]["needed_z"].items():
        size = detectable(z, deviation / np.sqrt(freedom), freedom)
        if fit["continuous"].values[fit["layer"].values == layer].mean() > 0.5:
            sizes.append(f"{roughly(size)} for each standard deviation of a feature ({layer})")
        else:
            size /= np.sqrt(_CARRIED * (1 - _CARRIED))
            sizes.append(
                f"{roughly(size)} between carriers and others, if {_CARRIED:.0%} of samples are carriers ({layer})"
            )
    return [
        *lines,
        f"Its response varies by {roughly(deviation)} (SD) beyond contexts and terms. Four times in five, the screen "
        f"would show an effect of about {'; or '.join(sizes)}. Smaller effects are not ruled out.",
    ]
