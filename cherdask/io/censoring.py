"""Responses that are limits rather than measurements: what is done with them, and how many there are."""

import numpy as np

from cherdask.io.layout import Input
from cherdask.io.matrix import Matrix
from cherdask.io.record import counted, examples

_TREATMENTS = {
    "bound": "took at their bound {} such as >8",
    "infinite": "replaced {}, being infinite, by the nearest finite one of the same {noun}, if there is any",
    "extrapolated": "kept {} above the top dose, which a fitted curve has extrapolated",
    "piled": "kept {} piled up at a {noun}'s highest or lowest response, as at a top dose",
}
_SMALLEST_PILE = 3
_SMALLEST_SHARE = 0.05


def count_piles(matrix: Matrix) -> None:
    values = matrix.values[np.ix_(matrix.rows, matrix.columns)]
    highest, lowest = np.fmax.reduce(values), np.fmin.reduce(values)
    least = np.maximum(_SMALLEST_PILE, _SMALLEST_SHARE * (~np.isnan(values)).sum(axis=0))
    top, bottom = (values == highest).sum(axis=0), (values == lowest).sum(axis=0) * (lowest < highest)
    matrix.count("piled", top * (top >= least) + bottom * (bottom >= least))


def note_censoring(source: Input, matrix: Matrix) -> None:
    noun = source.variables.noun
    for kind, counts in matrix.censored.items():
        treatment = _TREATMENTS[kind].format(counted(sum(counts.values()), "value"), noun=noun)
        each = examples(
            (f"{name} ({count:,})" for name, count in counts.items()), 30 if noun == "drug" else 5
        )
        source.note(f"{treatment}, in {counted(len(counts), noun)}: {each}", warn=True)
