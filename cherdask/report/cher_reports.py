"""What the reports of a fit and of an evaluation hold."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.summaries import count_fitted
from cherdask.cher.tables import drugs_table, evaluation_tables
from cherdask.report import evaluation_charts, fit_charts
from cherdask.report.content import DrugChooser, Report, Section, Table, table
from cherdask.report.drug_charts import DrugCharts
from cherdask.report.methods import evaluation_methods, fit_methods

_TERM_COLUMNS = {
    "drug": ("Drug", "drug"),
    "feature": ("Feature", "strong"),
    "layer": ("Layer", "text"),
    "context": ("Context", "text"),
    "direction": ("Direction", "text"),
    "effect": ("Effect (descriptive)", "interval"),
    "carriers": ("Carriers", "count"),
    "frequency": ("Frequency", "percent"),
    "evidence_bits": ("Evidence (bits)", "number"),
    "q_value": ("q", "rough"),
    "stand_ins": ("Stand-ins", "aside"),
}
_DRUG_COLUMNS = {
    "drug": ("Drug", "drug"),
    "samples": ("Samples", "count"),
    "terms": ("Terms", "count"),
    "split": ("Commonest split", "text"),
    "split_frequency": ("Its frequency", "percent"),
    "status": ("Status", "text"),
}


def fit_report(fit: xr.Dataset) -> Report:
    charts = DrugCharts(fit)
    terms = charts.table.sort_values("evidence_bits", ascending=False, kind="stable")
    drugs = fit["drug"].values.tolist()
    first = drugs.index(terms["drug"].iloc[0]) if len(terms) else 0
    each = [[charts.terms(drug), charts.support(drug)] for drug in range(len(drugs))]
    drug_table = table("Drugs", "Choose a drug to see its figures.", drugs_table(fit), _DRUG_COLUMNS)
    across = [fit_charts.biomarkers(fit), fit_charts.similarity(fit), fit_charts.transfer(fit)]
    sections = [
        Section("Biomarkers", [_terms(terms)]),
        Section("Drug by drug", [DrugChooser(drugs, each, first), drug_table]),
        *([Section("Across drugs", across)] if len(drugs) > 1 else []),
    ]
    tiles = [
        (f"{len(terms):,}", "reliable terms"),
        (f"{np.count_nonzero(terms['context'] != 'all'):,}", "specific to a context"),
        (f"{terms['drug'].nunique():,} of {count_fitted(fit):,}", "fitted drugs with a term"),
        (f"{fit.attrs['parameters']['fdr'] * 100:g}%", "false discovery rate"),
    ]
    return Report("Drug biomarkers", tiles, sections, fit_methods(fit))


def _terms(terms: pd.DataFrame) -> Table:
    caption = (
        "A term is a feature that is associated with a drug's response; it need not be the cause. Frequency "
        "is the share of resampled models that chose it, and q the least false discovery rate that keeps "
        "it. The effect is the change in response per unit of the feature, where the term acts. It and its "
        "95% interval are descriptive: they are not corrected for selection. Carriers are counted "
        "where the term acts. A context of 'all' means that none was shown to differ; such a term may still rest "
        "on one. Stand-ins are correlated features that could take the term's place. Terms that each look stronger "
        "beside the others share one figure of evidence."
    )
    if terms.empty:
        caption = "No term is reliable. The figures below show how near each drug's candidates came."
    effects = terms[["coefficient", "descriptive_low", "descriptive_high"]].to_numpy().tolist()
    stand_ins = [
        f"; {others}".replace(f"; {layer}:", "; ")[2:]
        for others, layer in zip(terms["stand_ins"], terms["layer"], strict=True)
    ]
    contexts = terms["context"] + np.where(terms["rests_on"] == "", "", ", resting on " + terms["rests_on"])
    shown = terms.assign(context=contexts, effect=effects, stand_ins=[others or None for others in stand_ins])
    return table("Reliable terms", caption, shown.dropna(axis="columns", how="all"), _TERM_COLUMNS)


def evaluation_report(evaluation: xr.Dataset) -> Report:
    charts, drugs = evaluation_charts.PredictionCharts(evaluation), evaluation["drug"].values.tolist()
    each = [[charts.predictions(drug)] for drug in range(len(drugs))]
    # The median drug opens the page: the best one would flatter the model.
    r2 = charts.scores["r2"]
    first = int(np.argsort(r2)[np.count_nonzero(~np.isnan(r2)) // 2])
    sections = [
        Section("Models compared", [evaluation_charts.scores(evaluation), evaluation_charts.comparison(evaluation)]),
        Section("Drug by drug", [DrugChooser(drugs, each, first), _scores(evaluation)]),
    ]
    means = zip(
        evaluation["mean_score"].sel(metric="r2").values, evaluation_charts.model_names(evaluation), strict=True
    )
    tiles = [(f"{mean:.3f}", f"mean R², {model}") for mean, model in means]
    return Report("Prediction of drug response", tiles, sections, evaluation_methods(evaluation))


def _scores(evaluation: xr.Dataset) -> Table:
    scores = evaluation_tables(evaluation)["scores.csv"]
    names = dict(zip(evaluation["model"].values, evaluation_charts.model_names(evaluation), strict=True))
    scores["model"] = scores["model"].map(names)
    columns = {"drug": ("Drug", "drug"), "model": ("Model", "text"), "samples": ("Samples", "count")}
    for metric, heading in evaluation_charts.metrics_of(evaluation).items():
        scores[metric] = scores[[metric, f"{metric}_low", f"{metric}_high"]].round(5).to_numpy().tolist()
        columns[metric] = heading, "score_interval"
    return table("Scores", "Held-out scores, with 95% bootstrap intervals over samples.", scores, columns)
