"""Members so small, beside larger ones that are like them, that they may only patch those ones' misfit.

The misfit follows the sequence context, as signatures do, so the likelihood cannot tell a patch from the real thing.
"""

# In a kernel, np.random is numba's own stream, one for each thread.
# ruff: noqa: NPY002

import math

import numpy as np

from cherdask.exposures.kernel_types import Chain, Prior
from cherdask.runtime.jit import step

# A misfit of this many standard deviations may be patched.
_REACH = 2


@step
def mark_suspects(chain: Chain, likeness: np.ndarray, prior: Prior) -> None:
    mix, reach = chain.mix, _REACH * math.sqrt(chain.noise[1])
    for place in range(mix.length[0]):
        member, alike = mix.members[place], 0.0
        for other in range(mix.length[0]):
            alike += (other != place) * mix.sizes[other] * likeness[member, mix.members[other]]
        mix.suspect[place] = (mix.sizes[place] < reach * alike) & (prior.patching[member] > 0)


@step
def return_patches(chain: Chain, likeness: np.ndarray, prior: Prior, caused: np.ndarray) -> None:
    """Draw which suspects are patches, and give their mutations to the signature that each most likely patches."""
    mix, unknown = chain.mix, len(caused) - 1
    for place in range(mix.length[0]):
        member = host = mix.members[place]
        if mix.suspect[place] and member != unknown and np.random.random() < prior.patching[member]:
            most = 0.0
            for other in range(mix.length[0]):
                alike = mix.sizes[other] * likeness[member, mix.members[other]]
                if alike > most and not mix.suspect[other] and mix.members[other] != unknown:
                    host, most = mix.members[other], alike
            mutations, caused[member] = caused[member], 0
            caused[host] += mutations
