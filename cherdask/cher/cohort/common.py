"""What a sample brings to every drug: its general sensitivity, and how widely its responses spread.

Both are learnt from a panel of the screen's drugs. Each drug is then given them as the drugs *unrelated* to it show
them, so that neither takes away its own markers, or those of its class.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from cherdask.cher.cohort.programmes import extremeness
from cherdask.cher.cohort.responses import Responses
from cherdask.cher.cohort.samples import Observations, Samples
from cherdask.cher.cohort.sketch import Sketch

RELATED, LEAST_Z = 0.2, 3.0  # the least correlation that counts, and its least size in standard errors
ALIKE = 0.5  # the paper's midpoint for transfer: from here on, two drugs are as one

# Of GDSC's pathways that are one class of drug, none has over 8.3 distinct drugs. CCLE's 24 compounds have 12.
_LEAST_DISTINCT = 10.5
_VARIANCES = np.exp(np.linspace(-2, 2.5, 13))  # that a sample may have, over what its features suggest
_STRATUM_PRIOR, _SLOPE_PRIOR = 5, 10  # in responses; enough to steady a tiny context or screen, and no more


@dataclass(frozen=True)
class Common:
    """Matrices are (drug of the panel, sample), and 0 where nothing was measured."""

    general: np.ndarray  # (sample,) with variance 1; all 0 where the drugs are too few or too alike to tell it
    scores: np.ndarray
    known: np.ndarray
    votes: np.ndarray  # (drug,) its loading on the general sensitivity, shared with the drugs that are like it
    loading: np.ndarray
    squares: np.ndarray  # of what is specific, over its context's variance and the sample's expected one
    counts: np.ndarray  # (drug,) 1, or less for a drug that others repeat
    expected: np.ndarray  # (sample,) its variance, as its features suggest it
    log_prior: np.ndarray  # of each of _VARIANCES

    def specific(self, scores: np.ndarray, known: np.ndarray) -> np.ndarray:
        """(drug, sample) standard scores without the general sensitivity."""
        return _without(self.general, scores, known)

    def given_to(self, scores: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For these drugs, (drug, sample) general sensitivities and precisions."""
        panel = self.specific(self.scores, self.known)
        unrelated = correlations(self.specific(scores, known), known, panel, self.known) == 0
        general = _factor(unrelated * self.votes, self.loading, self.scores, self.known)
        counts = unrelated * self.counts
        posterior = special.softmax(_log_likelihood(counts @ self.squares, counts @ self.known) + self.log_prior, -1)
        return general, posterior @ (1 / _VARIANCES) / self.expected


def learn_common(cohort: Observations, samples: Samples, panel: Responses, sketches: Mapping[int, Sketch]) -> Common:
    scores, known = panel.standard()
    scores, known = scores[known.any(axis=1)], known[known.any(axis=1)]
    share = 1 / np.maximum((correlations(scores, known, scores, known) > ALIKE).sum(axis=1), 1)
    general, loading = np.zeros(len(samples)), np.zeros(len(scores))
    if share.sum() > _LEAST_DISTINCT and not cohort.one_class:
        general, loading = _general(share, scores, known)
    specific = _without(general, scores, known)
    counts = 1 / np.maximum(np.square(correlations(specific, known, specific, known)).sum(axis=1), 1)
    squares = _over_strata(specific**2, known, samples.strata)
    expected = _expected_variance(counts @ squares, counts @ known, extremeness(sketches, samples))
    squares /= expected
    log_prior = _mixture(_log_likelihood(counts @ squares, counts @ known))
    return Common(general, scores, known, share * loading, loading, squares, counts, expected, log_prior)


def correlations(
    scores: np.ndarray, known: np.ndarray, others: np.ndarray, others_known: np.ndarray, least_z: float = LEAST_Z
) -> np.ndarray:
    """(drug, other) over the samples that both have; 0 unless they are related."""
    lengths = (scores**2 @ others_known.T) * (known @ (others**2).T)
    correlation = scores @ others.T / np.sqrt(lengths + 1e-9)
    is_clear = correlation * np.sqrt(known @ others_known.T) >= least_z
    return np.where((correlation >= RELATED) & is_clear, correlation, 0)


def _general(share: np.ndarray, scores: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One factor, by a few rounds of least squares from the mean response."""
    loading = np.full(len(scores), 0.5)
    for _ in range(5):
        general = _factor(share * loading, loading, scores, known)
        general /= max(general.std(), 1e-300)
        loading = _loadings(general, scores, known)
    return general, loading


def _factor(votes: np.ndarray, loading: np.ndarray, scores: np.ndarray, known: np.ndarray) -> np.ndarray:
    return votes @ scores / ((votes * loading) @ known + 1)


def _loadings(general: np.ndarray, scores: np.ndarray, known: np.ndarray) -> np.ndarray:
    return scores @ general / (known @ general**2 + 1e-9)


def _without(general: np.ndarray, scores: np.ndarray, known: np.ndarray) -> np.ndarray:
    return (scores - np.outer(_loadings(general, scores, known), general) * known).astype(np.float32)


def _over_strata(squares: np.ndarray, known: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each drug's spread in each context is the search's to learn, since its terms may be the cause."""
    member = strata[:, None] == np.unique(strata)
    overall = squares.sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True) + 1e-9
    variance = (squares @ member + _STRATUM_PRIOR * overall) / (known @ member + _STRATUM_PRIOR - 1)
    return squares / (variance @ member.T)


def _expected_variance(squares: np.ndarray, counts: np.ndarray, extreme: np.ndarray) -> np.ndarray:
    """A gamma regression. Samples with extreme features, such as hypermutated ones, often respond unevenly too."""
    design = np.column_stack([np.ones(len(squares)), extreme / (extreme.std(axis=0) + 1e-9)])
    information = (design.T * counts) @ design + _SLOPE_PRIOR * np.eye(design.shape[1])
    slopes = np.zeros(design.shape[1])
    for _ in range(10):
        gradient = design.T @ (squares * np.exp(-design @ slopes) - counts) - _SLOPE_PRIOR * slopes
        slopes += np.clip(np.linalg.solve(information, gradient), -0.5, 0.5)
    return np.exp(design @ slopes)


def _log_likelihood(squares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return -(squares[..., None] / _VARIANCES + counts[..., None] * np.log(_VARIANCES)) / 2


def _mixture(log_likelihood: np.ndarray) -> np.ndarray:
    """The log shares of the variances that make the samples likeliest, from a start near 1."""
    likelihood, shares = special.softmax(log_likelihood, axis=1), special.softmax(-np.abs(np.log(_VARIANCES)))
    for _ in range(100):
        shares = shares * (likelihood / (likelihood @ shares)[:, None]).mean(axis=0) + 1e-6
    return np.log(shares)
