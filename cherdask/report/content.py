"""The parts that a report is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cherdask.io.tables.cells import guard
from cherdask.report.charts import Chart


@dataclass(frozen=True)
class Column:
    """How a frame's column is shown. `form` is one of the FORMS in assets/tables.js.

    An interval runs from this column `to` another. A cell with a `link`, the key of a chooser, opens the item that
    it names, or that the column `to` names. A `filter` gets a menu of its values. A `quiet` column is
    hidden if all its cells are the same.
    """

    name: str
    heading: str
    form: str = "text"
    to: str = ""
    link: str = ""
    filter: bool = False
    quiet: bool = False


@dataclass
class Cells:
    """Numbers; or places in `texts`, with the `guarded` spelling of any that a spreadsheet would run."""

    values: np.ndarray
    texts: np.ndarray | None = None
    guarded: dict[int, str] | None = None


@dataclass
class Table:
    """`key` names it in the page's address. In a chooser, an item shows the rows that it owns."""

    key: str
    title: str
    caption: str
    columns: Sequence[Column]
    cells: dict[str, Cells]
    otherwise: str = ""
    owners: np.ndarray | None = None

    def by_item(
        self, owners: np.ndarray, title: str, caption: str, otherwise: str = "", *, without: Sequence[str]
    ) -> "Table":
        """The same rows for a chooser, `without` the columns that name the item. The page holds them once."""
        columns = [column for column in self.columns if column.name not in without]
        return Table(self.key, title, caption, columns, self.cells, otherwise, owners)


@dataclass
class Chooser:
    """Shows its blocks for one item at a time. `key` is what an item is, and names it in the page's address."""

    key: str
    names: np.ndarray
    first: int
    blocks: Sequence[Chart | Table]
    about: str = ""


@dataclass
class Section:
    title: str
    blocks: Sequence[Chart | Table | Chooser]


@dataclass
class Report:
    """`tiles` are the headline figures, each with what it counts. `words` stand for labels in the findings."""

    title: str
    tiles: Sequence[tuple[str, str]]
    sections: Sequence[Section]
    methods: str
    words: Mapping[str, str] = field(default_factory=dict)


def table(
    key: str, title: str, caption: str, frame: pd.DataFrame, columns: Sequence[Column], otherwise: str = ""
) -> Table:
    """Those of the columns that the frame has and that are not blank. With no rows, `otherwise` is said, if any."""
    shown = [column for column in columns if column.name in frame and not _blank(frame[column.name])]
    shown = [replace(one, form="hidden") if one.quiet and frame[one.name].nunique() == 1 else one for one in shown]
    names = dict.fromkeys(name for column in shown for name in (column.name, column.to) if name)
    return Table(key, title, caption, shown, {name: _cells(frame[name]) for name in names}, otherwise)


def places(names: pd.Series | np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each name's place, or -1."""
    return pd.Index(among).get_indexer(names)


def _blank(values: pd.Series) -> bool:
    return bool(values.isna().all() if pd.api.types.is_numeric_dtype(values) else values.fillna("").eq("").all())


def _cells(values: pd.Series) -> Cells:
    if pd.api.types.is_bool_dtype(values):
        values = values.map({True: "yes", False: "no"})
    if pd.api.types.is_numeric_dtype(values):
        return Cells(values.to_numpy(float, na_value=np.nan))
    codes, texts = pd.factorize(values.astype(object).fillna("").astype(str).to_numpy())
    return Cells(codes, texts, {code: safe for code, text in enumerate(texts) if (safe := guard(text)) != text})
