"""Reading the files of calls, with a Dask task for each."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from cherdask.errors import InputError
from cherdask.io.variants.calls import Calls
from cherdask.io.variants.lists import read_list
from cherdask.io.variants.roles import is_named
from cherdask.io.variants.settings import Counting
from cherdask.io.variants.vcf import is_vcf, read_vcf
from cherdask.runtime import graph
from cherdask.runtime.memory import check_memory
from cherdask.runtime.storage import Location
from cherdask.words import listed, repeated

Files = Location | Iterable[Location]

_BYTES_PER_VARIANT = 200


def readable(location: Location) -> str:
    """The absolute path, which a worker in another folder can open too."""
    path = Path(location).expanduser().absolute()
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InputError(f"{location} is not a file that can be read. Check its path and permissions.")
    return str(path)


def read_files(files: Files, settings: Counting) -> list[Calls]:
    paths = sorted(map(readable, [files] if isinstance(files, str | os.PathLike) else files))
    if not paths:
        raise InputError("Give at least one VCF or table of variants.")
    if twice := repeated(os.path.realpath(path) for path in paths):
        raise InputError(f"{listed(twice)} is given more than once. Give each file once.")
    # With the time of change in its name, a long-lived cluster never answers for an older file.
    tasks = [
        graph.batch(f"read-variants-{Path(path).stat().st_mtime_ns}", _read, path, settings.plain()) for path in paths
    ]
    read = [Calls.unpacked(arrays) for arrays in graph.compute("Reading variants", *tasks)]
    normals = [name for calls in read for name in calls.normals]
    if unused := [text for text in settings.normal if not any(is_named(name, text) for name in normals)]:
        raise InputError(f"--normal {listed(unused)} matches no sample of any VCF. Check the #CHROM lines.")
    total = sum(len(calls.variants) for calls in read)
    check_memory(_BYTES_PER_VARIANT * total, f"Counting {total:,} variants")
    return read


def _read(path: str, options: dict[str, Any]) -> dict[str, np.ndarray]:
    read = read_vcf if is_vcf(path) else read_list
    return read(path, Counting(**options)).packed()
