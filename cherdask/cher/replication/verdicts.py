"""What the tests say of each term, and why some have none."""

import numpy as np
import pandas as pd
from scipy import special, stats

from cherdask.cher.inference.regression import Z95
from cherdask.cher.replication.settings import LEVEL
from cherdask.cher.replication.testing import Answers
from cherdask.cher.settings import MIN_CARRIERS, MIN_SIDE
from cherdask.schema.replication import CONTRADICTED, NO, NOT_REPLICATED, REPLICATED, SAME_DIRECTION, UNTESTED


def obstacles(terms: pd.DataFrame) -> np.ndarray:
    """For each term, what keeps it from being tried at all, or ""."""
    # Tested in the same samples, one of two opposite effects would be contradicted by the other.
    two_ways = terms.groupby(["drug", "fit_feature"])["sign"].transform("nunique") > 1
    reasons = {
        "the other screen lacks the drug": terms["drug_there"] < 0,
        "the other screen lacks the feature": terms["feature_there"] < 0,
        "its context was not found there, and it acts the other way in another": two_ways & (terms["in_context"] == NO),
    }
    return np.select(list(reasons.values()), list(reasons), "")


def why_untested(answers: Answers) -> np.ndarray:
    reasons = {
        f"fewer than {MIN_SIDE} samples there": answers.samples < MIN_SIDE,
        f"fewer than {MIN_CARRIERS} carriers, or others, there": answers.carriers < MIN_CARRIERS,
        "too little varies there, within contexts and beside the other terms": np.isnan(answers.z),
    }
    return np.select(list(reasons.values()), list(reasons), "")


def verdicts(terms: pd.DataFrame, answers: list[Answers], turn: int) -> dict[str, np.ndarray]:
    """(term, subset) variables. `turn` is -1 if the other screen's response runs the other way."""
    z, effect, error, z_alone, effect_alone, samples, carriers = (
        np.column_stack([getattr(each, name) for each in answers])
        for name in ("z", "effect", "error", "z_alone", "effect_alone", "samples", "carriers")
    )
    sign = terms["sign"].to_numpy(float)[:, None]
    p, q = special.ndtr(-z * turn * sign), np.full(z.shape, np.nan)
    for subset, tested in enumerate(~np.isnan(p.T)):
        q[tested, subset] = stats.false_discovery_control(p[tested, subset])
    cases = {
        UNTESTED: np.isnan(p),
        REPLICATED: p < LEVEL,
        CONTRADICTED: (p > 1 - LEVEL) & (effect * turn * sign < -Z95 * error),
        SAME_DIRECTION: effect * turn * sign > 0,
    }
    return {
        "other_effect": effect * turn,
        "other_error": error,
        "p_value": p,
        "q_value": q,
        "status": np.select(list(cases.values()), list(cases), NOT_REPLICATED),
        "effect_alone": effect_alone * turn,
        "p_value_alone": special.ndtr(-z_alone * turn * sign),
        "samples": samples,
        "carriers": carriers,
    }
