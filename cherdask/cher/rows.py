"""Records whose arrays are the columns of one list."""

from typing import TypeVar

import numpy as np

from cherdask.runtime.records import map_arrays

Record = TypeVar("Record")


def taken(record: Record, rows: np.ndarray | slice) -> Record:
    return map_arrays(lambda values: values[rows], record)
