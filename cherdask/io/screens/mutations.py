"""Lists of variants as a layer: 1 where a sample has a call that changes the gene's protein."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.screens.layout import Input, is_text
from cherdask.io.screens.long import measure_columns
from cherdask.io.screens.matrix import Matrix, check_not_empty
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import for_each
from cherdask.io.tables.ids import distinct
from cherdask.io.tables.reading import plain_name
from cherdask.io.variants import columns
from cherdask.io.variants.consequences import Effect, consequence_columns, effects, is_driver
from cherdask.io.variants.rules import FAILED_FILTER, Sieve, sift_rows
from cherdask.runtime.memory import check_memory
from cherdask.words import counted, examples, listed

_GENES = [plain_name(name) for name in vocabulary.FEATURES.names + vocabulary.FEATURES.ids]
_NO_VARIANT = re.compile("wt|wildtype|no|neutral|normal|diploid|negative|absent|(un|not|non)mut.*")
_CLASS_NAME = re.compile("conseq|effect|impact|func|annot|(mut|var).*(class|type|kind)|^(class|type|kind)")
_NO_GENE = ["", ".", "-", "NA", "Unknown", "NONE", "None", "none", "WT", "wt"]
_SEVERAL_GENES = r"[A-Za-z][\w.-]*( *[;,] *[A-Za-z][\w.-]*)+"
_EVERY_VARIANT = "none"
_FEW_COLUMNS = 8


def list_columns(header: list[str], named: list[str]) -> list[int]:
    """The columns that are needed of a broad list; none for another table, or if any could hold the consequences."""
    has_effect = columns.named(header, "effect") and columns.named(header, *columns.PROTEIN_CHANGES)
    has_consequence = has_effect or columns.named(header, *columns.SURE_CONSEQUENCES)
    if len(header) <= _FEW_COLUMNS or not (has_consequence and columns.named(header, *_GENES)):
        return []
    samples = vocabulary.sample_id_columns(dict(enumerate(map(plain_name, header))))
    needed = ("value", *_GENES, *columns.DETAILS, *columns.VERDICTS, *columns.DRIVER_FLAGS, *map(plain_name, named))
    needed += columns.LOCUS["position"] if columns.named(header, *columns.ALLELE_READS) else ()
    return samples and sorted({*samples, *columns.named(header, *needed)})


def is_mutation_list(source: Input, id_column: int, gene_column: int) -> bool:
    table = source.table
    if source.consequence_column:
        return True
    if source.role == "response" or source.measure or table.find("value") is not None:
        return False
    others = _other_columns(source, id_column, gene_column)
    details = columns.named(table.header, *columns.DETAILS)
    if any(column in others and is_text(source, column) for column in details) or consequence_columns(table, others):
        return True
    if measure_columns(source, {id_column, gene_column}):
        return False
    for column in others:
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
    sample, samples = distinct(np.append(table.text(id_column), _also_sequenced(source, id_column)))
    counts = _is_call(source, id_column)
    counts &= _changes_protein(source, counts, id_column, gene_column)
    cells = pd.Series(table.text(gene_column), dtype=object)
    # ANNOVAR names every gene that a variant lies in, and people every gene that a sample has mutated.
    is_annovars = gene_column in columns.named(table.header, *columns.ANNOVAR_GENES)
    if (several := for_each(cells.to_numpy(), lambda cell: is_annovars or re.fullmatch(_SEVERAL_GENES, cell))).any():
        cells = cells.mask(several, cells[several].str.split(r" *[;,] *|\\x3b")).explode()
    rows, (gene, genes) = cells.index.to_numpy(), distinct(cells.to_numpy())
    check_memory(8 * len(samples) * len(genes), f"The {len(samples):,} x {len(genes):,} calls of {table.name}")
    values = np.zeros((len(samples), len(genes)), np.float32)
    values[sample[rows][counts[rows]], gene[counts[rows]]] = 1
    matrix = Matrix.whole(samples, genes, values)
    matrix.is_variant_list = True
    unnamed = pd.Index(genes, object).isin(_NO_GENE)
    if unnamed.any():
        source.note(f"left out {counted(int(unnamed[gene].sum()), 'variant')} outside any named gene")
        matrix.keep_variables(~unnamed)
    return matrix


def _other_columns(source: Input, id_column: int, gene_column: int) -> list[int]:
    return sorted(set(source.table.texts) - source.skipped - {id_column, gene_column})


def _also_sequenced(source: Input, id_column: int) -> np.ndarray:
    """The samples that lost every row to a choice among variants. A choice of centre or batch does leave them out."""
    table, whole = source.table, source.unchosen
    if whole is None:
        return np.array([], object)
    of_variants = columns.named(table.header, *_GENES, *columns.DETAILS, *columns.FILTERS, *columns.DRIVER_FLAGS)
    of_variants += columns.named(table.header, ".*(mutation|somatic|validation)status", *columns.LOCUS_NAMES)
    of_variants += consequence_columns(whole, source.kept_by)
    samples = pd.Series(whole.text(id_column))
    wanted = samples != ""
    for column in source.kept_by.difference(of_variants):
        cells = pd.Series(whole.text(column))
        if not (_CLASS_NAME.search(table.plain_header[column]) and cells.groupby(samples).nunique().max() > 1):
            wanted &= cells.isin(table.text(column))
    if others := sorted(set(samples[wanted]) - set(table.text(id_column))):
        source.note(f"took as wild type {counted(len(others), 'sample')} with none of the chosen variants")
    return np.array(others, object)


def _is_call(source: Input, id_column: int) -> np.ndarray:
    """A column by which the user chose rows, or that they skip, has no further say."""
    table, sieve = source.table, Sieve(len(source.table), Counter())
    sift_rows(table, sieve, exempt=source.kept_by | source.skipped)
    for reason, times in sorted(sieve.skipped.items()):
        source.note(f"did not count {counted(times, 'variant')}: {reason}")
    remedy = f"To count other verdicts than PASS, give {source.option('--keep', 'COLUMN=A,B')}"
    if sieve.skipped[FAILED_FILTER] == len(table):
        raise InputError(f"{table.name}: no row passed its filter. {remedy}.")
    samples = table.text(id_column)
    if sieve.skipped[FAILED_FILTER] and (without := set(samples) - set(samples[sieve.kept])):
        source.note(
            f"took as wild type the samples none of whose rows is a call: {examples(without)}. {remedy}", warn=True
        )
    return sieve.kept


def _changes_protein(source: Input, calls: np.ndarray, id_column: int, gene_column: int) -> np.ndarray:
    table, others = source.table, _other_columns(source, id_column, gene_column)
    if source.consequence_column == _EVERY_VARIANT and table.find(_EVERY_VARIANT) is None:
        source.note("counted every variant, silent or not")
        return calls
    given = source.named(source.consequence_column, "--consequence-column")
    found = consequence_columns(table, [column for column in others if given is None or _is_annovars(source, column)])
    found = list(dict.fromkeys(found if given is None else [given, *found]))
    if found and found[0] in source.kept_by:
        source.note(f"counted every variant whose {table.header[found[0]]!r} was chosen")
        return calls
    effect = effects(table, found)
    if not found and (effect < Effect.SILENT).any():
        _check_no_consequences(source, id_column, set(others) - source.kept_by)
        source.note("no column gives the consequences, so every variant counts, silent or not", warn=True)
        return calls
    column = (found or columns.named(table.header, *columns.PROTEIN_CHANGES, *columns.CODING_CHANGES))[0]
    name, cells = table.header[column], table.text(column)
    drivers = calls & is_driver(table) & (effect != Effect.CHANGING)
    if (strange := calls & ~drivers & (effect == Effect.UNRECOGNISED)).any():
        raise InputError(
            f"{table.place(int(strange.argmax()), column)}: these classes are unknown, and may be silent: "
            f"{_kinds(cells[strange])}. List the classes that count with {source.option('--keep', f'{name}=A,B')}, "
            f"or name another column with {source.option('--consequence-column', 'COLUMN')}."
        )
    changing, blank, silent = (
        calls & ~drivers & (effect == each) for each in (Effect.CHANGING, Effect.UNSTATED, Effect.SILENT)
    )
    source.note(f"counted {counted(int(changing.sum()), 'variant')} by {name!r}: {_kinds(cells[changing])}")
    if drivers.any():
        source.note(f"also counted {int(drivers.sum()):,} flagged as a hotspot or driver: {_kinds(cells[drivers])}")
    if blank.any():
        source.note(f"counted {counted(int(blank.sum()), 'variant')} of unknown consequence", warn=True)
    if silent.any():
        left_out = counted(int(silent.sum()), "silent or non-coding variant")
        source.note(f"did not count {left_out}: {_kinds(cells[silent])}", warn=not found)
    return ~silent


def _is_annovars(source: Input, column: int) -> bool:
    """Its two columns only tell the whole story together."""
    return column in columns.named(source.table.header, *columns.ANNOVAR_CONSEQUENCES)


def _kinds(cells: np.ndarray) -> str:
    return examples((cell or "(empty)" for cell in set(cells)), 12) or "none"


def _check_no_consequences(source: Input, id_column: int, others: Collection[int]) -> None:
    """Refuse a table in which a column of words could be consequences in terms of its own."""
    table, samples = source.table, source.table.text(id_column)
    known = (*_GENES, *columns.VERDICTS, *columns.DRIVER_FLAGS, "varianttype", "tumorseqallele.", *columns.LOCUS_NAMES)
    suspects = []
    for column in sorted(set(others) - set(columns.named(table.header, *known))):
        cells = table.text(column)
        is_words = for_each(cells, lambda cell: re.search(r"[^\W\d_]", cell) and not re.search(r"\d\d", cell))
        varies = pd.Series(cells).groupby(samples).nunique().max() > 1 or len(set(samples)) == len(samples)
        likely = varies or _CLASS_NAME.search(table.plain_header[column])
        if 2 * is_words.sum() > np.count_nonzero(cells) and len(set(cells)) > 1 and likely:
            suspects.append(repr(table.header[column]))
    if suspects:
        raise InputError(
            f"{table.name}: no column has known consequences, such as missense or silent, but {listed(suspects)} "
            f"could hold them. Name it with {source.option('--consequence-column', 'COLUMN')}, or count every "
            f"variant with {source.option('--consequence-column', _EVERY_VARIANT)}."
        )
