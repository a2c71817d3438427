"""One response and its shortlist, ready for the kernels."""

from dataclasses import dataclass, replace

import numpy as np

from cherdask.cher.search.bench import Space
from cherdask.cher.search.kernel_model import residual_of
from cherdask.cher.search.kernel_rating import Ratings, rate
from cherdask.cher.search.kernel_types import BARRED, Model, Residual, Rules, Shortlist, Target

MARGIN = 5.0  # log odds; what lies further under the best changes no probability by a percent

_MOST_TERMS, _SAMPLES_PER_TERM = 40, 5


@dataclass(frozen=True)
class Problem:
    """The shortlist's features are numbered among all in `features`."""

    target: Target
    shortlist: Shortlist
    features: np.ndarray
    space: Space
    rules: Rules

    def stages(self) -> list[np.ndarray]:
        """The log priors of each stage of the search."""
        upstream, log_prior = self.space.upstream[self.features], self.shortlist.log_prior
        both = upstream.any() and not upstream.all()
        return [np.where(upstream[:, None], log_prior, BARRED), log_prior] if both else [log_prior]

    def with_prior(self, log_prior: np.ndarray) -> "Problem":
        return replace(self, shortlist=self.shortlist._replace(log_prior=log_prior))

    def with_response(self, response: np.ndarray) -> "Problem":
        return replace(self, target=self.target._replace(response=response))

    def room(self, *leading: int) -> Model:
        """For a model, or for several."""
        terms = min(_MOST_TERMS, int(np.count_nonzero(self.target.weight)) // _SAMPLES_PER_TERM)
        return Model(np.zeros((*leading, terms), int), np.zeros((*leading, terms, len(self.space.parts.member)), bool))

    def rate(self, model: Model, terms: int, margin: float = MARGIN) -> Ratings:
        return rate(self.target, self.shortlist, self.space.parts, self.rules, model, terms, margin)

    def residual(self, model: Model) -> Residual:
        return residual_of(self.target, self.shortlist, self.space.parts, self.rules, model, len(model.feature))
