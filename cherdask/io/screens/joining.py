"""Matrices joined by sample id into one screen, in an order that no file's order affects."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.screens.layout import Input, id_key, id_keys
from cherdask.io.screens.matrix import Matrix
from cherdask.io.screens.record import Record
from cherdask.io.screens.samples import SampleTable, annotation
from cherdask.io.tables.reading import plain_name
from cherdask.runtime.memory import check_memory
from cherdask.schema.inputs import SCREEN
from cherdask.words import counted, examples

_ROWS_AT_ONCE = 64


def check_overlap(source: Input, matrix: Matrix, first: Input, first_matrix: Matrix) -> None:
    """A layer must share samples with the response. Ids that nearly match are shown, not merged."""
    own, theirs = id_keys(matrix.samples), id_keys(first_matrix.samples)
    loose = {plain_name(sample): sample for sample in sorted(first_matrix.samples) if id_key(sample) not in own}
    near = [
        f"{sample} and {loose[plain_name(sample)]}"
        for sample in matrix.samples
        if id_key(sample) not in theirs and plain_name(sample) in loose
    ]
    hint = f"differ only in punctuation, and may be different lines: {examples(near, 3)}"
    if not own & theirs:
        raise InputError(
            f"{source.table.name} has no samples in common with {first.table.name}: its ids are "
            f"{examples(matrix.samples, 3)}, and the other's are {examples(first_matrix.samples, 3)}. "
            f"{f'Some {hint}. ' if near else ''}"
            "Use the same ids in both, or give --samples a table with a column for each kind of id."
        )
    if near:
        source.note(f"did not match {counted(len(near), 'pair')} of ids that {hint}", warn=True)


def join(
    response: Matrix | None, layers: Mapping[str, Matrix], table: SampleTable | None, record: Record, high_means: str
) -> xr.Dataset:
    matrices = [*([response] if response else []), *layers.values()]
    spellings = {id_key(sample): sample for matrix in reversed(matrices) for sample in matrix.samples}
    featured = set().union(*(id_keys(layer.samples) for layer in layers.values()))
    samples = np.array(sorted(spellings[key] for key in featured), object)
    index = pd.Index([id_key(sample) for sample in samples], object)
    for matrix in matrices:
        matrix.keep_variables(np.argsort(matrix.names))
    names = np.concatenate([layer.names for layer in layers.values()])
    features = _features(layers, index, len(names), record)
    drugs, responses = _responses(response, index, samples, record)
    annotations = _annotations(matrices, table, index, samples, record)
    sizes = counted(len(samples), "sample"), counted(len(drugs), "drug"), counted(len(names), "feature")
    record.add("screen", f"{', '.join(sizes)} and {counted(len(annotations), 'annotation')}")
    arrays = {
        "sample": samples,
        "drug": drugs,
        "annotation": list(annotations),
        "layer": [name for name, layer in layers.items() for _ in layer.names],
        "feature_name": names,
        "response": responses,
        "features": features,
        "annotations": np.array(list(annotations.values()), object).reshape(-1, len(samples)).T,
    }
    censored = response.censored if response else {}
    return SCREEN.build(arrays, record=record.sentences, high_means=high_means, censored=censored)


def _positions(matrix: Matrix, index: pd.Index) -> np.ndarray:
    return index.get_indexer(pd.Index([id_key(sample) for sample in matrix.samples], object))


def _copy(matrix: Matrix, positions: np.ndarray, out: np.ndarray) -> int:
    """Copy a few rows at a time, to spare memory, and return the number of missing values."""
    missing = 0
    for start in range(0, len(positions), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        values = matrix.values[matrix.rows[part]].take(matrix.columns, axis=1)
        out[positions[part]] = values
        missing += int(np.count_nonzero(np.isnan(values)))
    return missing


def _features(layers: Mapping[str, Matrix], index: pd.Index, width: int, record: Record) -> np.ndarray:
    held = sum(layer.values.nbytes for layer in layers.values())
    check_memory(4 * len(index) * width + held, f"A screen of {len(index):,} samples x {width:,} features")
    features = np.full((len(index), width), np.nan, np.float32)
    start, any_missing = 0, False
    for name, layer in layers.items():
        cells = _copy(layer, _positions(layer, index), features[:, start : start + len(layer.names)])
        start += len(layer.names)
        lacking = len(index) - len(layer.samples)
        sentence = f"{counted(len(layer.names), 'feature')} for {counted(len(layer.samples), 'sample')}"
        sentence += f"; the whole layer is missing for {counted(lacking, 'sample')}" if lacking else ""
        sentence += f"; {counted(cells, 'single value')} missing" if cells else ""
        record.add(name, sentence)
        any_missing |= bool(lacking or cells)
    if any_missing:
        record.add(
            "screen",
            "missing feature values stay missing in the store; fit fills in the mean of the sample's "
            "context, so they carry no evidence",
        )
    return features


def _responses(
    response: Matrix | None, index: pd.Index, samples: np.ndarray, record: Record
) -> tuple[np.ndarray, np.ndarray]:
    if response is None:
        record.add("response", "none given, so this screen is for prediction only")
        return np.empty(0, object), np.empty((len(index), 0))
    if (dropped := _positions(response, index) < 0).any():
        count, names = counted(int(dropped.sum()), "sample"), examples(response.samples[dropped])
        record.add("response", f"dropped {count} with no feature in any layer: {names}", warn=True)
        response.keep_samples(~dropped)
    values = np.full((len(index), len(response.names)), np.nan)
    missing = _copy(response, _positions(response, index), values)
    sizes = f"{counted(len(response.names), 'drug')} for {counted(len(response.samples), 'sample')}"
    record.add("response", f"{sizes}; {counted(missing, 'value')} missing, which no fit uses" if missing else sizes)
    if (untested := np.isnan(values).all(axis=1)).any():
        kept = counted(int(untested.sum()), "sample")
        record.add(
            "response", f"kept for prediction {kept} with features but no response: {examples(samples[untested])}"
        )
    return response.names, values


def _annotations(
    matrices: list[Matrix], table: SampleTable | None, index: pd.Index, samples: np.ndarray, record: Record
) -> dict[str, np.ndarray]:
    """The sample table's columns, then those found among the numbers, where the names are still free."""
    columns = table.annotations(samples) if table else {}
    given = set(columns)
    for matrix in matrices:
        positions = _positions(matrix, index)
        for name in matrix.annotations.keys() - given:
            cells = columns.setdefault(name, np.full(len(index), "", object))
            cells[positions] = np.where(cells[positions] == "", matrix.annotations[name], cells[positions])
    return {name: annotation(columns[name], name, record) for name in sorted(columns)}
