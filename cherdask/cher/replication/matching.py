"""A fit's drugs and features, found in another screen by their names. No response's value has a say."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.cohort.labels import find, fold_case, match
from cherdask.errors import InputError
from cherdask.io.tables.columns import plain_name
from cherdask.schema.inputs import LIST_SEPARATOR
from cherdask.words import listed

_DRUG_ID = re.compile(r"(_\d+| \(\d+\))$")  # as in Selumetinib_1062
_FEATURE_TAG = re.compile(r"( \(.+\)|_mut)$", re.IGNORECASE)  # as in BRAF (673) and BRAF_mut
# What a layer measures, by the first of these that its name holds.
_KINDS = {
    "methylation": r"methyl",
    "protein": r"prot|rppa",
    "fusion": r"fusion",
    "mutation": r"mut|variant|(^|[^a-z])(snvs?|indels?|maf)($|[^a-z])",
    "copy number": r"copy|gistic|(^|[^a-z])cn[av]?($|[^a-z])",
    "expression": r"expr|rna|transcript|tpm|[fr]pkm|(^|[^a-z])gex($|[^a-z])",
}


def match_drugs(fit: xr.Dataset, other: xr.Dataset, given: Mapping[str, str], notes: list[str]) -> dict[str, int]:
    """For each drug with a term that the other screen has, its place there."""
    names, others = fit["drug"].values, other["drug"].values
    chosen = {_in_fit(own, names, "drug"): find(theirs, others, "drug") for own, theirs in given.items()}
    their_names = [[name, *own] for name, own in zip(others, _synonyms(other), strict=True)]
    exact = _places([fold_case(name)] for name in others)
    by_name = _places([plain_name(name)] for name in others)
    by_any = _places(map(plain_name, own) for own in their_names)
    by_stem = _places([plain_name(_DRUG_ID.sub("", name))] for name in others)
    measured, wanted, several = other["response"].notnull().sum("sample").values, set(fit["term_drug"].values), []
    for name, synonyms in zip(names, _synonyms(fit), strict=True):
        if name in chosen or name not in wanted:
            continue
        keys = [plain_name(each) for each in (name, *synonyms)]
        searches = [(exact, [fold_case(name)]), (by_name, keys[:1]), (by_name, keys), (by_any, keys)]
        # Only one side loses its id at a time, since Drug_1 is not Drug_2.
        searches += [(by_any, [plain_name(_DRUG_ID.sub("", name))]), (by_stem, keys)]
        if found := _first_found(searches):
            chosen[name] = max(found, key=measured.__getitem__)
            several += [f"{others[chosen[name]]} for {name}"] * (len(found) > 1)
    if several:
        notes.append(f"Of several drugs that match, the one with most responses was taken: {listed(several)}.")
    return chosen


class FeatureMatcher:
    """A feature is looked for in the layer of the same name, and then in those that measure the same thing."""

    def __init__(self, fit: xr.Dataset, other: xr.Dataset, given: Mapping[str, str]) -> None:
        self._fit = pd.DataFrame({name: fit[name].values for name in ("layer", "feature_name")}, fit["feature"].values)
        self._layers, self._names = other["layer"].values, other["feature_name"].values
        own, self._theirs = pd.unique(fit["layer"].values), pd.unique(self._layers)
        self._given = {
            _in_fit(layer, own, "layer"): self._theirs[find(theirs, self._theirs, "layer")]
            for layer, theirs in given.items()
        }
        self._exact = _places([fold_case(name)] for name in self._names)
        self._untagged = _places([fold_case(_FEATURE_TAG.sub("", name))] for name in self._names)

    def place(self, label: str) -> int:
        """Of the fit's feature in the other screen; -1 unless exactly one of a layer's features fits."""
        if label not in self._fit.index:
            return -1
        layer, name = self._fit.loc[label]
        key, bare = fold_case(name), fold_case(_FEATURE_TAG.sub("", name))
        for theirs in self.layers_for(layer):
            for index, wanted in [(self._exact, key), (self._exact, bare), (self._untagged, key)]:
                found = [place for place in index.get(wanted, []) if self._layers[place] == theirs]
                if len(found := [place for place in found if self._names[place] == name] or found) == 1:
                    return found[0]
        return -1

    def label(self, label: str) -> str:
        """The same as `LAYER:NAME`, or ""."""
        return f"{self._layers[place]}:{self._names[place]}" if (place := self.place(label)) >= 0 else ""

    def layers_for(self, layer: str) -> list[str]:
        """Those with the nearest names come first."""
        if layer in self._given:
            return [self._given[layer]]
        own, kind = plain_name(layer), _kind(layer)
        alike = [each for each in self._theirs if plain_name(each) == own or (kind and _kind(each) == kind)]
        return sorted(alike, key=lambda each: (plain_name(each) != own, own not in plain_name(each), each))


def _kind(layer: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, layer, re.IGNORECASE)), "")


def _in_fit(name: str, known: np.ndarray, what: str) -> str:
    if (place := match([name], known)[0]) < 0:
        raise InputError(f"The fit has no {what} {name!r}, and its name goes before the =. It has: {listed(known)}.")
    return str(known[place])


def _synonyms(dataset: xr.Dataset) -> list[list[str]]:
    texts = dataset["synonyms"].values if "synonyms" in dataset else [""] * dataset.sizes["drug"]
    return [text.split(LIST_SEPARATOR) for text in texts]


def _places(keys: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, own in enumerate(keys):
        for key in filter(None, own):
            places[key].append(place)
    return dict(places)


def _first_found(searches: Sequence[tuple[dict[str, list[int]], list[str]]]) -> list[int]:
    found = (sorted({place for key in keys for place in index.get(key, [])}) for index, keys in searches)
    return next(filter(None, found), [])
