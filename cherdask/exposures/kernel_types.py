"""What the kernels read and write. A component is a signature or, last of all, the stand-in for unknown ones."""

from typing import NamedTuple

import numpy as np

from cherdask.runtime import simd

# A tumour's traits are the logs of its scale, which multiplies the typical size of every component, and of its
# dispersion. They follow the components' log sizes in each array of priors, states and moments.
SCALE, DISPERSION = -2, -1
TRAITS = 2

# The float32 lanes of a vector over the places of a mix, and of one over channels.
LANES, WIDE = 16, 32
ZERO, ONE = np.float32(0), np.float32(1)


class Prior(NamedTuple):
    """For one tumour, or with a leading axis for many."""

    odds: np.ndarray  # (component): log odds of being present
    centre: np.ndarray  # (component + trait): of a Student's t for the log size, less the scale; and for each trait
    spread: np.ndarray
    effort: np.ndarray  # (component): how often each is the subject of a move, up to a factor
    patching: np.ndarray  # (component): the chance that it is a patch, where it is small enough to be one


class Fit(NamedTuple):
    """How well the signatures fit each tumour."""

    bias: np.ndarray  # (tumour, channel): multiplies every profile
    misfit: np.ndarray  # (tumour): squared relative error of any channel's mean


class Schedule(NamedTuple):
    """A sweep is a fixed number of moves.

    The chain is tuned during `warm_up` sweeps, again and again while its fit improves, and then observed.
    """

    warm_up: int
    sweeps: int


class Mix(NamedTuple):
    """The components present, in the first `length[0]` places. The next place seats a guest, who may join them."""

    members: np.ndarray
    sizes: np.ndarray  # 0 from the guest on
    odds: np.ndarray  # these three are the members' priors
    centre: np.ndarray
    spread: np.ndarray
    suspect: np.ndarray  # it may be a patch
    length: np.ndarray


class Quadratic(NamedTuple):
    """A least-squares stand-in for the likelihood, near a tumour's fit. It only shapes proposals."""

    weights: np.ndarray  # (channel)
    resistance: np.ndarray  # (component): how much the prior resists a change of size
    stiffness: np.ndarray  # (place): the same
    targets: np.ndarray  # (place): weighted products of the profiles with the counts
    products: np.ndarray  # (place, place): and with each other
    inverse: np.ndarray  # (place, place): of the members' products, with their stiffness on the diagonal


class Chain(NamedTuple):
    """One tumour's working memory. Arrays over channels and places are float32, and padded with 0 to whole vectors."""

    counts: np.ndarray
    profiles: np.ndarray  # (component, channel): with the tumour's bias
    mix: Mix
    traits: np.ndarray
    noise: np.ndarray  # the tumour's dispersion and its misfit
    quadratic: Quadratic
    choices: np.ndarray  # (component): running total of the prior's effort
    trial: np.ndarray  # (place): the sizes proposed; 0 for a member who leaves
    lines: np.ndarray  # (2, place): how all sizes change with that of the one who leaves, and of the one who enters
    mean: np.ndarray  # (channel)
    excess: np.ndarray  # (channel): variance beyond Poisson's
    shares: np.ndarray  # (3, place, lane): scratch for sharing out


def new_chain(components: int, channels: int) -> Chain:
    def zeros(*shape: int) -> np.ndarray:
        return simd.padded(shape, np.float32, WIDE)

    places = components + 1
    sizes, odds, centre, spread = zeros(4, places)
    mix = Mix(np.zeros(places, np.uint32), sizes, odds, centre, spread, np.zeros(places, bool), np.zeros(1, np.int64))
    quadratic = Quadratic(zeros(channels), np.zeros(components), *zeros(2, places), *zeros(2, places, places))
    scratch = (zeros(components), zeros(places), zeros(2, places), *zeros(2, channels), zeros(3, places, WIDE))
    return Chain(zeros(channels), zeros(components, channels), mix, np.zeros(TRAITS), np.zeros(2), quadratic, *scratch)
