"""Values that are limits or codes rather than measurements: what is done with them, and how many there are."""

from collections.abc import Iterable

import numpy as np

from cherdask.io.screens.layout import Input
from cherdask.io.screens.matrix import Matrix
from cherdask.io.tables.codes import missing_codes
from cherdask.words import counted, listed

_TREATMENTS = {
    "bound": "took at their bound {} such as >8",
    "infinite": "replaced {}, being infinite, by the nearest finite one of the same {noun}, if there is any",
    "extrapolated": "kept {} above the top dose, which a fitted curve has extrapolated",
    "piled_high": "kept {} piled up at a drug's highest response, which may be the limit of the assay",
    "piled_low": "kept {} piled up at a drug's lowest response, which may be the limit of the assay",
}
_SMALLEST_PILE = 3
_SMALLEST_SHARE = 0.05


def noted_codes(source: Input, blocks: Iterable[np.ndarray]) -> list[float]:
    """Those that stand for a missing value among the source's values."""
    if codes := missing_codes(blocks, source.table.name):
        source.note(f"took {listed(f'{code:.7g}' for code in codes)} for missing, being far below all else", warn=True)
    return codes


def count_piles(matrix: Matrix) -> None:
    values = matrix.block(slice(None))
    highest, lowest = np.fmax.reduce(values), np.fmin.reduce(values)
    least = np.maximum(_SMALLEST_PILE, _SMALLEST_SHARE * (~np.isnan(values)).sum(axis=0))
    for kind, extreme in (("piled_high", highest), ("piled_low", np.where(lowest < highest, lowest, np.nan))):
        counts = (values == extreme).sum(axis=0)
        # A screen's drugs often share a top dose, so one drug's pile shows what the others' few values are.
        matrix.count(kind, counts * np.isin(extreme, extreme[counts >= least]))


def note_censoring(source: Input, matrix: Matrix) -> None:
    noun = source.variables.noun
    for kind, counts in matrix.censored.items():
        treatment = _TREATMENTS[kind].format(counted(sum(counts.values()), "value"), noun=noun)
        most_first = sorted(counts, key=lambda name: (-counts[name], name))
        each = listed([f"{name} ({counts[name]:,})" for name in most_first], 30 if noun == "drug" else 5)
        source.note(f"{treatment}, in {counted(len(counts), noun)}: {each}", warn=True)
