"""Where a table keeps its samples: in one of its columns, or in its header."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cherdask.errors import InputError
from cherdask.io.screens.record import Record
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import MISSING, looks_numeric
from cherdask.io.tables.reading import Table
from cherdask.words import examples

HEADER = -1
_EDGE = 20
_NOT_WORDS = {*MISSING, "true", "false", "inf", "-inf"}
FRACTION = re.compile(r"[-+<>]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)


def id_key(sample: str) -> str:
    """What two spellings of one id have in common. Punctuation counts: T-T and TT are different lines."""
    return unicodedata.normalize("NFKC", sample).casefold()


def id_keys(samples: Iterable[str]) -> set[str]:
    return {id_key(sample) for sample in set(samples)} - {""}


def named_column(table: Table, name: str, option: str) -> int:
    """The column that the user names; `IC50` will do for `IC50 (uM)`."""
    if (column := table.find(name)) is not None:
        return column
    bare = [i for i, each in enumerate(table.header) if each.split(" (")[0].casefold() == name.casefold()]
    if len(bare) != 1:
        raise InputError(f"{table.name} has no column {name!r} for {option}. It has: {examples(table.header, 30)}.")
    return bare[0]


def is_row_numbers(table: Table, column: int) -> bool:
    """The counter that R and pandas put before a table. Taken for ids, it would match samples by position."""
    if column > 0 or table.plain_header[column] not in ("", "unnamed0", "x", "v1", "index", "row", "no"):
        return False
    return all(cell.isdecimal() and int(cell) <= 10 * len(table) for cell in table.text(column))


def is_bare_numbers(table: Table, column: int) -> bool:
    """Whole numbers under a name that does not call them ids: counts or ranks, which match ids by chance."""
    digits = all(cell.lstrip("-").isdecimal() or cell in MISSING for cell in table.texts[column][:20].to_pylist())
    return digits and not vocabulary.is_identifier(table.header[column])


def _has_numbers(table: Table, column: int) -> bool:
    return any(looks_numeric(cell) or cell.lower() in _NOT_WORDS for cell in table.texts[column][:5].to_pylist())


@dataclass
class Input:
    """The response or a layer: its table, and what the user has said about it."""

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
    is_frame: bool = False

    def note(self, sentence: str, *, warn: bool = False) -> None:
        self.record.add(self.role, sentence, warn=warn)

    def option(self, flag: str, value: str) -> str:
        return f"{flag} {value}" if self.role == "response" else f"{flag} {self.role}={value}"

    def named(self, name: str | None, flag: str, known: Sequence[str] = ()) -> int | None:
        """The column that the user chose, or else the first with a known name."""
        column = named_column(self.table, name, flag) if name else self.table.find(*known)
        return None if column in self.skipped else column

    @cached_property
    def id_columns(self) -> list[int]:
        """The columns that could hold sample ids, likeliest first."""
        table = self.table
        if self.id_column:
            return [named_column(table, self.id_column, "--id-column")]
        named = vocabulary.sample_id_columns({i: table.plain_header[i] for i in table.texts})
        taken = {table.find(name) for name in (*self.variables.names, *self.variables.ids)} | set(named)
        edges = [i for i in table.texts if i not in taken and min(i, len(table.header) - i) < _EDGE]
        others = [i for i in edges if self._could_be_ids(i, beside_named=bool(named))]
        if is_row_numbers(table, 0) and (named or any(map(self._is_unique, set(others) - {0}))):
            others = [i for i in others if i]
        return [i for i in named + others if i not in self.skipped]

    def _is_unique(self, column: int) -> bool:
        return len(set(self.table.text(column))) > 0.9 * len(self.table)

    def _could_be_ids(self, column: int, *, beside_named: bool) -> bool:
        table = self.table
        first = [cell for cell in table.texts[column][:20].to_pylist() if cell not in MISSING]
        if 2 * sum(bool(FRACTION.fullmatch(cell)) and not cell.endswith(".0") for cell in first) > len(first):
            return False
        if column == 0:
            return True
        could_be_long = not beside_named and len(table.header) < _EDGE
        return not is_bare_numbers(table, column) and (could_be_long or self._is_unique(column))

    def ids(self, where: int) -> np.ndarray | list[str]:
        table = self.table
        if where != HEADER:
            return table.text(where)
        return [name for i, name in enumerate(table.header) if i and (i not in table.texts or _has_numbers(table, i))]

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
    down, across = (vocabulary.sample_likeness(list(set(source.ids(where)))) for where in (column, HEADER))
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
