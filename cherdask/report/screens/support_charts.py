"""For each drug, or each feature, of a fit: how well its terms are supported, and where they act."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cherdask.cher.wording import term_q
from cherdask.report.charts import BLUE, GREY, INK, ORANGE, Axis, Chart, Line, Mark, Panel, Points
from cherdask.report.content import places
from cherdask.report.each import each, members_of, only_where, repeated
from cherdask.report.panels import MOST_PANELS, intervals_panel, intervals_where_any, shortened, spread
from cherdask.report.screens.findings import OFTEN, PAIR, Findings
from cherdask.report.wording import context_name, feature_title, level_name

_BITS = np.array([-10, 0, 3, 10, 30, 100, 300, 1000])
_NULL_ROW, _MOST_POINTS, _SHOWN_SPLITS = -14, 200, 6
_CONTEXT_KINDS = {"overall": INK, "term's contexts": BLUE, "others": GREY}
_FREQUENCY = Axis("Frequency (%)", (-2, 104))


def support(found: Findings, key: str) -> Chart:
    rows = pd.concat([found.terms.assign(kind="term"), found.others.assign(kind="not a term")], ignore_index=True)
    rows = rows.assign(
        owner=found.owners(rows, key), name=rows["feature" if key == "drug" else "drug"], value=100 * rows["frequency"]
    ).sort_values("value", ascending=False, kind="stable")
    panel = intervals_panel(rows, len(found.names(key)), {"term": ORANGE, "not a term": BLUE}, _FREQUENCY)
    caption = "Frequency is the share of resampled models that chose a feature."
    if key != "drug":
        return Chart("What the models chose", caption, [intervals_where_any(panel)])
    panel.title, panel.width = "Features", 380
    caption += (
        " Evidence comes from one fit on all samples, on a compressed axis; the bottom row is what any runs on "
        "permuted responses gave. A split that the models often used is no finding by itself."
    )
    panels = [intervals_where_any(panel), _evidence(found), intervals_where_any(_splits(found))]
    return Chart("What the models chose", caption, panels, "No model was fitted, or none chose a feature.")


class EffectCharts:
    """A panel for each pair of drug and feature, with a row for each context. Made once, like `TermCharts`."""

    def __init__(self, found: Findings) -> None:
        self.found, self.pairs = found, found.terms.drop_duplicates(PAIR)
        self.panel = self._panel(found.effects) if (found.effects["context"] != "all").any() else None

    def effects_by(self, key: str) -> Chart:
        title, found = "Effect in each context", self.found
        if self.panel is None:
            return Chart(title)
        titles = each(self.pairs["title" if key == "drug" else "drug"].map(shortened))
        members = members_of(found.owners(self.pairs, key), len(found.names(key)), MOST_PANELS)
        caption = (
            f"For up to {MOST_PANELS} terms, the change in response per unit of the feature, with a descriptive 95% "
            "interval. In brackets are the carriers, or for a continuous feature the samples. "
            "A wide interval across 0 does not rule out an effect."
        )
        return Chart(title, caption, [repeated(replace(self.panel, title=titles, width=350), members)])

    def _panel(self, rows: pd.DataFrame) -> Panel:
        overall, inside, outside = _CONTEXT_KINDS
        counts = rows["carriers"].fillna(rows["samples"]).astype(str)
        names = {label: shortened(level_name(label), 20) for label in rows["context"].unique()}
        rows = rows.assign(
            owner=pd.MultiIndex.from_frame(self.pairs[PAIR]).get_indexer(pd.MultiIndex.from_frame(rows[PAIR])),
            name=rows["context"].map(names) + " (" + counts + ")",
            value=rows["effect"],
            kind=np.select([rows["context"] == "all", _acting(self.found)], [overall, inside], outside),
        )
        return intervals_panel(rows, len(self.pairs), _CONTEXT_KINDS, Axis("Effect"))


def _acting(found: Findings) -> np.ndarray:
    """Whether each row of effects lies within the context of one of its pair's terms."""
    contexts, member = found.fit["context"].values, found.fit["member"].values.astype(np.float32)
    within = member @ (1 - member).T == 0
    both = found.effects.reset_index(names="row").merge(found.terms[[*PAIR, "context"]], on=PAIR)
    inside = within[places(both["context_x"], contexts), places(both["context_y"], contexts)]
    return found.effects.index.isin(both["row"][inside])


def _compressed(bits: np.ndarray) -> np.ndarray:
    return np.arcsinh(bits / 5).round(3)


def _evidence(found: Findings) -> Panel:
    fit, drugs = found.fit, found.names("drug")
    candidates, nulls = (
        members_of(places(fit[f"{name}_drug"].values, drugs), len(drugs), _MOST_POINTS)
        for name in ("candidate", "null")
    )
    bits, reported = fit["candidate_evidence"].values, fit["candidate_reported"].values
    facts = zip(fit["candidate_feature"].values, bits, fit["candidate_q_value"].values, strict=True)
    tips = each((f"{feature_title(label)}: {size:.0f} bits, {term_q(q)}" for label, size, q in facts), candidates)
    y, null = each(100 * fit["candidate_frequency"].values, candidates), fit["null_evidence"].values
    null_row = each((_NULL_ROW + 10 * spread(len(null))).round(1), nulls)
    marks: list[Mark] = [
        Line((0, 0), (-24, 106), GREY, dashed=True),
        Points(each(_compressed(null), nulls), null_row, GREY, 2, 0.6, "permuted"),
    ]
    for which, colour, name in [(~reported, BLUE, "not a term"), (reported, ORANGE, "term")]:
        marks.append(
            Points(each(np.where(which, _compressed(bits), np.nan), candidates), y, colour, 3.5, 0.8, name, tips)
        )
    across = Axis("Evidence (bits)", None, _BITS.astype(str), _compressed(_BITS))
    up = Axis("Frequency", (-24, 106), ["null", "0%", "50%", "100%"], [_NULL_ROW, 0, 50, 100])
    return only_where(np.fromiter(map(len, candidates), bool), Panel(marks, across, up, "Candidates", height=290))


def _splits(found: Findings) -> Panel:
    shares = found.fit["split_frequency"].values
    drug, split = np.nonzero(shares >= OFTEN)
    names = np.array([context_name(label) for label in found.fit["split"].values], object)
    rows = pd.DataFrame({"owner": drug, "name": names[split], "value": 100 * shares[drug, split], "kind": ""})
    rows = rows.sort_values("value", ascending=False, kind="stable").groupby("owner").head(_SHOWN_SPLITS)
    panel = intervals_panel(rows, len(shares), {"": INK}, _FREQUENCY)
    panel.title, panel.width = "Splits", 320
    return panel
