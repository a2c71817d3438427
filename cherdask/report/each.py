"""One chart for all drugs, or all tumours.

A chart in a chooser is written once, with `each(...)` wherever the items differ. Making it then costs the same for
ten items or 100,000, and the page holds each array once. `chosen` fills it in for one item, as assets/data.js does.
"""

from collections.abc import Iterable
from dataclasses import dataclass, is_dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from cherdask.report.charts import Panel


@dataclass
class Each:
    values: np.ndarray
    via: np.ndarray | None


@dataclass
class Repeated:
    panel: Panel
    members: Each


def each(values: np.ndarray | Iterable[object], via: np.ndarray | None = None) -> Any:
    """Stands for `values[item]`, or `values[via[item]]`, where `via` holds a place or an array of them."""
    return Each(values if isinstance(values, np.ndarray) else np.fromiter(values, object), via)


def repeated(panel: Panel, members: np.ndarray) -> Any:
    """Stands for a panel for each of the item's members. Within it, `each` runs over all members."""
    return Repeated(panel, each(members))


def only_where(present: np.ndarray, panel: Panel) -> Any:
    """Stands for the panel in some items, and for none in the others."""
    return Repeated(panel, each([item] if there else [] for item, there in enumerate(present)))


def members_of(owners: np.ndarray, items: int, most: int) -> np.ndarray:
    """For each item, the first rows that it owns. A row with the owner -1 is nobody's."""
    order = np.argsort(owners, kind="stable")
    bounds = np.searchsorted(owners[order], np.arange(items + 1))
    return np.fromiter((order[start:end][:most] for start, end in pairwise(bounds)), object)


def chosen(part: Any, item: int) -> Any:
    if isinstance(part, Each):
        return part.values[item if part.via is None else part.via[item]]
    if isinstance(part, list):
        return [one for entry in part for one in _expanded(entry, item)]
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{name: chosen(value, item) for name, value in vars(part).items()})
    return part


def _expanded(part: object, item: int) -> list[object]:
    if isinstance(part, Repeated):
        return [chosen(part.panel, member) for member in chosen(part.members, item)]
    return [chosen(part, item)]
