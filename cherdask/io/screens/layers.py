"""From the tables of a screen to matrices: each one's layout, and what it has measured."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens import wide
from cherdask.io.screens.layout import HEADER, Input, Known, check_has_header, find_samples, undecided
from cherdask.io.screens.long import long_name_column, read_long
from cherdask.io.screens.matrix import Matrix
from cherdask.io.screens.mutations import is_mutation_list, read_mutations
from cherdask.io.screens.naming import variable_columns
from cherdask.io.tables import vocabulary
from cherdask.io.tables.ids import id_keys
from cherdask.io.variants.columns import named
from cherdask.words import counted, examples

_SYMBOL_AND_ID = re.compile(r"(\S+) \((\d+|ENSG[\d.]+)\)")
_PLACE = ("(site[12])?chr(om(osome)?)?[12]?", "(site[12]|loc)?(start|pos(ition)?|breakpoint)[12]?")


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
    if where != HEADER and not source.id_column:
        check_has_header(source.table, where, known)
    if where != HEADER:
        _check_names_genes(source)
    name = None if where == HEADER else long_name_column(source, where)
    if name is not None:
        is_list = is_mutation_list(source, where, name)
        return read_mutations(source, where, name) if is_list else read_long(source, where, name, known)
    if source.measure:
        raise InputError(
            f"{source.table.name} is a matrix, with one measure, so --measure does not apply. Leave it out, "
            f"or, if the table is long, give {source.option('--name-column', 'COLUMN')}."
        )
    if source.consequence_column:
        raise InputError(
            f"{source.table.name} is not a list of variants, so --consequence-column does not apply. Leave it out, "
            f"or name the column of genes with {source.option('--name-column', 'COLUMN')}."
        )
    return wide.samples_in_columns(source, known) if where == HEADER else wide.samples_in_rows(source, where)


def _check_names_genes(source: Input) -> None:
    """Rearrangements and segments are rows of coordinates, which would pass for features."""
    table = source.table
    if source.role == "response" or table.packed or variable_columns(source)[0] is not None:
        return
    if named(table.header, "site[12]hugosymbol") or all(named(table.header, each) for each in _PLACE):
        raise InputError(
            f"{table.name} lists places in the genome, such as rearrangements or segments, and has no one column of "
            f"genes. Give a matrix by gene; or, to mark the genes or fusions that a column names, give "
            f"{source.option('--name-column', 'COLUMN')} {source.option('--consequence-column', 'none')}."
        )


def tidy_layer(source: Input, matrix: Matrix, *, symbols: bool) -> None:
    """Drop the samples and features without any value, and check the features' names."""
    features, samples = np.zeros(len(matrix.names), bool), np.zeros(len(matrix.samples), bool)
    only_ones, has_gaps = True, False
    for part, values in matrix.blocks():
        missing = np.isnan(values)
        only_ones, has_gaps = only_ones and bool((missing | (values == 1)).all()), has_gaps or bool(missing.any())
        features[part] = ~missing.all(axis=0)
        samples |= ~missing.all(axis=1)
    if not features.any():
        raise InputError(f"{source.table.name} holds no values. Export it again, or leave this layer out.")
    if only_ones and has_gaps:
        raise InputError(
            f"{source.table.name} holds only 1s and gaps, and a gap is missing, so no feature would vary. Write 0 "
            "where a feature is absent, or list the variants with just a column of samples and one of genes."
        )
    for noun, kept, labels in (("feature", features, matrix.names), ("sample", samples, matrix.samples)):
        if not kept.all():
            source.note(f"left out {counted(int((~kept).sum()), noun)} without any value: {examples(labels[~kept])}")
    matrix.keep_variables(features)
    matrix.keep_samples(samples)
    if dates := [name for name in matrix.names if vocabulary.is_date(name)]:
        source.note(f"a spreadsheet seems to have turned gene names into dates: {examples(dates)}", warn=True)
    if symbols:
        short = np.array([m[1] if (m := _SYMBOL_AND_ID.fullmatch(name)) else name for name in matrix.names], object)
        matrix.names = np.where(pd.Index(short, object).duplicated(keep=False), matrix.names, short)
