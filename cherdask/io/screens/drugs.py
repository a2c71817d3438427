"""The table of drugs: their other names, targets and classes, matched to the response's drugs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from cherdask.errors import InputError
from cherdask.io.screens.record import Record
from cherdask.io.tables import vocabulary
from cherdask.io.tables.cells import MISSING
from cherdask.io.tables.ids import id_key
from cherdask.io.tables.reading import Table, plain_name
from cherdask.schema.inputs import LIST_SEPARATOR
from cherdask.words import counted, examples, listed

_NAMES = [*vocabulary.DRUGS.names, "Compound (code or generic name)", "pert_iname", "name"]
_IDS = [*vocabulary.DRUGS.ids, "id", "ids", "column_name"]
_LISTS = {
    "synonyms": re.compile(r"(drug|compound)?(synonyms?|alias(es)?|(other|brand|trade)names?)"),
    "targets": re.compile(
        r"(drug|putative|repurposing|all|gene|protein|genesymbolofprotein)?targets?(genes?|symbols?|names?)?"
    ),
}
# The most specific first: CCLE's mechanism is "MEK inhibitor" where its class is "Kinase inhibitor".
_CLASSES = ["drug_class", "target_pathway", "pathway_name", "pathway", "moa", "mechanism_of_action", "mechanism"]
_CLASSES += ["class", "target_or_activity_of_compound"]
# Neither the comma of 2,4-D nor one in brackets parts a list.
_BETWEEN_ITEMS = re.compile(r"(?:[;|\n]|,(?!\d)|(?<!\d),)(?![^()]*\))")
# Labels that hold an id or two names: gdsctools' Drug_1_IC50, PRISM's BRD-K1::2.5::HTS, and `name (id)`.
_COMPOSITE = re.compile(r"drug_(\d+)_\w+|(.+?)::.*|(.+) \((.+)\)", re.IGNORECASE)


def describe_drugs(table: Table, drugs: np.ndarray, record: Record) -> dict[str, list[str]]:
    """For each of synonyms, targets and drug_class that the table gives, a text for each drug."""
    columns = {
        kind: [i for i, plain in enumerate(table.plain_header) if pattern.fullmatch(plain)]
        for kind, pattern in _LISTS.items()
    }
    columns["drug_class"] = [column for column in [table.find(*_CLASSES)] if column is not None]
    if not any(columns.values()):
        raise InputError(
            f"{table.name} has no column called synonyms, targets, class or pathway. Rename those that are; "
            f"it has: {examples(table.header, 30)}."
        )
    name = next((column for column in (table.find(*_NAMES), table.find(*_IDS)) if column is not None), 0)
    index = _Index(table, name, columns["synonyms"])
    rows = [index.rows(drug) for drug in drugs]
    if not any(rows):
        raise InputError(
            f"{table.name} has none of the response's drugs ({examples(drugs, 3)}); its own are "
            f"{examples(set(table.text(name)), 3)}. Give it a column `drug` with the response's names."
        )
    described = {}
    for kind, these in columns.items():
        cells = [[cell for i in these for cell in table.text(i)[own]] for own in rows]
        if kind == "drug_class":
            texts = ["; ".join(_distinct(each)) for each in cells]
        elif kind == "targets":
            texts = [LIST_SEPARATOR.join(_distinct(_items(each))) for each in cells]
        else:  # The table's own name for a drug is a synonym of the response's.
            names = (
                [drug, *table.text(name)[own], *_items(each)]
                for drug, own, each in zip(drugs, rows, cells, strict=True)
            )
            texts = [LIST_SEPARATOR.join(_distinct(each)[1:]) for each in names]
        if these or any(texts):
            described[kind] = texts
            source = listed(repr(table.header[i]) for i in these or [name])
            record.add("drugs", f"took {kind} for {counted(sum(map(bool, texts)), 'drug')} from {source}")
    if absent := [drug for drug, own in zip(drugs, rows, strict=True) if not own]:
        record.add(
            "drugs", f"{table.name} has no row for {counted(len(absent), 'drug')}: {examples(absent)}", warn=True
        )
    return described


def _items(cells: Iterable[str]) -> list[str]:
    """No item holds the separator, so that a stored list can be split again."""
    items = (" ".join(item.split()) for cell in dict.fromkeys(cells) for item in _BETWEEN_ITEMS.split(cell))
    return [item.replace(LIST_SEPARATOR, ",") for item in items]


def _distinct(items: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for item in (" ".join(each.split()) for each in items):
        if item not in MISSING:
            first.setdefault(id_key(item), item)
    return list(first.values())


class _Index:
    """The rows of each id, name and synonym. A drug may have several, as one for each target."""

    def __init__(self, table: Table, name: int, synonyms: Sequence[int]) -> None:
        self._names = table.text(name)
        ids = [table.text(column) for column in {table.find(each) for each in _IDS} if column is not None]
        others = [[_items([cell]) for cell in table.text(column)] for column in synonyms]
        self._exact = [
            _rows_by([[[cell] for cell in cells] for cells in each], id_key) for each in ([self._names], ids)
        ]
        self._loose = [_rows_by([[[cell] for cell in self._names]], plain_name), _rows_by(others, plain_name)]

    def rows(self, drug: str) -> list[int]:
        """An id outranks a name, since two drugs may share one. A loose match must fit one drug only."""
        composite = _COMPOSITE.fullmatch(drug)
        by_name, by_id = self._exact
        parts = list(filter(None, composite.groups()[::-1])) if composite else []
        searches = [(by_name, drug), (by_id, drug), *((by_id, part) for part in parts)]
        for rows, label in searches + [(by_name, part) for part in parts[::-1]]:
            if found := rows.get(id_key(label)):
                return found
        for rows in self._loose:
            for label in (drug, *parts[::-1]):
                if (found := rows.get(plain_name(label))) and len(set(map(id_key, self._names[found]))) == 1:
                    return found
        return []


def _rows_by(columns: Sequence[Sequence[Sequence[str]]], key: Callable[[str], str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for cells in columns:
        for row, labels in enumerate(cells):
            for label in labels:
                if label not in MISSING:
                    rows[key(label)].append(row)
    return dict(rows)
