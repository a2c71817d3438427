"""What a signature must earn, where real tumours depart from the model.

The noise is taken to be independent between channels, and in real tumours it is not: they differ a little in countless
ways, of which none stands out. The evidence for each of those ways grows with the cohort, so at a fixed price a large
cohort would buy signatures until it ran out of channels.
"""

import numpy as np
from scipy.special import chdtri

# In log evidence. In simulations, what a lower price adds is as often a blend of rare signatures as a true one.
LEAST_PRICE = 25.0

_MOST_RESIDUAL = 4  # standard errors
_MOST_CHANNELS = 250  # The pairs of this many give the median well enough.
_USUAL_INFLATION = 1.2  # The fit's approximations alone give this much, in counts drawn from the model.
# Of correlations without structure, the best direction gains channels × (inflation − 1). A signature must stand well
# clear of that, as it also chooses its tumours.
_CLEARANCE = 5
# Signatures that are still to be found inflate the correlations too, so the price stops at this much for each tumour.
_MOST_FOR_A_TUMOUR = 1 / 8


def inflation(residuals: np.ndarray) -> float:
    """The median squared covariance of two channels over that of independent noise, as in genomic control.

    The residuals are channels × tumours, in standard errors.
    """
    tamed = np.clip(residuals[:: -(-len(residuals) // _MOST_CHANNELS)], -_MOST_RESIDUAL, _MOST_RESIDUAL)
    covariances = (tamed @ tamed.T)[np.triu_indices(len(tamed), 1)]
    return float(np.median(covariances**2) / tamed.shape[1] / chdtri(1, 0.5)) if covariances.size else 1.0


def price_of(residuals: np.ndarray) -> float:
    channels, tumours = residuals.shape
    by_chance = channels * max(inflation(residuals) - _USUAL_INFLATION, 0)
    return LEAST_PRICE + min(_CLEARANCE * by_chance, _MOST_FOR_A_TUMOUR * tumours)
