"""A multiple-kernel model: one Gaussian kernel for each layer and one for the baseline, mixed alike for all drugs.

The mix is the one that aligns best with the responses (Cortes, Mohri and Rostamizadeh 2012). Ridge does the rest.
"""

import numpy as np
from scipy import optimize
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import KernelCenterer

from cherdask.cher.cohort.responses import FITTED, Responses
from cherdask.cher.cohort.samples import Observations, Samples
from cherdask.cher.compare.inputs import Matrices, Part
from cherdask.cher.compare.ridge import factored


def distances(part: Part, train: Samples, cohort: Observations) -> np.ndarray:
    """(layer and then baseline, training and then held-out sample, training sample), squared, over the part."""
    values, layers = part.read(), cohort.layers.max() + 1
    views = np.append(cohort.layers, np.full(len(values), layers))[part.start :][: len(values)]
    found = np.zeros((layers + 1, values.shape[1], len(train)))
    for view in np.unique(views):
        own, others = np.split(values[views == view].T, [len(train)])
        found[view] = np.vstack([euclidean_distances(each, own, squared=True) for each in (own, others)])
    return found


def mixed_kernel(distances: np.ndarray, responses: Responses) -> Matrices:
    """Columns whose products are the mixed kernel, which has a variance of 1."""
    kernels, samples = np.array([_gaussian(each) for each in distances]), distances.shape[2]
    values = responses.values[responses.status == FITTED]
    scores = np.nan_to_num((values - np.nanmean(values, axis=1)[:, None]) / np.nanstd(values, axis=1)[:, None])
    # A sample's likeness to itself says nothing of new ones, and would favour the layer that looks most like noise.
    pairs = np.triu_indices(samples, 1)
    weights = optimize.nnls(kernels[:, *pairs].T, (scores.T @ scores)[pairs])[0]
    weights = weights if weights.any() else np.ones(len(weights))
    return factored(np.tensordot(weights / weights.sum(), kernels, 1))


def _gaussian(distances: np.ndarray) -> np.ndarray:
    """Centred, and as wide as the mean squared distance."""
    samples = distances.shape[1]
    kernel = np.exp(-distances / max(distances[:samples].mean(), 1e-12))
    kernel = KernelCenterer().fit(kernel[:samples]).transform(kernel)
    variance = np.trace(kernel) / samples
    return kernel / (variance if variance > 1e-9 else np.inf)
