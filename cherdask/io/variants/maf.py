"""MAF files: a row for each mutation of each sample."""

import numpy as np
import pyarrow as pa

from cherdask.errors import InputError
from cherdask.io.tables.reading import Table, plain_name, read_table
from cherdask.io.variants.calls import Calls, Sieve, distinct, fails_filter, of_samples, substitutions

_NEEDED = {
    "sample": ("Tumor_Sample_Barcode", "sample", "sample_id", "ModelID"),
    "contig": ("Chromosome", "chrom", "chr"),
    "position": ("Start_Position", "pos", "position"),
    "ref": ("Reference_Allele", "ref"),
    "alt": ("Tumor_Seq_Allele2", "alt"),
}
_OPTIONAL = {"other": ("Tumor_Seq_Allele1",), "filter": ("FILTER",), "status": ("Mutation_Status",)}
_COLUMNS = _NEEDED | _OPTIONAL
_NOT_SOMATIC = ("germline", "loh", "wildtype")


def read_maf(path: str, *, ignore_filter: bool) -> Calls:
    """Each sample's somatic substitutions. A sample with other kinds of mutation only is kept."""
    table = read_table(path, keep=lambda header: _wanted(header, path))
    cells = {role: _column(table, names) for role, names in _COLUMNS.items()}
    for role in ("sample", "contig"):
        if (empty := cells[role] == "").any():
            place = table.place(int(empty.argmax()), table.find(*_NEEDED[role]))
            raise InputError(f"{place} is empty. Fill it in, or remove the row.")
    # The format lets either of the tumour's two alleles be the new one.
    use_other = ((cells["alt"] == cells["ref"]) | (cells["alt"] == "")) & (cells["other"] != "")
    cells["alt"] = np.where(use_other, cells["other"], cells["alt"])
    alleles = {role: pa.array(column, pa.string()) for role, column in cells.items()}
    samples, sample = distinct(alleles["sample"])
    calls = Calls(path, samples, unit="row")
    sieve = Sieve(len(table), calls.skipped)
    if not ignore_filter:
        sieve.drop(fails_filter(alleles["filter"]), "failed FILTER")
    statuses, status = distinct(alleles["status"])
    sieve.drop(np.array([text.lower() in _NOT_SOMATIC for text in statuses])[status], "not somatic")
    found = substitutions(alleles | {"record": pa.array(table.rows)}, sieve, calls)
    calls.substitutions = of_samples(found, np.flatnonzero(sieve.kept), sample[sieve.kept])
    return calls


def _wanted(header: list[str], path: str) -> list[int]:
    plain = [plain_name(name) for name in header]
    spellings = {role: set(map(plain_name, names)) for role, names in _COLUMNS.items()}
    if lacking := [names[0] for role, names in _NEEDED.items() if spellings[role].isdisjoint(plain)]:
        raise InputError(f"{path} is not a VCF, and as a MAF it lacks {', '.join(lacking)}. Add or rename them.")
    return [place for place, name in enumerate(plain) if any(name in names for names in spellings.values())]


def _column(table: Table, names: tuple[str, ...]) -> np.ndarray:
    column = table.find(*names)
    return np.full(len(table), "", object) if column is None else table.text(column)
