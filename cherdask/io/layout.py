"""Where a table keeps its samples: in one of its columns, or in its header."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cherdask.errors import InputError
from cherdask.io import vocabulary
from cherdask.io.record import Record, examples
from cherdask.io.table import Table

HEADER = -1
_EDGE = 20
_FRACTION = re.compile(r"[-+<>]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)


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
        raise InputError(
            f"{table.name} has no column {name!r} for {option}. Its columns are: {examples(table.header, 30)}."
        )
    return bare[0]


def is_row_numbers(table: Table, column: int) -> bool:
    """The unnamed column that R and pandas put before a table."""
    if column > 0 or table.plain_header[column] not in ("", "unnamed0"):
        return False
    return all(map(str.isdigit, table.text(column)))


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
        ranks = {i: vocabulary.sample_id_rank(table.plain_header[i]) for i in table.texts}
        named = sorted((i for i in ranks if ranks[i] is not None), key=lambda i: ranks[i] or 0)
        taken = {table.find(name) for name in (*self.variables.names, *self.variables.ids)} | set(named)
        edges = [i for i in table.texts if i not in taken and min(i, len(table.header) - i) < _EDGE]
        others = [i for i in edges if self._could_be_ids(i, beside_named=bool(named))]
        others.sort(key=lambda i: is_row_numbers(table, i))
        return [i for i in named + others if i not in self.skipped]

    def _could_be_ids(self, column: int, *, beside_named: bool) -> bool:
        first = [cell for cell in self.table.texts[column][:20].to_pylist() if cell]
        if 2 * sum(bool(_FRACTION.fullmatch(cell)) and not cell.endswith(".0") for cell in first) > len(
            first
        ):
            return False
        if column == 0:
            return True
        could_be_long = (
            not beside_named and len(self.table.header) < _EDGE and not all(map(str.isdigit, first))
        )
        return could_be_long or len(set(self.table.text(column))) > 0.9 * len(self.table)

    def ids(self, where: int) -> np.ndarray | list[str]:
        return self.table.header[1:] if where == HEADER else self.table.text(where)

    @cached_property
    def possible_ids(self) -> dict[int, set[str]]:
        places = [] if self.samples_in == "columns" else list(self.id_columns)
        if self.samples_in == "columns" or not (self.samples_in or self.id_column):
            places.append(HEADER)
        return {where: id_keys(self.ids(where)) for where in places}


def find_samples(source: Input, known: Sequence[set[str]]) -> int | None:
    """The column of sample ids, or HEADER; None where two readings fit. `known` are the other files' ids."""
    matches = {where: sum(len(ids & each) for each in known) for where, ids in source.possible_ids.items()}
    in_header = matches.pop(HEADER, None)
    column = max(matches, key=matches.__getitem__, default=None)
    if in_header is None or column is None:
        return column if in_header is None else HEADER if in_header or not source.is_frame else None
    if max(in_header, matches[column]) > 2 * min(in_header, matches[column]):
        return HEADER if in_header > matches[column] else column
    return _by_names(source, column)


def _by_names(source: Input, column: int) -> int | None:
    table, variables = source.table, source.variables
    if vocabulary.sample_id_rank(table.plain_header[column]) is not None:
        return column
    if table.find(*variables.names, *variables.ids) is not None or ".gct" in table.name.lower():
        return HEADER
    down, across = (vocabulary.sample_likeness(list(source.ids(where))) for where in (column, HEADER))
    if down != across:
        return column if down > across else HEADER
    return column if source.is_frame else None


def undecided(source: Input, known: Sequence[set[str]]) -> InputError:
    """Why `find_samples` gave no answer, and the remedy."""
    table, others = source.table, set().union(*known)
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
