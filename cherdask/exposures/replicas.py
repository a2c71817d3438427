"""A group can talk itself into one of several explanations that fit about equally, and a chain can stick in one.

So all is learnt in independent replicas, whose draws are pooled: where they disagree, the probabilities show it.
Wherever chains, priors and lessons have a row for a tumour or a group, they have one for each replica, side by side.
"""

import numpy as np

# With three, another seed contradicts a fifth as many sure calls in real genomes as with one.
REPLICAS = 3


def replicated(values: np.ndarray) -> np.ndarray:
    return values.repeat(REPLICAS, axis=0)


def by_replica(values: np.ndarray) -> np.ndarray:
    """With the replicas on a second axis."""
    return values.reshape(-1, REPLICAS, *values.shape[1:])
