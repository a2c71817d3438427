"""A result in sentences: what it says, and what to beware of."""

import numpy as np
import xarray as xr

from cherdask.channels.counts import is_whole
from cherdask.exposures.calls import UNEXPLAINED_SHARE
from cherdask.words import counted, listed

# The writing of a larger table would take longer than the fit, and gigabytes of memory.
MOST_PROBABILITIES = 20_000_000
# With fewer mutations, a call mostly repeats the prior.
_FEW_MUTATIONS = 20
_SHOWN = 6


def writes_probabilities(result: xr.Dataset) -> bool:
    cells = result.sizes["sample"] * result.sizes["channel"] * result.sizes["signature"]
    return cells <= MOST_PROBABILITIES or result.attrs["parameters"].get("all_probabilities", False)


def summary_of(result: xr.Dataset) -> list[str]:
    called, names = result["exposure"].to_numpy() > 0, result["signature"].to_numpy()
    carriers, fitted = called.sum(axis=0), np.isfinite(result["cosine"].to_numpy())
    commonest = [f"{names[k]} ({carriers[k]:,})" for k in np.argsort(-carriers, kind="stable") if carriers[k]]
    tumours = counted(int(fitted.sum()), "tumour")
    lines = [
        f"{len(commonest):,} of {counted(len(names), 'signature')} were called in {tumours}, "
        f"with a median of {np.median(called[fitted].sum(axis=1)):g} in each."
    ]
    lines += [f"By the tumours that have them: {listed(commonest, _SHOWN)}."] if commonest else []
    lines.append(
        f"The signatures explain {int(result['explained'].sum()):,} of the spectra. "
        f"The median cosine with the reconstruction is {np.median(result['cosine'].to_numpy()[fitted]):.3f}."
    )
    if doubts := np.count_nonzero(result["ambiguous"].to_numpy() != ""):
        lines.append(
            f"In {counted(int(doubts), 'tumour')} some signatures cannot be told apart; samples.csv names them."
        )
    return lines


def notes_on(result: xr.Dataset) -> list[str]:
    samples, counts = result["sample"].to_numpy(), result["counts"].to_numpy()
    empty = np.isnan(result["cosine"].to_numpy())
    kinds = {
        "have no mutations, and so no exposures": empty,
        f"have under {_FEW_MUTATIONS} mutations, so rely on their probabilities and not on the calls": (
            ~empty & (counts.sum(axis=0) < _FEW_MUTATIONS)
        ),
    }
    notes = [
        f"Some samples {what}. In all {which.sum():,}: {listed(samples[which], 3)}."
        for what, which in kinds.items()
        if which.any()
    ]
    if (flagged := ~empty & ~result["explained"].to_numpy()).any():
        notes.append(_not_explained(samples[flagged], result["unexplained"].to_numpy()[flagged] > 0))
    if not is_whole(counts):
        notes.append("Some counts are not whole. If they were rescaled, the probabilities and intervals do not hold.")
    if not writes_probabilities(result):
        notes.append("Each channel's probabilities would make a very large table. --all-probabilities writes it.")
    return notes


def _not_explained(samples: np.ndarray, left_over: np.ndarray) -> str:
    ways = {
        f"Over {UNEXPLAINED_SHARE:.0%} of the mutations fit no signature, and are left unassigned, in": left_over,
        "The fit is worse than noise allows, so do not rely on the exposures, in": ~left_over,
    }
    cases = " ".join(f"{how} {listed(samples[which], 3)}." for how, which in ways.items() if which.any())
    return (
        f"The signatures leave {counted(len(samples), 'sample')} not explained. {cases} "
        "The cause may be an artefact, or a missing signature."
    )
