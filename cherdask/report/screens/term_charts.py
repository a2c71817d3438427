"""The response against each term of a fit, for each drug or for each feature. `key` says which."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import xarray as xr

from cherdask.cher.wording import term_q
from cherdask.report.charts import BLUE, GREY, INK, Axis, Chart, Line, Mark, Panel, Points
from cherdask.report.content import places
from cherdask.report.each import each, members_of, repeated
from cherdask.report.panels import MOST_PANELS, shortened, spread
from cherdask.report.screens.findings import Findings
from cherdask.report.wording import context_name, response_label, sample_tips
from cherdask.runtime.graph import concatenate, spans

_APART, _JITTER = 0.2, 0.32  # of the two clouds of points at 0, and of the two at 1
_ENDS = 12  # of four bars, with a gap after each
_TERMS_AT_ONCE = 64


@dataclass(frozen=True)
class _Measured:
    """For each term, its samples with both values, and the ends of the segments that show its effect."""

    inside: np.ndarray
    outside: np.ndarray
    across: np.ndarray  # (term, end)
    up: np.ndarray


class TermCharts:
    """Made once, so that the drugs' and the features' charts share their arrays."""

    def __init__(self, found: Findings) -> None:
        self.found, fit, terms = found, found.fit, found.terms
        drugs, self.drug = np.unique(found.owners(terms, "drug"), return_inverse=True)
        self.responses, self.values = fit["response"].values.T[drugs], _as_modelled(fit)
        self.shown = places(terms["label"], fit["shown"].values)
        self.binary = (np.isin(self.values, (0, 1)) | np.isnan(self.values)).all(axis=1)[self.shown]
        contexts, self.context = np.unique(terms["context"].to_numpy(object), return_inverse=True)
        self.members = fit["member"].sel(context=contexts).values
        self.tips = sample_tips(fit)
        measured = concatenate(
            *map(self._measured, spans(range(len(terms)), _TERMS_AT_ONCE) if len(terms) else [range(0)])
        )
        self.marks = [*self._clouds(measured), Line(each(measured.across), each(measured.up), INK)]

    def responses_by(self, key: str) -> Chart:
        found, terms = self.found, self.found.terms
        kind, forms = self.binary.astype(int), terms.reindex(columns=["layer", "transform"], fill_value="").to_numpy()
        across = Axis(
            each(f"{shortened(layer)}, {form}".removesuffix(", ") for layer, form in forms),
            each([None, (-0.5, 1.5)], kind),
            each([None, ("non-carriers", "carriers")], kind),
        )
        facts = each(terms["direction"] + terms["q_value"].map(lambda q: f" · {term_q(q)}").astype(object))
        titles = each(terms["feature" if key == "drug" else "drug"].map(shortened))
        panel = Panel(self.marks, across, Axis(response_label(found.fit)), titles, facts, height=320)
        members = members_of(found.owners(terms, key), len(found.names(key)), MOST_PANELS)
        caption = (
            f"Each point is a sample, as measured, for up to {MOST_PANELS} terms. Short bars are medians. A sloping "
            "line is the effect after adjusting for contexts, covariates and the drug's other terms, so it may differ "
            "from the raw trend."
        )
        otherwise = ""
        if key == "drug":
            lacking = "No term is reliable for this drug. That is lack of evidence, not evidence of no marker."
            statuses = found.drugs["status"]
            otherwise = each(f"This drug was {one}." if one.startswith("skipped") else lacking for one in statuses)
        return Chart("Response against each term", caption, [repeated(panel, members)], otherwise)

    def _clouds(self, measured: _Measured) -> list[Mark]:
        """The samples outside the term's context, and those inside."""
        jitter, whole = _JITTER * spread(len(self.tips)), self.members.all(axis=1, keepdims=True)
        x, y = each(self.values, self.shown), each(self.responses, self.drug)
        contexts = zip(self.found.terms["context"], measured.inside, strict=True)
        others = each(f"others ({count:,})" for count in measured.outside)
        acting = each(f"{shortened(context_name(context))} ({count:,})" for context, count in contexts)
        clouds: list[Mark] = []
        for members, side, colour, name in [(~self.members, -1, GREY, others), (self.members, 1, BLUE, acting)]:
            parted = np.where(whole, 2 * jitter, jitter + side * _APART)
            shifts = np.concatenate([np.where(members, shift, np.nan) for shift in (0, parted)])
            shift = each(shifts, self.context + len(members) * self.binary)
            clouds.append(Points(x, y, colour, 2.4, 0.55, name, self.tips, shift))
        return clouds

    def _measured(self, span: range) -> _Measured:
        """A continuous feature gets its slope, through the means. A binary one gets its groups' medians."""
        x, y, members = self.values[self.shown[span]], self.responses[self.drug[span]], self.members[self.context[span]]
        known = ~np.isnan(x + y)
        inside = known & members
        across, up = np.full((2, len(span), _ENDS if self.binary.any() else 2), np.nan)
        acting, count = np.where(inside, x, np.nan), inside.sum(axis=1)
        across[:, 0], across[:, 1] = np.fmin.reduce(acting, axis=1), np.fmax.reduce(acting, axis=1)
        middle, level = ((np.where(inside, each, 0).sum(axis=1) / count)[:, None] for each in (x, y))
        up[:, :2] = level + self.found.terms["coefficient"].to_numpy()[span, None] * (across[:, :2] - middle)
        for row in np.flatnonzero(self.binary[span]):
            across[row], up[row] = _medians(np.where(known[row], x[row], np.nan), y[row], members[row])
        return _Measured(count, known.sum(axis=1) - count, across, up)


def _as_modelled(fit: xr.Dataset) -> np.ndarray:
    """(shown, sample). The effect of a skewed feature is per unit of its logarithm."""
    values = fit["shown_values"].values.T.copy()
    if "shift" in fit:
        shifts = fit["shift"].values[places(fit["shown"].values, fit["feature"].values)]
        logged = ~np.isnan(shifts)
        values[logged] = np.log2(values[logged] + shifts[logged, None])
    return values


def _medians(x: np.ndarray, y: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """(across and up, end) of a short bar for each cloud of points."""
    parted = [(inside, _APART, 0.55 * _JITTER), (~inside, -_APART, 0.55 * _JITTER)]
    bars = np.full((2, _ENDS // 3, 3), np.nan)
    clouds = product((0, 1), [(inside, 0, _JITTER)] if inside.all() else parted)
    for number, (level, (members, centre, reach)) in enumerate(clouds):
        if len(group := y[members & (x == level)]):
            bars[0, number, :2], bars[1, number, :2] = (
                (level + centre - reach, level + centre + reach),
                np.median(group),
            )
    return bars.reshape(2, _ENDS)
