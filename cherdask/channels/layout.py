"""Where a frame keeps its channels, its samples and its counts."""

from typing import Any

import pandas as pd

from cherdask.channels.spellings import recognise


def as_text(cell: Any) -> str:
    """A label as text: empty where missing, and 697 rather than 697.0."""
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def channels_by_samples(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The cells with canonical channels in rows and samples in columns, and what was understood."""
    for turned in (False, True):
        cells = frame.T if turned else frame
        levels = _levels(cells.index)
        if reading := recognise(levels):
            cells = cells.set_axis(reading.check())
            break
    else:
        cells = frame.set_axis([":".join(parts) for parts in zip(*_levels(frame.index), strict=True)])
    samples = ["::".join(parts) for parts in zip(*_levels(cells.columns), strict=True)]
    return cells.set_axis(samples, axis=1), []


def _levels(index: pd.Index) -> list[list[str]]:
    return [[as_text(label) for label in index.get_level_values(level)] for level in range(index.nlevels)]
