"""What each row's drug or feature is called."""

import numpy as np
import pandas as pd

from cherdask.io.screens.layout import Input, is_text
from cherdask.io.screens.repeats import kept_apart
from cherdask.io.tables.cells import MISSING

NO_NAMES = [*MISSING, "---"]


def variable_columns(source: Input) -> tuple[int | None, int | None]:
    """The columns that name and that identify each row's drug or feature."""
    name = source.named(source.name_column, "--name-column", source.variables.names)
    identifier = source.named(None, "", source.variables.ids)
    if name is None and identifier is not None:
        name = _bare_name(source, identifier)
    return (identifier, None) if name in (None, identifier) else (name, identifier)


def _bare_name(source: Input, identifier: int) -> int | None:
    """A column called just `name`, as in PRISM, is the variables' if each of their ids has one such name."""
    table, name = source.table, source.named(None, "", ["name"])
    if name is None or name not in table.texts or name in source.id_columns[:1] or not is_text(source, name):
        return None
    pairs = pd.DataFrame({"id": table.text(identifier), "name": table.text(name)}).drop_duplicates()
    return name if pairs["id"].is_unique else None


def variable_names(source: Input, name: int, identifier: int | None) -> np.ndarray:
    """Each row's name. Where several ids share a name, each becomes `name (id)`; a nameless one is its id."""
    names = source.table.text(name)
    if identifier is None:
        return names
    ids = source.table.text(identifier)
    ids = np.where(pd.Index(ids, object).isin([*MISSING, "0"]), "", ids)
    names = np.where((ids != "") & pd.Index(names, object).isin(NO_NAMES), ids, names)
    return kept_apart(source, names, {"id": ids})
