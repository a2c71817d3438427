"""Where a table keeps its channels, its samples and its counts."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cherdask.channels.counts import proportion_total
from cherdask.channels.sets import channel_set
from cherdask.channels.spellings import Reading, is_another_set, recognise
from cherdask.errors import InputError
from cherdask.io.catalogs.counts import Counts
from cherdask.io.tables.edges import SUMMARY, summarises
from cherdask.io.tables.reading import plain_name
from cherdask.io.tables.vocabulary import sample_id_columns, sample_id_rank
from cherdask.words import counted, listed, repeated

_FOLLOWING_BASE = re.compile(r"right|after|down|next|three|3", re.IGNORECASE)
_INDEL_KINDS = {"DEL", "INS"}
_INDEL_SIZES = {*"012345", "5+"}
_MOST_CANDIDATES = 6


def channels_by_samples(cells: Counts) -> tuple[pd.DataFrame, list[str]]:
    """The counts with sorted channels in rows and sorted samples in columns, and what was understood."""
    layout = _Layout(cells)
    counts = layout.read()
    _check_names(list(counts.index), "channel")
    _check_names(list(counts.columns), "sample")
    kind = channel_set(counts.index).replace("other", "of no standard set")
    noun = "signature" if proportion_total(counts.to_numpy()) else "sample"
    summary = f"Read {counted(len(counts), 'channel')} ({kind}) and {counted(counts.shape[1], noun)}, {layout.shape}."
    ignored = [f"Left out, as not counts: {listed(layout.ignored)}."] if layout.ignored else []
    return counts.loc[sorted(counts.index), sorted(counts.columns)], [summary, *ignored]


def _check_names(names: list[str], what: str) -> None:
    if not names:
        raise InputError(f"The catalogue has no {what}s. It needs counts, labelled by channel and sample.")
    if "" in names:
        place = names.index("")
        where = f"The {what} after {names[place - 1]!r}" if place else f"The first {what}"
        raise InputError(f"{where} has counts but no name. Name it or remove it.")
    if twice := repeated(names):
        raise InputError(f"Duplicate {what} ids: {listed(twice)}. Give each {what} once, or rename one.")


def _joined(columns: Sequence[Sequence[str]]) -> list[str]:
    return [":".join(filter(None, parts)) for parts in zip(*columns, strict=True)]


class _Layout:
    """The rows and columns that are still in play, and the ways of reading them."""

    def __init__(self, cells: Counts) -> None:
        self.cells = cells
        self.shape = "with channels in rows"
        self.ignored: list[str] = []
        filled = cells.words | ~np.isnan(cells.values)
        self.rows = np.arange(len(filled))
        self.columns = [i for i, used in enumerate(filled.any(axis=0)) if used or cells.name(i)]
        self._drop_totals_and_blanks(filled[:, cells.index_columns :].any(axis=1))

    def read(self) -> pd.DataFrame:
        if not len(self.rows):
            raise InputError("The catalogue has no rows. It needs counts, labelled by channel and sample.")
        worded = self._worded(self.rows)
        candidates = self._label_candidates(worded)
        if (counts := self._long(worded, candidates)) is not None:
            return counts
        texts = [self._text(column) for column in candidates]
        if (reading := recognise(texts)) and not is_another_set(reading, texts):
            self._check_agreement(reading, candidates)
            return self._in_rows(reading.check(), [candidates[place] for place in reading.columns])
        if (counts := self._in_columns()) is not None:
            return counts
        labels, columns = self._free_labels(worded)
        return self._in_rows(labels, columns, turned=self._names_samples(columns[0]))

    def _text(self, column: int) -> list[str]:
        return list(self.cells.table.text(column)[self.rows])

    def _worded(self, rows: np.ndarray) -> list[int]:
        """The columns with more words than numbers."""
        words, numbers = self.cells.words[rows].sum(axis=0), (~np.isnan(self.cells.values[rows])).sum(axis=0)
        return [column for column in self.columns if words[column] > numbers[column]]

    def _names_samples(self, column: int) -> bool:
        return sample_id_rank(plain_name(self.cells.name(column))) is not None

    def _counts_rows(self, column: int) -> bool:
        """Counts never run through 1, 2, 3 … in a catalogue, so such a column numbers the rows whatever its name."""
        found, rows = set(self.cells.table.text(column)), len(self.cells.table)
        return any(found == set(map(str, range(first, first + rows))) for first in (0, 1))

    def _drop_totals_and_blanks(self, filled: np.ndarray) -> None:
        """Totals at the table's end are gone already, but a catalogue may have them anywhere."""
        worded, values = self._worded(self.rows), self.cells.values
        for labels in map(self.cells.table.text, worded[:_MOST_CANDIDATES]):
            filled |= np.array([bool(cell) and not cell.isdigit() for cell in labels], bool)
            for row in (row for row, word in enumerate(labels) if SUMMARY.fullmatch(word)):
                if summarises(labels[row], values[row], np.delete(values, row, axis=0)):
                    filled[row] = False
                    self.ignored.append("a row of totals")
        self.rows = np.flatnonzero(filled)
        for column in [column for column in self.columns if SUMMARY.fullmatch(self.cells.name(column))]:
            others = [i for i in self.columns if i != column and i not in worded and self.cells.name(i)]
            if summarises(self.cells.name(column), values[self.rows, column], values[self.rows][:, others].T):
                self._ignore([column])

    def _ignore(self, columns: Sequence[int]) -> None:
        shown = [self.cells.name(column) for column in columns if column >= self.cells.index_columns]
        self.ignored += [f"column {name!r}" if name else "a column without a name" for name in shown]
        self.columns = sorted(set(self.columns).difference(columns))

    def _label_candidates(self, worded: list[int]) -> list[int]:
        """Columns of words and, beside DEL and INS, the two of small numbers. A 5' base goes before a 3'."""
        candidates = worded[:_MOST_CANDIDATES]
        if any({cell.upper() for cell in self._text(column)} == _INDEL_KINDS for column in candidates):
            values = self.cells.values[self.rows]
            small = [i for i in self.columns if i not in worded and 0 < np.nan_to_num(values[:, i]).max() <= 5]
            small.sort(key=lambda column: not self.cells.words[self.rows, column].any())
            candidates += [column for column in small[:2] if set(self._text(column)) <= _INDEL_SIZES]
        return sorted(candidates, key=lambda column: bool(_FOLLOWING_BASE.search(self.cells.name(column))))

    def _check_agreement(self, reading: Reading, candidates: list[int]) -> None:
        """A table that labels its rows twice may have had only one of the two sorted."""
        others = [column for place, column in enumerate(candidates) if place not in reading.columns]
        second = recognise([self._text(column) for column in others])
        if second and second.name == reading.name and not (second.faults or reading.faults):
            for place in np.flatnonzero(np.array(reading.labels) != np.array(second.labels))[:1]:
                raise InputError(
                    f"The label columns disagree: one row is both {reading.spelt[place]!r} and "
                    f"{second.spelt[place]!r}. Remove the column that is wrong."
                )

    def _free_labels(self, worded: list[int]) -> tuple[list[str], list[int]]:
        """Labels of no standard set stay as typed: the leading columns of words, or else the first one."""
        leading = [column for place, column in enumerate(self.columns) if self._is_lead(place, worded)]
        named = [column for column in leading if not self._counts_rows(column)]
        named = named or [column for column in worded if column not in leading][:1] or leading[:1]
        if not named:
            raise InputError(
                "Neither the first column nor the header holds channel labels, such as A[C>A]A. "
                "Add them: channels are never matched by position."
            )
        return _joined([self._text(column) for column in named]), named

    def _is_lead(self, place: int, worded: list[int]) -> bool:
        if place >= _MOST_CANDIDATES:
            return False
        first, *others = self.columns[: place + 1]
        return (first in worded or self._counts_rows(first)) and set(others) <= set(worded)

    def _in_rows(self, labels: list[str], label_columns: list[int], *, turned: bool = False) -> pd.DataFrame:
        self.columns = [column for column in self.columns if column not in label_columns]
        self._ignore([column for column in self.columns if self._is_annotation(column, min(label_columns))])
        return self._frame(labels, [self.cells.name(column) for column in self.columns], turned=turned)

    def _frame(self, down: list[str], across: list[str], *, turned: bool) -> pd.DataFrame:
        """The cells in play under these labels, with the channels in rows."""

        def whose(row: int, column: int) -> str:
            channel, sample = (across[column], down[row]) if turned else (down[row], across[column])
            return f"{channel} in sample {sample!r}"

        counts = pd.DataFrame(self.cells.checked(self.rows, self.columns, whose), down, across)
        if turned:
            self.shape = "with channels in columns"
        return counts.T if turned else counts

    def _is_annotation(self, column: int, first_label: int) -> bool:
        if np.isnan(self.cells.values[self.rows, column]).all():
            return bool(self.cells.words[self.rows, column].any())
        return column < first_label and (not self.cells.name(column) or self._counts_rows(column))

    def _in_columns(self) -> pd.DataFrame | None:
        lines, rows = self._header_lines()
        with_numbers = ~np.isnan(self.cells.values[rows]).all(axis=0) | ~self.cells.words[rows].any(axis=0)
        columns = [column for column in self.columns if with_numbers[column]]
        texts = [[line[column] for column in columns] for line in lines]
        if not (reading := recognise(texts)):
            return None
        self.rows = rows
        if is_another_set(reading, texts):
            ids = [column for column in columns[:1] if column == 0]
            channels = _joined(texts)[len(ids) :]
        else:
            strangers = set(reading.strangers)
            ids = [i for i, label in zip(columns, reading.labels, strict=True) if label in strangers]
            ids = ids if not reading.missing else [column for column in ids if column == 0]
            texts = [[line[column] for column in columns if column not in ids] for line in lines]
            channels = (recognise(texts) or reading).check()
        columns = [column for column in columns if column not in ids]
        samples = self._sample_ids(sorted(set(self.columns).difference(columns)))
        self.columns = columns
        return self._frame(samples, channels, turned=True)

    def _header_lines(self) -> tuple[list[list[str]], np.ndarray]:
        """The header, with the rows under it that continue its labels, and the remaining rows."""
        extra = 0
        while extra < min(3, len(self.rows) - 1) and self.cells.words[self.rows[extra]].mean() > 0.5:
            extra += 1
        if extra and sum(name[:3].upper() in _INDEL_KINDS for name in self.cells.header[0]) > 2:
            extra = 3
        columns = [self.cells.table.text(column) for column in range(len(self.cells.header[0]))] if extra else []
        under = [[cells[row] for cells in columns] for row in self.rows[:extra]]
        return [*self.cells.header, *under], self.rows[extra:]

    def _sample_ids(self, others: list[int]) -> list[str]:
        """The column that is named as sample ids, or else the first that could be."""
        if not others:
            raise InputError("The samples have no names. Add a first column of sample ids.")

        def unlikeliness(column: int) -> tuple[bool, bool, bool]:
            ids = self._text(column)
            named = self._names_samples(column)
            return not named, self._counts_rows(column), len(set(ids)) <= len(ids) / 2

        by_name = sample_id_columns({column: plain_name(self.cells.name(column)) for column in others})
        chosen = min([*by_name, *others], key=unlikeliness)
        self._ignore([column for column in others if column != chosen])
        return self._text(chosen)

    def _long(self, worded: list[int], candidates: list[int]) -> pd.DataFrame | None:
        """A row for each sample and channel. A pair without a row has no mutations."""
        ids = sample_id_columns({column: plain_name(self.cells.name(column)) for column in self.columns})[:1]
        if not ids:
            return None
        labels = [i for i in candidates if i not in ids and not self._counts_rows(i)]
        rest = [i for i in self.columns if i not in (*worded, *candidates, *ids) and self.cells.name(i)]
        if not labels or len(rest) != 1:
            return None
        samples = self._text(ids[0])
        keys = pd.MultiIndex.from_arrays([*map(self._text, labels), samples])
        spelt = _joined([self._text(column) for column in labels])
        if ids[0] not in worded and not repeated(spelt):
            return None  # A column of counts, of a sample that is called "Sample".
        values = self.cells.checked(self.rows, rest, lambda row, _: f"{spelt[row]} in sample {samples[row]!r}")
        if keys.has_duplicates:
            row = keys.duplicated().argmax()
            raise InputError(f"Sample {samples[row]!r} has {spelt[row]} repeated. Give each count once.")
        wide = pd.Series(values[:, 0], keys).unstack(fill_value=0)
        self.shape = "with a row for each sample and channel"
        return _Layout(Counts.of_frame(wide.rename_axis(list(map(self.cells.name, labels))))).read()
