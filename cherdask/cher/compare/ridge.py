"""`RidgeCV`'s answers for many drugs that each lack a few samples, from one decomposition.

With G the inverse of the penalised kernel among all samples, that among the known ones k is
G[k, k] - G[k, m] G[m, m]⁻¹ G[m, k], where m are the missing. Leave-one-out errors are G y over G's diagonal.
"""

import numpy as np
from scipy import linalg


def tuned_duals(train: np.ndarray, responses: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(drug, sample) duals and (drug,) intercepts, at the penalty that leave-one-out chooses for each drug.

    The columns of `train` are centred and orthogonal, and at least as many as the samples.
    """
    values = np.sum(train**2, axis=0)
    vectors = train[:, values > 0] / np.sqrt(values[values > 0])
    # Directions that the features lack, but for the intercept's, which is not penalised
    rest = linalg.null_space(np.column_stack([np.ones(len(train)), vectors]).T)
    vectors, values = np.hstack([vectors, rest]), np.append(values[values > 0], np.zeros(rest.shape[1]))
    missing, filled = np.isnan(responses), np.nan_to_num(responses - np.nanmean(responses, axis=1)[:, None])
    duals, least = np.zeros(responses.shape), np.full(len(responses), np.inf)
    for penalty in penalties:
        half = vectors / np.sqrt(values + penalty)
        inverse = half @ half.T
        for drug, (lacks, dual) in enumerate(zip(missing, filled @ inverse, strict=True)):
            diagonal = inverse.diagonal()
            if lacks.any():
                rows = inverse[lacks]
                root = linalg.lapack.dtrtri(np.linalg.cholesky(rows[:, lacks]), lower=1)[0]
                rows = root @ rows
                dual, diagonal = dual - root @ dual[lacks] @ rows, diagonal - np.einsum("ij,ij->j", rows, rows)
            if (error := np.sum((dual[~lacks] / diagonal[~lacks]) ** 2)) < least[drug]:
                least[drug], duals[drug] = error, np.where(lacks, 0, dual)
    return duals, np.nanmean(responses - duals @ train @ train.T, axis=1)
