"""What the report of a fit holds."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.summary import count_fitted
from cherdask.report.charts import Chart
from cherdask.report.content import Chooser, Column, Report, Section, Table, table
from cherdask.report.each import each
from cherdask.report.screens import fit_charts, support_charts
from cherdask.report.screens.columns import (
    ACTS_IN,
    CARRIERS,
    DIRECTION,
    DRUG,
    EFFECT,
    FEATURE,
    FREQUENCY,
    LAYER,
    Q_VALUE,
    SAMPLES,
    TERM_Q,
)
from cherdask.report.screens.findings import CLASS_MARKERS, NEAR, OFTEN, Findings, findings
from cherdask.report.screens.methods import fit_methods
from cherdask.report.screens.term_charts import TermCharts
from cherdask.report.wording import context_name

_TERM_COLUMNS = [
    DRUG,
    FEATURE,
    LAYER,
    ACTS_IN,
    Column("specific", "Specific to a context", "hidden", filter=True),
    DIRECTION,
    Column("coefficient", "Effect", "number"),
    Column("descriptive_low", "95% interval", "rough", to="descriptive_high"),
    CARRIERS,
    FREQUENCY,
    Column("probability", "Probability", "hidden"),
    TERM_Q,
    Column("prior", "Known before", "hidden", filter=True),
    Column("related", "Notes", "aside"),
]
_OTHER_COLUMNS = [DRUG, FEATURE, LAYER, FREQUENCY, TERM_Q, Column("why", "Why it is no term")]
_EFFECT_COLUMNS = [
    DRUG,
    FEATURE,
    LAYER,
    Column("acts_in", "Context"),
    EFFECT,
    Column("low", "95% interval", "rough", to="high"),
    SAMPLES,
    CARRIERS,
]
_ASSOCIATION_COLUMNS = [DRUG, FEATURE, LAYER, EFFECT, Q_VALUE, Column("explained_by", "Explained by")]
_CLASS_COLUMNS = [
    Column("class", "Class", "strong", filter=True),
    FEATURE,
    LAYER,
    DIRECTION,
    EFFECT,
    Q_VALUE,
    Column("drugs", "Drugs that show it", "count"),
    Column("members", "Drugs in the class", "count"),
    Column("drug_names", "Which show it", "list"),
]
_NAME = Column("feature", "Feature", "strong")
_CORRELATE_COLUMNS = [_NAME, LAYER, DIRECTION, EFFECT, Q_VALUE]
_PROGRAMME_COLUMNS = [
    Column("feature", "Programme", "strong"),
    LAYER,
    Column("leading_features", "Leading features", "list"),
    Q_VALUE,
    Column("drugs", "Drugs", "count"),
    Column("drug_names", "Their names", "list"),
]
_DRUG_COLUMNS = [
    DRUG,
    Column("targets", "Targets", "list"),
    Column("drug_class", "Class", filter=True),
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
    "that keeps it. Stand-ins are correlated features that could take its place. Expression that follows a mutation "
    "or copy number says so."
)
_ASSOCIATIONS = (
    "Each pair of drug and feature by itself, adjusted for contexts and covariates, where it passes. Most are echoes "
    "of a term, or of what is common to many drugs, and the last column says of which."
)


def fit_report(fit: xr.Dataset) -> Report:
    found = findings(fit)
    none = "No term is reliable. Each drug's page shows how near its features came."
    terms = table("terms", "Reliable terms", _TERMS, found.terms, _TERM_COLUMNS, none)
    shared = (
        f"What the drugs of one class share: the strongest {CLASS_MARKERS} of each. The effect is in standard "
        "deviations of the response, per unit of the feature."
    )
    classes = table("classes", "Markers of drug classes", shared, found.classes, _CLASS_COLUMNS)
    associations = _associations(found)
    pages = _Pages(found, terms, associations, classes)
    sections = [Section("Biomarkers", [terms, classes]), Section("Drug by drug", [pages.chooser("drug")])]
    if len(found.features):
        sections.append(Section("Feature by feature", [pages.chooser("feature")]))
    if len(found.drugs) > 1:
        across = [draw(found) for draw in (fit_charts.biomarkers, fit_charts.similarity, fit_charts.transfer)]
        sections.append(Section("Across drugs", [*across, table("drugs", "Drugs", "", found.drugs, _DRUG_COLUMNS)]))
    if len(found.general):
        sections.append(Section("Common to many drugs", _general(found.general)))
    if len(found.associations):
        sections.append(Section("Associations", [associations]))
    tiles = [
        (f"{len(found.terms):,}", "reliable terms"),
        (f"{np.count_nonzero(found.terms['specific']):,}", "specific to a context"),
        (f"{found.terms['drug'].nunique():,} of {count_fitted(fit):,}", "fitted drugs with a term"),
        (f"{fit.attrs['parameters']['fdr'] * 100:g}%", "false discovery rate"),
    ]
    words = {context: context_name(context) for context in found.terms["context"] if context != "all"}
    return Report("Drug biomarkers", tiles, sections, fit_methods(fit), words)


def _associations(found: Findings) -> Table:
    caption, total = _ASSOCIATIONS, found.fit.sizes.get("association", 0)
    if len(found.associations) < total:
        caption += f" These are the strongest of each drug and layer; associations.csv has all {total:,}."
    return table("associations", "Pairs that pass by themselves", caption, found.associations, _ASSOCIATION_COLUMNS)


def _general(rows: pd.DataFrame) -> list[Table]:
    correlates = "These go with the response to many unrelated drugs. That alone makes none of them a drug's marker."
    programmes = "Patterns that run through a whole layer, such as a lineage, a batch or the load of mutations."
    broad = rows["kind"] == "programme"
    return [
        table("general", "General sensitivity", correlates, rows[~broad], _CORRELATE_COLUMNS),
        table("programmes", "Broad programmes", programmes, rows[broad], _PROGRAMME_COLUMNS),
    ]


class _Pages:
    """The drugs' pages and the features', which show the same rows and arrays."""

    def __init__(self, found: Findings, terms: Table, associations: Table, classes: Table) -> None:
        self.found, self.terms, self.associations, self.classes = found, terms, associations, classes
        self.others = table("others", "", "", found.others, _OTHER_COLUMNS)
        self.effects = table("effects", "", "", found.effects, _EFFECT_COLUMNS)
        self.charts, self.by_context = TermCharts(found), support_charts.EffectCharts(found)

    def chooser(self, key: str) -> Chooser:
        """It opens at the item of the strongest term."""
        found, without = self.found, ("drug",) if key == "drug" else ("feature", "layer")

        def own(listing: Table, rows: pd.DataFrame, title: str, caption: str = "", otherwise: str = "") -> Table:
            return listing.by_item(found.owners(rows, key), title, caption, otherwise, without=without)

        short = (
            f"Not reliable, but chosen by {OFTEN:.0%} or more of the resampled models, or with a q of {NEAR} or less."
        )
        blocks: list[Chart | Table] = [
            own(self.terms, found.terms, "Terms", otherwise="It is no drug's term." * (key == "feature")),
            self.charts.responses_by(key),
            self.by_context.effects_by(key),
            own(self.effects, found.effects, "Effects by context"),
            support_charts.support(found, key),
            own(self.others, found.others, "Near misses", short),
            *([own(self.classes, found.classes, "Drug classes that share it")] if key == "feature" else []),
            own(self.associations, found.associations, "Associations", "Each pair by itself, where it passes."),
        ]
        first = int(found.owners(found.terms.head(1), key).sum())
        return Chooser(key, found.names(key), first, blocks, _about(found.drugs) if key == "drug" else "")


def _about(drugs: pd.DataFrame) -> str:
    known = drugs.reindex(columns=["samples", "targets", "drug_class"], fill_value="").to_numpy()
    return each(
        " · ".join(filter(None, [f"{samples:,} samples", targets and f"targets: {targets}", drug_class]))
        for samples, targets, drug_class in known
    )
