"""Each drug against each feature by itself, given contexts and covariates: what an ANOVA would report.

The test is that of the search, so it holds with few carriers, skewed responses and unequal spread.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cherdask.cher.cohort.responses import prepared
from cherdask.cher.inference.candidates import Candidates
from cherdask.cher.inference.regression import orthonormal, without
from cherdask.cher.rows import taken
from cherdask.cher.search.bench import Bench
from cherdask.cher.search.columns import Columns
from cherdask.cher.search.drugs import covariates, drugs_of
from cherdask.cher.search.fits import baseline_residual
from cherdask.cher.search.kernel_rating import z_scores
from cherdask.cher.search.kernel_types import Residual, Target
from cherdask.cher.search.priors import Priors
from cherdask.cher.search.shortlists import QuickTests
from cherdask.cher.settings import MIN_CARRIERS
from cherdask.runtime.graph import concatenate

NOTHING, GENERAL = -1, -2  # what explains a pair, besides a feature or programme

_MOST_PAIRS, _FEWEST_FOR_A_DRUG = 3_000_000, 100
_LEAST_Q = 5  # times p, so that only a small share of the pairs need the exact test
_SLACK = 0.9  # the quick z leaves out what the baseline takes from a feature


@dataclass(frozen=True)
class Associations:
    drug: np.ndarray
    feature: np.ndarray
    z: np.ndarray
    effect: np.ndarray  # response per scale of the feature
    explainer: np.ndarray


@dataclass(frozen=True)
class Passing:
    """The associations that pass, by drug and then strongest first."""

    pairs: Associations
    p_value: np.ndarray
    q_value: np.ndarray
    layer_q_value: np.ndarray


@dataclass(frozen=True)
class Subject:
    """One response, ready to meet each block of features."""

    number: int
    residual: Residual
    measured: np.ndarray  # (sample,) float32 0 or 1
    basis: np.ndarray  # (sample, column) orthonormal, of the baseline among its samples
    responses: np.ndarray  # (sample, 2) what the baseline leaves of it as measured, and as the search sees it
    shares: np.ndarray  # (sample, explainer) each one's part of the latter, weighted; last, the whole
    explainers: np.ndarray


def most_for_a_drug(drugs: int) -> int:
    return max(_MOST_PAIRS // drugs, _FEWEST_FOR_A_DRUG)


def associate_drugs(span: range, bench: Bench, candidates: Candidates, priors: Priors, fdr: float) -> Associations:
    models = taken(candidates, candidates.in_model)
    columns, responses, subjects = bench.columns(models.feature), bench.responses.of(span), []
    untamed = prepared(responses.values.T, bench.samples, tame=False)
    for drug in drugs_of(bench, np.array(span)):
        row = drug.number - span.start
        target = drug.target._replace(response=untamed.scores[row].astype(float))
        own, general = taken(models, models.drug == drug.number), drug.target.fixed[len(covariates(bench)) :]
        terms = columns.values[columns.rows(own.feature)] * (own.where @ bench.space.parts.member)
        explainers = np.append(own.feature, [GENERAL] * len(general)).astype(int)
        measured = responses.values[row], drug.target.response * responses.typical[row]
        given = np.vstack([terms, general]), explainers
        subjects.append(subject_of(bench, drug.number, target, priors, np.column_stack(measured), *given))
    return associate(bench, subjects, fdr, most_for_a_drug(len(bench.responses)))


def subject_of(
    bench: Bench,
    number: int,
    target: Target,
    priors: Priors,
    responses: np.ndarray,
    model: np.ndarray,
    explainers: np.ndarray,
) -> Subject:
    """`model` has a (sample,) column for each of the `explainers`."""
    residual = baseline_residual(bench, target._replace(fixed=covariates(bench)), priors)
    known, root = target.weight[:, None] > 0, residual.root[:, None]
    basis = orthonormal(bench.samples.baseline * known)
    columns = without(orthonormal(bench.samples.baseline * root), model.T * root)
    whole = residual.score * residual.spread
    shares = np.column_stack([columns * np.linalg.lstsq(columns, whole)[0], whole]) * root
    own = without(basis, np.where(known, responses, 0))
    measured, basis, own, shares = (each.astype(np.float32) for each in (known[:, 0], basis, own, shares))
    return Subject(number, residual, measured, basis, own, shares, explainers)


def associate(bench: Bench, subjects: Sequence[Subject], fdr: float, most: int) -> Associations:
    """In one pass, up to `most` pairs for each response that could pass at this rate."""
    numbers, values = np.empty(0, np.int32), np.empty(0, np.float32)
    none = Associations(numbers, numbers, values, values, numbers)
    if not subjects:
        return none
    found, least = [[none] for _ in subjects], np.full(len(subjects), -special.ndtri(fdr / _LEAST_Q / 2))
    tests = QuickTests([each.residual for each in subjects])
    for block in bench.blocks():
        quick = np.abs(tests.z(block.values))
        for place, (subject, own) in enumerate(zip(subjects, found, strict=True)):
            if len(rows := np.flatnonzero(quick[place] > _SLACK * least[place])):
                own.append(_tested(bench, subject, block, rows, least[place]))
            if sum(len(each.z) for each in own) > 2 * most:
                own[:] = [_strongest(own, most)]
                least[place] = abs(own[0].z[-1])
    return concatenate(*(_strongest(own, most) for own in found))


def _strongest(parts: list[Associations], most: int) -> Associations:
    pairs = concatenate(*parts)
    return taken(pairs, np.argsort(-np.abs(pairs.z), kind="stable")[:most])


def passing(pairs: Associations, layer: np.ndarray, tests: np.ndarray, fdr: float) -> Passing:
    """Benjamini and Hochberg's q-values, over all pairs and within each layer, of which there were so many `tests`."""
    p, layers = 2 * special.ndtr(-np.abs(pairs.z.astype(float))), layer[pairs.feature]
    ordered = np.sort(p)
    kept = p <= ordered[_adjusted(ordered, ordered, tests.sum()) <= fdr].max(initial=-1)
    by_layer = np.empty(len(p))
    for own in np.unique(layers[kept]):
        inside = layers == own
        by_layer[inside & kept] = _adjusted(p[inside & kept], np.sort(p[inside]), tests[own])
    return Passing(taken(pairs, kept), p[kept], _adjusted(p[kept], ordered, tests.sum()), by_layer[kept])


def _tested(bench: Bench, subject: Subject, block: Columns, rows: np.ndarray, least: float) -> Associations:
    z = z_scores(block.values, rows, subject.residual, bench.space.parts.strata)
    z /= np.sqrt(bench.space.dependence[block.feature[rows]])
    carriers = np.count_nonzero(block.carries[rows] & (subject.measured > 0), axis=1)
    kept = (np.abs(z) > least) & (carriers >= MIN_CARRIERS)
    rows, z = rows[kept], z[kept]
    values = block.values[rows]
    lengths = np.square(values) @ subject.measured - np.square(values @ subject.basis).sum(axis=1)
    measured, reined = (values @ subject.responses).T / np.maximum(lengths, 1e-6)
    shares = values @ subject.shares * np.sign(z)[:, None].astype(np.float32)
    explainer = np.full(len(rows), NOTHING, np.int32)
    if len(subject.explainers):
        explained = 2 * shares[:, :-1].sum(axis=1) >= shares[:, -1]
        explainer[explained] = subject.explainers[shares[explained, :-1].argmax(axis=1)]
    own = block.feature[rows].astype(np.int32)
    explainer = np.where((own[:, None] == subject.explainers).any(axis=1), own, explainer)
    # A few wild responses must not turn an effect against its evidence.
    effect = np.where(measured * z > 0, measured, reined)
    return Associations(np.full(len(rows), subject.number, np.int32), own, z.astype(np.float32), effect, explainer)


def _adjusted(p: np.ndarray, ordered: np.ndarray, tests: int) -> np.ndarray:
    """For some of the `ordered` p-values."""
    q = np.minimum.accumulate((ordered * tests / np.arange(1, len(ordered) + 1))[::-1])[::-1]
    return np.clip(q[np.searchsorted(ordered, p)], _LEAST_Q * p, 1)
