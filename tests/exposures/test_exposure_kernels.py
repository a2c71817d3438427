"""The kernels, against SciPy's distributions and brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cherdask.exposures import kernel_model as model
from cherdask.exposures.kernel_chain import LEAST_DISPERSION, MOST_DISPERSION, run_chains
from cherdask.exposures.kernel_types import WIDE, Fit, Prior, Schedule, new_chain


def negative_binomial(mean, excess):
    return stats.nbinom(mean**2 / excess, mean / (mean + excess))


def in_vectors(values):
    return np.pad(values, (0, -len(values) % WIDE)).astype(np.float32)


def run(counts, profiles, prior, state, *, misfit=0.0, patching=0.0, sweeps=20_000, draws=4000):
    priors = Prior(*(np.array([each], float) for each in (*prior, np.full(len(profiles), patching))))
    moments, drawn = np.zeros((1, 3, len(state))), np.zeros((1, draws, len(profiles)), np.float32)
    fit, chain = Fit(np.ones((1, len(counts))), np.array([misfit])), new_chain(*profiles.shape)
    likeness, seeds = profiles @ profiles.T + 0.01, np.array([7], np.uint32)
    arguments = (fit, priors, seeds, Schedule(100, sweeps), chain, np.array([state], np.float32), moments, drawn)
    run_chains(np.array([counts], float), profiles, likeness, *arguments)
    return moments[0], drawn[0]


@given(st.integers(0, 1000), st.sampled_from([0.1, 10, 1e3, 1e6]), st.sampled_from([1e-5, 0.01, 1]))
def test_likelihood_ratios_are_those_of_negative_binomials(seed, depth, dispersion):
    random = np.random.default_rng(seed)
    mean = depth * random.gamma(1, size=37)
    counts = negative_binomial(mean, dispersion * mean**2).rvs(random_state=random).astype(float)
    means = [mean, mean * random.lognormal(0, 0.01 + dispersion, 37)]
    ours = [model.log_likelihood(*map(in_vectors, (counts, each, dispersion * each**2))) for each in means]
    exact = [negative_binomial(each, dispersion * each**2).logpmf(counts).sum() for each in means]
    assert ours[1] - ours[0] == pytest.approx(exact[1] - exact[0], abs=0.02, rel=1e-5)


@pytest.mark.parametrize("misfit", [0.0, 0.1])
def test_the_chain_samples_the_posterior(misfit):
    """The oracle draws from the prior, and weighs each draw by its likelihood."""
    profiles = np.array([[5, 3, 1, 1, 1], [4, 4, 1, 1, 2], [1, 1, 6, 2, 1], [1, 1, 1, 1, 6], [1, 1, 1, 1, 1]], float)
    profiles /= profiles.sum(axis=1, keepdims=True)
    counts, rates = np.array([19, 12, 11, 4, 7]), np.array([0.6, 0.4, 0.3, 0.2, 0.1])
    centre, spread = np.log([0.6, 0.4, 0.2, 0.1, 0.3, 50, 0.05]), np.array([0.5, 0.7, 0.6, 0.9, 0.5, 0.2, 1.0])
    prior = (np.log(rates / (1 - rates)), centre, spread, [1, 0.3, 0.6, 0.2, 0.4])
    moments, _ = run(counts, profiles, prior, [50, 0, 0, 0, 0, *centre[-2:]], misfit=misfit)

    random, shape = np.random.default_rng(0), (300_000, 5)
    sides = np.where(random.random(shape) < (1 + model.SKEW) / 2, -1 - model.SKEW, 1 - model.SKEW)
    logs = centre[:5] + spread[:5] * sides * np.abs(random.standard_t(model.FREEDOM, shape))
    scale = centre[5] + spread[5] * random.standard_t(model.SCALE_FREEDOM, (shape[0], 1))
    dispersion = random.lognormal(centre[6], spread[6], shape[0])
    present = random.random(shape) < rates
    valid = present.any(axis=1) & (dispersion > LEAST_DISPERSION) & (dispersion < MOST_DISPERSION)
    logs, present, sizes = logs[valid], present[valid], (np.exp(logs + scale) * present)[valid]
    noise = np.where(np.arange(5) < 4, dispersion[valid, None], model.UNKNOWN_DISPERSION)
    mean = sizes @ profiles
    weights = negative_binomial(mean, noise * sizes**2 @ profiles**2 + misfit * mean**2).pmf(counts).prod(axis=1)
    weights /= weights.sum()

    np.testing.assert_allclose(moments[0, :5], weights @ present, atol=0.02)
    np.testing.assert_allclose(moments[1, :5], weights @ (present * logs), atol=0.04)
    assert moments[1, -1] == pytest.approx(weights @ np.log(dispersion[valid]), abs=0.08)


@pytest.mark.parametrize("dispersion", [1e-4, 0.3])
def test_a_tumours_own_mutations_are_shared_out_as_exact_convolution_does(dispersion):
    profiles = np.array([[0.5, 0.3, 0.15, 0.05], [0.1, 0.2, 0.3, 0.4], [0.25] * 4])
    counts, sizes = [130, 0, 25, 60], np.array([120.0, 80.0])
    prior = ([50, 50, -np.inf], np.log([*sizes, 1, 1, dispersion]), [1e-4] * 5, [1, 1, 0])
    _, draws = run(counts, profiles, prior, [*sizes, 0, 0, np.log(dispersion)], sweeps=4000)

    mean = variance = 0
    for count, parts in zip(counts, (sizes[:, None] * profiles[:2]).T, strict=True):
        first = np.arange(count + 1)
        one, other = (negative_binomial(part, dispersion * part**2) for part in parts)
        chances = one.pmf(first) * other.pmf(count - first)
        centre = np.average(first, weights=chances)
        mean, variance = mean + centre, variance + np.average((first - centre) ** 2, weights=chances)
    assert draws[:, 0].mean() == pytest.approx(mean, abs=0.3 * variance**0.5)
    assert draws[:, 0].std() == pytest.approx(variance**0.5, rel=0.15)
    assert draws.sum(axis=1).mean() == pytest.approx(sum(counts), abs=1)


def test_the_chain_holds_more_members_than_a_vector_does():
    random = np.random.default_rng(0)
    profiles = random.dirichlet(np.full(200, 0.1), 41)
    sizes = np.append(random.uniform(2e4, 1e5, 36), np.zeros(5))
    centre = np.log([*[5e4] * 41, 1, 1e-3])
    prior = ([0] * 40 + [-5], centre, [1] * 43, [1] * 41)
    state = [0] * 40 + [sizes.sum(), *centre[-2:]]
    _, draws = run(random.poisson(sizes @ profiles), profiles, prior, state, sweeps=200, draws=9)
    np.testing.assert_allclose(np.median(draws, axis=0), sizes, rtol=0.05)


@pytest.mark.parametrize(("misfit", "size", "kept"), [(0.1, 30, 0.25), (0.1, 900, 1), (0, 30, 1)])
def test_only_a_small_look_alike_of_an_inexact_signature_may_be_a_patch(misfit, size, kept):
    profiles = np.array([[0.7, 0.2, 0.1], [0.6, 0.1, 0.3], [1 / 3] * 3])
    sizes = np.array([1000, size])
    prior = ([50, 50, -np.inf], np.log([*sizes, 1, 1, 1e-3]), [1e-3] * 5, [1, 1, 0])
    counts, state = np.rint(sizes @ profiles[:2]), [*sizes, 0, 0, np.log(1e-3)]
    moments, draws = run(counts, profiles, prior, state, misfit=misfit, patching=0.75, sweeps=1000, draws=1000)
    assert (draws[:, 1] > 0).mean() == pytest.approx(kept, abs=0.05) and moments[0, 1] == pytest.approx(int(kept == 1))
    assert draws.sum(axis=1).mean() == pytest.approx(counts.sum(), rel=0.01)
