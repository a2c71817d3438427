"""The figures of tumours' exposures, from `assign` or `extract`."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.report.catalogs.spectra import Spectrum
from cherdask.report.charts import BLUE, GREY, INK, ORANGE, SEQUENTIAL, Axis, Bars, Chart, Heat, Panel, Points
from cherdask.report.content import places
from cherdask.report.each import each
from cherdask.report.panels import (
    MOST_NAMES,
    WIDE,
    evenly,
    heat_panel,
    intervals_panel,
    intervals_where_any,
    largest,
    name_axis,
    room_for,
    rows_panel,
    shortened,
    thinned,
)

POSSIBLE = 0.1  # A signature that was not called is still shown from this probability.
_MOST_BARS = 300
_SHARE = Axis("Mutations (%)", (0, 100))
# Paul Tol's muted scheme, then some of his others, all made for colour blindness. Only one is a light blue.
_PALETTE = (
    *("#88ccee", "#cc6677", "#332288", "#ddcc77", "#117733", "#aa4499", "#44aa99", "#882255"),
    *("#999933", "#ee8866", "#0077bb", "#ffaabb", "#bbcc33", "#663333", "#cc3311", "#225555"),
)


def signature_titles(result: xr.Dataset) -> np.ndarray:
    """An extracted signature that is known goes by the reference's name too, as in "SBS96F (SBS1)" or "(SBS8-like)"."""
    names = result["signature"].values
    if "verdict" not in result:
        return names
    from cherdask.extraction.comparison import KNOWN  # slow to import, and `assign` does without
    from cherdask.extraction.summary import likeness_of

    likeness = likeness_of(result)
    return np.where((result["verdict"].values == KNOWN) & (likeness != names), names + " (" + likeness + ")", names)


def activities(result: xr.Dataset) -> pd.DataFrame:
    """Each tumour's called and possible signatures, the largest first."""
    exposure, probability = result["exposure"].values, result["probability"].values
    tumour, signature = shown = np.nonzero((exposure > 0) | (probability >= POSSIBLE))
    frame = pd.DataFrame(
        {
            "sample": result["sample"].values[tumour],
            "group": result["group"].values[tumour],
            "signature": result["signature"].values[signature],
            "title": signature_titles(result)[signature],
            "called": exposure[shown] > 0,
            "probability": probability[shown],
            "mutations": exposure[shown].round(1),
            "share": _shares(result)[shown].round(4),
            "low": result["low"].values[shown].round(),
            "high": result["high"].values[shown].round(),
        }
    )
    return frame.sort_values(["mutations", "probability"], ascending=False, kind="stable", ignore_index=True)


def composition(result: xr.Dataset) -> Chart:
    shares, names = _shares(result), result["sample"].values
    main, groups = shares.argmax(axis=1), result["group"].values.astype(str)
    order = np.lexsort((-shares.max(axis=1), -shares.sum(axis=0)[main], groups))
    order = order[evenly(len(order), _MOST_BARS)]
    across = name_axis(names[order], "tumours", down=False)
    if _grouped(result) and len(order) > MOST_NAMES:
        labels, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
        wide = sizes >= len(order) / 75  # The name of a narrower group would cover its neighbour's.
        at = (starts + sizes / 2 - 0.5)[wide]
        across = Axis("", across.limits, [shortened(label) for label in labels[wide]], at, upright=True)
    bars = _stacked(result, shares[order], names[order], width=1 if len(order) > MOST_NAMES else 0.8)
    width = min(WIDE, max(530, 40 * len(order)))
    least = 900 if across.at is not None and len(across.at) else 60 + 13 * len(across.names or ())
    panels = [Panel(bars, across, _SHARE, "Each tumour", "", width, 270 + room_for(across), least)]
    caption = "The share of each tumour's mutations that each signature caused. Tumours are sorted by their main one."
    if len(order) < len(names):
        caption += f" Shown are {len(order)} of the {len(names):,} tumours, taken at even steps."
    if _grouped(result) and len(set(groups)) <= MOST_NAMES:
        counted = result["counts"].values.any(axis=0)
        means = pd.DataFrame(shares[counted]).groupby(groups[counted]).mean()
        bars = _stacked(result, means.to_numpy(), means.index.to_numpy(), lying=True)
        panels.insert(0, panel := rows_panel(means.index.to_list(), bars, _SHARE, "The mean tumour of each group"))
        panel.width = WIDE
    return Chart("What caused the mutations", caption, panels)


def prevalence(result: xr.Dataset) -> Chart:
    exposure = pd.DataFrame(result["exposure"].values)
    exposure = exposure.iloc[:, np.sort(largest((exposure > 0).sum().to_numpy(), MOST_NAMES))]
    title = "Where each signature acts"
    if exposure.empty:
        return Chart(title, otherwise="No signature was called in any tumour.")
    groups = exposure.where(exposure > 0).groupby(result["group"].values)
    having, sizes, medians = groups.count().to_numpy(), groups.size(), groups.median().to_numpy()
    tips = [
        [f"{n:,} of {size:,} tumours" + f"; median {m:,.0f} mutations" * bool(n) for n, m in zip(*row, strict=True)]
        for size, *row in zip(sizes, having, medians, strict=True)
    ]
    percent = np.where(having > 0, 100 * having / sizes.to_numpy()[:, None], np.nan)
    names = sizes.index.to_numpy(), signature_titles(result)[exposure.columns]
    heat = Heat(percent, *names, (0, 100), SEQUENTIAL[1:], "Tumours (%)", np.array(tips, object))
    caption = "The share of each group's tumours in which a signature was called. A white cell means none."
    caption += f" Shown are the {MOST_NAMES} commonest." * (exposure.shape[1] == MOST_NAMES)
    return Chart(title, caption, [heat_panel(heat, "groups", "signatures")])


def quality(result: xr.Dataset) -> Chart:
    mutations, cosine = result["counts"].values.sum(axis=0), result["cosine"].values
    marks = []
    for explained, name, colour in [(True, "explained", BLUE), (False, "not explained", ORANGE)]:
        shown = thinned(np.log1p(mutations), np.where(result["explained"].values == explained, cosine, np.nan))
        tips = result["sample"].values[shown]
        marks.append(Points(mutations[shown], cosine[shown], colour, 2.8, 0.6, name, tips, link="tumour"))
    caption = (
        "The cosine of each tumour's counts with their reconstruction. Few mutations give a low cosine even with the "
        "right signatures, so a tumour is flagged only where the misfit is more than its counts' noise."
    )
    if sum(len(mark.x) for mark in marks) < np.count_nonzero(mutations):
        caption += " Where points crowd, only some are drawn."
    panel = Panel(marks, Axis("Mutations", log=True), Axis("Cosine"), width=WIDE, height=320)
    return Chart("How well the signatures explain each tumour", caption, [panel])


def tumour_spectrum(result: xr.Dataset) -> Chart:
    """For each tumour."""
    spectrum, counts = Spectrum(result["channel"].values.tolist()), result["counts"].values.T
    fitted = spectrum.ordered(result["exposure"].values @ result["profile"].values.T)
    columns = (result[name].values for name in ("group", "cosine", "explained", "unexplained", "ambiguous"))
    facts = each(_facts(total, *others) for total, *others in zip(counts.sum(axis=1), *columns, strict=True))
    dots = spectrum.dots(each(fitted), "reconstruction")
    panel = spectrum.panel(each(spectrum.ordered(counts)), "Mutations", "", facts, [dots])
    panel.height += 50
    caption = "Bars are the tumour's mutations, and dots what its called signatures add up to."
    return Chart("Spectrum and reconstruction", caption, [panel])


def tumour_exposures(result: xr.Dataset, rows: pd.DataFrame) -> Chart:
    """For each tumour, from its `activities`."""
    rows = rows.assign(
        owner=places(rows["sample"], result["sample"].values),
        name=rows["title"],
        value=rows["mutations"],
        tip=rows["probability"].map("probability {:.0%}".format),
        kind=np.where(rows["called"], "called", "possible"),
    )
    panel = intervals_panel(rows, result.sizes["sample"], {"called": BLUE, "possible": GREY}, Axis("Mutations"))
    caption = (
        "Each signature's mutations, with a 90% interval. An interval that reaches 0 means that the tumour can be "
        f"explained without it. A possible signature was not called, but has a probability of {POSSIBLE:.0%} or more."
    )
    return Chart("Exposures", caption, [intervals_where_any(panel)], "No signature was called in this tumour.")


def signature_profile(result: xr.Dataset) -> Chart:
    """For each signature."""
    spectrum = Spectrum(result["channel"].values.tolist())
    panel = spectrum.panel(each(100 * spectrum.ordered(result["profile"].values.T)), "Share (%)", "", "")
    panel.title = each(signature_titles(result))
    return Chart("Spectrum", "The signature, as it was fitted.", [panel])


def _grouped(result: xr.Dataset) -> bool:
    return len(set(result["group"].values)) > 1


def _shares(result: xr.Dataset) -> np.ndarray:
    return result["exposure"].values / np.maximum(result["counts"].values.sum(axis=0), 1e-9)[:, None]


def _stacked(result: xr.Dataset, shares: np.ndarray, tips: np.ndarray, **style: float) -> list[Bars]:
    """The signatures with the largest shares over the cohort have a colour each, the same in every panel."""
    coloured, titles = largest(_shares(result).sum(axis=0), len(_PALETTE)), signature_titles(result)
    parts = [(shares[:, n], _PALETTE[rank], titles[n]) for rank, n in enumerate(coloured)]
    parts.append((np.delete(shares, coloured, axis=1).sum(axis=1), "#cfd5dc", "other signatures"))
    parts.append((np.where(shares.any(axis=1), 1 - shares.sum(axis=1), 0), INK, "unexplained"))
    return [
        Bars(np.where(part > 1e-4, 100 * part, np.nan), colour, shortened(name), tips, **style)  # type: ignore[arg-type]
        for part, colour, name in parts
    ]


def _facts(total: float, group: str, cosine: float, explained: bool, unexplained: float, ambiguous: str) -> str:
    if not total:
        return "No mutations"
    facts = [group] * (group != "all") + [f"{total:,.0f} mutations", f"cosine {cosine:.3f}"]
    if not explained:
        left = f": {unexplained:,.0f} mutations are left over" if unexplained else ""
        facts.append(f"not explained by these signatures{left}")
    if ambiguous:
        facts.append(f"cannot be told apart here: {ambiguous}")
    return " · ".join(facts)
