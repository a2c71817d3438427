"""Results as plain tables, and the folder that holds them."""

import gzip
import os
from collections.abc import Sequence
from pkgutil import resolve_name

import pandas as pd
import xarray as xr

from cherdask.errors import InputError
from cherdask.io.drafts import write_file
from cherdask.io.ownership import Inputs, Marks, check_spares_inputs, not_ours, written_in
from cherdask.io.store import RESULT, load
from cherdask.io.tables.writing import as_delimited
from cherdask.runtime.storage import Location, failing_as, inside, locate, locate_target
from cherdask.words import repeated

# Imported on use, so that one method's tables do not load the other's kernels.
_TABLE_MAKERS = {
    "fit": "cherdask.cher.tables:fit_tables",
    "evaluation": "cherdask.cher.compare.tables:evaluation_tables",
    "replication": "cherdask.cher.replication.tables:replication_tables",
    "signatures": "cherdask.starkmeans.tables:signature_tables",
    "exposures": "cherdask.exposures.tables:exposure_tables",
    "extraction": "cherdask.extraction.tables:extraction_tables",
}
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".h5ad", ".zarr", ".rds", ".zip", ".bz2", ".xz")


def tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    """The tables of a result of `fit`, `evaluate`, `replicate`, `signatures`, `assign` or `extract`, by file name."""
    kind = getattr(result, "attrs", {}).get("kind", type(result).__name__)
    if kind not in _TABLE_MAKERS:
        raise InputError(f"Expected a result of fit, evaluate, replicate, signatures, assign or extract, not a {kind}.")
    return resolve_name(_TABLE_MAKERS[kind])(result)


def check_table_target(out: Location, *, overwrite: bool, inputs: Inputs = ()) -> None:
    """Refuse, before any work is done, to write over an input or over a file that is to be kept."""
    check_spares_inputs(out, inputs)
    filesystem, target = locate_target(out)
    if filesystem.isdir(target):
        raise InputError(f"{out} is a folder. Give --out the name of a file.")
    if target.lower().endswith(_NOT_TEXT):
        raise InputError(f"{out} would hold plain text, whatever its name. End it with .csv, .tsv or .csv.gz.")
    if filesystem.exists(target) and not overwrite:
        raise InputError(f"{out} already exists. Choose another name, or replace it with --overwrite.")
    folder, _, name = target.rpartition("/")
    if filesystem.exists(target) and not written_in(filesystem, folder, [name]):
        raise not_ours(out, "Choose another name, or remove it yourself.")


def check_table_targets(targets: Sequence[Location], *, overwrite: bool, inputs: Inputs = ()) -> None:
    """The same for the tables of one command, which also must not be written over each other."""
    inputs = list(inputs)
    if twice := repeated(locate_target(target)[1] for target in targets):
        raise InputError(f"{twice[0]} is named twice, but tables each need a file of their own. Give another name.")
    for target in targets:
        check_table_target(target, overwrite=overwrite, inputs=inputs)


def write_table(frame: pd.DataFrame, path: Location) -> None:
    """Write the columns, not the index: with tabs for .tsv and .txt, else commas; compressed for .gz.

    Text that a spreadsheet would run as a formula gets an apostrophe, which `read_table` takes off again.
    """
    write_marked(_content(frame, path), path)


def write_marked(content: bytes, path: Location) -> None:
    """Write a file that a later command with --overwrite may replace."""
    filesystem, target = locate_target(path)
    folder, _, name = target.rpartition("/")
    write_file(content, path)
    with failing_as(InputError, f"Cannot write beside {path} ({{}})."):
        marks = Marks(filesystem, folder, "single")
        marks.add(name, content)
        marks.drop_spent([name])


def write_tables(result: xr.Dataset, draft: Location) -> None:
    """Without marks, which a result's files get when they leave the draft."""
    for name, frame in tables(result).items():
        write_file(_content(frame, name), inside(draft, name))


def _content(frame: pd.DataFrame, path: Location) -> bytes:
    name = os.fspath(path).lower()
    separator = "\t" if name.removesuffix(".gz").endswith((".tsv", ".txt")) else ","
    content = as_delimited(frame, separator)
    return gzip.compress(content, mtime=0) if name.endswith(".gz") else content


def load_result(folder: Location) -> xr.Dataset:
    """The result in a command's --out folder. Its result.zarr may be named too."""
    store = inside(folder, RESULT)
    filesystem, target = locate(store)
    if filesystem.exists(target):
        return load(store)
    if os.fspath(folder).rstrip("/").endswith(".zarr"):
        return load(folder)
    raise InputError(f"{folder} holds no finished result. Name the --out folder of a command that has ended.")
