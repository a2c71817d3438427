"""What is known of samples besides their features: strata, candidate splits and covariates.

These are learnt as plain descriptions, which a saved fit keeps, and which then place any samples.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.labels import annotation, feature, feature_labels, find, match
from cherdask.cher.settings import MAX_SPLITS, MIN_SIDE, MIN_STRATUM, SEARCHED_SPLITS
from cherdask.errors import InputError
from cherdask.schema.inputs import annotations
from cherdask.words import counted

_MOST_CODED_LEVELS = 20


@dataclass(frozen=True)
class Split:
    """The samples whose `source`, a sample column or a binary feature, has `level`, against the rest."""

    source: str
    level: str
    is_feature: bool
    rest: str

    @property
    def label(self) -> str:
        return f"{self.source}={self.level}"

    def members(self, screen: xr.Dataset) -> np.ndarray:
        if self.is_feature:
            return feature(screen, self.source) == np.float32(self.level)
        return annotation(screen, self.source) == self.level


@dataclass(frozen=True)
class Covariate:
    """A sample column or feature to adjust for: a number if it has no `levels`."""

    source: str
    levels: list[str]

    def columns(self, screen: xr.Dataset) -> np.ndarray:
        """One column for a number, or one for each level. NaN where the value is missing or unknown."""
        values = _covariate_values(screen, self.source)
        if not self.levels:
            return pd.to_numeric(values, errors="coerce").astype(float)[:, None]
        codes = match(values, self.levels)[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(len(self.levels)))


class Placement(NamedTuple):
    """For each sample: its stratum (-1 if unseen), its covariates, and (splits × samples) its sides."""

    strata: np.ndarray
    covariates: np.ndarray
    sides: np.ndarray


@dataclass(frozen=True)
class Contexts:
    """A stratum is one combination of the context columns' levels. `strata` numbers each of `cells`."""

    columns: list[str]
    cells: list[list[str]]
    strata: list[int]
    splits: list[Split]
    covariates: list[Covariate]

    def place(self, screen: xr.Dataset, rows: np.ndarray) -> Placement:
        screen = self._respelt(screen)
        known = dict(zip(map(tuple, self.cells), self.strata, strict=True))
        strata = np.array([known.get(cell, -1) for cell in _cells(screen, rows, self.columns)])
        covariates = [np.empty((len(rows), 0))] + [each.columns(screen)[rows] for each in self.covariates]
        sides = np.array([split.members(screen)[rows] for split in self.splits], bool)
        return Placement(strata, np.hstack(covariates), sides.reshape(-1, len(rows)))

    def _respelt(self, screen: xr.Dataset) -> xr.Dataset:
        """The screen with its context levels in the letter case that the fit knows."""
        table = annotations(screen).to_numpy(copy=True)
        for position, column in enumerate(self.columns):
            levels = np.array(sorted({cell[position] for cell in self.cells}), object)
            values = table[:, find(column, annotations(screen).columns, "sample column")]
            places = match(values, levels)
            values[places >= 0] = levels[places[places >= 0]]
        return screen.assign_coords(
            {name: ("sample", cells) for name, cells in zip(annotations(screen), table.T, strict=True)}
        )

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
        splits = [Split(**split) for split in stored["splits"]]
        covariates = [Covariate(**covariate) for covariate in stored["covariates"]]
        return cls(stored["columns"], stored["cells"], stored["strata"], splits, covariates)


def learn_contexts(
    screen: xr.Dataset,
    rows: np.ndarray,
    *,
    context: Sequence[str],
    split: Sequence[str],
    covariate: Sequence[str],
    notes: list[str],
) -> Contexts:
    """Describe the contexts of these samples, and add what users should know of them to `notes`."""
    known = annotations(screen).columns
    columns = sorted({str(known[find(column, known, "sample column")]) for column in context})
    splits = [each for column in columns for each in _level_splits(screen, rows, column, notes)]
    labels = feature_labels(screen)
    for name in split:
        if match([name], known)[0] >= 0 and match([name], labels)[0] < 0:
            raise InputError(f"--split takes a feature, and {name!r} is a sample column. Give it to --context.")
    for place in sorted({find(label, labels, "LAYER:FEATURE") for label in split}):
        splits.append(_feature_split(labels[place], screen["features"].values[rows, place]))
    if not context:
        notes.append(
            "No context was given. If the samples come from several cancers, name that column with --context: "
            "otherwise markers of a cancer type can pass for markers of response."
        )
    if not context and not split:
        splits = _commonest_binary_splits(screen, rows)
        if splits:
            notes.append(f"The commonest binary features ({len(splits)}) are tried as splits.")
    splits = _distinct(splits, screen, rows)
    if len(splits) > MAX_SPLITS:
        raise InputError(f"The contexts give {len(splits)} splits; the limit is {MAX_SPLITS}. Name fewer.")
    cells, strata = _strata(_cells(screen, rows, columns), columns, notes)
    covariates = [_covariate(screen, rows, source, notes) for source in sorted(set(covariate))]
    return Contexts(columns, cells, strata, splits, covariates)


def _cells(screen: xr.Dataset, rows: np.ndarray, columns: list[str]) -> list[tuple[str, ...]]:
    levels = [annotation(screen, column)[rows] for column in columns]
    return list(zip(*levels, strict=True)) if columns else [()] * len(rows)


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


def _level_splits(screen: xr.Dataset, rows: np.ndarray, column: str, notes: list[str]) -> list[Split]:
    sizes = Counter(annotation(screen, column)[rows])
    if sizes[""]:
        notes.append(f"No {column} is given for {counted(sizes[''], 'sample')}: a context apart, outside every split.")
    splits = []
    for level in sorted(set(sizes) - {""}):
        others = set(sizes) - {level}
        rest = f"{column}={min(others)}" if len(others) == 1 and "" not in others else f"{column}!={level}"
        if MIN_SIDE <= sizes[level] <= len(rows) - MIN_SIDE:
            splits.append(Split(column, level, False, rest))
    if not splits:
        notes.append(f"No level of {column} has {MIN_SIDE} samples on each side, so it offers no split.")
    return splits


def _feature_split(label: str, values: np.ndarray) -> Split:
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) != 2:
        raise InputError(f"--split {label} needs a feature with two values, and this one has {len(levels)}.")
    smaller = min(np.sum(values == level) for level in levels)
    if smaller < MIN_SIDE:
        raise InputError(f"--split {label} leaves {counted(smaller, 'sample')} on one side; each needs {MIN_SIDE}.")
    level = np.format_float_positional(levels[1], trim="-")
    return Split(label, level, True, f"{label}!={level}")


def _commonest_binary_splits(screen: xr.Dataset, rows: np.ndarray) -> list[Split]:
    features = screen["features"].values
    ones, zeros, known = np.zeros((3, features.shape[1]), int)
    for row in rows:
        ones += features[row] == 1
        zeros += features[row] == 0
        known += ~np.isnan(features[row])
    smaller = np.where(ones + zeros == known, np.minimum(ones, zeros), 0)
    commonest = np.argsort(-smaller, kind="stable")[:SEARCHED_SPLITS]
    labels = feature_labels(screen)
    return [_feature_split(labels[j], features[rows, j]) for j in commonest if smaller[j] >= MIN_SIDE]


def _distinct(splits: list[Split], screen: xr.Dataset, rows: np.ndarray) -> list[Split]:
    """One split for each way of dividing the samples."""
    seen: dict[bytes, Split] = {}
    for split in splits:
        members = split.members(screen)[rows]
        seen.setdefault((members ^ members[0]).tobytes(), split)
    return list(seen.values())


def _covariate_values(screen: xr.Dataset, source: str) -> np.ndarray:
    if ":" in source and match([source], annotations(screen).columns)[0] < 0:
        return feature(screen, source)
    return annotation(screen, source)


def _covariate(screen: xr.Dataset, rows: np.ndarray, source: str, notes: list[str]) -> Covariate:
    values = _covariate_values(screen, source)[rows]
    is_text = values.dtype == object
    given = values[values != ""] if is_text else values[~np.isnan(values)]
    numbers = pd.to_numeric(given, errors="coerce").astype(float)
    levels = sorted(set(given))
    if len(levels) < 2 and not (levels and is_text and len(given) < len(values)):
        raise InputError(f"--covariate {source} has the same value in all chosen samples. Leave it out.")
    is_number = np.isfinite(numbers)
    is_code = is_text and len(levels) <= min(_MOST_CODED_LEVELS, len(rows) / 5)
    numeric = is_number.all() and not (is_code and (numbers % 1 == 0).all())
    if not numeric and len(levels) > _MOST_CODED_LEVELS and is_number.mean() > 0.5:
        raise InputError(
            f"--covariate {source} holds {given[~is_number][0]!r} among numbers. "
            "Correct it in the sample table, or leave that cell empty."
        )
    if not numeric and len(levels) > len(rows) / 4:
        raise InputError(
            f"--covariate {source} has {len(levels)} levels for {len(rows)} samples, too many to adjust for. "
            "For related samples, use --group-by."
        )
    note = f"The covariate {source} is taken as {'a number' if numeric else f'{len(levels)} categories'}."
    if missing := len(values) - len(given):
        stand_in = "the mean" if numeric else "one more category"
        note += f" It is missing for {counted(missing, 'sample')}, where it is taken as {stand_in}."
    notes.append(note)
    return Covariate(source, [] if numeric else sorted(set(values)))
