"""A multiple-kernel model: one Gaussian kernel for each layer and one for the baseline, mixed alike for all drugs.

The mix is the one that aligns best with the responses (Cortes, Mohri and Rostamizadeh 2012). Ridge does the rest.
"""

from itertools import pairwise

import numpy as np
from scipy import optimize
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import KernelCenterer

from cherdask.cher.cohort.responses import FITTED, Responses
from cherdask.cher.cohort.samples import Observations
from cherdask.cher.compare.baselines import Matrices, factored


def mixed_kernel(x: Matrices, cohort: Observations, responses: Responses) -> Matrices:
    """Columns whose products are the mixed kernel, which has a variance of 1."""
    starts = [*np.unique(cohort.layers, return_index=True)[1], len(cohort.layers), x.train.shape[1]]
    views = [slice(*bounds) for bounds in pairwise(starts)]
    kernels = np.array([_gaussian(x.train[:, view], x.test[:, view]) for view in views])
    own, values = kernels[:, : len(x.train)], responses.values[responses.status == FITTED]
    scores = np.nan_to_num((values - np.nanmean(values, axis=1)[:, None]) / np.nanstd(values, axis=1)[:, None])
    # A sample's likeness to itself says nothing of new ones, and would favour the layer that looks most like noise.
    pairs = np.triu_indices(len(x.train), 1)
    weights = optimize.nnls(own[:, *pairs].T.astype(float), (scores.T @ scores)[pairs])[0]
    weights = weights if weights.any() else np.ones(len(weights))
    mixed = np.tensordot(weights / weights.sum(), kernels, 1)
    return factored(mixed[: len(x.train)], mixed[len(x.train) :])


def _gaussian(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """(training then held-out sample, training sample), centred, and as wide as the mean squared distance."""
    distances = np.vstack([euclidean_distances(part, train, squared=True) for part in (train, test)], dtype=float)
    kernel = np.exp(-distances / max(distances[: len(train)].mean(), 1e-12))
    kernel = KernelCenterer().fit(kernel[: len(train)]).transform(kernel)
    variance = np.trace(kernel) / len(train)
    return kernel / (variance if variance > 1e-9 else np.inf)
