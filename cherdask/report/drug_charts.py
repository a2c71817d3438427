"""The figures of one drug of a fit."""

from functools import cache

import numpy as np
import xarray as xr

from cherdask.cher.tables import binary_terms, shown_columns, split_choices, terms_table
from cherdask.report.charts import BLUE, GREY, INK, ORANGE, Axis, Boxes, Chart, Line, Mark, Panel, Points
from cherdask.report.panels import point_labels, response_label, rows_panel, shortened, spread

_TERMS = (
    "Each point is a sample, as measured. Any orange and grey are the sides of the term's split, or of the "
    "drug's commonest one; a term is called specific to a side only where the sides' effects differ. Short "
    "bars are medians. A sloping line is the effect adjusted for contexts, covariates and the drug's other "
    "terms, so it may differ from the raw trend. Effects are descriptive: the same samples chose the terms, "
    "so they lean away from zero."
)
_EVIDENCE = (
    "Each candidate's share of the resampled models, against its evidence on all samples, beyond what "
    "chance typically gives this drug (the axis is compressed). The bottom row holds its candidates from "
    "all {} permutations of the responses together. The cut is the least evidence of any drug's reported "
    "terms. A candidate beyond it still fails if another feature may well be the true one."
)
_SPLITS = " The bars show how often the models used each split. A common split alone is no finding."
_BITS = (-5, 0, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
_NULL_ROW = -0.14
_SHOWN_SPLITS = 6


def _compressed(bits: np.ndarray) -> np.ndarray:
    return np.arcsinh(bits / 5)


class DrugCharts:
    """Made once for all drugs. Panels share their columns of samples, so that a page holds each only once."""

    def __init__(self, fit: xr.Dataset) -> None:
        self.arrays = arrays = {str(name): values.to_numpy() for name, values in fit.variables.items()}
        self.table = terms_table(fit)
        self.rows = self.table[["feature", "layer", "context", "rests_on", "q_value"]].to_numpy()
        self.response_label = response_label(fit.attrs["high_means"])
        self.null_caption = _EVIDENCE.format(fit.attrs["parameters"]["permutations"])
        self.reported = np.isin(np.arange(fit.sizes["candidate"]), arrays["term_candidate"])
        self.evidence = _compressed(arrays["candidate_evidence"])
        self.shown = shown_columns(fit)
        self.values = list(np.ascontiguousarray(arrays["shown_values"].T))
        self.binary, self.split_choices = binary_terms(fit), split_choices(fit)
        self._response, self._jittered = cache(self._side_response), cache(self._jittered_values)

    def terms(self, drug: int) -> Chart:
        title = f"{self.arrays['drug'][drug]}: response against each term"
        terms = np.flatnonzero(self.arrays["term_drug"] == drug).tolist()
        if not terms:
            status = self.arrays["status"][drug]
            reason = "No term is reliable for this drug. That is lack of evidence, not evidence of no marker."
            return Chart(title, f"This drug was {status}." if status.startswith("skipped") else reason)
        return Chart(title, _TERMS, [self._term_panel(drug, term) for term in terms])

    def support(self, drug: int) -> Chart:
        title = f"{self.arrays['drug'][drug]}: candidates against the permutation null"
        if self.arrays["status"][drug].startswith("skipped"):
            return Chart(title, "No model was fitted.")
        splits = [self._split_panel(drug)] if len(self.arrays["split"]) else []
        return Chart(title, self.null_caption + _SPLITS * len(splits), [self._evidence_panel(drug), *splits])

    def _side_response(self, drug: int, split: int, side: int) -> np.ndarray:
        response = self.arrays["response"][:, drug]
        return np.where(self.arrays["inside"][split] == (side == 1), response, np.nan) if side else response

    def _jittered_values(self, shown: int, split: int) -> np.ndarray:
        values = self.values[shown]
        if split < 0:
            return values + 0.5 * spread(len(values))
        return values + 0.3 * spread(len(values)) + np.where(self.arrays["inside"][split], 0.2, -0.2)

    def _term_panel(self, drug: int, term: int) -> Panel:
        feature, layer, context, rests_on, q_value = self.rows[term]
        shown, split = self.shown[term], self._shown_split(drug, term)
        sides = [(0, "samples", BLUE)]
        if split >= 0:
            sides = [(2, self.arrays["split_rest"][split], GREY), (1, self.arrays["split"][split], ORANGE)]
        binary, values = self.binary[term], self.values[shown]
        x = self._jittered(shown, split) if binary else values
        marks: list[Mark] = []
        for side, name, colour in sides:
            y = self._response(drug, split, side)
            count = np.count_nonzero(~np.isnan(y + values))
            legend = f"{shortened(name)} ({count:,})" if side else f"{count:,} {name}"
            marks.append(Points(x, y, colour, 2.2, 0.45 if count > 150 else 0.75, legend))
        across = Axis(shortened(layer))
        if binary:
            across = Axis(across.label, (-0.5, 1.5), [(0, "non-carriers"), (1, "carriers")])
            marks += [_medians(values, self._response(drug, split, side), side) for side, _, _ in sides]
        else:
            effects = self.arrays["term_effect"][term]
            for side in [0] if context == "all" else [side for side in (2, 1) if not np.isnan(effects[side])]:
                marks.append(_slope(values, self._response(drug, split, side), effects[side], side))
        where = "no context shown to differ" if context == "all" else f"specific to {shortened(context)}"
        subtitle = f"q = {q_value:.2g} · " + (f"rests on {shortened(rests_on)}" if rests_on else where)
        return Panel(marks, across, Axis(self.response_label), shortened(feature), subtitle)

    def _shown_split(self, drug: int, term: int) -> int:
        """The term's own, or else the drug's commonest if that is commoner than none, or else -1."""
        split = self.arrays["term_split"][term]
        return int(split if split >= 0 else self.split_choices[drug].argmax() - 1)

    def _evidence_panel(self, drug: int) -> Panel:
        arrays = self.arrays
        mine = np.flatnonzero(arrays["candidate_drug"] == drug)
        x, y, reported = self.evidence[mine], arrays["candidate_frequency"][mine], self.reported[mine]
        features = arrays["candidate_feature"][mine]
        names = arrays["feature_name"][features]
        details = zip(names, arrays["layer"][features], arrays["candidate_q_value"][mine], strict=True)
        tips = np.array([f"{name} ({layer}), q = {q:.2g}" for name, layer, q in details], object)
        null = _compressed(arrays["null_evidence"][arrays["null_drug"] == drug])
        dots = [
            Points(null, _NULL_ROW + 0.1 * spread(len(null)), GREY, 2, 0.6, "permuted"),
            Points(x[~reported], y[~reported], BLUE, 3, 0.6, "not reliable", tips[~reported].tolist()),
            Points(x[reported], y[reported], ORANGE, 4, 1, "reported", tips[reported].tolist()),
        ]
        marks: list[Mark] = [points for points in dots if len(points.x)]
        cut = self.evidence[self.reported].min(initial=np.inf)
        if np.isfinite(cut):
            marks.append(Line(np.full(2, cut), (-0.24, 1.06), INK, dashed=True, name="cut"))
        seen = np.concatenate([x, null, [-0.9, 1.5, cut if np.isfinite(cut) else 0]])
        limits = round(seen.min() - 0.15, 2), round(seen.max() + 0.3, 2)
        places = _compressed(np.array(_BITS)).round(3)
        ticks = [(at, str(bits)) for at, bits in zip(places, _BITS, strict=True) if limits[0] < at < limits[1]]
        up = Axis("Frequency", (-0.24, 1.06), [(_NULL_ROW, "null"), (0, "0%"), (0.5, "50%"), (1, "100%")])
        panel = Panel(marks, Axis("Evidence (bits)", limits, ticks), up, "Candidates", width=480, height=240)
        marks += point_labels(panel, zip(x[reported], y[reported], names[reported], strict=True))
        return panel

    def _split_panel(self, drug: int) -> Panel:
        unsplit, used = np.split(self.split_choices[drug], [1])
        best = np.argsort(-used, kind="stable")[: min(_SHOWN_SPLITS, np.count_nonzero(used))]
        shares = 100 * np.append(unsplit, used[best])
        rows = np.arange(len(shares))
        bars = [
            Boxes(0 * rows[part], shares[part], rows[part] - 0.35, rows[part] + 0.35, colour)
            for part, colour in [(slice(1), GREY), (slice(1, None), ORANGE)]
        ]
        names = ["no split", *self.arrays["split"][best]]
        return rows_panel(names, bars, Axis("Resampled models (%)", (0, 100)), "Splits")


def _medians(values: np.ndarray, response: np.ndarray, side: int) -> Line:
    centre, reach = [(0, 0.3), (0.2, 0.17), (-0.2, 0.17)][side]
    x: list[float] = []
    y: list[float] = []
    for level in (0, 1):
        if len(group := np.sort(response[(values == level) & ~np.isnan(response)])):
            x += [level + centre - reach, level + centre + reach, np.nan]
            y += [(group[len(group) // 2] + group[~(len(group) // 2)]) / 2] * 3
    return Line(np.array(x), np.array(y), INK)


def _slope(values: np.ndarray, response: np.ndarray, effect: float, side: int) -> Line:
    """Through the means of the samples that have both."""
    known = ~np.isnan(values + response)
    x, colour = values[known].astype(float), "#8a3500" if side == 1 else INK
    if not len(x):
        return Line((), (), colour)
    ends = np.array([x.min(), x.max()])
    return Line(ends, response[known].mean() + effect * (ends - x.mean()), colour)
