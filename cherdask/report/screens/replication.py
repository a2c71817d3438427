"""The figures and the report of a replication."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.replication.tables import replication_tables
from cherdask.report.charts import BLUE, GREY, ORANGE, SKY, Axis, Bars, Chart, Line, Mark, Panel, Points
from cherdask.report.content import Column, Report, Section, table
from cherdask.report.panels import rows_panel, thinned
from cherdask.report.screens.columns import ACTS_IN, LAYER
from cherdask.report.screens.methods import replication_methods
from cherdask.report.wording import context_name, with_titles
from cherdask.schema.replication import CONTRADICTED, NOT_REPLICATED, REPLICATED, SAME_DIRECTION, STATUSES

_MOST_DRUGS = 20
_STATUSES = {REPLICATED: BLUE, SAME_DIRECTION: SKY, NOT_REPLICATED: GREY, CONTRADICTED: ORANGE}
_COLUMNS = [
    Column("drug", "Drug", "strong"),
    Column("other_drug", "Drug there", "hidden"),
    Column("feature", "Feature", "strong"),
    LAYER,
    ACTS_IN,
    Column("effect", "Effect", "number"),
    Column("other_effect", "Effect there", "number"),
    Column("other_low", "95% interval", "rough", to="other_high"),
    Column("samples", "Samples there", "hidden"),
    Column("p_value", "p", "rough"),
    Column("status", "Status", filter=True),
    Column("unshared_status", "Without shared samples", filter=True),
    Column("notes", "Notes", "list"),
]
_SHARED = (
    " Samples that both screens hold repeat the measurement, but are no new evidence that a term holds for others."
)


def replication_rows(result: xr.Dataset) -> pd.DataFrame:
    rows = with_titles(replication_tables(result)["replication.csv"])
    notes = [_notes(*row) for row in rows[["drug", "other_drug", "tested_in", "note"]].fillna("").to_numpy()]
    return rows.assign(acts_in=rows["context"].map(context_name), notes=notes).sort_values("p_value", kind="stable")


def replication_report(result: xr.Dataset) -> Report:
    rows = replication_rows(result)
    caption = (
        "Each term of the fit, tested in the other screen, with the clearest first. p is one-sided, in the fit's "
        "direction."
    )
    shared = bool(result.attrs["shared_samples"])
    columns = [column for column in _COLUMNS if shared or column.name != "unshared_status"]
    terms = table("terms", "Terms", caption + _SHARED * shared, rows, columns, "The fit has no terms.")
    where = " in new samples" * shared
    tiles = [(f"{np.count_nonzero(rows['unshared_status'] == status):,}", status + where) for status in STATUSES]
    sections = [Section("Replication", [agreement(rows), terms])]
    return Report("Replication in another screen", tiles, sections, replication_methods(result))


def agreement(rows: pd.DataFrame) -> Chart:
    title, tested = "The terms in the other screen", rows[rows["status"].isin(_STATUSES)]
    if tested.empty:
        return Chart(title, otherwise="No term could be tested in the other screen.")
    counts = pd.crosstab(tested["drug"], tested["status"]).reindex(columns=list(_STATUSES), fill_value=0)
    counts = counts.loc[counts.sum(axis=1).nlargest(_MOST_DRUGS).index]
    drugs = counts.index.to_numpy()
    bars = [Bars(counts[name].to_numpy(float), colour, name, drugs, lying=True) for name, colour in _STATUSES.items()]
    caption = (
        "Each point is a term. In the upper right and lower left, the two screens agree on its direction. Each effect "
        f"is in its own screen's units, so their sizes need not match. The bars are for the {len(drugs)} drugs with "
        "most terms."
    )
    panels = [_effects(tested, "other_effect", "status"), rows_panel(drugs, bars, Axis("Terms tested"), "By drug")]
    if tested["shared_samples"].any():
        caption += _SHARED
        for panel in panels:
            panel.subtitle = "with the samples that the fit had too"
        if tested["unshared_status"].isin(_STATUSES).any():
            panels.insert(0, replace(_effects(tested, "unshared_effect", "unshared_status"), subtitle="in new samples"))
    return Chart(title, caption, panels)


def _effects(tested: pd.DataFrame, effect: str, status: str) -> Panel:
    x, y = tested["effect"].to_numpy(float), tested[effect].to_numpy(float)
    tips = (tested["drug"] + ": " + tested["title"]).to_numpy()
    across, up = (np.array([np.nanmin(each, initial=0), np.nanmax(each, initial=0)]) for each in (x, y))
    marks: list[Mark] = [Line(across, (0, 0), GREY, dashed=True), Line((0, 0), up, GREY, dashed=True)]
    for name, colour in _STATUSES.items():
        at = thinned(x, np.where(tested[status] == name, y, np.nan))
        marks.append(Points(x[at], y[at], colour, 3.5, 0.8, name, tips[at]))
    return Panel(marks, Axis("Effect in the fit"), Axis("Effect in the other screen"), "Effects", "", 530, 420)


def _notes(drug: str, other_drug: str, tested_in: str, note: str) -> str:
    notes = [f"there called {other_drug}"] * (other_drug.casefold() not in ("", drug.casefold()))
    notes += [f"tested in {context_name(tested_in)}"] * (tested_in not in ("", "all"))
    return "; ".join(filter(None, [*notes, note]))
