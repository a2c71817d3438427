"""From the tables of a screen to matrices: each one's layout, and the samples that were sequenced."""

import os
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens import wide
from cherdask.io.screens.layout import HEADER, Input, Known, find_samples, id_key, id_keys, undecided
from cherdask.io.screens.long import long_name_column, read_long
from cherdask.io.screens.matrix import Matrix, distinct
from cherdask.io.screens.mutations import is_mutation_list, read_mutations
from cherdask.io.screens.samples import SampleTable
from cherdask.io.tables.reading import read_table
from cherdask.runtime.storage import Location, locate
from cherdask.words import counted, examples

Roster = Location | Iterable[str]
_SYMBOL_AND_ID = re.compile(r"(\S+) \((\d+|ENSG[\d.]+)\)")
_DATE = re.compile(r"\d{1,2}-(mar|sept?|dec|oct)|\d{4}-\d\d-\d\d( 00:00:00)?", re.IGNORECASE)


def read_matrices(inputs: Sequence[Input], table_ids: Sequence[set[str]]) -> dict[str, Matrix]:
    """Settle the inputs in turn: the ids of each one that is settled help with the next."""
    matrices: dict[str, Matrix] = {}
    waiting, settled = list(inputs), set[str]()
    while waiting:
        evidence = [Known(table_ids, settled or _offered(source, waiting)) for source in waiting]
        places = (find_samples(source, known) for source, known in zip(waiting, evidence, strict=True))
        turn, where = next(((i, place) for i, place in enumerate(places) if place is not None), (0, None))
        if where is None:
            raise undecided(waiting[0], evidence[0])
        source = waiting.pop(turn)
        matrices[source.role] = _read(source, where, evidence[turn].every())
        settled |= id_keys(matrices[source.role].samples)
    return {source.role: matrices[source.role] for source in inputs}


def _offered(source: Input, inputs: Sequence[Input]) -> set[str]:
    """What could be samples in the other inputs: in the response if it waits, as layers share genes too."""
    others = [other for other in inputs if other is not source]
    others = [other for other in others if other.role == "response"] or others
    return set().union(*(ids for other in others for ids in other.possible_ids.values()))


def _read(source: Input, where: int, known: set[str]) -> Matrix:
    for note in source.table.notes:
        source.note(note)
    name = None if where == HEADER else long_name_column(source, where)
    if name is not None:
        return (read_mutations if is_mutation_list(source, where, name) else read_long)(source, where, name)
    if source.measure:
        raise InputError(
            f"{source.table.name} is a matrix, with one measure, so --measure does not apply. Leave it out, "
            f"or, if the table is long, give {source.option('--name-column', 'COLUMN')}."
        )
    return wide.samples_in_columns(source, known) if where == HEADER else wide.samples_in_rows(source, where)


def tidy_layer(source: Input, matrix: Matrix, *, symbols: bool) -> None:
    """Drop the samples and features without any value, and check the features' names."""
    measured = np.isnan(matrix.values)
    np.logical_not(measured, out=measured)
    measured[np.setdiff1d(np.arange(measured.shape[0]), matrix.rows)] = False
    measured[:, np.setdiff1d(np.arange(measured.shape[1]), matrix.columns)] = False
    features, samples = measured.any(axis=0)[matrix.columns], measured.any(axis=1)[matrix.rows]
    if not features.any():
        raise InputError(f"{source.table.name} holds no values. Export it again, or leave this layer out.")
    for noun, kept, labels in (("feature", features, matrix.names), ("sample", samples, matrix.samples)):
        if not kept.all():
            source.note(f"left out {counted(int((~kept).sum()), noun)} without any value: {examples(labels[~kept])}")
    matrix.keep_variables(features)
    matrix.keep_samples(samples)
    if dates := [name for name in matrix.names if _DATE.fullmatch(name)]:
        source.note(f"a spreadsheet seems to have turned gene names into dates: {examples(dates)}", warn=True)
    if symbols:
        short = np.array([m[1] if (m := _SYMBOL_AND_ID.fullmatch(name)) else name for name in matrix.names], object)
        matrix.names = np.where(pd.Index(short, object).duplicated(keep=False), matrix.names, short)


def apply_roster(source: Input, matrix: Matrix, roster: Roster, table: SampleTable | None, known: set[str]) -> None:
    """In a mutation list, a listed sample without a row is wild type. In a matrix, others are missing."""
    present = id_keys(matrix.samples)
    known = known | present
    listed = _listed(roster, table, known, source)
    keys = id_keys(listed)
    outside = np.array([id_key(sample) not in keys for sample in matrix.samples])
    if not matrix.is_variant_list:
        source.note(f"took as missing {counted(int(outside.sum()), 'sample')} not listed as measured")
        matrix.keep_samples(~outside)
        return
    if outside.any():
        source.note(
            f"kept {counted(int(outside.sum()), 'sample')} with variants, though not listed as sequenced: "
            f"{examples(matrix.samples[outside])}",
            warn=True,
        )
    clean = np.array([sample for sample in listed if id_key(sample) not in present], object)
    source.note(f"took as wild type {counted(len(clean), 'sample')} listed as sequenced and without variants")
    matrix.samples = np.append(matrix.samples, clean)
    matrix.rows = np.append(matrix.rows, np.full(len(clean), len(matrix.values)))
    matrix.values = np.pad(matrix.values, ((0, 1), (0, 0)))


def _listed(roster: Roster, table: SampleTable | None, known: set[str], source: Input) -> np.ndarray:
    """The roster's samples that some other file knows too, which leaves out a header."""
    every = known.union(*(table.ids if table else []))
    if not isinstance(roster, str | os.PathLike):
        listed = np.array([str(sample).strip() for sample in roster], object)
    elif table and not _exists(roster) and (column := table.table.find(os.fspath(roster))) is not None:
        listed = table.ticked(column)
    elif _exists(roster):
        file = read_table(roster)
        columns = [np.append(file.text(i), [name]) for i, name in enumerate(file.header)]
        listed = max(columns, key=lambda cells: len(id_keys(cells) & every))
    else:
        raise InputError(f"--sequenced: {roster} is neither a file nor a column of the sample table.")
    listed = listed[np.array([id_key(sample) in every for sample in listed], bool)]
    if not listed.size:
        raise InputError(f"--sequenced for {source.role} has no samples in common with the other files.")
    listed = table.translate(listed, known, source.role) if table else listed
    return distinct(listed[listed != ""])[1]


def _exists(location: Location) -> bool:
    filesystem, path = locate(os.fspath(location).rsplit("#", 1)[0])
    return bool(filesystem.isfile(path))
