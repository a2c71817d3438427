"""Responses as the search sees them: normal scores of the residuals, so that no outlier outweighs a top rank."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from cherdask.cher.cohort.samples import Observations, Samples
from cherdask.cher.settings import MIN_SAMPLES
from cherdask.runtime.graph import concatenate, spans

FITTED, TOO_FEW, CONSTANT = 0, 1, 2

_LEAST_NORMAL = 0.9  # correlation of a drug's residuals with their normal scores
_DRUGS_AT_ONCE = 512


@dataclass(frozen=True)
class Responses:
    """The training samples' responses. Matrices are (drug, sample), and NaN where nothing was measured."""

    status: np.ndarray  # (drug,) FITTED, or why not
    values: np.ndarray
    residuals: np.ndarray  # from the baseline; NaN for a drug that is not fitted, like the scores
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.status)


def prepare_responses(cohort: Observations, train: np.ndarray, samples: Samples) -> Responses:
    some_drugs = spans(range(cohort.response.shape[1]), _DRUGS_AT_ONCE)
    return concatenate(*(_prepared(cohort.response[train, span.start : span.stop], samples) for span in some_drugs))


def skip_reasons(status: np.ndarray) -> np.ndarray:
    reasons = {TOO_FEW: f"fewer than {MIN_SAMPLES} responses", CONSTANT: "constant response within contexts"}
    return np.array([f"skipped: {reasons[code]}" if code != FITTED else "" for code in status], object)


def _prepared(response: np.ndarray, samples: Samples) -> Responses:
    residual = samples.residuals(response)
    spread = samples.spread(residual, response)
    status = np.select([(~np.isnan(response)).sum(axis=0) < MIN_SAMPLES, spread == 0], [TOO_FEW, CONSTANT], FITTED)
    residual[:, status != FITTED] = np.nan
    standard = residual / np.where(spread > 0, spread, 1)
    scores = _normal_scores(standard)
    # Wild values shift their contexts' means, so such a response is ranked first. Others would lose power by that.
    wild = np.nansum(standard * scores, axis=0) < _LEAST_NORMAL * np.sqrt(
        np.nansum(standard**2, axis=0) * np.nansum(scores**2, axis=0)
    )
    scores[:, wild] = _normal_scores(samples.residuals(_normal_scores(_ranks(response[:, wild]))))
    return Responses(
        status, *(np.ascontiguousarray(each.T) for each in (response, residual, samples.residuals(scores)))
    )


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """Of values near 1 in size. Rounding keeps equal responses tied."""
    return special.ndtri((_ranks(values.round(9)) - 0.5) / np.maximum((~np.isnan(values)).sum(axis=0), 1))


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).rank().to_numpy()
