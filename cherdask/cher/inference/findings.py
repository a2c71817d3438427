"""What inference hands to the result. Drugs, features, sets and splits are still numbers here; -1 is none."""

from dataclasses import dataclass

import numpy as np

from cherdask.cher.terms import Terms


@dataclass(frozen=True)
class Candidates:
    """Every pair that the fit on all samples weighed, by drug and then strongest first."""

    drug: np.ndarray
    feature: np.ndarray
    frequency: np.ndarray
    evidence: np.ndarray
    odds: np.ndarray
    q_value: np.ndarray
    reported: np.ndarray


@dataclass(frozen=True)
class Null:
    """The candidates of the permuted runs."""

    drug: np.ndarray
    run: np.ndarray
    evidence: np.ndarray


@dataclass(frozen=True)
class Reported(Terms):
    """The candidates that pass, described."""

    split: np.ndarray
    effect: np.ndarray  # (term, side), like the next two
    error: np.ndarray
    carriers: np.ndarray
    stand_in: np.ndarray  # (term, rank), like the next
    stand_in_correlation: np.ndarray
    group_frequency: np.ndarray
    on_ranks: np.ndarray


@dataclass(frozen=True)
class Findings:
    candidates: Candidates
    null: Null
    terms: Reported


def reported_terms(findings: Findings) -> Terms:
    return findings.terms
