"""Signatures for exomes and panels, whose sequence contexts are not those of the whole genome."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.channels import channel_set
from cherdask.errors import InputError
from cherdask.exposures.inputs import Table, signature_profiles
from cherdask.words import listed

# How much commoner a trinucleotide is in the human exome than in the genome, up to a factor: for each C or G in it
# (51% of coding bases against 41%), and for a CpG. This serves only to recognise exomes.
_PER_STRONG_BASE, _PER_CPG = 1.5, 1.9
# The median exome of even the most mutated cancer types has fewer mutations.
_MOST_IN_EXOMES = 2000
_TUMOURS_TRIED, _ITERATIONS = 200, 60
# No tumour's say counts for more mutations than this, or one hypermutated tumour would decide.
_MOST_SAY = 100
# In log likelihood: the gain in all that suggests exomes; and the losses, in all and for each tumour, that rule out
# a conversion. Real exomes gain about 0.5 a tumour from one conversion, and lose 1 or more by a second.
_SUGGESTIVE, _DECISIVE, _DECISIVE_EACH = 2.0, -20.0, -0.6
# The gains from undoing a conversion that show genomes: in all, and in the median tumour. With signatures for exomes,
# a real genome gains about 1.2 and a real exome loses as much.
_GENOMES, _GENOMES_EACH = 4.0, 0.5
# COSMIC names its files for exomes so. A table's record begins with the name of its file.
_NAMED_FOR_EXOMES = re.compile(r"_exome(\.\w+)*: ", re.IGNORECASE)


@dataclass(frozen=True)
class Fitted:
    """The signatures to fit, with what was done to them and what to beware of."""

    profiles: pd.DataFrame
    record: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def fitted_to(signatures: Table, catalog: xr.Dataset) -> Fitted:
    """The signatures as they would look in the catalogue's regions, whether they are for genomes or for regions."""
    profiles, declared = signature_profiles(signatures, catalog), _are_for_regions(signatures)
    if "region_sites" not in catalog and (notes := _genome_notes(profiles, catalog, declared=declared)):
        return Fitted(profiles, notes=notes)
    return Fitted(profiles) if declared else for_regions(profiles, catalog)


def for_regions(profiles: pd.DataFrame, catalog: xr.Dataset) -> Fitted:
    """Signatures for genomes (the catalogue's channels × signatures), as they would look in the catalogue's regions."""
    if "region_sites" not in catalog:
        return Fitted(profiles, notes=_exome_notes(profiles, catalog))
    regions, genome = (catalog[name].to_numpy() for name in ("region_sites", "genome_sites"))
    ratio = np.divide(regions, genome, out=np.zeros(len(genome)), where=genome > 0)
    converted = profiles.mul(ratio, axis=0)
    if impossible := list(converted.columns[~converted.any()]):
        raise InputError(f"The signatures {listed(impossible)} cannot occur in the catalogue's regions. Remove them.")
    gains = _gains(catalog, profiles, ratio)
    if gains.sum() < _DECISIVE and gains.mean() < _DECISIVE_EACH:
        note = (
            "The signatures were not converted to the catalogue's regions, since they fit far better as they are. "
            "They seem to be for such regions already, and not for genomes."
        )
        return Fitted(profiles, notes=[note])
    line = "The signatures were taken to be for genomes, and converted to the catalogue's regions."
    return Fitted(converted / converted.sum(), record=[line])


def _are_for_regions(signatures: Table) -> bool:
    """By an earlier result's own word, or by their file's name."""
    if "profile" in signatures:
        return bool(signatures.attrs.get("in_regions"))
    return any(map(_NAMED_FOR_EXOMES.search, signatures.attrs.get("record", [])[:1]))


def _genome_notes(profiles: pd.DataFrame, catalog: xr.Dataset, *, declared: bool) -> list[str]:
    """Signatures that are `declared` to be for regions are refused where the catalogue plainly holds genomes."""
    if channel_set(profiles.index) != "SBS96":
        return []
    gains = _gains(catalog, profiles, 1 / _exome_ratio(profiles.index))
    if np.median(gains) < _GENOMES_EACH:
        return []
    if declared and gains.sum() > _GENOMES:
        raise InputError(
            "The signatures are for exomes or panels, but the catalogue's spectra are those of whole genomes, so "
            "false signatures would be called. Give signatures for genomes, such as COSMIC's file without `_exome` "
            "in its name. `assign --no-convert` uses them all the same."
        )
    if gains.sum() <= _GENOMES and not (declared and _too_many_for_exomes(catalog)):
        return []
    return [
        "The catalogue looks like whole genomes, and the signatures like those for exomes, which brings false calls. "
        "If so, give signatures for genomes."
    ]


def _too_many_for_exomes(catalog: xr.Dataset) -> bool:
    return bool(catalog["counts"].sum("channel").median() > _MOST_IN_EXOMES)


def _exome_ratio(channels: pd.Index) -> np.ndarray:
    contexts = [label[0] + label[2] + label[6] for label in channels]
    return np.array([_PER_STRONG_BASE ** sum(map(each.count, "CG")) * _PER_CPG ** ("CG" in each) for each in contexts])


def _exome_notes(profiles: pd.DataFrame, catalog: xr.Dataset) -> list[str]:
    if channel_set(profiles.index) != "SBS96" or _too_many_for_exomes(catalog):
        return []
    if _gains(catalog, profiles, _exome_ratio(profiles.index)).sum() < _SUGGESTIVE:
        return []
    return [
        "The catalogue looks like exomes or panels, and the signatures like those for genomes, which biases the "
        "exposures. Count the mutations with `catalog --regions`, or give signatures for exomes."
    ]


def _gains(catalog: xr.Dataset, profiles: pd.DataFrame, ratio: np.ndarray) -> np.ndarray:
    """For some of the tumours: how much better any mix of the signatures fits once they are scaled by the ratio."""
    counts = catalog["counts"].to_numpy()
    filled = np.flatnonzero(counts.any(axis=0))
    counts = counts[:, filled[:: -(-len(filled) // _TUMOURS_TRIED)]]
    counts = counts * np.minimum(1, _MOST_SAY / counts.sum(axis=0))

    def log_likelihood(shapes: np.ndarray) -> np.ndarray:
        shapes = (shapes + 1e-12) / shapes.sum(axis=0)
        sizes = np.ones((shapes.shape[1], counts.shape[1]))
        for _ in range(_ITERATIONS):
            sizes *= shapes.T @ (counts / (shapes @ sizes))
        return (counts * np.log(shapes @ sizes)).sum(axis=0)

    return log_likelihood(profiles.to_numpy() * ratio[:, None]) - log_likelihood(profiles.to_numpy())
