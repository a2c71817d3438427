"""From the evidence of the real and permuted runs to the candidates, their q-values, and those that are reported."""

from dataclasses import fields
from typing import Any

import numpy as np

from cherdask.cher.inference.calibration import chance_levels, q_values
from cherdask.cher.inference.effects import coefficients
from cherdask.cher.inference.evidence import Arrays
from cherdask.cher.inference.findings import Candidates, Findings, Null, Reported
from cherdask.cher.search.gathered import Gathered, set_of
from cherdask.cher.search.tallies import Tally, frequency_matrix
from cherdask.cher.terms import Models


def beyond_chance(evidence: Arrays, drugs: int, permutations: int) -> Arrays:
    levels = chance_levels(evidence["evidence"], evidence["drug"], evidence["run"], drugs, 1 + permutations)
    return evidence | {"evidence": evidence["evidence"] - levels[evidence["drug"]]}


def chosen(evidence: Arrays, last: Tally, features: int) -> Arrays:
    """By drug, strongest first. Some resampled model must have chosen each; permuted runs are spared that test."""
    real = _take(evidence, evidence["run"] == 0)
    frequencies = frequency_matrix(last, features)
    real["frequency"] = frequencies[real["drug"], real["feature"]] if len(real["drug"]) else np.empty(0)
    real = _take(real, real["frequency"] > 0)
    return _take(real, np.lexsort((-real["evidence"].round(8), real["drug"])))


def rate(candidates: Arrays, challenged: Arrays, evidence: Arrays, permutations: int, fdr: float) -> Arrays:
    null = _take(evidence, evidence["run"] > 0)
    q_value = q_values(candidates["evidence"], challenged["odds"], null["evidence"], null["run"], permutations)
    return candidates | challenged | {"q_value": q_value, "reported": q_value <= fdr}


def passing(rated: Arrays) -> Arrays:
    return _take(rated, rated["reported"])


def findings(
    prepared: Gathered, rated: Arrays, evidence: Arrays, described: Arrays, models: Models, resamples: int
) -> Findings:
    terms = passing(rated) | described
    scale = prepared.scale[terms["feature"], None]
    group = np.column_stack([terms["feature"], terms["stand_in"]])
    bounds = np.searchsorted(models.drug, np.arange(len(prepared.responses) + 1))
    in_models = []
    for drug, features in zip(terms["drug"], group, strict=True):
        mine = slice(bounds[drug], bounds[drug + 1])
        in_models.append(len(set(models.resample[mine][np.isin(models.feature[mine], features)])))
    terms |= {
        "set": set_of(terms["kind"], terms["split"]),
        "coefficient": coefficients(described),
        "effect": terms["effect"] / scale,
        "error": terms["error"] / scale,
        "group_frequency": np.array(in_models) / resamples,
    }
    null = _take(evidence, evidence["run"] > 0)
    return Findings(_record(Candidates, rated), _record(Null, null), _record(Reported, terms))


def _take(arrays: Arrays, which: np.ndarray) -> Arrays:
    return {name: values[which] for name, values in arrays.items()}


def _record(kind: type, arrays: Arrays) -> Any:
    return kind(*(arrays[each.name] for each in fields(kind)))
