"""A replication as a plain table, and in sentences."""

import numpy as np
import pandas as pd
import xarray as xr

from cherdask.cher.inference.regression import Z95
from cherdask.cher.replication.settings import LEVEL
from cherdask.schema.replication import CONTRADICTED, REPLICATED, REPLICATION, SAME_DIRECTION, SUBSETS, UNTESTED, YES
from cherdask.schema.rounding import significant
from cherdask.words import counted


def replication_tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    whole, unshared = _subsets(result)
    effect, half_width = whole["other_effect"], Z95 * whole["other_error"]
    table = {
        "drug": whole["term_drug"],
        "other_drug": whole["other_drug"],
        "layer": whole["term_layer"],
        "feature": whole["term_feature_name"],
        "context": whole["term_context"],
        "effect": significant(whole["effect"]),
        "other_effect": significant(effect),
        "p_value": significant(whole["p_value"], 4),
        "status": whole["status"],
        "q_value": significant(whole["q_value"], 4),
        "other_low": significant(effect - half_width),
        "other_high": significant(effect + half_width),
        "effect_alone": significant(whole["effect_alone"]),
        "p_value_alone": significant(whole["p_value_alone"], 4),
        "samples": whole["samples"],
        "carriers": pd.array(whole["carriers"], "Int64"),
        **{name: whole[name] for name in ("other_feature", "tested_in", "in_context")},
        "shared_samples": whole["samples"] - unshared["samples"],
        "unshared_samples": unshared["samples"],
        "unshared_effect": significant(unshared["other_effect"]),
        "unshared_p_value": significant(unshared["p_value"], 4),
        "unshared_status": unshared["status"],
        **{name: whole[name] for name in ("transform", "other_transform", "note")},
    }
    return {"replication.csv": pd.DataFrame(table)}


def replication_summary(result: xr.Dataset, samples: int, *, same_responses: bool) -> list[str]:
    """What new samples say comes first. `same_responses`: the shared samples were not measured again."""
    whole, unshared = _subsets(result)
    tested, shared = whole["status"] != UNTESTED, result.attrs["shared_samples"]
    lines = [f"{tested.sum():,} of the fit's {counted(len(tested), 'term')} could be tested in the other screen."]
    if not shared:
        lines += [f"Of these, {_counts(whole['status'])}"] * bool(tested.any())
        lines.append(f"None of the other screen's {counted(samples, 'sample')} is known to have been in the fit.")
    else:
        lines.append(f"{shared:,} of the other screen's {counted(samples, 'sample')} were in the fit too.")
        if count := np.sum(unshared["status"] != UNTESTED):
            lines.append(f"Without them, {counted(count, 'term')} could be tested: {_counts(unshared['status'])}")
        else:
            lines.insert(0, "No term could be tested on new samples.")
        if same_responses:
            lines.append("The shared samples have the fit's own responses, so only unshared_status is evidence.")
        elif tested.any():
            lines.append(f"With the shared samples, {_counts(whole['status'])}")
    tests = pd.DataFrame({name: whole[name][tested] for name in ("other_drug", "other_feature", "tested_in")})
    if again := tests.duplicated().sum():
        lines.append(
            f"Several of the fit's drugs match one there, so {again:,} of these tests repeat another, and are no "
            "separate evidence."
        )
    if elsewhere := np.sum(tested & (whole["in_context"] != YES)):
        lines.append(
            f"For {counted(elsewhere, 'term')}, the context was not found there, or only in part: "
            "see tested_in and --relabel."
        )
    return lines


def _counts(status: np.ndarray) -> str:
    replicated, same, contradicted = (np.sum(status == each) for each in (REPLICATED, SAME_DIRECTION, CONTRADICTED))
    return (
        f"{replicated:,} replicated (one-sided p < {LEVEL}; {LEVEL * np.sum(status != UNTESTED):.1f} would by chance), "
        f"{same:,} more had the same direction, and {contradicted:,} went clearly the other way."
    )


def _subsets(result: xr.Dataset) -> list[dict[str, np.ndarray]]:
    result = REPLICATION.check(result, whole=["subset"])
    return [{str(name): own.values for name, own in result.sel(subset=each).items()} for each in SUBSETS]
