"""What the report of an evaluation holds."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.report.content import Chooser, Column, Report, Section, Table, places, table
from cherdask.report.screens import evaluation_charts as charts
from cherdask.report.screens.columns import DRUG, SAMPLES
from cherdask.report.screens.methods import evaluation_methods
from cherdask.report.wording import CHER_MODELS, joined_by, model_name

_VERDICT_COLUMNS = [
    DRUG,
    SAMPLES,
    Column("cher", "CHER's R²", "score"),
    Column("name", "Best baseline", filter=True),
    Column("r2", "Its R²", "score"),
    Column("r2_lead", "CHER's lead", "score"),
    Column("r2_lead_low", "95% interval", "score", to="r2_lead_high"),
    Column("verdict", "Verdict", filter=True),
    Column("beaten", "Clearly beats", "list"),
]


def evaluation_report(evaluation: xr.Dataset) -> Report:
    rows, drugs = charts.score_rows(evaluation), evaluation["drug"].values
    columns = [DRUG, Column("name", "Model", filter=True), SAMPLES]
    for metric, heading in charts.metrics_of(evaluation).items():
        columns += [
            Column(metric, heading, "score"),
            Column(f"{metric}_low", "95% interval", "score", f"{metric}_high"),
        ]
    scores = table("scores", "Scores", "Held-out scores, with bootstrap intervals over samples.", rows, columns)
    of_drug = scores.by_item(places(rows["drug"], drugs), "Scores", "", without=("drug", "samples"))
    # The median drug opens the page: the best one would flatter the model.
    r2 = evaluation["score"].sel(model="cher", metric="r2").values
    first = int(np.argsort(r2)[np.count_nonzero(~np.isnan(r2)) // 2])
    chooser = Chooser(
        "drug", drugs, first, [charts.predictions(evaluation), charts.drug_scores(evaluation, rows), of_drug]
    )
    sections = [
        Section("Models compared", [charts.scores(evaluation), charts.comparison(evaluation, rows)]),
        Section("Where CHER wins", [charts.wins(rows), _verdicts(rows)]),
        Section("Drug by drug", [chooser]),
        Section("All scores", [scores]),
    ]
    means = evaluation["mean_score"].sel(metric="r2").to_series()
    tiles = [(f"{mean:.3f}", f"mean R²: {model_name(str(model))}") for model, mean in means.items()]
    words = {model: model_name(model) for model in evaluation["model"].values}
    return Report("Prediction of drug response", tiles, sections, evaluation_methods(evaluation), words)


def _verdicts(rows: pd.DataFrame) -> Table:
    baselines = rows[~rows["model"].isin(CHER_MODELS)].dropna(subset="r2")
    best = baselines.sort_values("r2", ascending=False, kind="stable").drop_duplicates("drug").set_index("drug")
    best["cher"] = rows[rows["model"] == "cher"].set_index("drug")["r2"]
    best["r2_lead"] = best["cher"] - best["r2"]
    beaten = baselines[baselines["r2_lead_low"] > 0]
    best["beaten"] = joined_by(beaten["drug"], beaten["name"])
    caption = (
        "Each drug, against the baseline that predicted it best, with the largest lead first. Picking that baseline "
        "by its held-out score favours it a little."
    )
    frame = best.sort_values("r2_lead", ascending=False, kind="stable").reset_index()
    return table("verdicts", "Drugs", caption, frame, _VERDICT_COLUMNS)
