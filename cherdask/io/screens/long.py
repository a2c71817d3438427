"""Long tables: one row for each sample and drug, or sample and feature."""

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens.censoring import noted_codes
from cherdask.io.screens.layout import Input, is_text
from cherdask.io.screens.matrix import Matrix, check_not_empty, lookalikes
from cherdask.io.screens.naming import variable_columns, variable_names
from cherdask.io.screens.repeats import check_one_metric, check_replicates
from cherdask.io.screens.statistics import split_statistic
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import MISSING, for_each
from cherdask.io.tables.ids import distinct, id_key
from cherdask.io.variants.columns import describes_variants
from cherdask.runtime.memory import check_memory
from cherdask.words import counted, examples

_MOST_COLUMNS = 40


def long_name_column(source: Input, id_column: int) -> int | None:
    """The column that names each row's drug or feature, if the table is long."""
    table = source.table
    name, _ = variable_columns(source)
    if source.name_column:
        return name
    if table.packed is not None:
        return None
    codes, samples = distinct(table.text(id_column))
    if 1.5 * len(samples) > len(table) and not source.measure:
        return name if name is not None and _is_long_without_repeats(source, id_column, name) else None
    if name is not None:
        return name
    texts = [i for i in _other_columns(source, {id_column}) if is_text(source, i)]
    settings = {
        i for i in texts if vocabulary.is_metric(plain := table.plain_header[i]) or vocabulary.is_condition(plain)
    }
    varying = [i for i in texts if i not in settings and not _constant_within(codes, table.text(i))]
    varying = [i for i in varying if table.header[i]] or varying  # R writes its row names under no header.
    if len(varying) > 1:
        columns = examples((table.header[i] for i in varying), 20)
        raise InputError(
            f"{table.name} repeats its samples, and the {source.variables.noun}s could be in any of the "
            f"columns {columns}. Give {source.option('--name-column', 'COLUMN')}."
        )
    return varying[0] if varying else None


def _is_long_without_repeats(source: Input, id_column: int, name: int) -> bool:
    """A short list of variants, or one drug's results, as against a matrix with a column called treatment."""
    table = source.table
    if source.consequence_column or describes_variants(table.header):
        return True
    if len(set(table.text(name))) == 1:
        return len(table.header) <= _MOST_COLUMNS
    return is_text(source, name) and len(measure_columns(source, {id_column, name})) <= 1


def measure_columns(source: Input, taken: set[int]) -> list[int]:
    table = source.table
    ids = {table.find(name) for name in source.variables.ids}
    return [
        i
        for i in _other_columns(source, taken)
        if table.header[i]
        and not (
            i in ids or i in source.kept_by or vocabulary.is_identifier(table.header[i]) or table.is_row_numbers(i)
        )
        and vocabulary.sample_id_rank(plain := table.plain_header[i]) is None
        and not (vocabulary.describes_variable(plain) or vocabulary.is_condition(plain))
        and not vocabulary.tells_repeats_apart(plain)
        and not is_text(source, i)
        and not np.isnan(table.parse([i]).values).all()
    ]


def read_long(source: Input, id_column: int, name_column: int, known: set[str]) -> Matrix:
    table = source.table
    measure = _measure(source, {id_column, name_column})
    source.note(
        f"{table.name} is long, with samples in {table.header[id_column]!r}, {source.variables.noun}s in "
        f"{table.header[name_column]!r} and values in {table.header[measure]!r}"
    )
    values, bounds, _ = (part[:, 0] for part in table.numbers([measure], allow_bounds=True))
    values[np.isin(values, noted_codes(source, [values]))] = np.nan
    identifier = variable_columns(source)[1]
    ids, labels = table.text(id_column), variable_names(source, name_column, identifier)
    if source.role == "response" and (aside := _lack_this_id(source, id_column, known) & ~np.isnan(values)).any():
        source.note(f"left out {counted(int(aside.sum()), 'row')} without a {table.header[id_column]!r}", warn=True)
        ids, values, bounds = np.where(aside, "", ids), np.where(aside, np.nan, values), bounds & ~aside
    check_not_empty(source, ids, id_column, ~np.isnan(values))
    check_not_empty(source, labels, name_column, ~np.isnan(values))
    (rows, samples), (columns, names) = distinct(ids), distinct(labels)
    check_memory(16 * len(samples) * len(names), f"The {len(samples):,} x {len(names):,} matrix of {table.name}")
    if alike := lookalikes(columns, names):
        source.note(f"kept apart names that differ only in punctuation: {examples(alike)}", warn=True)
    others = [i for i in _other_columns(source, {id_column, name_column, measure}) if i != identifier]
    means = _means(source, (len(samples), len(names)), rows * len(names) + columns, _clipped(values, columns), others)
    check_one_metric(source, columns, ~np.isnan(values), others)
    matrix = Matrix.whole(samples, names, means)
    kinds = {"bound": bounds, "infinite": np.isinf(values), "extrapolated": _beyond_doses(source, measure, values)}
    for kind, marked in kinds.items():
        matrix.count(kind, np.bincount(columns[marked], minlength=len(names)))
    if source.role == "response":
        matrix.annotations = _annotations(source, rows, {id_column, name_column, measure})
    matrix.keep_samples(samples != "")
    matrix.keep_variables(names != "")
    return matrix


def _lack_this_id(source: Input, id_column: int, known: set[str]) -> np.ndarray:
    """Rows that no features can match: their id is an `NA` that no other file has, or they have only other ids."""
    table, ids = source.table, source.table.text(id_column)
    others = vocabulary.sample_id_columns({i: table.plain_header[i] for i in _other_columns(source, {id_column})})
    has_another = np.any([np.zeros(len(table), bool), *(table.text(i) != "" for i in others)], axis=0)
    return np.where(ids == "", has_another, for_each(ids, lambda cell: cell in MISSING and id_key(cell) not in known))


def _other_columns(source: Input, taken: set[int]) -> list[int]:
    return [i for i in source.table.texts if i not in taken and i not in source.skipped]


def _constant_within(groups: np.ndarray, cells: np.ndarray) -> bool:
    one_each = np.empty(groups.max() + 1, object)
    one_each[groups] = cells
    return bool((one_each[groups] == cells).all())


def _measure(source: Input, taken: set[int]) -> int:
    table = source.table
    if source.measure:
        return table.named(source.measure, "--measure")
    measures = measure_columns(source, taken)
    if source.role != "response" and (value := table.find("value")) in measures and value is not None:
        return value
    measures = [i for i in measures if not vocabulary.is_spread(split_statistic(table.header[i])[1])] or measures
    if len(measures) == 1:
        return measures[0]
    choice = source.option("--measure", "COLUMN")
    if not measures:
        raise InputError(f"{table.name} is a long table with no column of measurements. Name one with {choice}.")
    raise InputError(
        f"{table.name} has several measures, which may run opposite ways: "
        f"{examples((table.header[i] for i in measures), 30)}. Choose one with {choice}."
    )


def _beyond_doses(source: Input, measure: int, values: np.ndarray) -> np.ndarray:
    """IC50s above the top dose, which a fitted curve has extrapolated."""
    table = source.table
    top = table.find("max_conc", "max_conc_micromolar")
    if top is None or table.plain_header[measure] not in ("ic50", "lnic50"):
        return np.zeros(len(values), bool)
    with np.errstate(over="ignore"):
        ic50 = np.exp(values) if table.plain_header[measure] == "lnic50" else values
    return ic50 > table.parse([top]).values[:, 0]


def _clipped(values: np.ndarray, variables: np.ndarray) -> np.ndarray:
    """An infinite value becomes its variable's largest or smallest finite one."""
    if not np.isinf(values).any():
        return values
    finite = pd.Series(np.where(np.isinf(values), np.nan, values)).groupby(variables)
    return np.clip(values, finite.transform("min").to_numpy(), finite.transform("max").to_numpy())


def _means(
    source: Input, shape: tuple[int, int], cells: np.ndarray, values: np.ndarray, other_columns: list[int]
) -> np.ndarray:
    """Each cell's mean. Values are summed in sorted order, so row order cannot matter."""
    means: np.ndarray = np.full(shape, np.nan, source.dtype)
    order = np.lexsort((values, cells))
    order = order[~np.isnan(values[order])]
    if not order.size:
        return means
    filled, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
    means.flat[filled] = np.add.reduceat(values[order], starts) / counts
    if (counts > 1).any():
        neighbours = np.column_stack([order[:-1], order[1:]])
        check_replicates(source, neighbours[np.diff(cells[order]) == 0], other_columns, shape[0], cells % shape[1])
        pairs = counted(int((counts > 1).sum()), f"sample and {source.variables.noun} pair")
        source.note(f"averaged {counted(int(counts[counts > 1].sum()), 'replicate')} of {pairs}")
    return means


def _annotations(source: Input, samples: np.ndarray, taken: set[int]) -> dict[str, np.ndarray]:
    """The text columns that describe the samples, such as a tissue."""
    table = source.table
    _, first = np.unique(samples, return_index=True)
    found = {
        table.header[i]: table.text(i)[first]
        for i in _other_columns(source, taken)
        if table.header[i] and is_text(source, i) and _constant_within(samples, table.text(i))
    }
    if found := {name: cells for name, cells in found.items() if len(set(cells)) > 1}:
        source.note(f"took as annotations the columns {examples(found, 20)}")
    return found
