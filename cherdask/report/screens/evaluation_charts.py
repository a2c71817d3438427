"""The figures of an evaluation."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.compare.scoring import comparable
from cherdask.cher.compare.tables import evaluation_tables
from cherdask.errors import InputError
from cherdask.report.charts import BLUE, GREY, INK, ORANGE, Axis, Bars, Chart, Line, Mark, Panel, Points
from cherdask.report.content import places
from cherdask.report.each import each, only_where
from cherdask.report.panels import diagonal, intervals_panel, intervals_where_any, rows_panel, thinned
from cherdask.report.wording import model_name, response_label, sample_tips
from cherdask.schema.fits import readable_evaluation

VERDICTS = {"CHER wins": BLUE, "no clear difference": GREY, "CHER loses": ORANGE}
_METRICS = {"r2": "R²", "pearson": "Pearson r", "pearson_within": "r within contexts", "spearman": "Spearman ρ"}
_MOST_CENTRED = 2_000_000  # responses; centred copies of more would double a file that is large already


def whole_evaluation(evaluation: xr.Dataset) -> xr.Dataset:
    """An evaluation with any choice of its drugs and baselines."""
    evaluation = readable_evaluation(evaluation)
    if "cher" not in evaluation["model"] or set(_METRICS) - set(evaluation["metric"].values):
        raise InputError("Figures need the model 'cher' and every metric. Use the evaluation without that selection.")
    return evaluation


def metrics_of(evaluation: xr.Dataset) -> dict[str, str]:
    """With one context, the correlation within it is the overall one."""
    several = len(set(evaluation["stratum"].values)) > 1
    return {metric: name for metric, name in _METRICS.items() if several or metric != "pearson_within"}


def score_rows(evaluation: xr.Dataset) -> pd.DataFrame:
    """scores.csv, with the models' `name`, and a `verdict` where the interval of CHER's lead in R² is known."""
    rows = evaluation_tables(evaluation)["scores.csv"]
    rows = rows.reindex(columns=rows.columns.union(["r2_lead", "r2_lead_low", "r2_lead_high"]))
    rows.loc[rows["model"] == "cher", rows.columns.str.startswith("r2_lead")] = np.nan
    low, high = rows["r2_lead_low"], rows["r2_lead_high"]
    wins, level, loses = VERDICTS
    verdict = np.select([low > 0, high < 0, low.notna()], [wins, loses, level], "")
    return rows.assign(name=rows["model"].map(model_name), verdict=verdict)


def scores(evaluation: xr.Dataset) -> Chart:
    models, panels = evaluation["model"].values, []
    for metric, name in metrics_of(evaluation).items():
        mean = evaluation["mean_score"].sel(metric=metric).values
        low, high = (evaluation["mean_score_interval"].sel(metric=metric, bound=end).values for end in ("low", "high"))
        marks = [
            Points(np.where(which, mean, np.nan), np.arange(len(models)), colour, 4.5, low=low, high=high)
            for which, colour in [(models == "cher", BLUE), (models != "cher", INK)]
        ]
        panels.append(rows_panel([model_name(model) for model in models], marks, Axis(name), name))
    caption = (
        "Scores of held-out predictions, averaged over drugs, with 95% bootstrap intervals over samples. "
        "All models are scored on the same samples, so two can differ clearly though their intervals "
        "overlap: the findings give the interval of each difference in R². A row is empty where the score "
        "has no meaning for that model."
    )
    return Chart("Mean scores", caption, panels)


def wins(rows: pd.DataFrame) -> Chart:
    title, judged = "Drugs that CHER wins and loses", rows[rows["verdict"] != ""]
    if judged.empty:
        return Chart(title, otherwise="This evaluation has no intervals for the differences. Evaluate it again.")
    counts = pd.crosstab(judged["name"], judged["verdict"]).reindex(judged["name"].unique(), columns=list(VERDICTS))
    names = counts.index.to_numpy()
    bars = [Bars(counts[name].to_numpy(float), colour, name, names, lying=True) for name, colour in VERDICTS.items()]
    caption = (
        "CHER wins or loses a drug where the 95% interval of the difference in R² leaves out 0. The intervals are not "
        "corrected for the number of drugs: against an equal model, about one drug in 40 falls each way."
    )
    return Chart(title, caption, [rows_panel(names, bars, Axis("Drugs"))])


def comparison(evaluation: xr.Dataset, rows: pd.DataFrame) -> Chart:
    ours, panels = rows[rows["model"] == "cher"], []
    for metric, name in metrics_of(evaluation).items():
        for model, theirs in rows[rows["model"] != "cher"].groupby("name", sort=False):
            x, y, drugs = theirs[metric].to_numpy(), ours[metric].to_numpy(), ours["drug"].to_numpy()
            if metric not in ("r2", "pearson_within") or np.isnan(x + y).all():
                continue
            marks: list[Mark] = [diagonal(x, y)]
            verdicts = theirs["verdict"].to_numpy() if metric == "r2" else np.full(len(x), "")
            for verdict, colour in (VERDICTS | {"": INK}).items():
                if len(at := thinned(x, np.where(verdicts == verdict, y, np.nan))):
                    marks.append(Points(x[at], y[at], colour, 3, 0.7, verdict, drugs[at], link="drug"))
            tally = f"CHER leads in {np.count_nonzero(y > x):,} of {np.count_nonzero(~np.isnan(x + y)):,}"
            panels.append(Panel(marks, Axis(str(model)), Axis("CHER"), name, tally, 258, 280))
    caption = (
        "Each point is a drug; above the diagonal, CHER predicted it better. R² rewards a model for knowing which "
        "contexts respond. The correlation within contexts shows what the features add to that."
    )
    return Chart("CHER against each baseline", caption, panels, "No drug was scored by CHER and by another model.")


def predictions(evaluation: xr.Dataset) -> Chart:
    """For each drug."""
    cher, tips, strata = evaluation.sel(model="cher"), sample_tips(evaluation), evaluation["stratum"].values
    unpaired = 0 * (cher["predicted"].values + cher["response"].values)
    x, y = (cher[name].values + unpaired for name in ("predicted", "response"))
    r2, r, within = cher["score"].sel(metric=["r2", "pearson", "pearson_within"]).values.T
    facts = zip(r2, r, np.isfinite(x).sum(axis=0), strict=True)
    overall = [f"R² = {a:.2f} · r = {b:.2f} · {n:,} samples" for a, b, n in facts]
    panels = [_scatter(x, y, tips, response_label(evaluation, "Observed"), "Overall", overall)]
    caption = "Each point is a sample, predicted by CHER while it was held out. The dashed line is y = x."
    if len(set(strata)) > 1 and x.size <= _MOST_CENTRED:
        cells = comparable(np.unique(strata, return_inverse=True)[1], evaluation["fold"].values)
        x, y = (both - pd.DataFrame(both).groupby(cells).transform("mean").to_numpy() for both in (x, y))
        panels.append(_scatter(x, y, tips, "Observed", "Within contexts", [f"r = {one:.2f}" for one in within]))
        caption += " Within contexts, the mean of each context and fold is taken from both axes."
    statuses = evaluation["status"].values
    otherwise = each(f"This drug was {status}." for status in statuses)
    return Chart(
        "Observed against predicted", caption, [only_where(statuses == "ok", panel) for panel in panels], otherwise
    )


def drug_scores(evaluation: xr.Dataset, rows: pd.DataFrame) -> Chart:
    """For each drug."""
    rows = rows.dropna(subset="r2_lead_low").rename(columns={"r2_lead_low": "low", "r2_lead_high": "high"})
    rows = rows.assign(
        owner=places(rows["drug"], evaluation["drug"].values), value=rows["r2_lead"], kind=rows["verdict"]
    )
    panel = intervals_panel(rows, evaluation.sizes["drug"], VERDICTS, Axis("CHER's R² minus the model's"))
    return Chart("CHER's lead", "With 95% bootstrap intervals over samples.", [intervals_where_any(panel)])


def _scatter(x: np.ndarray, y: np.ndarray, tips: np.ndarray, label: str, title: str, facts: list[str]) -> Panel:
    ends = each(np.column_stack([np.fmin.reduce(x), np.fmax.reduce(x)]))
    marks: list[Mark] = [Points(each(x.T), each(y.T), BLUE, 2.5, 0.5, tips=tips), Line(ends, ends, INK, dashed=True)]
    return Panel(marks, Axis("Predicted"), Axis(label), title, each(facts), 530, 370)
