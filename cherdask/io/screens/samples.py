"""The sample table: annotations, and the other names under which files may know a sample."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens.layout import check_has_header, is_bare_numbers
from cherdask.io.screens.matrix import Matrix, lookalikes
from cherdask.io.screens.record import Record
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import reads_as_words
from cherdask.io.tables.choosing import ticked
from cherdask.io.tables.ids import distinct, id_key, id_keys
from cherdask.io.tables.reading import Table
from cherdask.words import counted, examples

# Fewer words than for numbers: "None" is a coating and "-" a receptor status.
_NOT_GIVEN = ["NA", "N/A", "n/a", "NaN", "nan", "<NA>", "null", "NULL", "#N/A", "[Not Available]", "n.d.", "?"]


def annotation(cells: np.ndarray, name: str, record: Record) -> np.ndarray:
    """A column as annotations: empty where not given, and with one spelling of Skin and skin."""
    cells = np.where(pd.Index(cells, object).isin(_NOT_GIVEN), "", cells)
    codes, spellings = distinct(cells)
    if (changed := spellings[codes] != cells).any():
        merged = {f"{old} as {new}" for old, new in zip(cells[changed], spellings[codes][changed], strict=True)}
        record.add("samples", f"in {name!r}, read {examples(merged)}")
    if alike := lookalikes(codes, spellings):
        record.add("samples", f"in {name!r}, kept apart the similar values {examples(alike)}", warn=True)
    return spellings[codes]


def _is_unique(table: Table, column: int) -> bool:
    return len(set(table.text(column))) == len(table) and bool(reads_as_words(table.texts[column]).any())


class SampleTable:
    """A table with one row for each sample. `key` is the column whose ids the screen uses."""

    def __init__(self, table: Table, id_column: str | None, record: Record) -> None:
        self.table, self._record = table, record
        self._chosen = id_column is not None
        named = vocabulary.sample_id_columns(dict(enumerate(table.plain_header)))
        first = int(len(table.header) > 1 and table.is_row_numbers(0) and (bool(named) or _is_unique(table, 1)))
        self._own = table.named(id_column, "--id-column") if id_column else [*named, first][0]
        self._named = {self._own, first, *named}
        self.key = self._own

    @cached_property
    def _rows(self) -> dict[int, dict[str, list[int]]]:
        """For each column that could identify samples, the rows of each id."""
        found = {}
        for column in sorted(range(len(self.table.header)), key=lambda i: (i != self._own, i not in self._named)):
            rows = defaultdict(list)
            for row, cell in enumerate(self.table.text(column)):
                rows[id_key(cell)].append(row)
            for gap in ["", *(gap for gap in id_keys(_NOT_GIVEN) if len(rows.get(gap, ())) > 1)]:
                rows.pop(gap, None)
            mostly_unique = len(rows) > 0.8 * sum(map(len, rows.values()))
            if column in self._named or (mostly_unique and not is_bare_numbers(self.table, column)):
                found[column] = dict(rows)
        return found

    @cached_property
    def ids(self) -> list[set[str]]:
        """The ids in each column that has any."""
        return [set(rows) for rows in self._rows.values()]

    @cached_property
    def spellings(self) -> set[str]:
        """The ids as they are written, in the columns that are called ids."""
        return {cell for column in self._named for cell in self.table.text(column)}

    def _best_column(self, ids: set[str]) -> tuple[int, int]:
        matches = {column: len(ids & rows.keys()) for column, rows in self._rows.items()}
        best = max(matches, key=matches.__getitem__)
        return best, matches[best]

    def choose_key(self, ids: set[str], owner: str) -> None:
        """Make the column that has most of these ids the key."""
        table = self.table
        if not self._chosen:
            self.key, matched = self._best_column(ids)
            if not matched:
                raise InputError(
                    f"{table.name} has no samples in common with {owner}, whose ids are {examples(ids, 3)}. "
                    "Give it one row for each sample, with a column of those ids."
                )
        check_has_header(table, self.key, ids)
        self._record.add("samples", f"{table.name} has {len(table):,} rows, with ids in {self._name(self.key)}")
        repeated = {key: rows for key, rows in self._rows[self.key].items() if len(rows) > 1}
        if repeated and self.key == self._own:
            first, second = next(iter(repeated.values()))[:2]
            raise InputError(
                f"{table.name}: duplicate sample id {table.text(self.key)[first]!r}, in rows "
                f"{table.rows[first]} and {table.rows[second]}. Keep one row for each sample."
            )
        if unclear := repeated.keys() & ids:
            sentence = f"several rows, so no annotations, for {counted(len(unclear), 'id')}"
            self._record.add("samples", f"{sentence}: {examples(unclear)}", warn=True)

    def _name(self, column: int) -> str:
        return repr(self.table.header[column] or f"column {column + 1}")

    def _row(self, sample: str, column: int) -> int | None:
        rows = self._rows[column].get(id_key(sample), [])
        return rows[0] if len(rows) == 1 else None

    def translate(self, samples: np.ndarray, known: set[str], role: str) -> np.ndarray:
        """The key's ids, if these are aliases. An id that might be another sample's becomes empty."""
        ids, keys = id_keys(samples), self.table.text(self.key)
        taken = known | self._rows[self.key].keys()
        column, matched = self._best_column(ids)
        if column == self.key or matched <= len(ids & taken):
            return samples
        translated, found = samples.copy(), 0
        for position, sample in enumerate(samples):
            row = self._row(sample, column)
            if row is not None and self._row(keys[row], self.key) == row:
                translated[position], found = keys[row], found + 1
            elif id_key(sample) in taken:
                translated[position] = ""
        self._record.add(
            role,
            f"matched {found:,} of {counted(len(samples), 'id')} through the sample table, from "
            f"{self._name(column)} to {self._name(self.key)}; ids in no row or in several stay unmatched",
        )
        return translated

    def rename(self, matrix: Matrix, known: set[str], role: str) -> None:
        translated = self.translate(matrix.samples, known, role)
        if (unclear := translated == "").any():
            dropped, names = counted(int(unclear.sum()), "sample"), examples(matrix.samples[unclear])
            self._record.add(role, f"dropped {dropped} whose id may be another's: {names}", warn=True)
        matrix.samples = translated
        matrix.keep_samples(~unclear)

    def ticked(self, column: int) -> np.ndarray:
        """The ids of the samples that have yes, Y, true or 1 in a column."""
        if not (rows := ticked(self.table, column)).any():
            raise InputError(f"{self.table.name}: no sample has yes, Y, true or 1 in {self._name(column)}.")
        return self.table.text(self.key)[rows]

    def annotations(self, samples: np.ndarray) -> dict[str, np.ndarray]:
        table = self.table
        rows = np.array([-1 if (row := self._row(sample, self.key)) is None else row for sample in samples])
        if (absent := rows < 0).any():
            lacking = counted(int(absent.sum()), "sample")
            self._record.add(
                "samples", f"no row, so no annotations, for {lacking}: {examples(samples[absent])}", warn=True
            )
        if unused := len(table) - int((~absent).sum()):
            self._record.add("samples", f"did not use {counted(unused, 'row')} for samples without features")
        others = (i for i in range(len(table.header)) if i != self.key and not table.is_row_numbers(i))
        columns = {i: table.header[i] or f"column {i + 1}" for i in others}
        names = pd.Index(list(columns.values()), object)
        if names.has_duplicates:
            raise InputError(f"{table.name} has two columns named {names[names.duplicated()][0]!r}. Rename one.")
        return {name: np.append(table.text(i), [""])[rows] for i, name in columns.items()}
