"""SBS96 counts from VCF and MAF files and a reference genome."""

import logging
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from cherdask.channels import CHANNELS
from cherdask.channels.sets import BASES, reverse_complement
from cherdask.errors import InputError
from cherdask.io.variants.calls import Calls
from cherdask.io.variants.maf import read_maf
from cherdask.io.variants.reference import look_up, sift
from cherdask.io.variants.samples import sample_names
from cherdask.io.variants.vcf import is_named, is_vcf, read_vcf
from cherdask.runtime import graph
from cherdask.runtime.memory import check_memory
from cherdask.runtime.storage import Location
from cherdask.runtime.tasks import Arrays
from cherdask.schema.inputs import CATALOG
from cherdask.words import counted, listed, repeated

logger = logging.getLogger(__name__)

_SBS96 = sorted(CHANNELS["SBS96"])
_MOST_DOUBTS = 5
_BYTES_PER_SUBSTITUTION = 150


def catalog(
    files: Location | Iterable[Location],
    *,
    reference: Location,
    normal: str | Sequence[str] = (),
    same_name: Literal["refuse", "merge", "separate"] = "refuse",
    ignore_filter: bool = False,
    skip_unmatched: bool = False,
) -> xr.Dataset:
    """Count each sample's single-base substitutions by trinucleotide context, reading files in parallel.

    `normal` names VCF samples, or patterns such as `*_N`, that are matched normals. `same_name` says what a
    sample name in two files means. `ignore_filter` also counts records that failed FILTER. `skip_unmatched`
    leaves out, rather than refuses, a few variants that do not fit the reference.

    `attrs["skipped"]` counts what was left out by reason, and `attrs["record"]` says it in sentences.
    """
    if same_name not in ("refuse", "merge", "separate"):
        raise InputError(f"same_name is 'refuse', 'merge' or 'separate', not {same_name!r}.")
    genome = _readable(reference)
    read = _read_all(files, (normal,) if isinstance(normal, str) else tuple(normal), ignore_filter)
    names, merged = sample_names(read, same_name)
    samples = pd.Index(sorted({name for own in names for name in own}))
    mutations = _mutations(read, [samples.get_indexer(own) for own in names], genome, skip_unmatched)
    skipped = sum((calls.skipped for calls in read), Counter[str]())
    counts, repeats, adjacent = _count(mutations, len(samples))
    skipped += Counter({"repeat of a counted mutation": repeats})

    record = [f"Counted {counted(counts.sum(), 'substitution')} in {counted(len(samples), 'sample')}."]
    record += [f"Skipped {times:,}: {reason}." for reason, times in sorted(skipped.items())]
    if adjacent:
        record.append(f"Counted singly: {counted(adjacent, 'pair')} of adjacent substitutions, which may be doublets.")
    if normals := sorted({name for calls in read for name in calls.normals}):
        record.append(f"Taken as matched normals, and not counted: {listed(normals)}.")
    if merged:
        record.append(f"Added up over several files: {listed(merged)}.")
    doubts = _doubts(read, list(samples[counts.sum(axis=0) == 0]))
    for level, lines in ((logging.INFO, record), (logging.WARNING, doubts)):
        for line in lines:
            logger.log(level, line)
    arrays = {"channel": _SBS96, "sample": samples, "counts": counts}
    return CATALOG.build(arrays, record=record + doubts, skipped=dict(sorted(skipped.items())))


def _readable(location: Location) -> str:
    """The absolute path, which a worker in another folder can open too."""
    path = Path(location).expanduser().absolute()
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InputError(f"{location} is not a file that can be read. Check its path and permissions.")
    return str(path)


def _read_all(files: Location | Iterable[Location], normal: tuple[str, ...], ignore_filter: bool) -> list[Calls]:
    paths = sorted(map(_readable, [files] if isinstance(files, str | os.PathLike) else files))
    if not paths:
        raise InputError("Give at least one VCF or MAF file.")
    if twice := repeated(os.path.realpath(path) for path in paths):
        raise InputError(f"{listed(twice)} is given more than once. Give each file once.")
    # With the time of change in its name, a long-lived cluster never answers for an older file.
    tasks = [
        graph.batch(f"read-variants-{Path(path).stat().st_mtime_ns}", _read, path, normal, ignore_filter)
        for path in paths
    ]
    read = [Calls.unpacked(arrays) for arrays in graph.compute("Reading variants", *tasks)]
    normals = [name for calls in read for name in calls.normals]
    if unused := [text for text in normal if not any(is_named(name, text) for name in normals)]:
        raise InputError(f"--normal {listed(unused)} matches no sample of any VCF. Check the #CHROM lines.")
    total = sum(len(calls.substitutions) for calls in read)
    check_memory(_BYTES_PER_SUBSTITUTION * total, f"Counting {total:,} substitutions")
    return read


def _read(path: str, normal: tuple[str, ...], ignore_filter: bool) -> Arrays:
    try:
        if is_vcf(path):
            return read_vcf(path, normal=normal, ignore_filter=ignore_filter).packed()
    except (OSError, EOFError, zlib.error, pa.ArrowInvalid) as error:
        raise InputError(f"{path} is cut short or damaged ({error}). Copy or download it again.") from error
    return read_maf(path, ignore_filter=ignore_filter).packed()


def _mutations(
    read: Sequence[Calls], columns: Sequence[np.ndarray], reference: str, skip_unmatched: bool
) -> pd.DataFrame:
    """The substitutions that fit the reference: sample's column, locus, new base and channel."""
    variants = pa.concat_tables([calls.substitutions for calls in read]).to_pandas()
    context = look_up(reference, variants)
    kept, sample, start = [], [], 0
    for calls, column in zip(read, columns, strict=True):
        own = variants.iloc[start : start + len(calls.substitutions)]
        kept.append(sift(calls, own, context, skip_unmatched=skip_unmatched))
        sample.append(column[own["sample"].to_numpy()[kept[-1]]])
        start += len(own)
    rows = np.concatenate(kept)
    alt = variants["alt"].to_numpy()[rows]
    channel = _channel_table()[(*context.bases[rows].T, alt)]
    arrays = {"sample": np.concatenate(sample), "locus": context.locus[rows], "alt": alt, "channel": channel}
    return pd.DataFrame(arrays, copy=False)


def _channel_table() -> np.ndarray:
    """The channel of each (left, ref, right, alt), on either strand."""
    table = np.zeros((len(BASES),) * 4, np.uint8)
    for place, label in enumerate(_SBS96):
        context, alt = label[0] + label[2] + label[6], label[4]
        for bases in (context + alt, reverse_complement(context) + reverse_complement(alt)):
            table[tuple(map(BASES.index, bases))] = place
    return table


def _count(mutations: pd.DataFrame, samples: int) -> tuple[np.ndarray, int, int]:
    """The counts, the number of repeated calls left out, and the number that directly follow another."""
    sample, locus, alt, channel = (mutations[name].to_numpy() for name in ("sample", "locus", "alt", "channel"))
    site = sample * (locus.max(initial=0) + 2) + locus
    _, first = np.unique(site * len(BASES) + alt, return_index=True)
    counts = np.bincount(sample[first] * len(_SBS96) + channel[first], minlength=samples * len(_SBS96))
    return counts.reshape(samples, -1).T, len(site) - len(first), int((np.diff(site[first]) == 1).sum())


def _doubts(read: Sequence[Calls], empty: Sequence[str]) -> list[str]:
    doubts = [doubt for calls in read for doubt in calls.doubts]
    if len(doubts) > _MOST_DOUBTS:
        doubts[_MOST_DOUBTS:] = [f"There are {len(doubts) - _MOST_DOUBTS:,} more such warnings."]
    return doubts + [f"No substitutions were counted for {listed(empty)}; kept with zeros."] * bool(empty)
