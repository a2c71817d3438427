"""A reversible-jump Markov chain for each tumour, over which components are present, their sizes, and its traits."""

# In a kernel, np.random is numba's own stream, one for each thread.
# ruff: noqa: NPY002

import math

import numpy as np

from cherdask.exposures.kernel_model import expect, log_likelihood, log_prior, part, routine, share_out
from cherdask.exposures.kernel_moves import propose, tune
from cherdask.exposures.kernel_types import DISPERSION, SCALE, TRAITS, Chain, Components, Fit, Mix, Prior, Schedule

MOVES_PER_SWEEP = 16
# Below, no tumour could be told from Poisson's. Above, a channel's noise would be larger than an unknown signature's.
LEAST_DISPERSION, MOST_DISPERSION = 1e-5, 3.0

_SWEEPS_PER_TUNING = 4


@routine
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
    scale, and of each trait. Fills `draws` (tumour, draw, component), evenly in time, with the mutations caused.
    """
    for tumour in range(len(counts)):
        components = Components(chain.profiles, likeness, fit.misfit[tumour])
        np.random.seed(seeds[tumour])
        prior = Prior(priors.odds[tumour], priors.centre[tumour], priors.spread[tumour], priors.effort[tumour])
        _start(states[tumour], profiles, fit.bias[tumour], prior, chain)
        drawn = 0
        for sweep in range(-schedule.warm_up, schedule.sweeps):
            if sweep == -schedule.warm_up or (sweep <= 0 and sweep % _SWEEPS_PER_TUNING == 0):
                tune(counts[tumour], components, prior, chain)
            _sweep(counts[tumour], components, prior, chain)
            if sweep >= 0:
                _observe(chain, 1 / schedule.sweeps, moments[tumour])
                if (sweep + 1) * draws.shape[1] >= (drawn + 1) * schedule.sweeps:
                    caused = draws[tumour, drawn]
                    share_out(counts[tumour], components.profiles, chain.mix, chain.traits, chain.by_channel, caused)
                    drawn += 1
        _stop(chain, states[tumour])


@part
def _start(state: np.ndarray, profiles: np.ndarray, bias: np.ndarray, prior: Prior, chain: Chain) -> None:
    mix, effort = chain.mix, 0.0
    mix.length[0] = 0
    for component in range(len(state) - TRAITS):
        for channel in range(len(bias)):
            chain.profiles[component, channel] = profiles[component, channel] * bias[channel]
        effort += prior.effort[component]
        chain.choices[component] = effort
        if state[component] > 0:
            mix.members[mix.length[0]], mix.sizes[mix.length[0]] = component, state[component]
            mix.length[0] += 1
    chain.traits[SCALE], chain.traits[DISPERSION] = state[SCALE], state[DISPERSION]


@part
def _stop(chain: Chain, state: np.ndarray) -> None:
    for component in range(len(state)):
        state[component] = 0.0
    for place in range(chain.mix.length[0]):
        state[chain.mix.members[place]] = chain.mix.sizes[place]
    state[SCALE], state[DISPERSION] = chain.traits[SCALE], chain.traits[DISPERSION]


@part
def _observe(chain: Chain, weight: float, moments: np.ndarray) -> None:
    for place in range(-TRAITS, chain.mix.length[0]):
        if place < 0:
            column, value = place, chain.traits[place]
        else:
            column, value = chain.mix.members[place], math.log(chain.mix.sizes[place]) - chain.traits[SCALE]
        moments[0, column] += weight
        moments[1, column] += weight * value
        moments[2, column] += weight * value * value


@part
def _fit(counts: np.ndarray, components: Components, mix: Mix, chain: Chain) -> float:
    expect(components, mix, chain.traits, chain.by_channel[0], chain.by_channel[1])
    return log_likelihood(counts, chain.by_channel[0], chain.by_channel[1])


@part
def _accepts(gain: float) -> bool:
    return gain > math.log(np.random.random())


@part
def _sweep(counts: np.ndarray, components: Components, prior: Prior, chain: Chain) -> None:
    mix, trial, traits = chain.mix, chain.trial, chain.traits
    fit, belief = _fit(counts, components, mix, chain), log_prior(prior, mix, traits)
    for _ in range(MOVES_PER_SWEEP):
        ratio = propose(components, prior, chain)
        if ratio > -math.inf:
            new_fit, new_belief = _fit(counts, components, trial, chain), log_prior(prior, trial, traits)
            if _accepts(new_fit + new_belief + ratio - fit - belief):
                fit, belief, mix.length[0] = new_fit, new_belief, trial.length[0]
                for place in range(trial.length[0]):
                    mix.members[place], mix.sizes[place] = trial.members[place], trial.sizes[place]
    for trait in (SCALE, DISPERSION):
        old = traits[trait]
        traits[trait] += np.random.randn() * min(2 * prior.spread[trait], 1.5) * np.random.random()
        if math.log(LEAST_DISPERSION) <= traits[DISPERSION] <= math.log(MOST_DISPERSION):
            new_fit = fit if trait == SCALE else _fit(counts, components, mix, chain)
            new_belief = log_prior(prior, mix, traits)
            if _accepts(new_fit + new_belief - fit - belief):
                fit, belief = new_fit, new_belief
                continue
        traits[trait] = old
