"""Where a table keeps its samples: in one of its columns, or in its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cherdask.errors import InputError
from cherdask.io.screens.record import Record
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import MISSING, is_fraction, looks_numeric, reads_as_words
from cherdask.io.tables.ids import id_key, id_keys
from cherdask.io.tables.reading import Table
from cherdask.words import examples

HEADER = -1
_EDGE = 20
_NOT_WORDS = {*MISSING, "true", "false", "inf", "-inf"}
_GDSC_COLUMN = re.compile(r"^DATA\.(?=\d)")


def is_text(source: "Input", column: int) -> bool:
    if (cells := source.table.texts.get(column)) is None:
        return False
    probe = cells.take(np.arange(0, len(cells), 1 + len(cells) // 2000))
    lists = sum(cell.count(",") > 2 for cell in probe.to_pylist())  # Such as the doses of a curve.
    filled = sum(cell not in MISSING for cell in probe.to_pylist())
    return 2 * max(int(reads_as_words(probe).sum()), lists) > filled


def is_bare_numbers(table: Table, column: int) -> bool:
    """Whole numbers under a name that does not call them ids: counts or ranks, which match ids by chance."""
    digits = all(cell.lstrip("-").isdecimal() or cell in MISSING for cell in table.first_cells(column))
    return digits and not vocabulary.is_identifier(table.header[column])


def check_has_header(table: Table, id_column: int, known: set[str]) -> None:
    name = table.header[id_column]
    if id_key(name) in known and not vocabulary.names_a_column(table.plain_header[id_column]):
        raise InputError(f"{table.name} has no header: its first row is for the sample {name!r}. Add a row of names.")


def _has_numbers(table: Table, column: int) -> bool:
    return any(looks_numeric(cell) or cell.lower() in _NOT_WORDS for cell in table.first_cells(column, 5))


def dtype_of(role: str) -> type:
    return np.float64 if role == "response" else np.float32


@dataclass
class Input:
    """The response or a layer: its table, and what the user has said about it.

    `kept_by` are the columns by which the user chose rows, and `unchosen` is the table before that.
    """

    role: str
    table: Table
    variables: vocabulary.Variables
    record: Record
    samples_in: str | None = None
    id_column: str | None = None
    name_column: str | None = None
    measure: str | None = None
    consequence_column: str | None = None
    skipped: set[int] = field(default_factory=set)
    kept_by: set[int] = field(default_factory=set)
    unchosen: Table | None = None
    is_frame: bool = False

    @property
    def dtype(self) -> type:
        return dtype_of(self.role)

    def note(self, sentence: str, *, warn: bool = False) -> None:
        self.record.add(self.role, sentence, warn=warn)

    def option(self, flag: str, value: str) -> str:
        return f"{flag} {value}" if self.role == "response" else f"{flag} {self.role}={value}"

    def named(self, name: str | None, flag: str, known: Sequence[str] = ()) -> int | None:
        """The column that the user chose, or else the first with a known name."""
        column = self.table.named(name, flag) if name else self.table.find(*known)
        return None if column in self.skipped else column

    @cached_property
    def id_columns(self) -> list[int]:
        """The columns that could hold sample ids, likeliest first."""
        table = self.table
        if self.id_column:
            return [table.named(self.id_column, "--id-column")]
        named = vocabulary.sample_id_columns({i: table.plain_header[i] for i in table.texts})
        taken = {table.find(name) for name in (*self.variables.names, *self.variables.ids)} | set(named)
        edges = [i for i in table.texts if i not in taken and min(i, len(table.header) - i) < _EDGE]
        others = [i for i in edges if self._could_be_ids(i, beside_named=bool(named))]
        if table.is_row_numbers(0) and (named or any(map(self._is_unique, set(others) - {0}))):
            others = [i for i in others if i]
        return [i for i in named + others if i not in self.skipped]

    def _is_unique(self, column: int) -> bool:
        return len(self.table.texts[column].unique()) > 0.9 * len(self.table)

    def _could_be_ids(self, column: int, *, beside_named: bool) -> bool:
        table = self.table
        first = [cell for cell in table.first_cells(column) if cell not in MISSING]
        if 2 * sum(map(is_fraction, first)) > len(first):
            return False
        if column == 0:
            return True
        could_be_long = not beside_named and len(table.header) < _EDGE
        return not is_bare_numbers(table, column) and (could_be_long or self._is_unique(column))

    @cached_property
    def namings(self) -> dict[str, list[str]]:
        """The rows of names that could be sample ids, best first, by where they are from."""
        header, namings = self.table.header, {}
        if _GDSC_COLUMN.match(header[-1]):
            namings["the header, without 'DATA.'"] = [_GDSC_COLUMN.sub("", name) for name in header]
        namings[""] = header
        for title, cells in self.table.levels.items():
            if 2 * len(set(cells)) > len(cells) - cells.count(""):
                namings[f"the row {title!r}"] = cells
        return namings

    def ids(self, where: int) -> np.ndarray | list[str]:
        table = self.table
        if where != HEADER:
            return table.text(where)
        numeric = [i for i in range(1, len(table.header)) if i not in table.texts or _has_numbers(table, i)]
        return [names[i] for names in self.namings.values() for i in numeric]

    @cached_property
    def possible_ids(self) -> dict[int, set[str]]:
        places = [] if self.samples_in == "columns" else list(self.id_columns)
        if self.samples_in == "columns" or not (self.samples_in or self.id_column):
            places.append(HEADER)
        return {where: id_keys(self.ids(where)) for where in places}


class Known(NamedTuple):
    """The ids to compare an input's with: each id column of the sample table, and the other inputs."""

    columns: Sequence[set[str]]
    others: set[str]

    def matches(self, ids: set[str]) -> int:
        return max((len(ids & column) for column in self.columns), default=0) + len(ids & self.others)

    def every(self) -> set[str]:
        return self.others.union(*self.columns)


def find_samples(source: Input, known: Known) -> int | None:
    """The column of sample ids, or HEADER; None where two readings fit."""
    matches = {where: known.matches(ids) for where, ids in source.possible_ids.items()}
    across = matches.pop(HEADER, None)
    column = max(matches, key=matches.__getitem__, default=None)
    if across is None:
        return column
    if column is None:
        return HEADER if across or source.samples_in or _names_variables(source) else None
    down = matches[column]
    if bool(across) != bool(down):
        return HEADER if across else column
    if (where := _by_names(source, column)) is not None:
        return where
    if 1.5 * len(source.possible_ids[column]) < len(source.table) and down > across:
        return column  # Only a long table repeats its ids.
    # A few matches on one side are chance; many mean that the files share their genes as well.
    weak, strong = sorted([(across, HEADER), (down, column)])
    is_chance = 5 * weak[0] < min(strong[0], len(source.possible_ids[weak[1]]))
    return strong[1] if is_chance else None


def _names_variables(source: Input) -> bool:
    table, variables = source.table, source.variables
    named = source.name_column or table.find(*variables.names, *variables.ids) is not None
    return bool(named) or table.name.lower().removesuffix(".gz").endswith(".gct")


def _by_names(source: Input, column: int) -> int | None:
    down, across = map(vocabulary.sample_likeness, (list(set(source.ids(column))), source.table.header[1:]))
    if down != across:
        return column if down > across else HEADER
    if vocabulary.sample_id_rank(source.table.plain_header[column]) is not None:
        return column
    if _names_variables(source):
        return HEADER
    return column if source.is_frame else None


def undecided(source: Input, known: Known) -> InputError:
    """Why `find_samples` gave no answer, and the remedy."""
    table, others = source.table, known.every()
    if not source.id_columns:
        return InputError(
            f"{table.name} has no column of sample ids. Add one (in a frame, put the ids in the index), "
            f"or name it with {source.option('--id-column', 'COLUMN')}."
        )
    seen = (
        f"Its rows are {examples(set(source.ids(source.id_columns[0])), 3)}; "
        f"its columns are {examples(table.header[1:], 3)}."
    )
    if others and not any(ids & others for ids in source.possible_ids.values()):
        return InputError(
            f"{table.name} has no samples in common with the other files. {seen} Use the same ids in every "
            "file, or give --samples a table with a column for each kind of id."
        )
    return InputError(
        f"{table.name}: cannot tell whether samples are in rows or in columns. {seen} Give "
        f"{source.option('--samples-in', 'rows')} or {source.option('--samples-in', 'columns')}."
    )
