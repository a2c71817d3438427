"""Long tables: one row for each sample and drug, or sample and feature."""

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens.layout import Input, is_row_numbers, named_column
from cherdask.io.screens.matrix import Matrix, check_not_empty, distinct, lookalikes, variable_columns, variable_names
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import reads_as_words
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
    varying = [i for i in texts if not _constant_within(codes, table.text(i))]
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
    if table.find(*vocabulary.CONSEQUENCES, *vocabulary.VARIANT_DETAILS) is not None:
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
        and not (i in ids or vocabulary.is_identifier(table.header[i]) or is_row_numbers(table, i))
        and vocabulary.sample_id_rank(plain := table.plain_header[i]) is None
        and not (vocabulary.describes_variable(plain) or vocabulary.is_dose(plain))
        and not is_text(source, i)
        and not np.isnan(table.parse([i]).values).all()
    ]


def read_long(source: Input, id_column: int, name_column: int) -> Matrix:
    table = source.table
    measure = _measure(source, {id_column, name_column})
    source.note(
        f"{table.name} is long, with samples in {table.header[id_column]!r}, {source.variables.noun}s in "
        f"{table.header[name_column]!r} and values in {table.header[measure]!r}"
    )
    values, bounds, _ = (part[:, 0] for part in table.numbers([measure], allow_bounds=True))
    ids, labels = table.text(id_column), variable_names(source, name_column, variable_columns(source)[1])
    check_not_empty(source, ids, id_column, ~np.isnan(values))
    check_not_empty(source, labels, name_column, ~np.isnan(values))
    (rows, samples), (columns, names) = distinct(ids), distinct(labels)
    check_memory(16 * len(samples) * len(names), f"The {len(samples):,} x {len(names):,} matrix of {table.name}")
    if alike := lookalikes(columns, names):
        source.note(f"kept apart names that differ only in punctuation: {examples(alike)}", warn=True)
    dtype = float if source.role == "response" else np.float32
    matrix = Matrix.whole(samples, names, np.full((len(samples), len(names)), np.nan, dtype))
    kinds = {"bound": bounds, "infinite": np.isinf(values), "extrapolated": _beyond_doses(source, measure, values)}
    for kind, marked in kinds.items():
        matrix.count(kind, np.bincount(columns[marked], minlength=len(names)))
    _fill(source, matrix, rows * len(names) + columns, _clipped(values, columns))
    if source.role == "response":
        matrix.annotations = _annotations(source, rows, {id_column, name_column, measure})
    matrix.keep_samples(samples != "")
    matrix.keep_variables(names != "")
    return matrix


def _other_columns(source: Input, taken: set[int]) -> list[int]:
    return [i for i in source.table.texts if i not in taken and i not in source.skipped]


def is_text(source: Input, column: int) -> bool:
    cells = source.table.texts[column]
    probe = cells.take(np.arange(0, len(cells), 1 + len(cells) // 2000))
    lists = sum(cell.count(",") > 2 for cell in probe.to_pylist())  # Such as the doses of a curve.
    filled = sum(map(bool, probe.to_pylist()))
    return 2 * max(int(reads_as_words(probe).sum()), lists) > filled


def _constant_within(groups: np.ndarray, cells: np.ndarray) -> bool:
    one_each = np.empty(groups.max() + 1, object)
    one_each[groups] = cells
    return bool((one_each[groups] == cells).all())


def _measure(source: Input, taken: set[int]) -> int:
    table = source.table
    if source.measure:
        return named_column(table, source.measure, "--measure")
    measures = measure_columns(source, taken)
    if source.role != "response" and (value := table.find("value")) in measures and value is not None:
        return value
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


def _fill(source: Input, matrix: Matrix, cells: np.ndarray, values: np.ndarray) -> None:
    """Put each cell's mean in the matrix. Values are summed in sorted order, so row order cannot matter."""
    order = np.lexsort((values, cells))
    order = order[~np.isnan(values[order])]
    if not order.size:
        return
    filled, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
    matrix.values.flat[filled] = np.add.reduceat(values[order], starts) / counts
    if (counts > 1).any():
        _check_replicates(source, order, cells[order])
        pairs = counted(int((counts > 1).sum()), f"sample and {source.variables.noun} pair")
        source.note(f"averaged {counted(int(counts[counts > 1].sum()), 'replicate')} of {pairs}")


def _check_replicates(source: Input, rows: np.ndarray, cells: np.ndarray) -> None:
    """Rows on different sheets, or at different doses, are not replicates."""
    table = source.table
    doses = [i for i in _other_columns(source, set()) if vocabulary.is_dose(table.plain_header[i])]
    differences = [
        (table.text(i), f"at several doses ({table.header[i]!r}). Give one summary of each curve, such as its area")
        for i in doses
    ]
    if table.sheets is not None:
        differences.append((table.sheets, f"on several sheets. Choose one by writing '{table.name}#SHEET'"))
    for labels, difference in differences:
        if (differs := (cells[1:] == cells[:-1]) & (labels[rows[1:]] != labels[rows[:-1]])).any():
            place = table.place(int(rows[differs.argmax()]))
            raise InputError(f"{place}: this sample and {source.variables.noun} occur {difference}.")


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
