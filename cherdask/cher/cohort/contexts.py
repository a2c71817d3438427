"""What is known of samples besides their features: strata, candidate splits and covariates.

These are learnt as plain descriptions, which a saved fit keeps, and which then place any samples.
"""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from cherdask.cher.cohort.labels import SampleTable, find, match
from cherdask.cher.cohort.likeness import tissue_column
from cherdask.cher.cohort.samples import Placement
from cherdask.cher.cohort.sets import ALL_SAMPLES, SampleSet
from cherdask.cher.cohort.survey import Survey
from cherdask.cher.settings import MAX_SPLITS, MIN_SIDE, MIN_STRATUM, SEARCHED_SPLITS, CohortOptions
from cherdask.errors import InputError
from cherdask.io.tables.codes import missing_codes
from cherdask.words import counted

Axis = list[SampleSet]  # the levels of a column, or the sides of a binary feature

NO_CONTEXT = "none"

_MOST_CODED_LEVELS = 20


@dataclass(frozen=True)
class Covariate:
    """A sample column or feature to adjust for: a number if it has no `levels`."""

    source: str
    levels: list[str]

    def columns(self, table: SampleTable) -> np.ndarray:
        """One column for a number, or one for each level. NaN where the value is missing or unknown."""
        values = _covariate_values(table, self.source)
        if not self.levels:
            return pd.to_numeric(values, errors="coerce").astype(float)[:, None]
        codes = match(values, self.levels)[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(len(self.levels)))


@dataclass(frozen=True)
class Contexts:
    """A stratum is one combination of the context columns' levels. `strata` numbers each of `cells`.

    The `sets` are all samples, and then the levels of each axis. A finished fit adds those that its terms act in.
    """

    columns: list[str]
    cells: list[list[str]]
    strata: list[int]
    sets: list[SampleSet]
    covariates: list[Covariate]

    def place(self, table: SampleTable) -> Placement:
        """The table's context levels are first put in the letter case that the fit knows."""
        for position, column in enumerate(self.columns):
            levels = np.array(sorted({cell[position] for cell in self.cells}), object)
            places = match(values := table.annotation(column), levels)
            table.annotations[table.column(column)] = np.where(places >= 0, levels[places], values)
        known = dict(zip(map(tuple, self.cells), self.strata, strict=True))
        strata = np.array([known.get(cell, -1) for cell in _cells(table, self.columns)])
        covariates = [np.empty((len(table), 0))] + [each.columns(table) for each in self.covariates]
        return Placement(strata, np.hstack(covariates), np.array([each.members(table) for each in self.sets]))

    def set_labels(self) -> np.ndarray:
        return np.array([each.label for each in self.sets], object)

    def axes(self) -> np.ndarray:
        """For each set, the number of its column or feature; -1 for all samples."""
        return pd.factorize(np.array([each.source for each in self.sets], object))[0] - 1

    def unmeasured_notes(self, table: SampleTable) -> list[str]:
        sources = sorted({each.source for each in self.sets if each.is_feature})
        if not (lacking := np.any([np.isnan(table.feature(source)) for source in sources], axis=0).sum()):
            return []
        return [f"{counted(lacking, 'sample')} without a value for a split's feature are on neither side of it."]

    def stratum_labels(self) -> np.ndarray:
        labels = np.full(max(self.strata) + 1, "other", object)
        cell_counts = Counter(self.strata)
        for cell, stratum in zip(self.cells, self.strata, strict=True):
            if cell_counts[stratum] == 1:
                labels[stratum] = ", ".join(level or "unknown" for level in cell) or "all"
        return labels

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Contexts":
        sets = [SampleSet(**each) for each in stored["sets"]]
        covariates = [Covariate(**covariate) for covariate in stored["covariates"]]
        return cls(stored["columns"], stored["cells"], stored["strata"], sets, covariates)


def learn_contexts(table: SampleTable, options: CohortOptions, survey: Survey, notes: list[str]) -> Contexts:
    """Describe the contexts of these samples, and add what users should know of them to `notes`."""
    columns = _context_columns(table, options, survey, notes)
    axes = [axis for column in columns if (axis := _column_axis(table, column, notes))]
    for name in options.split:
        if table.has_column(name) and match([name], table.feature_labels)[0] < 0:
            raise InputError(f"--split takes a feature, and {name!r} is a sample column. Give it to --context.")
    places = sorted({find(label, table.feature_labels, "LAYER:FEATURE") for label in options.split})
    if options.searches and not places and (not options.context or not columns):
        commonest = np.argsort(-survey.smaller_side, kind="stable")[:SEARCHED_SPLITS]
        if places := [place for place in commonest if survey.smaller_side[place] >= MIN_SIDE]:
            notes.append(f"The commonest binary features ({len(places)}) are tried as splits.")
    axes = _distinct(axes + [_feature_axis(table, table.feature_labels[place]) for place in places], table)
    if (splits := sum(len(axis) if len(axis) > 2 else 1 for axis in axes)) > MAX_SPLITS:
        raise InputError(f"The contexts give {splits} splits; the limit is {MAX_SPLITS}. Name fewer.")
    cells, strata = _strata(_cells(table, columns), columns, notes)
    covariates = [_covariate(table, source, notes) for source in sorted(set(options.covariate))]
    return Contexts(columns, cells, strata, [ALL_SAMPLES, *(level for axis in axes for level in axis)], covariates)


def _context_columns(table: SampleTable, options: CohortOptions, survey: Survey, notes: list[str]) -> list[str]:
    if options.context == (NO_CONTEXT,) and not table.has_column(NO_CONTEXT):
        return []
    if options.context:
        return sorted({table.column(column) for column in options.context})
    taken = {table.column(name) for name in (*options.covariate, options.group_by) if name and table.has_column(name)}
    tissue = tissue_column(table.annotations, list(survey.sketches.values()))
    if tissue is None:
        notes.append(
            "No context was given. If the samples come from several cancers, name that column with --context: "
            "otherwise markers of a cancer type can pass for markers of response."
        )
    if tissue is None or tissue in taken:
        return []
    notes.append(
        f"The column {tissue!r} is taken as the context, so that its levels' own markers do not pass for markers of "
        f"response. Choose another with --context, or do without by --context {NO_CONTEXT}."
    )
    return [tissue]


def _cells(table: SampleTable, columns: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*map(table.annotation, columns), strict=True)) if columns else [()] * len(table)


def _strata(samples: list[tuple[str, ...]], columns: list[str], notes: list[str]) -> tuple[list[list[str]], list[int]]:
    sizes = Counter(samples)
    large = sorted(cell for cell in sizes if sizes[cell] >= MIN_STRATUM)
    small = sorted(cell for cell in sizes if sizes[cell] < MIN_STRATUM)
    pooled = sum(sizes[cell] for cell in small)
    if pooled > len(samples) / 2:
        raise InputError(
            f"--context {' and '.join(columns)} gives {len(sizes)} contexts for {len(samples)} samples. "
            "A context is a category that many samples share; for a number such as age, use --covariate."
        )
    if len(small) > 1:
        notes.append(f"{pooled} samples in contexts of fewer than {MIN_STRATUM} share one mean, as 'other'.")
    return [list(cell) for cell in large + small], list(range(len(large))) + [len(large)] * len(small)


def _column_axis(table: SampleTable, column: str, notes: list[str]) -> Axis:
    sizes = Counter(table.annotation(column))
    if sizes[""]:
        notes.append(f"No {column} is given for {counted(sizes[''], 'sample')}: a context apart, outside every split.")
    levels = sorted(level for level in sizes if level and sizes[level] >= MIN_STRATUM)
    named = sorted(sizes[level] for level in levels)
    if len(levels) < 2 or sum(named[:-1]) < MIN_SIDE or sum(named) < 2 * MIN_SIDE:
        notes.append(f"No levels of {column} have {MIN_SIDE} samples on each side, so it offers no split.")
        return []
    return [SampleSet.of(column, [level]) for level in levels]


def _feature_axis(table: SampleTable, label: str) -> Axis:
    values = table.feature(label)
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) != 2:
        raise InputError(f"--split {label} needs a feature with two values, and this one has {len(levels)}.")
    smaller = min(np.sum(values == level) for level in levels)
    if smaller < MIN_SIDE:
        raise InputError(f"--split {label} leaves {counted(smaller, 'sample')} on one side; each needs {MIN_SIDE}.")
    level = np.format_float_positional(levels[1], trim="-")
    return [SampleSet.of(label, [level], is_feature=True, negated=negated) for negated in (False, True)]


def _distinct(axes: list[Axis], table: SampleTable) -> list[Axis]:
    """One axis for each way of dividing the samples."""
    seen: dict[frozenset[bytes], Axis] = {}
    for axis in axes:
        seen.setdefault(frozenset(level.members(table).tobytes() for level in axis), axis)
    return list(seen.values())


def _covariate_values(table: SampleTable, source: str) -> np.ndarray:
    if ":" in source and not table.has_column(source):
        return table.feature(source)
    numbers = pd.to_numeric(cells := table.annotation(source), errors="coerce").astype(float)
    return np.where(np.isin(numbers, missing_codes([numbers], f"The covariate {source}")), "", cells)


def _covariate(table: SampleTable, source: str, notes: list[str]) -> Covariate:
    values = _covariate_values(table, source)
    is_text = values.dtype == object
    given = values[values != ""] if is_text else values[~np.isnan(values)]
    numbers = pd.to_numeric(given, errors="coerce").astype(float)
    levels = sorted(set(given))
    if len(levels) < 2 and not (levels and is_text and len(given) < len(values)):
        raise InputError(f"--covariate {source} has the same value in all chosen samples. Leave it out.")
    is_number = np.isfinite(numbers)
    is_code = is_text and len(levels) <= min(_MOST_CODED_LEVELS, len(table) / 5)
    numeric = is_number.all() and not (is_code and (numbers % 1 == 0).all())
    if not numeric and len(levels) > _MOST_CODED_LEVELS and is_number.mean() > 0.5:
        raise InputError(
            f"--covariate {source} holds {given[~is_number][0]!r} among numbers. "
            "Correct it in the sample table, or leave that cell empty."
        )
    if not numeric and len(levels) > len(table) / 4:
        raise InputError(
            f"--covariate {source} has {len(levels)} levels for {len(table)} samples, too many to adjust for. "
            "For related samples, use --group-by."
        )
    note = f"The covariate {source} is taken as {'a number' if numeric else f'{len(levels)} categories'}."
    if missing := len(values) - len(given):
        stand_in = "the mean" if numeric else "one more category"
        note += f" It is missing for {counted(missing, 'sample')}, where it is taken as {stand_in}."
    notes.append(note)
    return Covariate(source, [] if numeric else sorted(set(values)))
