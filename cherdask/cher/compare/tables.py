"""An evaluation as plain tables."""

import pandas as pd
import xarray as xr

from cherdask.schema.fits import readable_evaluation


def evaluation_tables(evaluation: xr.Dataset) -> dict[str, pd.DataFrame]:
    evaluation = readable_evaluation(evaluation)
    scores = _with_intervals(evaluation["score"], evaluation["score_interval"], ["drug", "model"])
    for column, by_drug in {"samples": evaluation["response"].count("sample"), "status": evaluation["status"]}.items():
        scores[column] = scores["drug"].map(by_drug.to_series())
    if "drug_lead_interval" in evaluation and "r2" in evaluation["metric"] and "cher" in evaluation["model"]:
        r2 = evaluation.sel(metric=["r2"]).assign_coords(metric=["r2_lead"])
        lead = r2["score"].sel(model="cher", drop=True) - r2["score"]
        scores = scores.merge(_with_intervals(lead, r2["drug_lead_interval"], ["drug", "model"]))
    means = _with_intervals(evaluation["mean_score"], evaluation["mean_score_interval"], ["model"])
    return {"scores.csv": scores, "summary.csv": means}


def _with_intervals(score: xr.DataArray, interval: xr.DataArray, keys: list[str]) -> pd.DataFrame:
    metrics = score["metric"].values
    table = {metric: score.sel(metric=metric, drop=True) for metric in metrics}
    for metric in metrics:
        for bound in interval["bound"].values:
            table[f"{metric}_{bound}"] = interval.sel(metric=metric, bound=bound, drop=True)
    return xr.Dataset(table).to_dataframe(keys).round(6).reset_index()
