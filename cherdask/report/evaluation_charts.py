"""The figures of an evaluation."""

from dataclasses import replace

import numpy as np
import xarray as xr

from cherdask.cher.scoring import comparable
from cherdask.report.charts import BLUE, GREY, INK, Axis, Chart, Line, Mark, Panel, Points
from cherdask.report.panels import diagonal, response_label, rows_panel, segments

METRICS = {"r2": "R²", "pearson": "Pearson r", "pearson_within": "r within contexts", "spearman": "Spearman ρ"}


def model_names(evaluation: xr.Dataset) -> list[str]:
    return [
        name.replace("cher_", "cher, ").replace("cher", "CHER").replace("_", " ") for name in evaluation["model"].values
    ]


def metrics_of(evaluation: xr.Dataset) -> dict[str, str]:
    """With one context, the correlation within it is the overall one."""
    several = len(set(evaluation["stratum"].values)) > 1
    return {metric: name for metric, name in METRICS.items() if several or metric != "pearson_within"}


def scores(evaluation: xr.Dataset) -> Chart:
    models, panels = model_names(evaluation), []
    rows = np.arange(len(models))
    for metric, name in metrics_of(evaluation).items():
        mean = evaluation["mean_score"].sel(metric=metric).values
        low, high = evaluation["mean_score_interval"].sel(metric=metric).values.T
        marks = [
            Points(mean[part], rows[part], colour, 4.5, tips=[f"{value:.3f}" for value in mean[part]])
            for part, colour in [(slice(1), BLUE), (slice(1, None), INK)]
        ]
        intervals = Line(segments(low, high), segments(rows, rows), GREY)
        panels.append(replace(rows_panel(models, [intervals, *marks], Axis(name)), width=400))
    caption = (
        "Scores of held-out predictions, averaged over drugs, with 95% bootstrap intervals over samples. "
        "All models are scored on the same samples, so two can differ clearly though their intervals "
        "overlap: the findings give the interval of each difference in R². A row is empty where the score "
        "has no meaning for that model."
    )
    return Chart("Mean scores", caption, panels)


def comparison(evaluation: xr.Dataset) -> Chart:
    drugs, metrics, panels = evaluation["drug"].values.tolist(), metrics_of(evaluation), []
    del metrics["spearman"]
    for metric, name in metrics.items():
        for number, model in enumerate(model_names(evaluation)[1:], 1):
            ours, theirs = evaluation["score"].sel(metric=metric).values[[0, number]]
            if both := np.count_nonzero(~np.isnan(ours + theirs)):
                marks: list[Mark] = [diagonal(ours, theirs), Points(theirs, ours, BLUE, 3, 0.65, tips=drugs)]
                tally = f"CHER leads in {np.count_nonzero(ours > theirs):,} of {both:,}"
                panels.append(Panel(marks, Axis(model), Axis("CHER"), name, tally))
    caption = (
        "Each point is a drug; above the diagonal, CHER predicted it better. Overall scores reward a model "
        "for knowing which contexts respond. The correlation within contexts shows what the features add to "
        "that."
    )
    return Chart("CHER against each baseline", caption, panels)


class PredictionCharts:
    """Made once for all drugs."""

    def __init__(self, evaluation: xr.Dataset) -> None:
        self.drugs, self.status = evaluation["drug"].values, evaluation["status"].values
        self.observed, self.predicted = evaluation["response"].values, evaluation["predicted"].values[0]
        self.strata = np.unique(evaluation["stratum"].values, return_inverse=True)[1]
        self.cells = comparable(self.strata, evaluation["fold"].values)
        self.scores = {metric: evaluation["score"].sel(metric=metric).values[0] for metric in METRICS}
        self.label = response_label(evaluation.attrs["high_means"]).replace("Response", "Observed")

    def predictions(self, drug: int) -> Chart:
        title = f"{self.drugs[drug]}: observed against predicted"
        if self.status[drug] != "ok":
            return Chart(title, f"This drug was {self.status[drug]}.")
        known = ~np.isnan(self.observed[:, drug] + self.predicted[:, drug])
        x, y = self.predicted[known, drug], self.observed[known, drug]
        score = {metric: by_drug[drug] for metric, by_drug in self.scores.items()}
        overall = f"R² = {score['r2']:.2f} · r = {score['pearson']:.2f} · {len(x):,} samples"
        panels = [_scatter(x, y, self.label, "Overall", overall)]
        caption = "Each point is a sample, predicted by CHER while it was held out. The dashed line is y = x."
        if self.strata.any():
            x, y = (_centred(values, self.cells[known]) for values in (x, y))
            panels.append(_scatter(x, y, "Observed", "Within contexts", f"r = {score['pearson_within']:.2f}"))
            caption += " Within contexts, the mean of each context and fold is taken from both axes."
        return Chart(title, caption, panels)


def _centred(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return values - (np.bincount(cells, values) / np.maximum(np.bincount(cells), 1))[cells]


def _scatter(x: np.ndarray, y: np.ndarray, label: str, title: str, subtitle: str) -> Panel:
    points = Points(x, y, BLUE, 2.5, 0.5)
    return Panel([diagonal(x, y), points], Axis("Predicted"), Axis(label), title, subtitle, 380, 300)
