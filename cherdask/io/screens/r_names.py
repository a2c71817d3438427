"""Sample ids that R changed when it read them as column names: `NCI-H460` to `NCI.H460`, `22RV1` to `X22RV1`."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from cherdask.io.screens.layout import Input
from cherdask.io.screens.matrix import Matrix
from cherdask.io.tables.ids import id_key, id_keys
from cherdask.words import counted, examples

_NOT_ALLOWED = re.compile(r"[^\w.]")


def restore_ids(source: Input, matrix: Matrix, others: Iterable[str]) -> None:
    """Give an id the spelling of the other files, if R's `make.names` turns exactly one of theirs into it."""
    originals: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for sample in sorted(set(others) - {""}):
        originals[id_key(_as_r_names(sample))].setdefault(id_key(sample), sample)
    own, restored = id_keys(matrix.samples), {}
    for sample in matrix.samples:
        if len(found := originals.get(id_key(sample), {})) == 1 and own.isdisjoint(found):
            (restored[sample],) = found.values()
    if restored:
        matrix.samples = np.array([restored.get(sample, sample) for sample in matrix.samples], object)
        pairs = examples((f"{old} as {new}" for old, new in restored.items()), 3)
        source.note(f"matched {counted(len(restored), 'id')} that R had changed into column names: {pairs}")


def _as_r_names(sample: str) -> str:
    return "X" * (not sample[0].isalpha()) + _NOT_ALLOWED.sub(".", sample)
