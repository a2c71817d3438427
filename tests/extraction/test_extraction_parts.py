"""The kernel, the noise, the consensus and the comparison, each against a slow or exact answer."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, nbinom, norm

from cherdask.extraction.cohort import Cohort
from cherdask.extraction.comparison import matches, splits
from cherdask.extraction.consensus import FOLDS, Candidates, consensus_of
from cherdask.extraction.departures import LEAST_PRICE, inflation, price_of
from cherdask.extraction.factorisation import Fit
from cherdask.extraction.kernel import LANES
from cherdask.extraction.kernel_steps import sweep_side
from cherdask.extraction.noise import Noise
from cherdask.extraction.regressions import Regressions, even_prior, triangle
from cherdask.simulate.catalogs import simulate_signatures

GRID, RATE, CENTRE, VARIANCE = 5, 0.4, -1.5, 0.8


def swept(gram, linear, start=None, held=0):
    start = np.zeros(len(linear)) if start is None else start
    lanes = np.ones(LANES)
    prior = even_prior((len(linear), LANES), RATE, CENTRE, VARIANCE)
    regressions = Regressions.start(np.outer(start, lanes), prior, 10.0, held)
    for _ in range(12):
        packed = np.outer(gram[triangle(len(gram))], lanes).astype(np.float32)
        sweep_side(regressions, packed, np.outer(linear, lanes), regressions.scratch(GRID))
    return regressions


def enumerated(gram, linear):
    """The exact mean, chance of presence and log evidence, from every choice of the prior's Gaussians."""
    sizes = np.append(0.5 ** np.arange(GRID), 0)
    masses = np.append(RATE * np.log(2) * norm.pdf(np.log(sizes[:-1]), CENTRE, VARIANCE**0.5), 1 - RATE)
    errors = np.linalg.inv(gram)
    estimate, logs, means, present = errors @ linear, [], [], []
    for choice in map(list, product(range(GRID + 1), repeat=len(linear))):
        centre, spread = sizes[choice], np.diag((0.35 * sizes[choice]) ** 2)
        logs.append(np.log(masses[choice]).sum() + multivariate_normal.logpdf(estimate, centre, spread + errors))
        means.append(centre + spread @ np.linalg.solve(spread + errors, estimate - centre))
        present.append(centre > 0)
    weights = np.exp(logs - logsumexp(logs))
    constant = (linear @ estimate + np.linalg.slogdet(2 * np.pi * errors)[1]) / 2
    return weights @ means, weights @ present, logsumexp(logs) + constant


@pytest.mark.parametrize(("count", "tolerance"), [(1, 1e-3), (3, 0.06)])
@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_gives_the_exact_posterior_or_nearly(count, tolerance, seed):
    random = np.random.default_rng(seed)
    design = 8 * random.gamma(0.5, size=(20, count))
    truth = np.array([0.1, 0, 0.6])[:count]
    gram, linear = design.T @ design, design.T @ (design @ truth + random.normal(size=20))
    found, (mean, present, evidence) = swept(gram, linear), enumerated(gram, linear)
    ours = found.mean[:, 0]
    assert ours == pytest.approx(mean, abs=tolerance / 10)
    assert found.present[:, 0] == pytest.approx(present, abs=tolerance)
    at_the_mean = linear @ ours - ours @ gram @ ours / 2
    assert at_the_mean - found.cost()[:, 0].sum() == pytest.approx(evidence, abs=5 * tolerance)


def test_a_held_coefficient_stays_and_is_allowed_for():
    gram, linear = np.array([[900.0, 300], [300, 400]]), np.array([500.0, 250])
    found = swept(gram, linear, np.array([0.3, 0]), held=1).mean[:, 0]
    assert found == pytest.approx([0.3, enumerated(gram[1:, 1:], linear[1:] - 0.3 * 300)[0][0]], abs=1e-4)


def test_the_evidence_holds_still_among_many_similar_signatures():
    random = np.random.default_rng(0)
    profiles = random.dirichlet(np.full(12, 0.2), 40) @ simulate_signatures(12).to_numpy().T
    profiles *= random.lognormal(0, 0.3, profiles.shape)
    exposures = random.lognormal(8, 1.5, (40, 200)) * (random.random((40, 200)) < 0.15)
    cohort = Cohort.of(random.poisson(random.gamma(100, profiles.T @ exposures / 100)) + 1, np.zeros(200))
    fit = Fit.start(cohort, profiles, held=True)
    fit = fit.refined(6).with_learnt_noise().refined(6).with_learnt_noise().refined(20)
    evidences = [(fit := fit.refined(1)).evidence() for _ in range(6)]
    assert np.ptp(evidences) < 0.5


def test_the_price_rises_only_with_correlations_that_the_model_lacks():
    random = np.random.default_rng(0)
    independent, loadings = random.normal(size=(96, 2000)), random.normal(size=(96, 96))
    assert inflation(independent) == pytest.approx(1, abs=0.1)
    assert price_of(independent) == LEAST_PRICE
    # A tenth of the variance is shared, so each covariance has the variance 0.1² / 96, beside 1 / 2000 by chance.
    departed = 0.9**0.5 * independent + (0.1 / 96) ** 0.5 * loadings @ random.normal(size=(96, 2000))
    assert inflation(departed) == pytest.approx(1 + 2000 * 0.1**2 / 96, abs=0.1)
    assert price_of(loadings @ independent / 96**0.5) == LEAST_PRICE + 2000 / 8


def test_the_residuals_of_a_true_model_do_not_raise_the_price():
    random, profiles = np.random.default_rng(0), simulate_signatures(30).to_numpy()
    counts = random.poisson(profiles @ random.lognormal(6, 0.7, (30, 1000)))
    fit = Fit.start(Cohort.of(counts, np.zeros(1000)), profiles.T, held=True)
    fit = replace(fit, noise=replace(fit.noise, dispersion=fit.noise.dispersion / 1e3)).refined(12)
    assert inflation((fit.cohort.spectra - fit.expected) * np.sqrt(fit.precision())) > 1.5
    assert fit.with_learnt_price(random).price == LEAST_PRICE


@pytest.mark.parametrize(("shares", "private"), [([0.5, 0.01], True), ([0.5, 0.5], False), ([0.3] * 5, False)])
def test_a_signature_that_rests_on_one_tumour_is_private(shares, private):
    profiles, exposures = simulate_signatures(2).to_numpy(), np.zeros((2, 20))
    exposures[0], exposures[1, : len(shares)] = 5000, np.multiply(5000, shares)
    cohort = Cohort.of(np.random.default_rng(0).poisson(profiles @ exposures), np.zeros(20))
    fit = Fit.start(cohort, profiles.T, held=False).refined(10).with_learnt_noise().refined(10)
    assert list(fit.private()) == [False, private]


def test_the_likelihood_is_the_negative_binomial():
    counts, means = np.array([[0.0], [3], [250]]), np.array([[0.4], [9], [180]])
    noise = Noise(np.array([1 / 500]), np.array([0.05]), np.ones(1))
    exact = nbinom.logpmf(counts, 20, 20 / (20 + means)) - nbinom.logpmf(counts, 20, 20 / (20 + counts))
    assert noise.log_likelihood(counts / 500, means / 500) == pytest.approx(exact)


@pytest.mark.parametrize(("clump", "dispersion"), [(1, 0.05), (4, 0.01)])
def test_the_noise_is_learnt_and_an_outlier_gets_its_own(clump, dispersion):
    random, profile = np.random.default_rng(0), simulate_signatures(1).to_numpy()
    means = profile * random.lognormal(9, 1, 400) / clump
    counts = clump * random.poisson(random.gamma(1 / dispersion, dispersion * means))
    counts[:, 0] = 1e6 * random.dirichlet(np.ones(96))
    cohort = Cohort.of(counts, np.zeros(400))
    expected = (profile * np.ones(400)).astype(np.float32)
    noise = Noise.start(cohort).learnt(cohort, expected, (cohort.spectra - expected) ** 2, np.ones_like(expected))
    assert np.median(noise.dispersion) == pytest.approx(dispersion, rel=0.15)
    assert np.median(noise.grain * cohort.totals) == pytest.approx(clump, rel=0.15)
    assert noise.excess[0] > 10 > noise.excess[1:].max()


def test_a_wild_genome_does_not_set_the_noise_of_exomes():
    random, profile = np.random.default_rng(0), simulate_signatures(1).to_numpy()
    counts = random.poisson(random.gamma(50, profile * random.lognormal(5.5, 1, 400) / 50))
    counts[:, 0] = 1e5 * random.dirichlet(np.full(96, 0.02))
    cohort, expected = Cohort.of(counts, np.zeros(400)), (profile * np.ones(400)).astype(np.float32)
    noise = Noise.start(cohort)
    for _ in range(3):
        noise = noise.learnt(cohort, expected, (cohort.spectra - expected) ** 2, np.ones_like(expected))
        assert np.median(noise.dispersion) == pytest.approx(0.02, abs=0.01)


def candidates(restarts):
    """From a list of each restart's profiles."""
    numbers = np.repeat(np.arange(len(restarts)), [len(each) for each in restarts])
    profiles = np.vstack(restarts)
    ones = np.ones(len(profiles))
    return Candidates(numbers, profiles, 0 * profiles, ones, ones > 0, np.ones(len(restarts)))


@given(st.lists(st.integers(1, 20), min_size=3, max_size=3), st.integers(0, 99))
def test_the_consensus_keeps_what_half_the_restarts_find(times, seed):
    random, profiles = np.random.default_rng(seed), simulate_signatures(4).to_numpy().T
    finds = np.array([random.permutation(20) < each for each in [20, *times]]).T
    restarts = [random.permutation((profiles * random.lognormal(0, 0.05, profiles.shape))[row]) for row in finds]
    found = consensus_of(candidates(restarts), None, least=1)
    nearest = np.abs(found.profiles[:, None] - profiles).sum(axis=2).argmin(axis=1)
    assert dict(zip(nearest, found.share, strict=True)) == {k: n / 20 for k, n in enumerate([20, *times]) if n >= 10}
    assert len(found.doubtful) == sum(5 <= each < 10 for each in times)
    assert found.clear == all(each <= 2 or each >= 18 for each in times)


@pytest.mark.parametrize(("restarts", "needed"), [(4, 5), (5, 5), (7, 7), (10, 9), (15, 12), (20, 16), (30, 24)])
def test_few_restarts_must_agree_more_for_a_stable_signature(restarts, needed):
    profiles = simulate_signatures(2).to_numpy().T
    for times in range(needed - 1, min(needed, restarts) + 1):
        found = consensus_of(candidates([profiles] * times + [profiles[:1]] * (restarts - times)), None, least=1)
        assert found.stable.all() == (times == needed)


def test_the_intervals_of_a_mean_cover_about_nine_times_in_ten():
    random = np.random.default_rng(0)
    tumours = random.gamma(1, 1e-3, (100, 1000))
    folds = [random.permutation(100) % FOLDS for _ in range(6)]
    restarts = [tumours[each != fold].mean(axis=0, keepdims=True) for each in folds for fold in range(FOLDS)]
    found = consensus_of(candidates(restarts), None, least=1)
    assert ((found.low < 1e-3) & (found.high > 1e-3)).mean() == pytest.approx(0.92, abs=0.05)


def test_known_mixed_and_new_signatures_are_told_apart():
    *reference, stranger = simulate_signatures(10, seed=1).to_numpy().T[1:]
    reference = np.array(reference)
    blend = np.array([0, 0.6, 0, 0, 0.4, 0, 0, 0])
    known, mixed, new = matches(np.array([reference[2], blend @ reference, stranger]), np.ones(3), reference)
    assert (known.verdict, known.cosines.argmax(), known.weights[2]) == ("known", 2, pytest.approx(1))
    assert (mixed.verdict, mixed.chance) == ("mixture", 0)
    assert mixed.weights == pytest.approx(blend, abs=1e-6)
    unit = stranger / np.linalg.norm(stranger)
    sets = combinations(reference, np.count_nonzero(new.weights))
    best = max(np.sqrt(1 - nnls(np.transpose(each), unit)[1] ** 2) for each in sets)
    assert (new.verdict, new.mixture_cosine) == ("new", pytest.approx(best))


@pytest.mark.parametrize(("agreement", "verdict"), [(0.9999, "known"), (0.97, "ambiguous")])
def test_a_match_is_known_only_if_the_restarts_tell_it_from_a_mixture_of_others(agreement, verdict):
    random = np.random.default_rng(0)
    parts = random.dirichlet(np.ones(96), 3)
    alike = parts.mean(axis=0) * random.lognormal(0, 0.15, 96)
    (match,) = matches(alike[None], np.array([agreement]), np.vstack([alike, parts]))
    assert match.verdict == verdict
    assert match.rival == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.05)
    assert match.rival_cosine == pytest.approx(np.sqrt(1 - nnls(parts.T, alike / np.linalg.norm(alike))[1] ** 2))
    (blend,) = matches(parts.mean(axis=0)[None], np.ones(1), np.vstack([alike, parts]))
    assert (blend.verdict, blend.cosines.max() > 0.98) == ("ambiguous", True)


def test_a_reference_signature_that_came_out_in_two_parts_is_named():
    profiles = simulate_signatures(5, seed=1).to_numpy().T[1:]
    units = profiles[:2] / np.linalg.norm(profiles[:2], axis=1, keepdims=True)
    weights = units.sum(axis=1) / units.sum()
    found = splits(profiles[:3], np.ones(3), np.array([weights @ profiles[:2], profiles[2], profiles[3]]))
    assert found == pytest.approx(np.array([[weights[0], 0, 0], [weights[1], 0, 0], [0, 0, 0]]), abs=1e-6)


def test_a_near_match_that_a_little_of_another_would_mend_is_no_split():
    flat, peaked = np.full(96, 1 / 96), np.eye(96)[0]
    assert not splits(np.array([flat, peaked]), np.ones(2), np.array([0.93 * flat + 0.07 * peaked])).any()


def test_a_reference_of_one_signature_will_do():
    profiles = simulate_signatures(3).to_numpy().T
    assert [match.verdict for match in matches(profiles[1:], np.ones(2), profiles[1:2])] == ["known", "new"]
