"""A result in sentences: what it says, and what to beware of."""

import numpy as np
import xarray as xr

from cherdask.extraction.comparison import KNOWN, MIXTURE, MOST_PARTS, NEW
from cherdask.words import counted, listed

# In simulations, cohorts of this size and depth still gave some blends of signatures that occur together.
_SMALL_COHORT, _FEW_MUTATIONS = 100, 500
_FEW_CARRIERS = 5
_EASY_IMITATION = 0.1
_SHOWN = 30


def mixtures_of(result: xr.Dataset) -> list[str]:
    """Each signature's closest mixture, as '60% SBS2 + 40% SBS13'."""
    return [" + ".join(_parts(row, result["reference"].to_numpy())) for row in result["mixture"].to_numpy()]


def halves_of(result: xr.Dataset) -> list[str]:
    """The split reference signatures that each signature is part of, as '55% of SBS3'."""
    return ["; ".join(_parts(row, "of " + result["reference"].to_numpy())) for row in result["split"].to_numpy()]


def nearest_of(result: xr.Dataset) -> np.ndarray:
    return result["reference"].to_numpy()[result["reference_cosine"].to_numpy().argmax(axis=1)]


def summary_of(result: xr.Dataset) -> list[str]:
    sought, filled = result.isel(signature=~result["fixed"].to_numpy()), np.isfinite(result["cosine"].to_numpy())
    found, held = sought.sizes["signature"], int(result["fixed"].sum())
    lines = [
        f"{int(result['restarts'])} restarts on {counted(filled.sum(), 'tumour')} gave {counted(found, 'signature')}"
        + f" besides the {held:,} held fixed" * bool(held)
        + f", {int(sought['stable'].sum()):,} of them stable" * bool(found)
        + "."
    ]
    lines += _verdicts(sought) + _splits(result) if "verdict" in result else []
    lines.append(
        f"The signatures explain {int(result['explained'].sum()):,} of the spectra. "
        f"The median cosine with the reconstruction is {np.median(result['cosine'].to_numpy()[filled]):.3f}."
    )
    return lines


def notes_on(result: xr.Dataset) -> list[str]:
    sought = result.isel(signature=~result["fixed"].to_numpy())
    kinds = [
        (~sought["stable"], "Unstable, so another seed or cohort may change or lose them"),
        (sought["share"] < 0.5, "Kept though most restarts do not find them, so the data do not support them"),
        (sought["tumours"] < _FEW_CARRIERS, f"In under {_FEW_CARRIERS} tumours, so check those for artefacts"),
    ]
    if "verdict" in result:
        easy = (sought["verdict"] == MIXTURE) & (sought["mixture_chance"] > _EASY_IMITATION)
        kinds.append((easy, "Mixtures that fit no better than imitations of distinct reference signatures often do"))
    names = sought["signature"].to_numpy()
    notes = [f"{what}: {listed(names[which.to_numpy()], _SHOWN)}." for which, what in kinds if which.any()]
    if doubtful := int(result["doubtful"]):
        notes.append(
            f"Left out, though a quarter of the restarts or more found them: {counted(doubtful, 'candidate')}."
        )
    totals = result["counts"].to_numpy().sum(axis=0)
    if len(names) and (np.count_nonzero(totals) < _SMALL_COHORT or np.median(totals) < _FEW_MUTATIONS):
        notes.append(
            "With few tumours or few mutations, processes that act together can come out as one signature. "
            "--compare names such mixtures, and `assign` looks for known signatures one by one."
        )
    return notes


def _verdicts(sought: xr.Dataset) -> list[str]:
    names, verdicts = sought["signature"].to_numpy(), sought["verdict"].to_numpy()
    unstable = np.where(sought["stable"], "", ", unstable")
    cosines = zip(sought["mixture_cosine"].to_numpy(), sought["mixture_needed"].to_numpy(), strict=True)
    kinds: dict[str, tuple[str, list[str] | np.ndarray]] = {
        KNOWN: ("Known", nearest_of(sought)),
        MIXTURE: ("Mixtures", mixtures_of(sought)),
        NEW: (
            f"New, as the best mixture of up to {MOST_PARTS} reference signatures falls short of a match",
            [f"cosine {cosine:.3f}, where {needed:.3f} is needed" for cosine, needed in cosines],
        ),
    }
    lines = []
    for verdict, (title, details) in kinds.items():
        if entries := [f"{names[k]} ({details[k]}{unstable[k]})" for k in np.flatnonzero(verdicts == verdict)]:
            lines.append(f"{title}: {listed(entries, _SHOWN)}.")
    return lines


def _splits(result: xr.Dataset) -> list[str]:
    entries = [
        f"{name} ({' + '.join(_parts(column, result['signature'].to_numpy()))})"
        for name, column in zip(result["reference"].to_numpy(), result["split"].to_numpy().T, strict=True)
        if column.any()
    ]
    return [f"Not found whole, but a mixture of two that were: {listed(entries, _SHOWN)}."] if entries else []


def _parts(weights: np.ndarray, names: np.ndarray) -> list[str]:
    return [f"{weights[k]:.0%} {names[k]}" for k in np.argsort(-weights, kind="stable") if weights[k] > 0]
