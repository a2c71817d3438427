"""From the evidence of the real and permuted runs to the terms that are reported."""

import numpy as np
from dask.delayed import Delayed

from cherdask.cher.batches import frequency_matrix
from cherdask.cher.effects import describe
from cherdask.cher.evidence import q_values
from cherdask.cher.graph import Rounds, Training
from cherdask.cher.kernel import KINDS
from cherdask.cher.predictor import term_intercepts
from cherdask.cher.stand_ins import stand_ins
from cherdask.runtime.graph import Arrays, step

_DESCRIBED_DRUGS = 32  # in a batch


def report_terms(training: Training, real: Rounds, fdr: float, permutations: int) -> Delayed:
    """The `candidate_`, `null_` and `term_` arrays of a fit."""
    prepared, evidence = training.prepared, training.evidence(real, permutations)
    calibrated = step("cher-q-values", _calibrate, prepared, evidence, real.tallies[-1], permutations)
    reported = step("cher-reported", _passing, calibrated, fdr)
    described = training.over_drugs("cher-effects", describe, _DESCRIBED_DRUGS, reported)
    others = training.over_drugs("cher-stand-ins", stand_ins, _DESCRIBED_DRUGS, reported)
    resamples = training.settings.resamples
    terms = step("cher-terms", _terms, prepared, reported, described, others, real.entries[-1], resamples)
    return step("cher-terms", _joined, calibrated, terms)


def _joined(first: Arrays, second: Arrays) -> Arrays:
    return first | second


def _calibrate(prepared: Arrays, evidence: Arrays, last: Arrays, permutations: int) -> Arrays:
    """Real candidates must also have been chosen by some resampled model. Permuted ones need not: that is safe."""
    frequency = frequency_matrix(last, len(prepared["scale"]))[evidence["drug"], evidence["feature"]]
    frequency = frequency if len(evidence["drug"]) else np.empty(0)
    real = np.flatnonzero((evidence["run"] == 0) & (frequency > 0))
    real = real[np.lexsort((-evidence["evidence"][real].round(8), evidence["drug"][real]))]
    null = evidence["run"] > 0
    q_value = q_values(
        evidence["evidence"][real], evidence["evidence"][null], evidence["run"][null], permutations
    )
    return {
        **{
            f"candidate_{name}": evidence[name][real]
            for name in ("drug", "feature", "kind", "split", "evidence")
        },
        **{f"null_{name}": evidence[name][null] for name in ("drug", "run", "evidence")},
        "candidate_frequency": frequency[real],
        "candidate_q_value": q_value,
    }


def _passing(calibrated: Arrays, fdr: float) -> Arrays:
    passing = np.flatnonzero(calibrated["candidate_q_value"] <= fdr)
    fields = ("drug", "feature", "kind", "split")
    return {name: calibrated[f"candidate_{name}"][passing] for name in fields} | {"candidate": passing}


def _terms(
    prepared: Arrays, reported: Arrays, described: Arrays, others: Arrays, entries: Arrays, resamples: int
) -> Arrays:
    coefficient = described["effect"][np.arange(len(described["kind"])), described["kind"]]
    terms = reported | described | {"coefficient": coefficient}
    scale = prepared["scale"][terms["feature"], None]
    group = np.column_stack([terms["feature"], others["feature"]])
    bounds = np.searchsorted(entries["drug"], np.arange(len(prepared["status"]) + 1))
    in_models = []
    for drug, features in zip(terms["drug"], group, strict=True):
        mine = slice(bounds[drug], bounds[drug + 1])
        in_models.append(
            len(set(entries["resample"][mine][np.isin(entries["term"][mine] // KINDS, features)]))
        )
    return {f"term_{name}": values for name, values in terms.items()} | {
        "term_effect": terms["effect"] / scale,
        "term_error": terms["error"] / scale,
        "term_stand_in": others["feature"],
        "term_stand_in_correlation": others["correlation"],
        "term_group_frequency": np.array(in_models) / resamples,
        "term_intercept": term_intercepts(prepared, terms),
    }
