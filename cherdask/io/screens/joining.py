"""Matrices joined by sample id into one screen, in an order that no file's order affects."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.screens.drugs import describe_drugs
from cherdask.io.screens.layout import Input
from cherdask.io.screens.matrix import Matrix
from cherdask.io.screens.record import Record
from cherdask.io.screens.samples import SampleTable, annotation
from cherdask.io.tables.ids import id_key, id_keys
from cherdask.io.tables.reading import Table, plain_name
from cherdask.io.tables.scratch import DiskArray, Values, picked
from cherdask.runtime.memory import check_memory
from cherdask.schema.blocks import block_slices
from cherdask.schema.inputs import SCREEN
from cherdask.words import counted, examples


def check_overlap(source: Input, matrix: Matrix, first: Input, first_matrix: Matrix) -> None:
    """A layer must share samples with the first input. Ids that nearly match are shown, not merged."""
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
    response: Matrix | None,
    layers: Mapping[str, Matrix],
    table: SampleTable | None,
    drug_table: Table | None,
    record: Record,
    high_means: str,
) -> xr.Dataset:
    matrices = [*([response] if response else []), *layers.values()]
    spellings = {id_key(sample): sample for matrix in reversed(matrices) for sample in matrix.samples}
    featured = set().union(*(id_keys(layer.samples) for layer in layers.values()))
    samples = np.array(sorted(spellings[key] for key in featured), object)
    index = pd.Index([id_key(sample) for sample in samples], object)
    _note_gaps(layers, len(index), record)
    for matrix in matrices:
        matrix.keep_variables(np.argsort(matrix.names, kind="stable"))
    names = np.concatenate([layer.names for layer in layers.values()])
    features = _features(layers, index, len(names))
    drugs, responses = _responses(response, index, samples, record)
    annotations = _annotations(matrices, table, index, samples, record)
    described = {} if drug_table is None else describe_drugs(drug_table, drugs, record)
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
    return SCREEN.build(arrays | described, record=record.sentences, high_means=high_means, censored=censored)


def _positions(matrix: Matrix, index: pd.Index) -> np.ndarray:
    return index.get_indexer(pd.Index([id_key(sample) for sample in matrix.samples], object))


@dataclass(frozen=True)
class _Layer:
    """A layer's place among the features: its samples' `positions`, and the `start` of its columns."""

    values: Values
    rows: np.ndarray
    columns: np.ndarray
    positions: np.ndarray
    start: int


@dataclass(frozen=True)
class _Features:
    layers: tuple[_Layer, ...]
    samples: int

    def block(self, start: int, stop: int) -> np.ndarray:
        block = np.full((self.samples, stop - start), np.nan, np.float32)
        for layer in self.layers:
            columns = layer.columns[max(start - layer.start, 0) : max(stop - layer.start, 0)]
            first = max(layer.start - start, 0)
            block[layer.positions, first : first + len(columns)] = picked(layer.values, layer.rows, columns)
        return block


def _features(layers: Mapping[str, Matrix], index: pd.Index, width: int) -> np.ndarray | da.Array:
    """All layers side by side. If any is too large for memory, or was lazy, blocks are joined when they are used."""
    placed, start = [], 0
    for layer in layers.values():
        placed.append(_Layer(layer.values, layer.rows, layer.columns, _positions(layer, index), start))
        start += len(layer.names)
    features, blocks = _Features(tuple(placed), len(index)), block_slices(len(index), width)
    if any(isinstance(layer.values, DiskArray) for layer in placed):
        name = f"import-{uuid.uuid4().hex}"
        tasks = {(name, 0, i): (_Features.block, f"{name}-layers", b.start, b.stop) for i, b in enumerate(blocks)}
        chunks = (len(index),), tuple(block.stop - block.start for block in blocks)
        return da.Array({f"{name}-layers": features, **tasks}, name, chunks, meta=np.empty((0, 0), np.float32))
    check_memory(4 * len(index) * width, f"A screen of {len(index):,} samples x {width:,} features")
    whole = np.empty((len(index), width), np.float32)
    for block in blocks:
        whole[:, block] = features.block(block.start, block.stop)
    return whole


def _note_gaps(layers: Mapping[str, Matrix], samples: int, record: Record) -> None:
    any_missing = False
    for name, layer in layers.items():
        cells = sum(int(np.count_nonzero(np.isnan(values))) for _, values in layer.blocks())
        lacking = samples - len(layer.samples)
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
    values[_positions(response, index)] = measured = response.block(slice(None))
    missing = int(np.isnan(measured).sum())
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
