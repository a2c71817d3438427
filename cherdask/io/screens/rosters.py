"""The samples that were sequenced or assayed, and so are wild type rather than missing."""

import os
import re
from collections.abc import Iterable

import numpy as np

from cherdask.errors import InputError
from cherdask.io.screens.layout import Input
from cherdask.io.screens.matrix import Matrix
from cherdask.io.screens.samples import SampleTable
from cherdask.io.tables.cells import label
from cherdask.io.tables.ids import distinct, id_key, id_keys
from cherdask.io.tables.reading import first_text, read_table, split_sheet
from cherdask.runtime.storage import Location, locate
from cherdask.words import counted, examples

Roster = Location | Iterable[str]
_CASE_LIST = re.compile(r"^case_list_ids *:(.*)", re.MULTILINE)  # cBioPortal's


def apply_roster(
    source: Input, matrix: Matrix, roster: Roster, table: SampleTable | None, known: set[str], *, keep_unknown: bool
) -> None:
    """In a mutation list, a listed sample without a row is wild type. In a matrix, others are missing."""
    present = id_keys(matrix.samples)
    known = known | present
    every = known.union(*(table.ids if table else []))
    listed = _listed(roster, table, every)
    is_known = np.array([id_key(sample) in every for sample in listed], bool)
    if not is_known.any():
        raise InputError(f"--sequenced for {source.role} has no samples in common with the other files.")
    if not keep_unknown and not is_known.all():
        unknown = counted(int((~is_known).sum()), "listed sample")
        source.note(f"did not use {unknown} that no other file has: {examples(listed[~is_known])}")
        listed = listed[is_known]
    listed = table.translate(listed, known, source.role) if table else listed
    listed = distinct(listed[listed != ""])[1]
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
    matrix.values = np.pad(np.asarray(matrix.values), ((0, 1), (0, 0)))


def _listed(roster: Roster, table: SampleTable | None, every: set[str]) -> np.ndarray:
    if not isinstance(roster, str | os.PathLike):
        ids = list(roster)
    elif _exists(roster):
        ids = _in_file(roster, every)
    elif table and (column := table.table.find(os.fspath(roster))) is not None:
        ids = list(table.ticked(column))
    else:
        raise InputError(f"--sequenced: {roster} is neither a file nor a column of the sample table.")
    return np.array([sample for sample in map(label, ids) if sample], object)


def _in_file(roster: Location, every: set[str]) -> list[str]:
    """The column with most known ids. Its header is one of them only if another file has that id."""
    if cases := _CASE_LIST.search(first_text(roster)):
        return cases[1].split("\t" if "\t" in cases[1].strip() else None)
    file = read_table(roster)
    columns = [[name] * (id_key(name) in every) + list(file.text(i)) for i, name in enumerate(file.header)]
    return max(columns, key=lambda cells: len(id_keys(cells) & every))


def _exists(location: Location) -> bool:
    filesystem, path = locate(split_sheet(os.fspath(location))[0])
    return bool(filesystem.isfile(path))
