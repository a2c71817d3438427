"""Each drug's closest relatives. This alone compares every drug with every other, and it is done once."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cherdask.cher.cohort.common import LEAST_Z, Common, correlations
from cherdask.cher.cohort.responses import AllResponses, Responses

DRUGS_AT_ONCE = 288

_MOST_NEIGHBOURS = 32
# The chance that a drug has any false neighbour. One is often chosen for the drug's chance correlation with that
# neighbour's own marker, which transfer would then count again.
_FALSE_NEIGHBOUR = 0.01


@dataclass(frozen=True)
class Neighbours:
    """(drug, rank), closest first."""

    drug: np.ndarray
    likeness: np.ndarray  # their correlation apart from general sensitivity; 0 past the last that is related

    def of(self, drug: int) -> tuple[np.ndarray, np.ndarray]:
        related = self.likeness[drug] > 0
        return self.drug[drug, related], self.likeness[drug, related]


def find_neighbours(span: range, responses: AllResponses, common: Common) -> Neighbours:
    def specific(some: Responses) -> tuple[np.ndarray, np.ndarray]:
        scores, known = some.standard()
        return common.specific(scores, known), known

    own, least_z = specific(responses.of(span)), max(LEAST_Z, -special.ndtri(_FALSE_NEIGHBOUR / len(responses)))
    alike = np.hstack([correlations(*own, *specific(part), least_z) for part in responses.parts])
    alike[np.arange(len(span)), span] = 0
    closest = np.zeros((len(span), min(_MOST_NEIGHBOURS, len(responses))), int)
    likeness = np.zeros(closest.shape)
    for row, related in enumerate(map(np.flatnonzero, alike)):
        best = related[np.argsort(-alike[row, related], kind="stable")[:_MOST_NEIGHBOURS]]
        closest[row, : len(best)], likeness[row, : len(best)] = best, alike[row, best]
    return Neighbours(closest, likeness)
