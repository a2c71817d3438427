"""The parts that a report is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from cherdask.report.charts import Chart


@dataclass
class Table:
    """Searchable and sortable. A column is a heading and one of the FORMATS in assets/page.js."""

    title: str
    caption: str
    columns: Sequence[tuple[str, str]]
    rows: list[list[object]]


@dataclass
class DrugChooser:
    """The charts of each drug, of which the page draws one drug's at a time."""

    drugs: Sequence[str]
    charts: Sequence[Sequence[Chart]]
    first: int


@dataclass
class Section:
    title: str
    blocks: Sequence[Chart | Table | DrugChooser]


@dataclass
class Report:
    """`tiles` are the headline figures, each with what it counts."""

    title: str
    tiles: Sequence[tuple[str, str]]
    sections: Sequence[Section]
    methods: str


def table(title: str, caption: str, frame: pd.DataFrame, columns: Mapping[str, tuple[str, str]]) -> Table:
    """Those of `columns` that the frame has, each under its heading and in its format."""
    present = [name for name in columns if name in frame]
    cells = frame[present].astype(object)
    rows = cells.where(cells.notna(), None).to_numpy().tolist()
    return Table(title, caption, [columns[name] for name in present], rows)
