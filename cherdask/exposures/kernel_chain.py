"""A reversible-jump Markov chain for each tumour, over which components are present, their sizes, and its traits."""

# In a kernel, np.random is numba's own stream, one for each thread.
# ruff: noqa: NPY002

import math

import numpy as np

from cherdask.exposures.kernel_lines import survey, tune
from cherdask.exposures.kernel_model import expect, log_likelihood, log_prior_of_sizes, log_prior_of_traits, share_out
from cherdask.exposures.kernel_moves import propose
from cherdask.exposures.kernel_patches import mark_suspects, return_patches
from cherdask.exposures.kernel_types import DISPERSION, SCALE, TRAITS, Chain, Fit, Prior, Schedule
from cherdask.runtime.jit import entry, step

MOVES_PER_SWEEP = 16
# Below, no tumour could be told from Poisson's. Above, a channel's noise would be larger than an unknown signature's.
LEAST_DISPERSION, MOST_DISPERSION = 1e-5, 3.0

_SWEEPS_PER_TUNING = 4
# A chain that has arrived seldom gains this much log likelihood by chance.
_CLIMBING = 3.0


@entry
def run_chains(
    counts: np.ndarray,
    profiles: np.ndarray,
    likeness: np.ndarray,
    fit: Fit,
    priors: Prior,
    seeds: np.ndarray,
    schedule: Schedule,
    chain: Chain,
    states: np.ndarray,
    moments: np.ndarray,
    draws: np.ndarray,
) -> None:
    """Carry each tumour's chain on from its row of `states`: the components' sizes, then the traits.

    Adds to `moments` (tumour, power, component + trait) the mean 0th, 1st and 2nd powers of each log size, less the
    scale, and of each trait; what may be a patch is left out. Fills `draws` (tumour, draw, component), evenly in time,
    with the mutations caused.
    """
    for tumour in range(len(counts)):
        np.random.seed(seeds[tumour])
        odds, centre, spread, effort, patching = priors
        prior = Prior(odds[tumour], centre[tumour], spread[tumour], effort[tumour], patching[tumour])
        _load(chain, counts[tumour], profiles, fit.bias[tumour], prior.effort)
        _start(chain, states[tumour], fit.misfit[tumour])
        likelihood = earlier = _likelihood(chain, chain.mix.sizes, chain.mix.length[0])
        sweep, drawn = -schedule.warm_up, 0
        while sweep < schedule.sweeps:
            if sweep == -schedule.warm_up or (sweep <= 0 and sweep % _SWEEPS_PER_TUNING == 0):
                tune(chain, prior)
                survey(chain, prior)
            likelihood = _sweep(chain, likeness, prior, likelihood)
            if sweep >= 0:
                mark_suspects(chain, likeness, prior)
                _observe(chain, 1 / schedule.sweeps, moments[tumour])
                if (sweep + 1) * draws.shape[1] >= (drawn + 1) * schedule.sweeps:
                    share_out(chain, draws[tumour, drawn])
                    return_patches(chain, likeness, prior, draws[tumour, drawn])
                    drawn += 1
            sweep += 1
            if sweep == 0 and likelihood > earlier + _CLIMBING:
                sweep, earlier = -schedule.warm_up, likelihood
        _stop(chain, states[tumour])


@step
def _load(chain: Chain, counts: np.ndarray, profiles: np.ndarray, bias: np.ndarray, effort: np.ndarray) -> None:
    for channel in range(len(counts)):
        chain.counts[channel] = counts[channel]
    for component in range(len(profiles)):
        for channel in range(len(counts)):
            chain.profiles[component, channel] = profiles[component, channel] * bias[channel]
    total = 0.0
    for component in range(len(chain.choices)):
        total += effort[component] if component < len(effort) else 0.0
        chain.choices[component] = total


@step
def _start(chain: Chain, state: np.ndarray, misfit: float) -> None:
    mix = chain.mix
    mix.length[0] = 0
    for place in range(len(mix.sizes)):
        mix.sizes[place] = 0
    for component in range(len(state) - TRAITS):
        if state[component] > 0:
            mix.members[mix.length[0]], mix.sizes[mix.length[0]] = component, state[component]
            mix.length[0] += 1
    chain.traits[SCALE], chain.traits[DISPERSION] = state[SCALE], state[DISPERSION]
    chain.noise[0], chain.noise[1] = math.exp(chain.traits[DISPERSION]), misfit


@step
def _stop(chain: Chain, state: np.ndarray) -> None:
    for component in range(len(state)):
        state[component] = 0.0
    for place in range(chain.mix.length[0]):
        state[chain.mix.members[place]] = chain.mix.sizes[place]
    state[SCALE], state[DISPERSION] = chain.traits[SCALE], chain.traits[DISPERSION]


@step
def _observe(chain: Chain, weight: float, moments: np.ndarray) -> None:
    for place in range(-TRAITS, chain.mix.length[0]):
        if place < 0:
            column, value = place, chain.traits[place]
        elif chain.mix.suspect[place]:
            continue
        else:
            column, value = chain.mix.members[place], math.log(chain.mix.sizes[place]) - chain.traits[SCALE]
        moments[0, column] += weight
        moments[1, column] += weight * value
        moments[2, column] += weight * value * value


@step
def _likelihood(chain: Chain, sizes: np.ndarray, places: int) -> float:
    expect(chain, sizes, places)
    return log_likelihood(chain.counts, chain.mean, chain.excess)


@step
def _sweep(chain: Chain, likeness: np.ndarray, prior: Prior, likelihood: float) -> float:
    """Returns the log likelihood of where the chain then stands."""
    mix, trial = chain.mix, chain.trial
    belief = log_prior_of_sizes(chain, mix.sizes)
    for _ in range(MOVES_PER_SWEEP):
        ratio, regrouped = propose(chain, likeness, prior)
        if ratio > 0:
            new_belief, new = log_prior_of_sizes(chain, trial), _likelihood(chain, trial, mix.length[0] + regrouped)
            if ratio * math.exp(new + new_belief - likelihood - belief) > np.random.random():
                likelihood, belief = new, new_belief
                _adopt_trial(chain)
                if regrouped:
                    survey(chain, prior)
    return _move_traits(chain, prior, likelihood, belief + log_prior_of_traits(prior, chain.traits))


@step
def _adopt_trial(chain: Chain) -> None:
    mix, length = chain.mix, 0
    for place in range(mix.length[0] + 1):
        mix.sizes[place] = 0
        mix.members[length], mix.sizes[length] = mix.members[place], chain.trial[place]
        length += chain.trial[place] > 0
    mix.length[0] = length


@step
def _move_traits(chain: Chain, prior: Prior, likelihood: float, belief: float) -> float:
    mix, traits = chain.mix, chain.traits
    for trait in (SCALE, DISPERSION):
        old, old_noise = traits[trait], chain.noise[0]
        traits[trait] += np.random.randn() * min(2 * prior.spread[trait], 1.5) * np.random.random()
        chain.noise[0] = math.exp(traits[DISPERSION])
        if LEAST_DISPERSION <= chain.noise[0] <= MOST_DISPERSION:
            new = likelihood if trait == SCALE else _likelihood(chain, mix.sizes, mix.length[0])
            new_belief = log_prior_of_sizes(chain, mix.sizes) + log_prior_of_traits(prior, traits)
            if math.exp(new + new_belief - likelihood - belief) > np.random.random():
                likelihood, belief = new, new_belief
                continue
        traits[trait], chain.noise[0] = old, old_noise
    return likelihood
