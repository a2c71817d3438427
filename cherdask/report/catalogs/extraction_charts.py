"""The figures of extracted signatures."""

import numpy as np
import xarray as xr

from cherdask.errors import InputError
from cherdask.extraction.comparison import AMBIGUOUS, KNOWN, MIXTURE
from cherdask.extraction.summary import likeness_of, mixtures_of, nearest_of
from cherdask.report.catalogs.spectra import Spectrum
from cherdask.report.charts import BLUE, INK, ORANGE, SEQUENTIAL, YELLOW, Axis, Bars, Chart, Heat, Line, Mark
from cherdask.report.panels import heat_panel, rows_panel, segments, shortened
from cherdask.words import counted

_CLOSEST = 3


def signatures(result: xr.Dataset) -> Chart:
    spectrum, panels = Spectrum(result["channel"].values.tolist()), []
    likenesses = _likenesses(result) if "verdict" in result else []
    for number, name in enumerate(result["signature"].values):
        one = result.isel(signature=number)
        profile, low, high = (100 * spectrum.ordered(one[f"profile{end}"].values) for end in ("", "_low", "_high"))
        found = "held fixed" if one["fixed"] else f"found by {one['share'].item():.0%} of restarts"
        facts = [f"in {counted(one['tumours'].item(), 'tumour')}", found]
        over: list[Mark] = [Line(segments(spectrum.places, spectrum.places), segments(low, high), INK, thin=True)]
        if likenesses and not one["fixed"]:
            verdict, label, shape = likenesses[number]
            facts.insert(0, verdict)
            over.append(spectrum.dots(100 * spectrum.ordered(shape), label, YELLOW))
        title = name if one["stable"] else f"{name}, unstable"
        panels.append(spectrum.panel(profile, "Share (%)", title, " · ".join(facts), over))
    caption = "Whiskers are 90% intervals. Another seed or cohort may change an unstable signature, or lose it."
    caption += " Dots show the closest reference signature, or mixture of a few." * bool(likenesses)
    return Chart("Signatures", caption, panels, "No signature was found.")


def stability(result: xr.Dataset) -> Chart:
    names, shares, stable = result["signature"].values, 100 * result["share"].values, result["stable"].values
    kinds = [(stable, BLUE, "stable"), (~stable, ORANGE, "unstable")]
    bars = [Bars(np.where(which, shares, np.nan), colour, kind, names, lying=True) for which, colour, kind in kinds]
    caption = "Each restart saw a different part of the tumours."
    caption += " A signature that was held fixed has no bar." * bool(result["fixed"].any())
    return Chart("Stability", caption, [rows_panel(names, bars, Axis("Restarts that found it (%)", (0, 100)))])


def matches(result: xr.Dataset) -> Chart:
    if "verdict" not in result:
        raise InputError("This result lacks that analysis. Extract the signatures again with --compare.")
    cosine = result["reference_cosine"].values
    closest = np.unique(np.argsort(-cosine, axis=1, kind="stable")[:, :_CLOSEST])
    closest = closest[np.argsort(cosine[:, closest].argmax(axis=0), kind="stable")]
    names = result["signature"].values, result["reference"].values[closest]
    heat = Heat(cosine[:, closest], *names, (0.5, 1), SEQUENTIAL, "Cosine")
    caption = f"Each signature's {_CLOSEST} closest references. Flat signatures all resemble each other."
    return Chart("Reference matches", caption, [heat_panel(heat, "signatures", "references")])


def _likenesses(result: xr.Dataset) -> list[tuple[str, str, np.ndarray]]:
    """For each signature: its verdict in words, and the name and spectrum of what it is closest to."""
    references, found = result["reference_profile"], []
    names = nearest_of(result), likeness_of(result), mixtures_of(result), mixtures_of(result, "rival")
    for number, (nearest, likeness, mixture, rival) in enumerate(zip(*names, strict=True)):
        one = result.isel(signature=number)
        if one["verdict"].item() in (KNOWN, AMBIGUOUS):
            kind = f"known: {likeness}" if one["verdict"] == KNOWN else f"ambiguous: {rival}, or {nearest}"
            words = f"{kind} (cosine {one['reference_cosine'].max().item():.2f})"
            found.append((words, shortened(nearest), references.sel(reference=nearest).values))
        else:
            kind = "a mixture" if one["verdict"] == MIXTURE else "new; the closest mixture"
            words = f"{kind}: {mixture} (cosine {one['mixture_cosine'].item():.2f})"
            found.append((words, "closest mixture", references.values @ one["mixture"].values))
    return found
