"""Each sample's group: from a table, a mapping, or names of the form `Type::id`."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cherdask.errors import InputError
from cherdask.io.tables.header import column_name
from cherdask.io.tables.reading import Table
from cherdask.words import listed

Groups: TypeAlias = Mapping[Any, Any] | pd.Series

logger = logging.getLogger(__name__)

_GROUP_MARK = "::"
_GROUP_COLUMNS = ("group", "groups", "cancer type", "tumor type", "tumour type", "type", "tissue", "cohort")


def groups_of(samples: Sequence[str], groups: Groups | None) -> list[str]:
    """Empty if no groups are given, and the names hold none."""
    return _spelt_alike(_named_groups(samples) if groups is None else _listed_groups(samples, groups))


def read_groups(table: Table, samples: Sequence[str]) -> pd.Series:
    """The column that names most samples holds the ids. A header that names one is really a first row."""
    known = {name.casefold() for sample in samples for name in (sample, sample.rpartition("::")[2])}
    columns = range(len(table.header))
    matches = [len(known.intersection(cell.casefold() for cell in table.text(column))) for column in columns]
    if not any(matches):
        raise InputError(
            f"{table.name} names none of the catalogue's samples ({listed(samples, 3)}). "
            "Give a table with a column of sample ids and a column of groups."
        )
    ids = int(np.argmax(matches))
    others = [column for column in columns if column != ids]
    others = [column for column in others if table.header[column]] or others
    group = table.find("group")
    if group is None:
        named = [column for column in map(table.find, _GROUP_COLUMNS) if column in others]
        choices = others if len(others) == 1 else named
        if len(choices) != 1:
            raise InputError(
                f"{table.name}: which column holds the groups? It has {listed(table.header)}. Name that column 'group'."
            )
        group = choices[0]
    first = [table.header] if table.header[ids].casefold() in known else []
    cells = [[*(row[column] for row in first), *table.text(column)] for column in (group, ids)]
    return pd.Series(cells[0], cells[1], dtype=object)


def _spelt_alike(groups: list[str]) -> list[str]:
    """`lung`, `Lung` and `lung.` are one group, under its commonest spelling."""
    keys = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in groups}
    usual: dict[str, str] = {}
    for name, _ in Counter(groups).most_common():
        if usual.setdefault(keys[name], name) != name:
            logger.warning("The group %r is taken to be %r.", name, usual[keys[name]])
    return [usual[keys[name]] for name in groups]


def _named_groups(samples: Sequence[str]) -> list[str]:
    """The types in `Type::id` names; none where no sample is named so."""
    types = [sample.partition(_GROUP_MARK)[0].strip() if _GROUP_MARK in sample else "" for sample in samples]
    plain = [sample for sample, name in zip(samples, types, strict=True) if not name]
    if len(plain) == len(samples):
        return []
    if plain:
        raise InputError(
            f"Some samples are named Type::id, but not {listed(plain)}. "
            "Name them all that way, or give every sample's group with --groups."
        )
    return types


def _listed_groups(samples: Sequence[str], groups: Groups) -> list[str]:
    """Each sample's group, found by its name, or else by that name or its id part in any letter case."""
    exact: dict[str, set[str]] = {}
    any_case: dict[str, set[str]] = {}
    for sample, group in groups.items():
        if name := column_name(group):
            exact.setdefault(column_name(sample), set()).add(name)
            any_case.setdefault(column_name(sample).casefold(), set()).add(name)
    found: list[str] = []
    unlisted = []
    for sample in samples:
        key = sample.casefold()
        names = exact.get(sample) or any_case.get(key) or any_case.get(key.partition(_GROUP_MARK)[2])
        if not names:
            unlisted.append(sample)
        elif len(names) > 1:
            raise InputError(f"Sample {sample!r} is listed in the groups {listed(sorted(names))}. Keep one.")
        else:
            found.extend(names)
    if unlisted:
        raise InputError(
            f"No group is given for {len(unlisted):,} of the {len(samples):,} samples: {listed(unlisted)}. "
            "List them with the groups, or remove them from the catalogue."
        )
    return found
