"""From the evidence of the real and permuted runs to the terms that are reported."""

import numpy as np
from dask.delayed import Delayed

from cherdask.cher import rivals
from cherdask.cher.calibration import chance_levels, q_values
from cherdask.cher.effects import coefficients, describe
from cherdask.cher.graph import Rounds, Training
from cherdask.cher.kernel_types import KINDS
from cherdask.cher.predictor import term_intercepts
from cherdask.cher.tallies import frequency_matrix
from cherdask.runtime.graph import step
from cherdask.runtime.tasks import Arrays

_DESCRIBED_DRUGS = 32  # in a batch


def report_terms(training: Training, real: Rounds, fdr: float, permutations: int) -> Delayed:
    """The `candidate_`, `null_` and `term_` arrays of a fit."""
    prepared = training.prepared
    evidence = step("cher-chance", _beyond_chance, training.evidence(real, permutations), training.drugs, permutations)
    candidates = step("cher-candidates", _candidates, prepared, evidence, real.tallies[-1])
    priors = real.tallies[-2:-1]
    challenged = training.over_drugs("cher-rivals", rivals.rivals, rivals.DRUGS_PER_BATCH, candidates, *priors)
    rated = step("cher-q-values", _rate, candidates, challenged, evidence, permutations)
    reported = step("cher-reported", _passing, rated, fdr)
    described = training.over_drugs("cher-effects", describe, _DESCRIBED_DRUGS, reported)
    terms = step("cher-terms", _terms, prepared, reported, described, real.entries[-1], training.settings.resamples)
    return step("cher-terms", _prefixed, rated, evidence, terms)


def _beyond_chance(evidence: Arrays, drugs: int, permutations: int) -> Arrays:
    levels = chance_levels(evidence["evidence"], evidence["drug"], evidence["run"], drugs, 1 + permutations)
    return evidence | {"evidence": evidence["evidence"] - levels[evidence["drug"]]}


def _candidates(prepared: Arrays, evidence: Arrays, last: Arrays) -> Arrays:
    """By drug, strongest first. Some resampled model must have chosen each; permuted runs are spared that test."""
    real = _take(evidence, evidence["run"] == 0)
    frequencies = frequency_matrix(last, len(prepared["scale"]))
    real["frequency"] = frequencies[real["drug"], real["feature"]] if len(real["drug"]) else np.empty(0)
    real = _take(real, real["frequency"] > 0)
    return _take(real, np.lexsort((-real["evidence"].round(8), real["drug"])))


def _rate(candidates: Arrays, challenged: Arrays, evidence: Arrays, permutations: int) -> Arrays:
    null = _take(evidence, evidence["run"] > 0)
    q_value = q_values(candidates["evidence"], challenged["odds"], null["evidence"], null["run"], permutations)
    return candidates | challenged | {"q_value": q_value, "candidate": np.arange(len(q_value))}


def _passing(rated: Arrays, fdr: float) -> Arrays:
    return _take(rated, rated["q_value"] <= fdr)


def _take(arrays: Arrays, which: np.ndarray) -> Arrays:
    return {name: values[which] for name, values in arrays.items()}


def _prefixed(rated: Arrays, evidence: Arrays, terms: Arrays) -> Arrays:
    parts = {"candidate": rated, "null": _take(evidence, evidence["run"] > 0), "term": terms}
    return {f"{prefix}_{name}": values for prefix, part in parts.items() for name, values in part.items()}


def _terms(prepared: Arrays, reported: Arrays, described: Arrays, entries: Arrays, resamples: int) -> Arrays:
    terms = reported | described | {"coefficient": coefficients(described)}
    scale = prepared["scale"][terms["feature"], None]
    group = np.column_stack([terms["feature"], terms["stand_in"]])
    bounds = np.searchsorted(entries["drug"], np.arange(len(prepared["status"]) + 1))
    in_models = []
    for drug, features in zip(terms["drug"], group, strict=True):
        mine = slice(bounds[drug], bounds[drug + 1])
        in_models.append(len(set(entries["resample"][mine][np.isin(entries["term"][mine] // KINDS, features)])))
    return terms | {
        "effect": terms["effect"] / scale,
        "error": terms["error"] / scale,
        "group_frequency": np.array(in_models) / resamples,
        "intercept": term_intercepts(prepared, terms),
    }
