"""Tables with a row for each mutation of each sample: MAF, ICGC, ANNOVAR, Sanger, DepMap and SigProfiler's text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cherdask.errors import InputError
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import MISSING
from cherdask.io.tables.choosing import default_entries
from cherdask.io.tables.ids import distinct
from cherdask.io.tables.reading import Table, plain_name, read_table
from cherdask.io.variants import columns
from cherdask.io.variants.calls import Alleles, Calls
from cherdask.io.variants.rules import Sieve, sift_rows
from cherdask.io.variants.settings import Counting

_MAF_NAMES = {
    "sample": "Tumor_Sample_Barcode",
    "contig": "Chromosome",
    "position": "Start_Position",
    "ref": "Reference_Allele",
    "alt": "Tumor_Seq_Allele2",
}
_SAMPLES = ("tumorsamplebarcode", "icgcdonorid", "sample", "sampleid", "modelid", "tumou?r(id|name)")
_SPECIMEN = "icgcspecimenid"
_EXPONENT = r"^\d(\.\d+)?e\+\d\d$"


def read_list(path: str, settings: Counting) -> Calls:
    """Each sample's somatic mutations. A sample with other kinds of mutation only is kept."""
    table = read_table(path, keep=lambda header: _wanted(header, path))
    places = {role: columns.named(table.header, *names)[0] for role, names in columns.LOCUS.items()}
    cells = {role: table.text(column) for role, column in places.items()}
    names = {role: table.plain_header[column] for role, column in places.items()}
    cells["alt"] = _new_alleles(table, cells, names["alt"])
    cells["position"] = _written_out(cells["position"])
    calls = Calls(path, [], "a table of variants", unit="row")
    sample, samples = distinct(_samples(table, calls))
    calls.samples = list(samples)
    sieve = Sieve(len(table), calls.skipped)
    if (defaults := default_entries(table)) is not None:
        sieve.drop(~defaults, "not DepMap's default entry")
    sift_rows(table, sieve, ignore_filter=settings.ignore_filter)
    sieve.drop(_is_blank(cells["contig"]) & _is_blank(cells["position"]), "no position given")
    _check_filled(table, places["contig"], sieve.kept)
    texts = {role: pa.array(column, pa.string()) for role, column in cells.items()} | {"record": pa.array(table.rows)}
    # ICGC puts an insertion at the base after it, and the others at the base before.
    offset = int(names["position"] != "chromosomestart")
    alleles = Alleles(texts, sieve, calls, indels=settings.channels == "ID83", insertion_offset=offset)
    calls.variants = alleles.of_samples(np.flatnonzero(sieve.kept), sample[sieve.kept])
    return calls


def _wanted(header: list[str], path: str) -> list[int]:
    found = {"sample": _sample_columns(header) or columns.named(header, *columns.ANNOVAR_GENES)}
    found |= {role: columns.named(header, *names) for role, names in columns.LOCUS.items()}
    if lacking := [_MAF_NAMES[role] for role, places in found.items() if not places]:
        raise InputError(f"{path} is not a VCF, and as a MAF it lacks {', '.join(lacking)}. Add or rename them.")
    return sorted(set(columns.named(header, *columns.VERDICTS, _SPECIMEN)).union(*found.values()))


def _sample_columns(header: list[str]) -> list[int]:
    return columns.named(header, *_SAMPLES) or vocabulary.sample_id_columns(dict(enumerate(map(plain_name, header))))


def _samples(table: Table, calls: Calls) -> np.ndarray:
    """Each row's sample, which is empty in ANNOVAR's table of one sample."""
    if not (found := _sample_columns(table.header)):
        _check_one_sample(table)
        calls.doubts.append(f"{table.name} is counted as one sample. If it has several, name their column 'sample'.")
        return np.full(len(table), "", object)
    _check_filled(table, found[0], np.ones(len(table), bool))
    samples = table.text(found[0])
    if table.plain_header[found[0]] == "icgcdonorid" and (column := table.find(_SPECIMEN)) is not None:
        specimens = table.text(column)
        if (several := pd.Series(specimens).groupby(samples).transform("nunique").to_numpy() > 1).any():
            calls.source = "ICGC's table, with a donor's several specimens kept apart as DONOR_SPECIMEN"
            return np.where(several, samples + "_" + specimens, samples)
    return samples


def _check_one_sample(table: Table) -> None:
    """After a VCF's FORMAT, ANNOVAR carries each sample's genotype along, without its name."""
    extras = columns.named(table.header, *columns.ANNOVAR_EXTRAS)
    if any(columns.FORMAT_KEYS.fullmatch(table.text(column)[0]) for column in extras[:-2]):
        raise InputError(
            f"{table.name} has the genotypes of several samples, but not their names. "
            "Give the VCF that it was made from, or add a column named sample."
        )


def _new_alleles(table: Table, cells: dict[str, np.ndarray], name: str) -> np.ndarray:
    ref, alt = cells["ref"], cells["alt"]
    if name == "genomicmutallele":  # COSMIC leaves a deletion's empty.
        return np.where((alt == "") & (ref != ""), "-", alt)
    if (column := table.find("Tumor_Seq_Allele1")) is None:
        return alt
    # MAF lets either of the tumour's two alleles be the new one.
    other = table.text(column)
    return np.where(((alt == ref) | (alt == "")) & (other != ""), other, alt)


def _written_out(positions: np.ndarray) -> np.ndarray:
    """R writes 100000 as 1e+05. A spreadsheet's 1.23E+08 has lost digits, and stays to be refused."""
    short = pc.match_substring_regex(pa.array(positions, pa.string()), _EXPONENT).to_numpy(zero_copy_only=False)
    positions = positions.copy()
    positions[short] = [f"{float(cell):.15g}" for cell in positions[short]]
    return positions


def _is_blank(cells: np.ndarray) -> np.ndarray:
    return pd.Series(cells).isin([*MISSING, "-1"]).to_numpy()


def _check_filled(table: Table, column: int, rows: np.ndarray) -> None:
    if (empty := rows & (table.text(column) == "")).any():
        raise InputError(f"{table.place(int(empty.argmax()), column)} is empty. Fill it in, or remove the row.")
