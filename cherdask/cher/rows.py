"""Records whose arrays are the columns of one list."""

from typing import TypeVar

import numpy as np
import pandas as pd

from cherdask.runtime.records import map_arrays

Record = TypeVar("Record")


def taken(record: Record, rows: np.ndarray | slice) -> Record:
    return map_arrays(lambda values: values[rows], record)


def distinct_rows(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of a boolean matrix, in the order in which they first come; and which of them each row is."""
    which = pd.factorize(np.array([row.tobytes() for row in flags], object))[0]
    return flags[np.unique(which, return_index=True)[1]], which
