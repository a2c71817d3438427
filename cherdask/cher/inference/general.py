"""What goes with the response to many drugs at once: general sensitivity, and programmes of a whole layer."""

from dataclasses import dataclass

import numpy as np

from cherdask.cher.inference.associations import Passing, associate, passing, subject_of
from cherdask.cher.inference.calibration import q_values
from cherdask.cher.inference.candidates import Candidates
from cherdask.cher.rows import taken
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.drugs import covariates
from cherdask.cher.search.kernel_types import Target
from cherdask.cher.search.priors import Priors

_MOST_CORRELATES, _NAMED_FEATURES = 100, 8


@dataclass(frozen=True)
class General:
    sensitivity: np.ndarray  # (sample of the cohort,) in standard deviations of high response; NaN if it is not told
    share: float  # of a typical drug's variance within contexts
    correlates: Passing  # the features that go with it most
    layer: np.ndarray  # of each programme, like the next two
    number: np.ndarray
    leading: np.ndarray  # (programme, rank) the features that follow it most closely
    drug: np.ndarray  # of each term that is a programme, like the next three
    programme: np.ndarray
    z: np.ndarray
    q_value: np.ndarray


def general_findings(bench: Bench, candidates: Candidates, priors: Priors, fdr: float) -> General:
    space, samples, general = bench.space, bench.samples, bench.common.general
    target, none = Target(general, np.ones(len(general)), covariates(bench)), np.empty((0, len(general)))
    both = np.column_stack([general, general])
    subjects = [subject_of(bench, 0, target, priors, both, none, np.empty(0, int))] if general.any() else []
    correlates = passing(associate(bench, subjects, fdr, _MOST_CORRELATES), space.layer, space.layer_sizes[:-1], fdr)
    sensitivity = np.full(len(samples.places), np.nan)
    if general.any():
        sensitivity[samples.places] = np.repeat(general, np.diff(samples.starts, append=len(samples.places)))
    terms = taken(candidates, candidates.feature >= space.features)
    q = q_values(terms.probability)
    terms, loading = taken(terms, q <= fdr), bench.common.loading
    share = float(loading @ loading / max(len(loading), 1))
    programmes = space.programmes.layer, space.programmes.number, _leading(bench, bool(len(terms)))
    won = terms.drug, terms.feature - space.features, terms.z, q[q <= fdr]
    return General(sensitivity, share, correlates, *programmes, *won)


def _leading(bench: Bench, needed: bool) -> np.ndarray:
    programmes = bench.space.programmes
    best, closeness = np.full((2, len(programmes.layer), _NAMED_FEATURES), -1.0)
    for block in bench.blocks() if needed else ():
        own = programmes.layer[:, None] == bench.space.layer[block.feature]
        closeness = np.hstack([closeness, np.where(own, np.abs(programmes.values @ block.values.T), -1)])
        best = np.hstack([best, np.broadcast_to(block.feature, own.shape)])
        order = np.argsort(-closeness, axis=1, kind="stable")[:, :_NAMED_FEATURES]
        best, closeness = (np.take_along_axis(each, order, axis=1) for each in (best, closeness))
    return best.astype(int)
