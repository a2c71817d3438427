"""What the report of a fit holds."""

import numpy as np
import xarray as xr

from cherdask.cher.summaries import count_fitted
from cherdask.report.content import Chooser, Column, Report, Section, Table, table
from cherdask.report.screens import drug_charts, fit_charts
from cherdask.report.screens.columns import CARRIERS, DRUG, FEATURE, FREQUENCY, LAYER, Q_VALUE, SAMPLES
from cherdask.report.screens.findings import OFTEN, Findings, findings
from cherdask.report.screens.methods import fit_methods
from cherdask.report.wording import context_name

_TERM_COLUMNS = [
    DRUG,
    FEATURE,
    LAYER,
    Column("acts_in", "Acts in"),
    Column("specific", "Specific to a context", "hidden", filter=True),
    Column("direction", "Direction"),
    Column("coefficient", "Effect", "number"),
    Column("descriptive_low", "95% interval", "rough", to="descriptive_high"),
    CARRIERS,
    FREQUENCY,
    Q_VALUE,
    Column("stand_ins", "Stand-ins", "aside"),
]
_OTHER_COLUMNS = [DRUG, FEATURE, LAYER, FREQUENCY, Q_VALUE, Column("why", "Why it is no term")]
_DRUG_COLUMNS = [
    DRUG,
    SAMPLES,
    Column("terms", "Terms", "count"),
    Column("markers", "Their features", "aside"),
    Column("split", "Commonest split"),
    Column("split_frequency", "Its frequency", "percent"),
    Column("status", "Status"),
]
_TERMS = (
    "A term is a feature that goes with a drug's response; it need not be the cause. The effect is the change in "
    "response per unit of the feature, where the term acts. It and its interval are descriptive: the same samples "
    "chose the term. Frequency is the share of resampled models that chose it, and q the least false discovery rate "
    "that keeps it. Stand-ins are correlated features that could take its place."
)


def fit_report(fit: xr.Dataset) -> Report:
    found = findings(fit)
    none = "No term is reliable. Each drug's page shows how near its features came."
    terms = table("terms", "Reliable terms", _TERMS, found.terms, _TERM_COLUMNS, none)
    others = table("others", "", "", found.others, _OTHER_COLUMNS)
    charts = drug_charts.TermCharts(found)
    drugs = table("drugs", "Drugs", "", found.drugs, _DRUG_COLUMNS)
    sections = [
        Section("Biomarkers", [terms]),
        Section("Drug by drug", [_chooser(found, "drug", terms, others, charts)]),
    ]
    if len(found.features):
        sections.append(Section("Feature by feature", [_chooser(found, "feature", terms, others, charts)]))
    if len(found.drugs) > 1:
        across = [draw(found) for draw in (fit_charts.biomarkers, fit_charts.similarity, fit_charts.transfer)]
        sections.append(Section("Across drugs", [*across, drugs]))
    tiles = [
        (f"{len(found.terms):,}", "reliable terms"),
        (f"{np.count_nonzero(found.terms['specific']):,}", "specific to a context"),
        (f"{found.terms['drug'].nunique():,} of {count_fitted(fit):,}", "fitted drugs with a term"),
        (f"{fit.attrs['parameters']['fdr'] * 100:g}%", "false discovery rate"),
    ]
    words = {context: context_name(context) for context in found.terms["context"] if context != "all"}
    return Report("Drug biomarkers", tiles, sections, fit_methods(fit), words)


def _chooser(found: Findings, key: str, terms: Table, others: Table, charts: drug_charts.TermCharts) -> Chooser:
    """It opens at the item of the strongest term."""
    owners, without = found.owners(found.terms, key), ("drug",) if key == "drug" else ("feature", "layer")
    short = f"Chosen by {OFTEN:.0%} or more of the resampled models, but not reliable."
    title = "Other features" if key == "drug" else "Other drugs"
    blocks = [
        terms.by_item(owners, "Terms", "", "It is no drug's term." * (key == "feature"), without=without),
        charts.responses_by(key),
        drug_charts.support(found, key),
        others.by_item(found.owners(found.others, key), title, short, without=without),
    ]
    names = found.fit["drug"].values if key == "drug" else found.features
    return Chooser(key, names, int(owners[0]) if len(owners) else 0, blocks)  # type: ignore[arg-type]
