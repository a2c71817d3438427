"""From variant calls and a reference genome to each sample's mutations, and their counts by channel."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from cherdask.channels import CHANNELS
from cherdask.io.variants.calls import Calls
from cherdask.io.variants.files import Files, read_files, readable
from cherdask.io.variants.indels import describe_indels
from cherdask.io.variants.reference import Context, look_up, sift
from cherdask.io.variants.regions import Regions
from cherdask.io.variants.samples import sample_names
from cherdask.io.variants.settings import Counting
from cherdask.io.variants.substitutions import describe_substitutions, doublets, starts_pair
from cherdask.runtime.storage import Location
from cherdask.schema.inputs import CATALOG
from cherdask.schema.options import takes
from cherdask.words import counted, listed

logger = logging.getLogger(__name__)

_COLUMNS = ["sample", "chromosome", "position", "ref", "alt", "channel"]
_NOUNS = {"DBS78": "doublet", "ID83": "indel"}
_MOST_DOUBTS = 5


@takes(Counting)
def catalog(files: Files, *, reference: Location, regions: Location | None = None, **options: Any) -> xr.Dataset:
    """Count each sample's somatic mutations by channel, in VCFs and tables of variants, reading files in parallel.

    `reference` is the genome as FASTA. With `regions`, a BED file, only the mutations there count, and
    `region_sites` and `genome_sites` say at how many places each channel of substitutions can occur.

    `attrs["skipped"]` counts what was left out by reason, and `attrs["record"]` says it in sentences.
    """
    return count(files, reference, regions, Counting(**options))[0]


@takes(Counting)
def list_mutations(
    files: Files, *, reference: Location, regions: Location | None = None, **options: Any
) -> pd.DataFrame:
    """A row for each mutation that `catalog` counts: sample, chromosome, position, ref, alt and channel.

    Chromosomes are named as in the reference. Indels are at their leftmost, and spelt as in a VCF.
    """
    return count(files, reference, regions, Counting(**options))[1]


def count(
    files: Files, reference: Location, bed: Location | None, settings: Counting
) -> tuple[xr.Dataset, pd.DataFrame]:
    """The catalogue, and the mutations in it."""
    genome, regions = readable(reference), None if bed is None else Regions(readable(bed), settings.channels)
    read = read_files(files, settings)
    names, merged = sample_names(read, settings.same_name)
    samples = pd.Index(sorted({name for own in names for name in own}))
    mutations, context = _placed(read, [samples.get_indexer(own) for own in names], genome, regions, settings)
    notes = [regions.checked(genome)] if regions else []
    skipped = sum((calls.skipped for calls in read), Counter[str]())
    mutations = _once_each(mutations, skipped)
    if settings.channels == "DBS78":
        mutations = doublets(mutations, skipped)
    if regions:
        inside = regions.hold(mutations, context.contigs)
        mutations, skipped["outside the regions"] = mutations[inside], int((~inside).sum())
    if settings.channels not in _NOUNS and (pairs := int(starts_pair(mutations).sum())):
        notes.append(f"Counted base by base: {counted(pairs, 'pair')} of adjacent substitutions.")
    if merged:
        notes.append(f"Added up over several files: {listed(merged)}.")

    channels = sorted(CHANNELS[settings.channels])
    cells = mutations["channel"].to_numpy(int) * len(samples) + mutations["sample"].to_numpy()
    counts = np.bincount(cells, minlength=len(channels) * len(samples)).reshape(len(channels), -1)
    reasons = dict(sorted((+skipped).items()))
    totals = pd.Series(counts.sum(axis=0), samples)
    record = _record(read, totals, _NOUNS.get(settings.channels, "substitution"), reasons, notes)
    arrays = {"channel": channels, "sample": samples, "counts": counts} | (regions.sites() if regions else {})
    labels = {"sample": samples, "chromosome": pd.Index(context.contigs), "channel": pd.Index(channels)}
    named = {name: pd.Categorical.from_codes(mutations[name], labels[name]) for name in labels}
    return CATALOG.build(arrays, record=record, skipped=reasons), mutations.assign(**named).reset_index(drop=True)


def _placed(
    read: Sequence[Calls], columns: Sequence[np.ndarray], genome: str, regions: Regions | None, settings: Counting
) -> tuple[pd.DataFrame, Context]:
    """The variants that fit the reference. Their sample, chromosome and channel are numbers."""
    variants = pa.concat_tables([calls.variants for calls in read]).to_pandas()
    substitutions = partial(describe_substitutions, channels=settings.channels)
    describe = describe_indels if settings.channels == "ID83" else substitutions
    context = look_up(genome, variants, describe, regions.visit if regions else None)
    kept, sample, start = [], [], 0
    for calls, column in zip(read, columns, strict=True):
        own = variants.iloc[start : start + len(calls.variants)]
        kept.append(sift(calls, own, context, skip_unmatched=settings.skip_unmatched))
        sample.append(column[own["sample"].to_numpy()[kept[-1]]])
        start += len(own)
    found = context.found[np.concatenate(kept)].assign(sample=np.concatenate(sample))
    return found[_COLUMNS].astype({"ref": "category", "alt": "category"}), context


def _once_each(mutations: pd.DataFrame, skipped: Counter[str]) -> pd.DataFrame:
    """The distinct mutations, sorted by sample and place."""
    keys = [mutations[name].cat.codes.to_numpy() for name in ("alt", "ref")]
    keys += [mutations[name].to_numpy() for name in ("position", "chromosome", "sample")]
    order = np.lexsort(keys)
    is_new = np.ones(len(order), bool)
    is_new[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    skipped["repeat of a counted mutation"] = int((~is_new).sum())
    return mutations.iloc[order[is_new]]


def _record(
    read: Sequence[Calls], totals: pd.Series, noun: str, skipped: dict[str, int], notes: list[str]
) -> list[str]:
    """What was read, counted and left out, and then the warnings. Each line is logged too."""
    sources = defaultdict(list)
    for calls in read:
        sources[calls.source].append(PurePath(calls.path).name)
    record = [f"Read {listed(names, 3)} as {source}." for source, names in sources.items()]
    record.append(f"Counted {counted(totals.sum(), noun)} in {counted(len(totals), 'sample')}.")
    record += [f"Skipped {times:,}: {reason}." for reason, times in skipped.items()] + notes
    if normals := sorted({name for calls in read for name in calls.normals}):
        record.append(f"Taken as matched normals, and not counted: {listed(normals)}.")
    doubts = list(dict.fromkeys(doubt for calls in read for doubt in calls.doubts))
    if len(doubts) > _MOST_DOUBTS:
        doubts[_MOST_DOUBTS:] = [f"There are {len(doubts) - _MOST_DOUBTS:,} more such warnings."]
    if empty := list(totals.index[totals == 0]):
        doubts.append(f"No {noun}s were counted for {listed(empty)}; kept with zeros.")
    for level, lines in ((logging.INFO, record), (logging.WARNING, doubts)):
        for line in lines:
            logger.log(level, line)
    return record + doubts
