"""What every layout becomes: values for samples x variables."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cherdask.errors import InputError
from cherdask.io.screens.layout import Input
from cherdask.io.tables.scratch import Values, parts, picked

_JOINERS = re.compile(r"[\s_]|(?<=[a-z])[-.](?=\w)|\.$")


@dataclass
class Matrix:
    """Sample i and variable j are at `values[rows[i], columns[j]]`, so that a large array is never copied.

    `annotations` are text columns by sample, and `censored` counts doubtful values by kind and variable.
    """

    samples: np.ndarray
    names: np.ndarray
    values: Values
    rows: np.ndarray
    columns: np.ndarray
    annotations: dict[str, np.ndarray] = field(default_factory=dict)
    censored: dict[str, dict[str, int]] = field(default_factory=dict)
    is_variant_list: bool = False

    @classmethod
    def whole(cls, samples: np.ndarray, names: np.ndarray, values: np.ndarray) -> "Matrix":
        return cls(samples, names, values, np.arange(len(samples)), np.arange(len(names)))

    def block(self, variables: slice | np.ndarray) -> np.ndarray:
        return picked(self.values, self.rows, self.columns[variables])

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        return ((part, self.block(part)) for part in parts(len(self.columns), len(self.values)))

    def keep_samples(self, kept: np.ndarray) -> None:
        self.samples, self.rows = self.samples[kept], self.rows[kept]
        self.annotations = {name: cells[kept] for name, cells in self.annotations.items()}

    def keep_variables(self, kept: np.ndarray) -> None:
        self.names, self.columns = self.names[kept], self.columns[kept]

    def count(self, kind: str, counts: np.ndarray) -> None:
        """Note how many values of this kind each variable has."""
        totals: Counter[str] = Counter()
        for position in np.flatnonzero(counts):
            totals[self.names[position]] += int(counts[position])
        if totals:
            self.censored[kind] = dict(sorted(totals.items()))


def lookalikes(codes: np.ndarray, labels: np.ndarray) -> list[str]:
    """Spellings such as `SN-38 and SN38`, at least one of them in repeated use, which may be one thing."""
    counts, groups = np.bincount(codes), defaultdict(list)
    for i, each in enumerate(labels):
        groups[_JOINERS.sub("", each.casefold())].append(i)
    alike = [group for key, group in groups.items() if key and len(group) > 1 and counts[group].max() > 1]
    return [" and ".join(sorted(labels[group])) for group in alike]


def check_not_empty(source: Input, labels: np.ndarray, column: int, used: np.ndarray) -> None:
    """A row that holds values must say whose they are."""
    if (blank := used & (labels == "")).any():
        place = source.table.place(int(blank.argmax()), column)
        raise InputError(
            f"{place} is empty, but the row holds values. Fill it in, remove the row, or choose rows with --keep."
        )
