"""The response against each term of a fit, for each drug or for each feature. `key` says which."""

import numpy as np
import xarray as xr

from cherdask.cher.wording import term_q
from cherdask.report.charts import BLUE, GREY, INK, Axis, Chart, Line, Mark, Numbers, Panel, Points
from cherdask.report.content import places
from cherdask.report.each import each, members_of, repeated
from cherdask.report.panels import MOST_PANELS, shortened, spread
from cherdask.report.screens.findings import Findings
from cherdask.report.wording import context_name, response_label

_APART, _JITTER = 0.2, 0.32  # of the two clouds of points at 0, and of the two at 1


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
        samples, strata = fit["sample"].values, fit["stratum"].values
        self.tips = np.where(strata == "all", samples, samples + " (" + strata + ")")
        self.marks = [*self._clouds(), self._trends()]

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

    def _clouds(self) -> list[Mark]:
        """The samples outside the term's context, and those inside."""
        jitter, whole = _JITTER * spread(len(self.tips)), self.members.all(axis=1, keepdims=True)
        x, y = each(self.values, self.shown), each(self.responses, self.drug)
        known = ~np.isnan(self.values[self.shown] + self.responses[self.drug])
        inside = (known & self.members[self.context]).sum(axis=1)
        contexts = zip(self.found.terms["context"], inside, strict=True)
        others = each(f"others ({count:,})" for count in known.sum(axis=1) - inside)
        acting = each(f"{shortened(context_name(context))} ({count:,})" for context, count in contexts)
        clouds: list[Mark] = []
        for members, side, colour, name in [(~self.members, -1, GREY, others), (self.members, 1, BLUE, acting)]:
            parted = np.where(whole, 2 * jitter, jitter + side * _APART)
            shifts = np.concatenate([np.where(members, shift, np.nan) for shift in (0, parted)])
            shift = each(shifts, self.context + len(members) * self.binary)
            clouds.append(Points(x, y, colour, 2.4, 0.55, name, self.tips, shift))
        return clouds

    def _trends(self) -> Line:
        lines: list[tuple[Numbers, Numbers]] = []
        for term, effect in enumerate(self.found.terms["coefficient"]):
            x, y, inside = (
                self.values[self.shown[term]],
                self.responses[self.drug[term]],
                self.members[self.context[term]],
            )
            known = ~np.isnan(x + y)
            if self.binary[term]:
                lines.append(_medians(x[known], y[known], inside[known], parted=not inside.all()))
            else:
                lines.append(_slope(x[known & inside], y[known & inside], effect))
        return Line(each(x for x, _ in lines), each(y for _, y in lines), INK)


def _as_modelled(fit: xr.Dataset) -> np.ndarray:
    """(shown, sample). The effect of a skewed feature is per unit of its logarithm."""
    values = fit["shown_values"].values.T.copy()
    if "shift" in fit:
        shifts = fit["shift"].values[places(fit["shown"].values, fit["feature"].values)]
        logged = ~np.isnan(shifts)
        values[logged] = np.log2(values[logged] + shifts[logged, None])
    return values


def _medians(x: np.ndarray, y: np.ndarray, inside: np.ndarray, *, parted: bool) -> tuple[list[float], list[float]]:
    across: list[float] = []
    up: list[float] = []
    clouds = (
        [(inside, _APART, 0.55 * _JITTER), (~inside, -_APART, 0.55 * _JITTER)] if parted else [(inside, 0, _JITTER)]
    )
    for level in (0, 1):
        for members, centre, reach in clouds:
            if len(group := y[members & (x == level)]):
                across += [level + centre - reach, level + centre + reach, np.nan]
                up += [np.median(group)] * 3
    return across, up


def _slope(x: np.ndarray, y: np.ndarray, effect: float) -> tuple[np.ndarray, np.ndarray]:
    """Through the means."""
    ends = np.array([x.min(), x.max()], float)
    return ends, y.mean() + effect * (ends - x.mean())
