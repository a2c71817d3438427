"""What was known before the screen, from its drugs' targets and the table of `--prior`, as pairs of numbers."""

import functools
import logging
from collections import defaultdict

import numpy as np
import pandas as pd

from cherdask.cher.cohort.genes import Genes
from cherdask.cher.cohort.labels import fold_case, match
from cherdask.cher.cohort.selection import Cohort
from cherdask.cher.search.knowledge import EVERY_DRUG, LISTED, LISTED_FOR_ALL, TARGET, Known
from cherdask.errors import InputError
from cherdask.io.tables.cells import MISSING
from cherdask.io.tables.reading import Source, Table, read_table
from cherdask.runtime.graph import fingerprint
from cherdask.schema.inputs import LIST_SEPARATOR
from cherdask.words import counted, examples

logger = logging.getLogger(__name__)

MOST_EXPECTED = 2000  # features of one drug, all of which each of its searches must weigh

Pair = tuple[int, int, int, float]  # as in `Known`


def expected_pairs(cohort: Cohort, prior: Source | None) -> Known:
    """It adds to the cohort's notes what was matched, and to its fingerprints the pairs."""
    finder = _Finder(cohort)
    pairs = _targets(finder) + ([] if prior is None else _listed(finder, read_table(prior, name="The prior")))
    if not pairs:
        return Known.none()
    table = pd.DataFrame(pairs, columns=["drug", "feature", "source", "weight"])
    table = table.groupby(["drug", "feature", "source"], as_index=False).max()
    table["weight"] /= table.groupby("source")["weight"].transform("mean")
    counts = np.bincount(table["drug"] - EVERY_DRUG)
    if (most := counts[0] + counts[1:].max(initial=0)) > MOST_EXPECTED:
        raise InputError(
            f"The prior gives a drug {most:,} features; the limit is {MOST_EXPECTED:,}. Keep the likeliest."
        )
    known = Known(*(table[column].to_numpy() for column in table))
    cohort.fingerprints["prior"] = fingerprint(known)
    return known


class _Finder:
    """The cohort's drugs and features, by the names that other people give them."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort, self.screen = cohort, cohort.screen

    @functools.cached_property
    def genes(self) -> Genes:
        return Genes(self.screen["feature_name"].values, self.cohort.observations.upstream)

    def lists(self, about: str) -> list[list[str]]:
        texts: list[str] = self.screen[about].values.tolist() if about in self.screen else []
        return [text.split(LIST_SEPARATOR) if text else [] for text in texts]

    def drugs(self, names: np.ndarray) -> list[list[int]]:
        by_synonym = defaultdict(list)
        for drug, synonyms in enumerate(self.lists("synonyms")):
            for synonym in synonyms:
                by_synonym[fold_case(synonym)].append(drug)
        return [
            [place] if place >= 0 else [EVERY_DRUG] if name in MISSING else by_synonym[fold_case(name)]
            for name, place in zip(names, match(names, self.screen["drug"].values), strict=True)
        ]

    def features(self, names: np.ndarray, layers: np.ndarray) -> list[set[int]]:
        """`LAYER:FEATURE` is that one feature. A bare name is every feature of that name or gene."""
        own_layers, named = [fold_case(each) for each in self.screen["layer"].values], defaultdict(set)
        for feature, name in enumerate(self.screen["feature_name"].values):
            named[fold_case(name)].add(feature)
        labels = [f"{layer}:{name}" if layer else name for layer, name in zip(layers, names, strict=True)]
        found = []
        for name, layer, place in zip(names, layers, match(labels, self.cohort.table.feature_labels), strict=True):
            alike = named[fold_case(name)] | self.genes.features(name)
            found.append(
                {place} if place >= 0 else {each for each in alike if fold_case(layer) in ("", own_layers[each])}
            )
        return found

    def note(self, note: str) -> None:
        self.cohort.notes.append(note)
        logger.info(note)


def _targets(finder: _Finder) -> list[Pair]:
    targets = finder.lists("targets")
    features = {name: finder.genes.targeted(name) for own in targets for name in own}
    pairs = [(drug, each, TARGET, 1.0) for drug, own in enumerate(targets) for name in own for each in features[name]]
    if features:
        lost = [name for name, found in features.items() if not found]
        finder.note(
            f"Features of their targets are prior knowledge for {counted(len({pair[0] for pair in pairs}), 'drug')}."
            + f" No feature is named after {counted(len(lost), 'target')}: {examples(lost)}." * bool(lost)
        )
    return pairs


def _listed(finder: _Finder, table: Table) -> list[Pair]:
    if table.find("feature", "gene") is None or table.find("drug") is None:
        raise InputError(
            f"{table.name} needs the columns drug and feature; leave a drug empty to mean all. "
            f"It has: {examples(table.header, 30)}."
        )
    drug_names, names, layers = (
        np.full(len(table), "", object) if (column := table.find(*each)) is None else table.text(column)
        for each in (["drug"], ["feature", "gene"], ["layer"])
    )
    rows = list(zip(finder.drugs(drug_names), finder.features(names, layers), _weights(table), strict=True))
    if not any(features for _, features, _ in rows):
        raise InputError(
            f"{table.name} names none of the screen's features: it has {examples(set(names), 3)}, and the screen "
            f"{examples(finder.cohort.table.feature_labels[:3])}. Give each as LAYER:FEATURE, or as a bare name."
        )
    used = sum(bool(drugs and features and weight) for drugs, features, weight in rows)
    note = f"{table.name} gives prior knowledge in {used:,} of its {counted(len(table), 'row')}."
    for side, (what, given) in enumerate([("drug", drug_names), ("feature", names)]):
        if lost := {name for name, row in zip(given, rows, strict=True) if not row[side]}:
            note += f" The fit lacks {counted(len(lost), what)} that it names: {examples(lost)}."
    finder.note(note)
    return [
        (drug, feature, LISTED_FOR_ALL if drug == EVERY_DRUG else LISTED, weight)
        for drugs, features, weight in rows
        for drug in drugs * bool(weight)
        for feature in features
    ]


def _weights(table: Table) -> list[float]:
    if (column := table.find("weight")) is None:
        return [1.0] * len(table)
    weights = table.numbers([column]).values[:, 0]
    if (wrong := (weights < 0) | np.isinf(weights)).any():
        raise InputError(f"{table.place(int(wrong.argmax()), column)}: a weight is a finite number, 0 or more.")
    return np.nan_to_num(weights, nan=1).tolist()
