"""What the kernels read and write. A component is a signature or, last of all, the stand-in for unknown ones."""

from typing import NamedTuple

import numpy as np

# A tumour's traits are the logs of its scale, which multiplies the typical size of every component, and of its
# dispersion. They follow the components' log sizes in each array of priors, states and moments.
SCALE, DISPERSION = -2, -1
TRAITS = 2


class Components(NamedTuple):
    """As they are for one tumour."""

    profiles: np.ndarray  # (component, channel)
    likeness: np.ndarray  # (component, component): how readily one is proposed in place of the other
    misfit: float


class Prior(NamedTuple):
    """For one tumour, or with a leading axis for many."""

    odds: np.ndarray  # (component): log odds of being present
    centre: np.ndarray  # (component + trait): of a Student's t for the log size, less the scale; and for each trait
    spread: np.ndarray
    effort: np.ndarray  # (component): how often each is the subject of a move, up to a factor


class Fit(NamedTuple):
    """How well the signatures fit each tumour."""

    bias: np.ndarray  # (tumour, channel): multiplies every profile
    misfit: np.ndarray  # (tumour): squared relative error of any channel's mean


class Schedule(NamedTuple):
    """A sweep is a fixed number of moves. The chain is tuned during `warm_up` sweeps, and then observed."""

    warm_up: int
    sweeps: int


class Mix(NamedTuple):
    """The components present, in the first `length[0]` places."""

    members: np.ndarray
    sizes: np.ndarray
    length: np.ndarray


class Quadratic(NamedTuple):
    """A least-squares stand-in for the likelihood, near a tumour's fit. It only shapes proposals."""

    weights: np.ndarray  # (channel)
    products: np.ndarray  # (component, component): weighted; negative until first needed
    targets: np.ndarray  # (component): weighted products with the counts
    stiffness: np.ndarray  # (component): how much the prior resists a change of size
    factor: np.ndarray  # (component, component): Cholesky factor for the helpers of one move
    shifts: np.ndarray  # (component): what each helper gives up for one mutation of another component


class Chain(NamedTuple):
    """One tumour's working memory."""

    profiles: np.ndarray  # with the tumour's bias
    mix: Mix
    trial: Mix
    traits: np.ndarray
    quadratic: Quadratic
    choices: np.ndarray  # (component): running total of the prior's effort
    by_channel: np.ndarray  # (4, channel): scratch


def new_chain(components: int, channels: int) -> Chain:
    def mix() -> Mix:
        return Mix(np.zeros(components, np.int64), np.zeros(components), np.zeros(1, np.int64))

    square = (components, components)
    shapes = ((channels,), square, (components,), (components,), square, (components,))
    quadratic = Quadratic(*(np.zeros(shape) for shape in shapes))
    profiles = np.zeros((components, channels))
    return Chain(profiles, mix(), mix(), np.zeros(TRAITS), quadratic, np.zeros(components), np.zeros((4, channels)))
