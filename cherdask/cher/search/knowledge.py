"""Pairs of drug and feature that were expected before the screen, and how far the screen bears them out.

An expected pair's prior odds are those of any pair, plus its weight times the trust in its source. The trust is learnt,
and is next to nothing for a source whose pairs do no better than others.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cherdask.cher.rows import taken

SOURCES = ("target", "listed", "listed for all")
TARGET, LISTED, LISTED_FOR_ALL = range(len(SOURCES))
EVERY_DRUG = -1

FIRST_TRUST = 0.05  # enough for the first fits to show what the pairs are worth
_TRUSTS = 2.0 ** np.arange(-14, 0.1, 0.25)  # from less than any feature's own odds, to even odds
_MOST_ODDS = 1.0  # Whatever its weight, no pair starts out likelier than not.


@dataclass(frozen=True)
class Known:
    """By drug. A pair may come from several sources."""

    drug: np.ndarray
    feature: np.ndarray
    source: np.ndarray
    weight: np.ndarray  # with mean 1 in each source

    @staticmethod
    def none() -> "Known":
        return Known(np.empty(0, int), np.empty(0, int), np.empty(0, int), np.empty(0))

    def of(self, drug: int) -> "Known":
        bounds = np.searchsorted(self.drug, [0, drug, drug + 1])
        return taken(self, np.r_[: bounds[0], bounds[1] : bounds[2]])

    def odds(self, features: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """(feature, source) what one drug's pairs add to the prior odds of these features, which are sorted."""
        own, odds = taken(self, np.isin(self.feature, features)), np.zeros((len(features), len(SOURCES)))
        odds[np.searchsorted(features, own.feature), own.source] = np.minimum(
            trust[own.source] * own.weight, _MOST_ODDS
        )
        return odds


@dataclass(frozen=True)
class Trials:
    """Expected pairs, as the fits found them."""

    source: np.ndarray
    weight: np.ndarray
    other_odds: np.ndarray  # its prior odds without this source
    log_factor: np.ndarray  # the Bayes factor of its effect, beside the drug's other terms
    count: np.ndarray  # under 1 where drugs that share their noise try the same feature

    @staticmethod
    def none() -> "Trials":
        return Trials(np.empty(0, int), *np.empty((4, 0)))


def learn_trust(trials: Trials) -> np.ndarray:
    """(source,) the posterior mean, under Jeffreys' prior for a rate."""
    likelihood = np.zeros((len(_TRUSTS), len(SOURCES)))
    for row, trust in enumerate(_TRUSTS):
        odds = np.log(trials.other_odds + np.minimum(trust * trials.weight, _MOST_ODDS))
        each = np.logaddexp(0, odds + trials.log_factor) - np.logaddexp(0, odds)
        likelihood[row] = np.bincount(trials.source, trials.count * each, len(SOURCES))
    return _TRUSTS @ special.softmax(likelihood + np.log(_TRUSTS)[:, None] / 2, axis=0)
