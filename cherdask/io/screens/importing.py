"""A drug screen from the files that users have."""

import functools
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import xarray as xr

from cherdask.errors import InputError
from cherdask.io.screens.censoring import count_piles, note_censoring
from cherdask.io.screens.joining import check_overlap, join
from cherdask.io.screens.layers import read_matrices, tidy_layer
from cherdask.io.screens.layout import Input, dtype_of
from cherdask.io.screens.matrix import Matrix
from cherdask.io.screens.mutations import list_columns
from cherdask.io.screens.r_names import restore_ids
from cherdask.io.screens.record import Record
from cherdask.io.screens.rosters import Roster, apply_roster
from cherdask.io.screens.samples import SampleTable
from cherdask.io.tables import vocabulary
from cherdask.io.tables.choosing import chosen, defaults_only
from cherdask.io.tables.ids import id_keys
from cherdask.io.tables.reading import Source, Table, read_table
from cherdask.words import examples

PerInput = str | Mapping[str, str] | None
Keep = dict[str, list[str]]


def import_screen(
    response: Source | None = None,
    features: Mapping[str, Source] | None = None,
    samples: Source | None = None,
    *,
    drugs: Source | None = None,
    high_means: str | None = None,
    keep: Mapping[str, Any] | None = None,
    measure: PerInput = None,
    samples_in: PerInput = None,
    id_column: PerInput = None,
    name_column: PerInput = None,
    consequence_column: Mapping[str, str] | None = None,
    skip_columns: Mapping[str, Sequence[str]] | None = None,
    sequenced: Mapping[str, Roster] | None = None,
    decimal: str | None = None,
    symbols: bool = False,
) -> xr.Dataset:
    """Join a response, layers of features and a sample table by sample id.

    Each is a path, a URL, a DataFrame with the ids in its index, an AnnData or a DataArray; `features`
    maps each layer's name to its source. `drugs` is a table of their synonyms, targets and classes.
    `attrs["record"]` says what was understood, dropped and merged. Features from a large file or a lazy source
    are a Dask array over a temporary file; `save` the screen before you use it on other machines.

    `high_means` is "sensitive" or "resistant", and is never guessed. The other options are needed only
    where a file is ambiguous. Those that concern one input take a mapping from "response" or a layer's
    name; a plain string concerns the response.

    measure: the column of values in a long table.
    keep: the rows to use, as {"screen_id": "MTS010"} or {"expression": {"source": ["Sanger", "Broad"]}}.
    samples_in: "rows" or "columns".
    id_column: the column of sample ids; also for "samples".
    name_column: the column of drug or feature names.
    consequence_column: for a list of variants, the column that says what each does to the protein.
    skip_columns: columns to ignore.
    sequenced: for a layer, the samples assayed: ids, a file of ids, or a yes/no column of `samples`.
    decimal: "." or ",", where numbers such as 1,234 could be read either way.
    symbols: shorten labels such as "BRAF (673)" to "BRAF".
    """
    sources = _sources(response, features)
    _check_choice("--high-means", high_means, ("sensitive", "resistant"))
    _check_choice("--decimal", decimal, (".", ","))
    settings = {
        "measure": _per_input("--measure", measure, [*sources]),
        "samples_in": _per_input("--samples-in", samples_in, [*sources]),
        "id_column": _per_input("--id-column", id_column, [*sources, *["samples"] * (samples is not None)]),
        "name_column": _per_input("--name-column", name_column, [*sources]),
        "consequence_column": _per_input("--consequence-column", consequence_column, [*(features or {})]),
    }
    for choice in settings["samples_in"].values():
        _check_choice("--samples-in", choice, ("rows", "columns"))
    _check_roles("--skip-column", skip_columns or {}, [*sources])
    _check_roles("--sequenced", sequenced or {}, [*(features or {})])
    kept = _rows_to_keep(keep or {}, [*sources, *["samples"] * (samples is not None)])
    if drugs is not None and response is None:
        raise InputError("--drugs describes the drugs of a response. Give --response too, or leave it out.")

    record, table = Record(), None
    if samples is not None:
        rows = _plain_table("samples", samples, kept.get("samples", {}), record)
        table = SampleTable(rows, settings["id_column"].get("samples"), record)
    drug_table = None if drugs is None else _plain_table("drugs", drugs, {}, record)
    inputs = []
    for role, source in sources.items():
        said = {option: values[role] for option, values in settings.items() if role in values}
        inputs.append(
            _input(role, source, said, (skip_columns or {}).get(role, []), kept.get(role, {}), decimal, record)
        )
    matrices = read_matrices(inputs, table.ids if table else [])
    _reconcile(inputs, matrices, table, sequenced or {}, symbols)
    if response is not None:
        meaning = f"means {high_means}" if high_means else "was not given a meaning (--high-means)"
        record.add("response", f"a high value {meaning}")
    return join(matrices.pop("response", None), matrices, table, drug_table, record, high_means or "")


def _sources(response: Source | None, features: Mapping[str, Source] | None) -> dict[str, Source]:
    if not isinstance(features, Mapping) or not features:
        raise InputError("Give at least one layer of features, by name: features={'expression': ...}.")
    for name in features:
        if not isinstance(name, str) or name in ("", "response", "samples", "screen") or set(name) & set(":="):
            raise InputError(f"{name!r} cannot name a layer. Use a word such as expression or mutation.")
    return ({} if response is None else {"response": response}) | {name: features[name] for name in sorted(features)}


def _check_choice(option: str, choice: str | None, choices: tuple[str, str]) -> None:
    if choice is not None and choice not in choices:
        raise InputError(f"{option} is {choices[0]!r} or {choices[1]!r}, not {choice!r}.")


def _check_roles(option: str, values: Mapping[str, object], roles: list[str]) -> None:
    if unknown := values.keys() - set(roles):
        raise InputError(
            f"{option} is given for {examples(unknown)}, which is not among its inputs here: "
            f"{examples(roles, 20)}. Write it as {option} {roles[0]}=..."
        )


def _per_input(option: str, setting: PerInput, roles: list[str]) -> Mapping[str, str]:
    values = {"response": setting} if isinstance(setting, str) else setting or {}
    _check_roles(option, values, roles)
    return values


def _rows_to_keep(keep: Mapping[str, Any], roles: list[str]) -> dict[str, Keep]:
    by_input: dict[str, Keep] = {}
    for name, setting in keep.items():
        role, columns = (name, setting) if isinstance(setting, Mapping) else ("response", {name: setting})
        for column, values in columns.items():
            several = isinstance(values, Iterable) and not isinstance(values, str)
            by_input.setdefault(role, {})[column] = [str(value) for value in (values if several else [values])]
            if not by_input[role][column]:
                raise InputError(f"--keep needs at least one value for {column!r}.")
    _check_roles("--keep", by_input, roles)
    return by_input


def _plain_table(role: str, source: Source, keep: Keep, record: Record) -> Table:
    table = chosen(read_table(source, name=f"the {role} frame"), keep)
    for note in table.notes:
        record.add(role, note)
    return table


def _input(
    role: str,
    source: Source,
    said: dict[str, str],
    skip: Sequence[str],
    keep: Keep,
    decimal: str | None,
    record: Record,
) -> Input:
    is_layer = role != "response"
    skip = [skip] if isinstance(skip, str) else skip
    needed = functools.partial(list_columns, named=[*said.values(), *skip, *keep]) if is_layer else None
    table = read_table(source, name=f"the {role} frame", keep=needed, pack=dtype_of(role), decimal=decimal)
    unchosen = defaults_only(table, [*keep, said.get("id_column", "")])
    table = chosen(unchosen, keep)
    flags = {i for i in table.texts if table.plain_header[i].startswith("isdefaultentry")}
    if len(table.header) < 2:
        raise InputError(
            f"{table.name} has only one column. Give ids and values, separated by commas, tabs or "
            "semicolons; in a frame, put the ids in the index."
        )
    return Input(
        role,
        table,
        vocabulary.FEATURES if is_layer else vocabulary.DRUGS,
        record,
        skipped={table.named(name, "--skip-column") for name in skip} | flags,
        kept_by={table.named(name, "--keep") for name in keep if not table.find_level(name)},
        unchosen=unchosen if keep else None,
        is_frame=not isinstance(source, str | os.PathLike) or table.name.lower().endswith(".h5ad"),
        **said,
    )


def _reconcile(
    inputs: list[Input],
    matrices: dict[str, Matrix],
    table: SampleTable | None,
    sequenced: Mapping[str, Roster],
    symbols: bool,
) -> None:
    """Bring every matrix to the ids of the first, and settle which samples each layer has measured."""
    first = matrices[inputs[0].role]
    for source in inputs:
        matrix = matrices[source.role]
        others = [other.samples for other in matrices.values() if other is not matrix]
        restore_ids(source, matrix, itertools.chain(*others, table.spellings if table else []))
    if table:
        table.choose_key(id_keys(first.samples), inputs[0].table.name)
    for source in inputs:
        matrix = matrices[source.role]
        if source.role == "response":
            count_piles(matrix)
        else:
            tidy_layer(source, matrix, symbols=symbols)
        note_censoring(source, matrix)
        if table:
            table.rename(matrix, set() if matrix is first else id_keys(first.samples), source.role)
    known = set().union(*(id_keys(matrix.samples) for matrix in matrices.values()))
    for source in inputs:
        matrix = matrices[source.role]
        if source.role in sequenced:
            apply_roster(source, matrix, sequenced[source.role], table, known, keep_unknown="response" not in matrices)
        elif matrix.is_variant_list:
            option = source.option("--sequenced", "FILE")
            source.note(f"a sample without a row is missing, not wild type; {option} lists those sequenced")
    for source in inputs[1:]:
        matrix = matrices[source.role]
        rest = (id_keys(other.samples) for other in matrices.values() if other is not matrix)
        if "response" in matrices or id_keys(matrix.samples).isdisjoint(itertools.chain(*rest)):
            check_overlap(source, matrix, inputs[0], first)
