"""Markers of a whole class of drugs.

A feature is tested against the class's mean response without each compound in turn, and its weakest result counts.
So the p-value holds even where one compound does go with the feature, however strongly.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from cherdask.cher.cohort.responses import FITTED
from cherdask.cher.inference.associations import NOTHING, Associations, Passing, passing
from cherdask.cher.inference.regression import Z95
from cherdask.cher.rows import taken
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.columns import Columns
from cherdask.cher.search.drugs import targets_of
from cherdask.cher.search.fits import baseline_residual
from cherdask.cher.search.kernel_rating import z_scores
from cherdask.cher.search.kernel_types import Residual
from cherdask.cher.search.priors import Priors
from cherdask.cher.search.shortlists import QuickTests, probe
from cherdask.cher.settings import MIN_CARRIERS
from cherdask.runtime.graph import concatenate
from cherdask.schema.inputs import LIST_SEPARATOR

_NO_CLASS = re.compile(r"(others?|unclassified|unknown|misc(ellaneous)?|none)\b|$", re.IGNORECASE)
_LEANING = 1.0  # a member's own z


@dataclass(frozen=True)
class DrugClass:
    drugs: np.ndarray
    compound: np.ndarray  # (member,) the same number for one compound that was screened twice


@dataclass(frozen=True)
class Markers(Associations):
    """Each `drug` is the number of a class, and effects are in standard deviations of its members' responses."""

    showing: np.ndarray  # (marker, place) members that show it by themselves; -1 for none


def drug_classes(screen: xr.Dataset) -> dict[str, DrugClass]:
    """Those of two compounds or more."""
    members: dict[str, list[int]] = defaultdict(list)
    for drug, text in enumerate(screen["drug_class"].values if "drug_class" in screen else ()):
        for name in text.split("; "):  # A class's own name may hold commas.
            members[name] += [] if _NO_CLASS.match(name) else [drug]
    names = screen["drug"].values
    synonyms = screen["synonyms"].values if "synonyms" in screen else [""] * len(names)
    # `import` calls namesakes `name (id)`, and puts the drug table's own name first among the synonyms.
    bare = [re.sub(r"(?<=\S) \(.*\)$", "", name) for name in names]
    compounds = np.array([other.split(LIST_SEPARATOR)[0] or own for own, other in zip(bare, synonyms, strict=True)])
    found = {name: DrugClass(np.array(own), pd.factorize(compounds[own])[0]) for name, own in members.items() if own}
    return {name: found[name] for name in sorted(found) if found[name].compound.any()}


def class_markers(bench: Bench, classes: list[DrugClass], priors: Priors, fdr: float) -> Passing:
    fitted = [taken(each, bench.responses.status[each.drugs] == FITTED) for each in classes]
    widest, numbers = max((len(each.drugs) for each in classes), default=0), np.empty(0, int)
    tests = [_Test(bench, number, own, priors) for number, own in enumerate(fitted) if len(set(own.compound)) > 1]
    found = [Markers(numbers, numbers, np.empty(0), np.empty(0), numbers, np.empty((0, widest), np.int32))]
    for block in bench.blocks() if tests else ():
        found += [test.markers(block, fdr, widest) for test in tests]
    return passing(concatenate(*found), bench.space.layer, bench.space.layer_sizes[:-1] * len(tests), fdr)


class _Test:
    def __init__(self, bench: Bench, number: int, members: DrugClass, priors: Priors) -> None:
        self.bench, self.number, self.drugs, self.priors = bench, number, members.drugs, priors
        self.scores, self.known = bench.responses.of(members.drugs).standard()
        self.alone = self._means(np.eye(len(members.drugs)))
        self.without_one = self._means(np.unique(members.compound)[:, None] != members.compound)
        self.quick_alone, self.quick_without_one = QuickTests(self.alone), QuickTests(self.without_one)

    def markers(self, block: Columns, fdr: float, widest: int) -> Markers:
        quick, space = self.quick_without_one.z(block.values), self.bench.space
        sign = np.sign(quick.sum(axis=0))
        rows = np.flatnonzero((quick * sign).min(axis=0) > -special.ndtri(fdr / 4))
        values, sign, weakest = block.values[rows], sign[rows], (quick * sign)[:, rows].argmin(axis=0)
        z = np.zeros(len(rows))
        for left_out, residual in enumerate(self.without_one):
            z[weakest == left_out] = z_scores(block.values, rows[weakest == left_out], residual, space.parts.strata)
        deviation = np.sqrt(space.dependence[block.feature[rows]])
        own = (self.quick_alone.z(values) * sign / deviation).T
        showing = np.full((len(rows), widest), -1, np.int32)
        showing[:, : len(self.drugs)] = np.where(own > Z95, self.drugs, -1)
        moments = sum(map(probe, self.alone))
        effect = values @ moments / (np.square(values) @ sum(each.root**2 for each in self.alone))
        found = Markers(
            np.full(len(rows), self.number), block.feature[rows], z, effect, np.full(len(rows), NOTHING), showing
        )
        carriers = np.count_nonzero(block.carries[rows] & self.known.any(axis=0), axis=1)
        # Two or three strong members do not make a large class's marker either.
        of_most = 2 * (own > _LEANING).sum(axis=1) > len(self.drugs)
        return taken(replace(found, z=z / deviation), of_most & (carriers >= MIN_CARRIERS))

    def _means(self, chosen: np.ndarray) -> list[Residual]:
        """Of each (mean, member) choice. A sample weighs more with more members, as far as their noise is their own."""
        counts = chosen @ self.known
        means = chosen @ self.scores / np.maximum(counts, 1)
        pairs = (self.known.sum(axis=0) ** 2 - self.known.sum(axis=0)).sum()
        shared = np.clip((np.square(self.scores.sum(axis=0)).sum() - np.square(self.scores).sum()) / (pairs or 1), 0, 1)
        weights = counts / (1 + shared * np.maximum(counts - 1, 0))
        targets = targets_of(self.bench, means.astype(np.float32), weights.astype(np.float32))
        return [baseline_residual(self.bench, target, self.priors) for target in targets]
