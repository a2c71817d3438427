"""Mutation lists (MAF, DepMap) as calls: 1 where a sample has a variant that changes the gene's protein."""

import re

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens.layout import Input
from cherdask.io.screens.long import is_text, measure_columns
from cherdask.io.screens.matrix import Matrix, check_not_empty, distinct
from cherdask.io.tables import vocabulary
from cherdask.io.tables.reading import plain_name
from cherdask.runtime.memory import check_memory
from cherdask.words import counted, examples

_GENES = [plain_name(name) for name in vocabulary.FEATURES.names + vocabulary.FEATURES.ids]
_VARIANTS = [plain_name(name) for name in vocabulary.CONSEQUENCES + vocabulary.VARIANT_DETAILS]
_NO_VARIANT = re.compile("wt|wildtype|no|neutral|normal|diploid|negative|absent|(un|not|non)mut.*")
_FEW_COLUMNS = 8
# MAF classes and Sequence Ontology terms, as `plain_name` spells them.
_SILENT = re.compile(
    r"(substitutioncoding)?silent|synonymous.*|(stop|start)retained.*|intron.*|.*utr.*|[35](prime)?flank|igr"
    r"|(up|down)stream.*|int(er|ra)genic.*|(linc|nc)?rna.*|noncoding.*|maturemirna.*|nmdtranscript.*"
    r"|splice(donor)?region.*|splicepolypyrimidine.*|splicedonor5thbase.*|coding(sequence|transcript)variant"
    r"|regulatoryregion.*|tfbindingsite.*|tfbs.*|targetedregion|wt|wildtype|incompleteterminalcodon.*"
)


def list_columns(header: list[str], named: list[str]) -> list[int]:
    """The columns that are needed of a broad mutation list; none for any other table."""
    plain = [plain_name(name) for name in header]
    if len(header) <= _FEW_COLUMNS or not (set(plain) & set(_GENES) and set(plain) & set(_VARIANTS)):
        return []
    samples = [i for i, name in enumerate(plain) if vocabulary.sample_id_rank(name) is not None]
    needed = {"value", *_GENES, *_VARIANTS, *map(plain_name, named)}
    return samples and sorted({*samples, *(i for i, name in enumerate(plain) if name in needed)})


def is_mutation_list(source: Input, id_column: int, gene_column: int) -> bool:
    table = source.table
    if source.role == "response" or source.measure or table.find("value") is not None:
        return False
    details = (table.find(name) for name in _VARIANTS)
    if any(column is not None and is_text(source, column) for column in details):
        return True
    if measure_columns(source, {id_column, gene_column}):
        return False
    for column in set(table.texts) - source.skipped - {id_column, gene_column}:
        if calls := [cell for cell in set(table.text(column)) if _NO_VARIANT.fullmatch(plain_name(cell))]:
            raise InputError(
                f"{table.name}: {table.header[column]!r} has calls in words, such as {min(calls)!r}. "
                "Write them as numbers, or keep only the rows that are variants."
            )
    return True


def read_mutations(source: Input, id_column: int, gene_column: int) -> Matrix:
    table = source.table
    source.note(
        f"{table.name} lists {counted(len(table), 'variant')}, with samples in {table.header[id_column]!r} "
        f"and genes in {table.header[gene_column]!r}"
    )
    check_not_empty(source, table.text(id_column), id_column, np.ones(len(table), bool))
    (rows, samples), (columns, genes) = distinct(table.text(id_column)), distinct(table.text(gene_column))
    check_memory(8 * len(samples) * len(genes), f"The {len(samples):,} x {len(genes):,} calls of {table.name}")
    matrix = Matrix.whole(samples, genes, np.zeros((len(samples), len(genes)), np.float32))
    counts = _changes_protein(source)
    matrix.values[rows[counts], columns[counts]] = 1
    matrix.is_variant_list = True
    unnamed = pd.Index(genes, object).isin(["", ".", "-", "NA", "Unknown"])
    if unnamed.any():
        source.note(f"left out {counted(int(unnamed[columns].sum()), 'variant')} outside any named gene")
        matrix.keep_variables(~unnamed)
    return matrix


def _changes_protein(source: Input) -> np.ndarray:
    table = source.table
    column = source.named(None, "", vocabulary.CONSEQUENCES)
    if column is None:
        source.note("no column gives the consequences, so every variant counts, silent or not", warn=True)
        return np.ones(len(table), bool)
    codes, classes = pd.factorize(table.text(column))
    terms = [re.split("[&,;+|]", each) for each in classes]
    silent = np.array([all(_SILENT.fullmatch(plain_name(term)) for term in each) for each in terms])
    kinds = examples((each or "(empty)" for each in classes[~silent]), 12)
    source.note(f"counted {counted(int((~silent)[codes].sum()), 'variant')} by {table.header[column]!r}: {kinds}")
    if blank := int((classes == "")[codes].sum()):
        source.note(f"counted {counted(blank, 'variant')} of unknown consequence", warn=True)
    if silent.any():
        left_out = counted(int(silent[codes].sum()), "silent or non-coding variant")
        source.note(f"did not count {left_out}: {examples(classes[silent], 12)}")
    return ~silent[codes]
