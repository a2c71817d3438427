"""Where a fit's terms act, among another screen's samples."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.contexts import Contexts
from cherdask.cher.cohort.labels import match
from cherdask.cher.cohort.selection import Cohort
from cherdask.cher.cohort.sets import ALL_SAMPLES, SampleSet
from cherdask.cher.predictor.placing import checked_labels
from cherdask.cher.settings import EXCEPT, Relabel
from cherdask.io.tables.columns import plain_name
from cherdask.schema.replication import NO, PARTLY, YES
from cherdask.words import listed

_LEAST_TWINS = 5  # with one label, before they may say what it means
_MOST, _FEW = 0.8, 0.5  # shares of them: curators disagree on about one line in ten


@dataclass(frozen=True)
class Place:
    """The samples in which a term is tested. `label` is in the other screen's words."""

    label: str
    members: np.ndarray
    in_context: str = YES
    note: str = ""


class Translator:
    """A label there means the fit's level that the user names; else what shared samples show; else its namesake."""

    def __init__(
        self,
        fit: xr.Dataset,
        other: Cohort,
        twins: np.ndarray,
        relabel: Relabel | None,
        feature_there: Callable[[str], str],
    ) -> None:
        """`twins` are the places in the fit of the other screen's samples, or -1."""
        self._fit, self._other, self._table = fit, other, other.table
        self._twins, self._feature_there = twins, feature_there
        contexts = Contexts.from_json(fit.attrs["contexts"])
        self._sets = {each.label: each for each in contexts.sets}
        self._kept = [
            SampleSet.of(column.removesuffix(EXCEPT), levels, negated=column.endswith(EXCEPT))
            for column, levels in fit.attrs["parameters"]["where"].items()
        ]
        self._main = contexts.columns or [each.source for each in self._kept]
        self._levels: dict[str, set[str]] = defaultdict(set)
        for place, column in enumerate(contexts.columns):
            self._levels[column] |= {cell[place] for cell in contexts.cells}
        for each in self._kept:
            self._levels[each.source] |= set(each.levels)
        self._meanings: dict[str, dict[str, str]] = {}
        self.given = self._checked(relabel) if relabel else {}
        self.notes: list[str] = []
        chosen = {other.table.column(column.removesuffix(EXCEPT)) for column in other.where}
        if overridden := [each for each in self._kept if self._column(each.source) in chosen]:
            self.notes.append(f"--where takes the place of the fit's {listed(each.label for each in overridden)}.")
        self._kept = [each for each in self._kept if each not in overridden]

    def place(self, context: str) -> Place:
        """A fit of some samples only speaks of those, so its `where` is part of every context, unless overridden."""
        parts = [self._place(each) for each in (*self._kept, self._sets[context]) if each.source]
        found = [part for part in parts if part.in_context != NO]
        return Place(
            " and ".join(part.label for part in found) or ALL_SAMPLES.label,
            np.all([np.ones(len(self._table), bool), *(part.members for part in found)], axis=0),
            YES if all(part.in_context == YES for part in parts) else PARTLY if found else NO,
            "; ".join(part.note for part in parts if part.note),
        )

    def _place(self, own: SampleSet) -> Place:
        if own.is_feature:
            source, levels, lacking = self._feature_there(own.source), own.levels, []
        else:
            source = self._column(own.source)
            meanings = self._meanings_of(own.source, source) if source else {}
            levels = sorted(label for label, level in meanings.items() if level in own.levels)
            lacking = [level for level in own.levels if level not in meanings.values()]
        note = f"no label there is known to mean {own.source} {listed(lacking)}" if lacking else ""
        if not source or not levels:
            note = note if source else f"the other screen has no {own.source}"
            return Place(ALL_SAMPLES.label, ALL_SAMPLES.members(self._table), NO, note)
        theirs = SampleSet.of(source, levels, is_feature=own.is_feature, negated=own.negated)
        return Place(theirs.label, theirs.members(self._table), PARTLY if lacking else YES, note)

    def _checked(self, relabel: Relabel) -> dict[str, str]:
        """Against the fit's levels, in the columns that stand for its own."""
        columns = list(filter(None, map(self._column, self._levels)))
        cells = [[level] * len(columns) for levels in self._levels.values() for level in levels]
        return checked_labels(
            relabel, Contexts(columns, cells, [0] * len(cells), [ALL_SAMPLES], []), self._other.screen
        )

    def _column(self, source: str) -> str:
        if self._table.has_column(source):
            return self._table.column(source)
        theirs = self._other.contexts.columns
        return theirs[0] if self._main == [source] and len(theirs) == 1 else ""

    def _meanings_of(self, source: str, column: str) -> dict[str, str]:
        """The fit's level for each label of the column that has one."""
        if source not in self._meanings:
            labels = self._table.annotation(column)
            distinct, by_name = sorted(set(labels) - {""}), {plain_name(level): level for level in self._levels[source]}
            stated = zip(distinct, match(distinct, list(self.given)), strict=True)
            given = {label: list(self.given.values())[place] for label, place in stated if place >= 0}
            names = {label: given.get(label, label) for label in distinct}
            meanings = {label: by_name[key] for label, name in names.items() if (key := plain_name(name)) in by_name}
            self._ask_twins(source, np.where(np.isin(labels, list(given)), "", labels), meanings)
            self._meanings[source] = meanings
        return self._meanings[source]

    def _ask_twins(self, source: str, labels: np.ndarray, meanings: dict[str, str]) -> None:
        """Correct `meanings` where most shared samples with a label have another level in the fit."""
        asked, sets = (self._twins >= 0) & (labels != ""), self._sets.values()
        member = self._fit["member"].isel(sample=self._twins[asked])
        single = [each for each in sets if each.source == source and len(each.levels) == 1 and not each.negated]
        inside = {each.levels[0]: member.sel(context=each.label).values for each in single}
        learnt, doubted = [], []
        for label, own in pd.DataFrame(inside, labels[asked]).groupby(level=0):
            if len(own) < _LEAST_TWINS or not inside:
                continue
            shares, namesake = own.mean(), meanings.get(str(label))
            if shares.max() >= _MOST and namesake != (level := str(shares.idxmax())):
                meanings[str(label)] = level
                learnt.append(f"{label} as {level}")
            elif namesake in inside and shares[namesake] < _FEW:
                doubted.append(meanings.pop(str(label)))
        if learnt:
            self.notes.append(f"Going by the shared samples, {source} labels there were read: {listed(learnt, 30)}.")
        if doubted:
            self.notes.append(f"Both screens have the {source} {listed(doubted)}, but give it to different samples.")
