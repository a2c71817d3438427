"""What is believed of a drug's terms before its responses are seen. All of it is learnt from the screen."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cherdask.cher.rows import taken
from cherdask.cher.search.bench import Space
from cherdask.cher.search.kernel_likelihood import STRONG, WEAK, log_factor
from cherdask.cher.search.kernel_types import BARRED, EVERYONE, Parts, Rules
from cherdask.cher.search.knowledge import FIRST_TRUST, SOURCES, Known, Trials, learn_trust
from cherdask.cher.settings import MIN_CARRIERS, MIN_SIDE

WHOLE, ONE_LEVEL, ALL_BUT_ONE, SEVERAL = range(4)  # the shapes of a term's set

_FIRST_SHAPES = np.array([0.6, 0.25, 0.05, 0.1])
_SHAPES_WORTH, _LEVELS_WORTH = 10, 5  # terms, which the screen's own soon outweigh
_SMALLEST_LAYER = 10  # so that no feature starts out likelier than not
_VARIANCES = np.array([WEAK, STRONG])
# Real drugs bear out any term of a neighbour faintly, so the likelihood alone would lend until faint was enough.
_BORROWINGS = 1.5 * 2.0 ** np.arange(-6, 0.1, 0.25)
_FREEDOMS = 2.0 ** np.arange(2, 10)


@dataclass(frozen=True)
class Sightings:
    """The candidates of some drugs, by drug, as far as priors are learnt from them."""

    drug: np.ndarray
    feature: np.ndarray
    where: np.ndarray  # (candidate, part)
    z: np.ndarray
    log_odds: np.ndarray
    probability: np.ndarray
    log_prior: np.ndarray  # of its feature
    set_log_prior: np.ndarray
    lent: np.ndarray  # the share of its prior that its drug's companion gave; NaN without one
    expected: np.ndarray  # the prior odds that knowledge added

    @staticmethod
    def none(parts: Parts) -> "Sightings":
        return Sightings(np.empty(0, int), np.empty(0, int), np.empty((0, len(parts.member)), bool), *np.empty((7, 0)))


@dataclass(frozen=True)
class Offers:
    """Terms of a drug's neighbours."""

    strength: np.ndarray  # the neighbour's squared correlation, times the chance of the term by its news alone
    z: np.ndarray  # of the same term in the drug, above 0 if in the same direction


@dataclass(frozen=True)
class Priors:
    rate: np.ndarray  # (layer,) effects that a drug has there, found or not
    shapes: np.ndarray
    rules: Rules
    sharing: float  # the chance that a drug's companion has its effect too
    borrowing: float  # the prior odds of a neighbour's term, for each unit of its strength
    found: Sightings  # every drug's likely terms, without transfer
    known: Known
    trust: np.ndarray  # (source,) the prior odds that it adds to a pair of weight 1

    @property
    def mixture(self) -> np.ndarray:
        """The shares of weak and of strong effects."""
        return np.array([1 - self.rules.strong_share, self.rules.strong_share])

    def expected(self, drug: int, features: np.ndarray) -> np.ndarray:
        """(feature, source) the prior odds that knowledge adds for this drug."""
        return self.known.of(drug).odds(features, self.trust)

    def log_odds(self, space: Space, features: np.ndarray) -> np.ndarray:
        """That each of these features has an effect, where nothing is known of it."""
        return np.log(self.rate / np.maximum(space.layer_sizes, _SMALLEST_LAYER))[space.layer[features]]


@dataclass(frozen=True)
class Lessons:
    """What some drugs' fits teach."""

    alone: Sightings
    together: Sightings  # with transfer
    offers: Offers
    trials: Trials
    counts: np.ndarray  # (drug, stratum) degrees of freedom
    squares: np.ndarray  # (drug, stratum) of the residuals, where their variance over all strata is 1


def first_priors(space: Space, known: Known | None = None) -> Priors:
    rate = np.ones(len(space.layer_sizes))
    rules = _rules(space, _FIRST_SHAPES, _by_size(space.parts), strong_share=0.5, spread_freedom=30.0)
    knowledge = known or Known.none(), np.full(len(SOURCES), FIRST_TRUST)
    return Priors(rate, _FIRST_SHAPES, rules, 0.5, 1.0, Sightings.none(space.parts), *knowledge)


def learn_priors(space: Space, before: Priors, lessons: Lessons, of_all_drugs: bool) -> Priors:
    """Empirical Bayes. `lessons` come from fits under the priors `before`."""
    rate, mixture = _rates(space, before, lessons.alone, len(lessons.counts))
    seen, real = lessons.together, special.expit(lessons.together.log_odds)
    # Narrow sets cost more and so are found less often, which their counts must make up for.
    weight = real / (_detection(2 * (2 - seen.log_prior - seen.set_log_prior)) @ mixture)
    shape = shapes_of(seen.where, space.parts)
    shapes = np.bincount(shape, weight * real.sum() / (weight.sum() or 1), 4) + _SHAPES_WORTH * _FIRST_SHAPES
    levels = real[shape == ONE_LEVEL] @ seen.where[shape == ONE_LEVEL] + _LEVELS_WORTH * _by_size(space.parts)
    heard = ~np.isnan(seen.lent)
    sharing = (real[heard] @ seen.lent[heard] + 1) / (real[heard].sum() + 2)
    likely = (lessons.alone.probability > 0.5) & (lessons.alone.feature < space.features)
    return Priors(
        rate=rate,
        shapes=shapes / shapes.sum(),
        rules=_rules(space, shapes, levels / (levels.sum() or 1), float(mixture[1]), _freedom(lessons)),
        sharing=float(sharing),
        borrowing=_borrowing(lessons.offers, mixture),
        found=taken(lessons.alone, likely) if of_all_drugs else before.found,
        known=before.known,
        trust=learn_trust(lessons.trials) if of_all_drugs else before.trust,
    )


def needed_z(priors: Priors, sizes: np.ndarray) -> np.ndarray:
    """In layers of these sizes, the z at which a term of all samples gets a probability of 0.9 with no other help."""
    z, mixture = np.arange(0, 12, 0.01), priors.mixture
    price = np.log(9 * np.maximum(sizes, _SMALLEST_LAYER) / priors.rate[: len(sizes)] / priors.shapes[WHOLE])
    return np.interp(price, special.logsumexp(_log_factors(z) + np.log(mixture), axis=1), z)


def shapes_of(where: np.ndarray, parts: Parts) -> np.ndarray:
    counts = np.append(1, np.repeat(np.diff(parts.axes), np.diff(parts.axes)))[where.argmax(axis=1)]
    taken = where.sum(axis=1)
    return np.select([where[:, EVERYONE], taken == 1, taken == counts - 1], [WHOLE, ONE_LEVEL, ALL_BUT_ONE], SEVERAL)


def set_log_priors(where: np.ndarray, parts: Parts, rules: Rules) -> np.ndarray:
    first, taken = where.argmax(axis=1), where.sum(axis=1)
    log_prior, several = rules.part_log_prior[first], taken > 1
    log_prior[several] = rules.set_log_prior[np.searchsorted(parts.axes, first[several], "right") - 1, taken[several]]
    return log_prior


def _rules(space: Space, shapes: np.ndarray, levels: np.ndarray, strong_share: float, spread_freedom: float) -> Rules:
    """A shape's share goes evenly to the axes that allow it; and within one, mostly to the simplest sets."""
    counts = np.diff(space.parts.axes)
    offers = np.array([1, len(counts), np.sum(counts >= 3), np.sum(counts >= 4)])
    shapes = shapes * (offers > 0) / shapes[offers > 0].sum()
    sets = np.full((len(counts), counts.max(initial=0) + 1), BARRED)
    for axis, count in enumerate(counts):
        sizes = np.arange(2, count)
        share = 1 / np.minimum(sizes[:-1], count - sizes[:-1]) ** 2.0
        by_size = np.append(share / (share.sum() or 1) * shapes[SEVERAL], shapes[ALL_BUT_ONE])[: len(sizes)]
        by_size /= offers[np.where(sizes == count - 1, ALL_BUT_ONE, SEVERAL)]
        sets[axis, sizes] = np.log(by_size / special.comb(count, sizes))
    alone = np.log(np.append(shapes[WHOLE], shapes[ONE_LEVEL] * levels[1:]))
    return Rules(alone, sets, strong_share, spread_freedom, MIN_SIDE, MIN_CARRIERS)


def _by_size(parts: Parts) -> np.ndarray:
    sizes = np.append(0, parts.member[1:].sum(axis=1, dtype=float) + 1)
    return sizes / (sizes.sum() or 1)


def _detection(z_squared: np.ndarray) -> np.ndarray:
    """(threshold, 2) the chance that a weak and that a strong effect pass it."""
    return 2 * special.ndtr(-np.sqrt(np.maximum(z_squared, 1)[:, None] / (1 + _VARIANCES)))


def _log_factors(z: np.ndarray) -> np.ndarray:
    """(z, 2) the log Bayes factors of a weak and of a strong effect."""
    return log_factor.py_func(z[:, None] ** 2, _VARIANCES)


def _borrowing(offers: Offers, mixture: np.ndarray) -> float:
    """The posterior mean, from how well drugs bear out their neighbours' terms. Each is told the sign."""
    factor = (
        special.logsumexp(_log_factors(offers.z) + np.log(mixture), axis=1) + special.log_ndtr(offers.z) + np.log(2)
    )
    odds = np.log(np.outer(_BORROWINGS, offers.strength) + 1e-300)
    return float(special.softmax((np.logaddexp(0, odds + factor) - np.logaddexp(0, odds)).sum(axis=1)) @ _BORROWINGS)


def _rates(space: Space, before: Priors, seen: Sightings, drugs: int) -> tuple[np.ndarray, np.ndarray]:
    """Each layer's rate, and the shares of weak and strong effects, by EM on the candidates beyond a threshold.

    Weaker effects cannot be counted, but the shape of their distribution says how many go with those that can.
    One imagined drug, with half an effect in each layer, keeps a small screen from concluding too much.
    """
    sizes = np.maximum(space.layer_sizes, _SMALLEST_LAYER)
    threshold, rate = 2 * np.log(sizes) + 2, before.rate
    mixture, factors = before.mixture, _log_factors(seen.z)
    price = seen.log_odds - seen.log_prior - special.logsumexp(factors + np.log(mixture), axis=1)
    whole = before.rules.part_log_prior[EVERYONE]
    counted = seen.z**2 + 2 * (price - whole) > threshold[space.layer[seen.feature]]
    layer = space.layer[seen.feature[counted]]
    factors, detection = np.exp(np.minimum((factors + price[:, None])[counted], 200)), _detection(threshold)
    expected = seen.expected[counted]
    for _ in range(200):
        likelihood, odds = factors @ mixture, (rate / sizes)[layer]
        # An effect that was expected says little about the features that were not.
        share = odds / (1 + likelihood * (odds + expected))
        rate = (np.bincount(layer, share * likelihood, len(sizes)) + 0.5) / (drugs * detection @ mixture + 1)
        mixture = (share @ factors * mixture + np.array([0.25, 1])) / (drugs * rate @ detection + 1.25)
        mixture /= mixture.sum()
    return np.minimum(rate, sizes / 2), mixture


def _freedom(lessons: Lessons) -> float:
    """The likeliest degrees of freedom of the inverse χ² distribution from which strata take their variances."""
    counts, squares = lessons.counts[lessons.counts > 0], lessons.squares[lessons.counts > 0]
    prior, total = _FREEDOMS[:, None] / 2, (_FREEDOMS[:, None] + counts) / 2
    gammas = special.gammaln(total) - special.gammaln(prior)
    return float(_FREEDOMS[(gammas + prior * np.log(prior) - total * np.log(prior + squares / 2)).sum(axis=1).argmax()])
