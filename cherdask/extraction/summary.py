"""A result in sentences: what it says, and what to beware of."""

import numpy as np
import xarray as xr

from cherdask.extraction.comparison import AMBIGUOUS, KNOWN, MIXTURE, MOST_PARTS, NEW
from cherdask.extraction.overlap import unit_rows
from cherdask.words import counted, listed

# In simulations, cohorts of this size and depth still gave some blends of signatures that occur together.
_SMALL_COHORT, _FEW_MUTATIONS = 100, 500
_FEW_CARRIERS = 5
_EASY_IMITATION = 0.1
# Of the channels, in effect. COSMIC's SBS3, 5, 8, 39 and 40 are spread over 0.4 or more; SBS18 and 26 over 0.2.
_FLAT = 1 / 3
_SHOWN = 30


def mixtures_of(result: xr.Dataset, weights: str = "mixture") -> list[str]:
    """Each signature's closest mixture, or its rival, as '60% SBS2 + 40% SBS13'."""
    return [" + ".join(_parts(row, result["reference"].to_numpy())) for row in result[weights].to_numpy()]


def halves_of(result: xr.Dataset) -> list[str]:
    """The split reference signatures that each signature is part of, as '55% of SBS3'."""
    return ["; ".join(_parts(row, "of " + result["reference"].to_numpy())) for row in result["split"].to_numpy()]


def nearest_of(result: xr.Dataset) -> np.ndarray:
    return result["reference"].to_numpy()[result["reference_cosine"].to_numpy().argmax(axis=1)]


def is_flat(result: xr.Dataset) -> np.ndarray:
    """A flat signature has no peaks to know it by, so it takes in the mutations of other flat processes."""
    return 1 / (result["profile"].to_numpy() ** 2).sum(axis=0) > _FLAT * result.sizes["channel"]


def likeness_of(result: xr.Dataset) -> np.ndarray:
    """The name under which a known signature's exposures may be shown."""
    nearest = nearest_of(result)
    return np.where(is_flat(result) & ~result["fixed"].to_numpy(), nearest + "-like", nearest)


def summary_of(result: xr.Dataset) -> list[str]:
    sought, filled = result.isel(signature=~result["fixed"].to_numpy()), np.isfinite(result["cosine"].to_numpy())
    found, held = sought.sizes["signature"], int(result["fixed"].sum())
    lines = [
        f"{int(result['restarts'])} restarts on {counted(filled.sum(), 'tumour')} gave {counted(found, 'signature')}"
        + f" besides the {held:,} held fixed" * bool(held)
        + f", {int(sought['stable'].sum()):,} of them stable" * bool(found)
        + "."
    ]
    lines += _verdicts(sought) + _splits(result) + _blends(sought) if "verdict" in result else []
    lines.append(
        f"The signatures explain {int(result['explained'].sum()):,} of the spectra. "
        f"The median cosine with the reconstruction is {np.median(result['cosine'].to_numpy()[filled]):.3f}."
    )
    return lines


def notes_on(result: xr.Dataset, doubtful: np.ndarray) -> list[str]:
    """`doubtful` holds the profiles of the candidates that were left out."""
    sought = result.isel(signature=~result["fixed"].to_numpy())
    kinds = [
        (~sought["stable"], "Unstable, so another seed or cohort may change or lose them"),
        (sought["share"] < 0.5, "Kept though most restarts do not find them, so the data do not support them"),
        (sought["tumours"] < _FEW_CARRIERS, f"In under {_FEW_CARRIERS} tumours, so check those for artefacts"),
    ]
    if "verdict" in result:
        chance = "Mixtures that may fit by chance, so these may be new signatures and not have the parts named"
        kinds.append((_may_be_chance(sought), chance))
    names = sought["signature"].to_numpy()
    notes = [f"{what}: {listed(names[which.to_numpy()], _SHOWN)}." for which, what in kinds if which.any()]
    if len(doubtful):
        notes.append(
            "Candidates left out, though a quarter of the restarts or more found them: "
            f"{listed(_described(doubtful, result), _SHOWN)}."
        )
    totals = result["counts"].to_numpy().sum(axis=0)
    if len(names) and (np.count_nonzero(totals) < _SMALL_COHORT or np.median(totals) < _FEW_MUTATIONS):
        notes.append(
            "With few tumours or few mutations, processes that act together can come out as one signature. "
            "--compare names such mixtures, and `assign` looks for known signatures one by one."
        )
    return notes


def _may_be_chance(sought: xr.Dataset) -> xr.DataArray:
    return (sought["verdict"] == MIXTURE) & (sought["mixture_chance"] > _EASY_IMITATION)


def _described(profiles: np.ndarray, result: xr.Dataset) -> list[str]:
    """Each by its highest channel, and the nearest of the reference signatures, or else of the result's own."""
    others = result["reference_profile" if "verdict" in result else "profile"].to_pandas()
    cosines = unit_rows(profiles) @ unit_rows(others.to_numpy().T).T
    return [
        f"one nearest to {others.columns[row.argmax()]} (cosine {row.max():.2f}, peak at {others.index[peak]})"
        for row, peak in zip(cosines, profiles.argmax(axis=1), strict=True)
    ]


def _blends(sought: xr.Dataset) -> list[str]:
    verdicts = sought["verdict"].to_numpy()
    which = np.isin(verdicts, [AMBIGUOUS, MIXTURE]) | (is_flat(sought) & (verdicts == KNOWN))
    line = (
        f"Flat or blended: {listed(sought['signature'].to_numpy()[which], _SHOWN)}. Exposures to these can hold "
        "several processes, so they do not show that a tumour has a reference signature named here. "
        "The assign command tests that, tumour by tumour."
    )
    return [line] if which.any() else []


def _verdicts(sought: xr.Dataset) -> list[str]:
    names, verdicts = sought["signature"].to_numpy(), sought["verdict"].to_numpy()
    doubts = np.where(_may_be_chance(sought), ", perhaps by chance", ""), np.where(sought["stable"], "", ", unstable")
    marks, rivals = np.char.add(*doubts), zip(nearest_of(sought), mixtures_of(sought, "rival"), strict=True)
    cosines = zip(sought["mixture_cosine"].to_numpy(), sought["mixture_needed"].to_numpy(), strict=True)
    kinds: dict[str, tuple[str, list[str] | np.ndarray]] = {
        KNOWN: ("Known", likeness_of(sought)),
        AMBIGUOUS: ("Ambiguous", [f"{nearest} cannot be told from {rival}" for nearest, rival in rivals]),
        MIXTURE: ("Mixtures", mixtures_of(sought)),
        NEW: (
            f"New, as the best mixture of up to {MOST_PARTS} reference signatures falls short of a match",
            [f"cosine {cosine:.3f}, where {needed:.3f} is needed" for cosine, needed in cosines],
        ),
    }
    lines = []
    for verdict, (title, details) in kinds.items():
        if entries := [f"{names[k]} ({details[k]}{marks[k]})" for k in np.flatnonzero(verdicts == verdict)]:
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
