"""The other ids that a sample table gives its samples, by which two screens can tell that they share one."""

import numpy as np
import pandas as pd

from cherdask.schema.inputs import LIST_SEPARATOR

_LEAST_DISTINCT, _LEAST_FILLED = 0.9, 0.25  # shares of a column; a few lines are always entered twice, or lack an id
# Decimals, dates, and whole numbers short enough to be ages, counts or row numbers. COSMIC's ids have six digits.
_MEASUREMENT = r"[-+]?(\d{1,5}|\d*[.,]\d+([eE][-+]?\d+)?)|\d+[-/.]\d+[-/.]\d+.*"


def other_ids(annotations: pd.DataFrame) -> np.ndarray:
    """For each sample, its values in the columns that hold ids, as one text."""
    columns = [values for _, values in annotations.items() if _holds_ids(values[values != ""], len(values))]
    rows = ((own.iat[row].replace(LIST_SEPARATOR, ",") for own in columns) for row in range(len(annotations)))
    return np.array([LIST_SEPARATOR.join(filter(None, row)) for row in rows], object)


def _holds_ids(given: pd.Series, samples: int) -> bool:
    distinct = given.nunique() >= max(_LEAST_DISTINCT * len(given), _LEAST_FILLED * samples)
    return distinct and given.str.fullmatch(_MEASUREMENT).mean() < 0.5
