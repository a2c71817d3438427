"""Each drug's closest relatives. This alone compares every drug with every other, and it is done once."""

from dataclasses import dataclass

import numpy as np

from cherdask.cher.cohort.common import Common, correlations
from cherdask.cher.cohort.responses import Responses
from cherdask.runtime.graph import spans

DRUGS_AT_ONCE = 512

_MOST_NEIGHBOURS = 32


@dataclass(frozen=True)
class Neighbours:
    """(drug, rank), closest first."""

    drug: np.ndarray
    likeness: np.ndarray  # their correlation apart from general sensitivity; 0 past the last that is related

    def of(self, drug: int) -> tuple[np.ndarray, np.ndarray]:
        related = self.likeness[drug] > 0
        return self.drug[drug, related], self.likeness[drug, related]


def find_neighbours(span: range, responses: Responses, common: Common) -> Neighbours:
    scores, known = responses.standard(slice(span.start, span.stop))
    specific, alike = common.specific(scores, known), np.zeros((len(span), len(responses)), np.float32)
    for some in spans(range(len(responses)), DRUGS_AT_ONCE):
        others, others_known = responses.standard(own := slice(some.start, some.stop))
        alike[:, own] = correlations(specific, known, common.specific(others, others_known), others_known)
    alike[np.arange(len(span)), span] = 0
    closest = np.array([np.argsort(-row, kind="stable")[:_MOST_NEIGHBOURS].copy() for row in alike])
    return Neighbours(closest, np.take_along_axis(alike, closest, axis=1).astype(float))
