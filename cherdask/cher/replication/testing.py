"""Terms in another screen, under the search's own likelihood.

A fit claims each term given the drug's others, and some show only so, as KRAS does beside BRAF. So each is tested
given those that the screen has; and once more alone, given only contexts and covariates.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cherdask.cher.cohort.features import rarer_state
from cherdask.cher.cohort.skew import logged
from cherdask.cher.inference.regression import slopes
from cherdask.cher.replication.settings import LEVEL
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.drugs import Drug, covariates, drugs_of
from cherdask.cher.search.fits import baseline_residual
from cherdask.cher.search.kernel_rating import z_scores
from cherdask.cher.search.priors import first_priors
from cherdask.cher.settings import MIN_CARRIERS, MIN_SIDE


@dataclass(frozen=True)
class Questions:
    """The terms whose drug and feature the other screen has."""

    model: np.ndarray  # The terms of one drug of the fit share a number.
    drug: np.ndarray
    feature: np.ndarray  # its column of `values`
    place: np.ndarray  # its row of `members`
    values: np.ndarray  # (sample of the cohort, feature) as imported
    shift: np.ndarray  # (feature,) as in `Scaling`
    usual: np.ndarray  # (feature,) as in `Learnt`
    members: np.ndarray  # (place, sample of the cohort)


@dataclass(frozen=True)
class Answers:
    """In the other screen's own direction, and NaN where there was too little to test."""

    z: np.ndarray
    effect: np.ndarray
    error: np.ndarray
    z_alone: np.ndarray
    effect_alone: np.ndarray
    carriers: np.ndarray  # or the others, if those are fewer; NaN for a continuous feature
    samples: np.ndarray

    @staticmethod
    def none(count: int) -> "Answers":
        z, effect, error, z_alone, effect_alone, carriers = np.full((6, count), np.nan)
        return Answers(z, effect, error, z_alone, effect_alone, carriers, np.zeros(count, int))


def answer(bench: Bench, questions: Questions) -> Answers:
    samples, found = bench.samples, Answers.none(len(questions.drug))
    raw, usual = samples.pooled(questions.values[samples.places]), questions.usual
    values = logged(raw, questions.shift).astype(float)
    members, centred = questions.members[:, samples.places[samples.starts]], np.nan_to_num(samples.residuals(values))
    centred *= samples.spread(centred, values) > 0
    drugs = {drug.number: drug for drug in drugs_of(bench, np.unique(questions.drug))}
    for row, (number, feature) in enumerate(zip(questions.drug, questions.feature, strict=True)):
        own = values[:, feature]
        used = members[questions.place[row]] & ~np.isnan(own) & ~np.isnan(bench.responses.of(number).values)
        found.samples[row] = used.sum()
        if not np.isnan(usual[feature]):
            found.carriers[row] = rarer_state(raw[used, feature, None], usual[[feature]]).sum()
        if number not in drugs or used.sum() < MIN_SIDE or found.carriers[row] < MIN_CARRIERS:
            continue
        beside = (questions.model == questions.model[row]) & (questions.feature != feature)
        others = centred[:, questions.feature[beside]].T * members[questions.place[beside]] * used
        others = others[others.any(axis=1)]
        alone = _test(bench, drugs[number], own, used, others[:0])
        together = _test(bench, drugs[number], own, used, others) if len(others) else alone
        found.z[row], found.effect[row], found.error[row] = together
        found.z_alone[row], found.effect_alone[row], _ = alone
    return found


def _test(
    bench: Bench, drug: Drug, values: np.ndarray, used: np.ndarray, others: np.ndarray
) -> tuple[float, float, float]:
    """The z, effect and error of a feature, given (term, sample) `others`."""
    own, baseline = bench.responses.of(drug.number), np.hstack([bench.samples.baseline, others.T])[used]
    # As distances from the usual value, in deviations: `slopes` tells carriers by that, and has a fixed tolerance.
    column = np.where(used, values - np.median(values[used]), 0)
    scale = column[used].std() or 1.0
    target = drug.target._replace(weight=drug.target.weight * used, fixed=np.vstack([covariates(bench), others]))
    residual = baseline_residual(bench, target, first_priors(bench.space))
    (z,) = z_scores((column[None] / scale).astype(np.float32), np.zeros(1, int), residual, bench.space.parts.strata)
    z, design = z / np.sqrt(bench.space.dependence.max()), column[used, None] / scale
    fitted = slopes(own.values[used], design, baseline)
    if not z or np.isnan(fitted.effect[0]):
        return np.nan, np.nan, np.nan
    if fitted.effect[0] * z < 0 and special.ndtr(-abs(z)) < LEVEL:  # A few wild responses have turned it.
        root = np.sqrt(target.weight[used])[:, None]
        reined = target.response[used] * own.typical
        fitted = slopes(reined * root[:, 0], design * root, baseline * root)
    return z, fitted.effect[0] / scale, fitted.error[0] / scale
