"""Whether the probabilities, intervals and doubts of `assign` hold, where the truth is known."""

import numpy as np
import pandas as pd
import xarray as xr
from common import show

_BINS = [0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1]
_LARGE_SHARE = 0.1


def aligned(result: xr.Dataset, truth: pd.DataFrame) -> np.ndarray:
    return truth.reindex(index=result["sample"].values, columns=result["signature"].values, fill_value=0).to_numpy()


def honesty(result: xr.Dataset, truth: pd.DataFrame) -> dict[str, float]:
    """How often intervals hold the truth, leaving out the many signatures that are rightly given 0 to 0."""
    true, called = aligned(result, truth), result["exposure"].values > 0
    covered = (result["low"].values <= true) & (true <= result["high"].values)
    coverage = {"covered, of called": covered[called].mean(), "of present": covered[true > 0].mean()}
    return coverage | {"flagged": 1 - result["explained"].values.mean()}


def show_calibration(runs: list[tuple[xr.Dataset, pd.DataFrame]]) -> None:
    stated = np.concatenate([result["probability"].values.ravel() for result, _ in runs])
    present = np.concatenate([aligned(*run).ravel() > 0 for run in runs])
    pairs = pd.DataFrame({"stated": stated.astype(float), "present": present})
    bins = pairs.groupby(pd.cut(stated, _BINS, include_lowest=True), observed=True)
    show("Calibration", bins.mean().assign(pairs=bins.size()))


def show_ambiguity(runs: list[tuple[xr.Dataset, pd.DataFrame]]) -> None:
    """How many large wrong calls `ambiguous` names, and what is gained by reporting a named set's sum."""
    sets, large, named = [], 0, 0
    for result, truth in runs:
        names = result["signature"].values
        for found, true, text in zip(
            result["exposure"].values, aligned(result, truth), result["ambiguous"].values, strict=True
        ):
            wrong = (found > 0) != (true > 0)
            grave = wrong & (np.maximum(found, true) >= _LARGE_SHARE * true.sum())
            large += grave.sum()
            for members in (np.isin(names, each.split("/")) for each in text.split("; ") if each):
                named += grave[members].sum()
                errors = (found - true)[members]
                sets.append((wrong[members].any(), abs(errors.sum()), np.abs(errors).sum()))
    with_wrong_call, of_sum, of_parts = np.mean(sets, axis=0)
    figures = {"large wrong calls": large, "named": named / large, "sets": len(sets)}
    show("Ambiguous", figures | {"with a wrong call": with_wrong_call, "error of sum / of parts": of_sum / of_parts})
