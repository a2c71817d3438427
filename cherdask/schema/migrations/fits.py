"""CHER's results of earlier formats."""

from typing import Any

import numpy as np
import xarray as xr

from cherdask.schema.core import looked_up
from cherdask.schema.fits import EVALUATION, FIT, SIDES
from cherdask.schema.inputs import labels_of

_Z95 = 1.959964


def from_format_1(fit: xr.Dataset) -> xr.Dataset:
    """Lists held positions, and a term's samples were a kind (all, inside, outside) and a split.

    Such a fit counted samples without a value for a split's feature as outside it, and `member` says so still.
    """
    old: dict[str, Any] = {str(name): variable.data for name, variable in fit.variables.items()}
    features = labels_of(old["layer"], old["feature_name"])
    contexts = dict(fit.attrs["contexts"])
    contexts["sets"] = _sets(contexts.pop("splits"))
    sets = np.array([each["label"] for each in contexts["sets"]], object)
    member = np.ones((len(sets), fit.sizes["sample"]), bool)
    member[1::2], member[2::2] = old["inside"], ~old["inside"]
    new = {
        "feature": features,
        "other_drug": old["drug"],
        "context": sets,
        "member": member,
        "candidate_reported": np.isin(np.arange(fit.sizes["candidate"]), old["term_candidate"]),
        "term_split": looked_up(old["split"], old["term_split"]),
        "term_side": np.array(SIDES, object)[old["term_kind"]],
        "term_rests_on": _rests_on(old, sets, member),
        "no_split_frequency": (1 - np.sum(old["split_frequency"], axis=1)).round(9),
        "shift": np.full(len(features), np.nan),
        "stand_in": 1 + np.arange(fit.sizes["stand_in"]),
        "term_stand_in": looked_up(features, old["term_stand_in"]),
        "shown": features[old["shown_feature"]],
        "baseline": np.arange(fit.sizes["baseline"]),
        "null_drug": old["drug"][old["null_drug"]],
    }
    for dim in ("selection", "candidate", "term", "sided"):
        new |= {f"{dim}_drug": old["drug"][old[f"{dim}_drug"]], f"{dim}_feature": features[old[f"{dim}_feature"]]}
    for dim in ("term", "sided"):
        kind = old[f"{dim}_kind"]
        new[f"{dim}_context"] = sets[np.where(kind == 0, 0, 2 * old[f"{dim}_split"] + kind)]
    for name in ("frequency", "evidence", "q_value"):
        new[f"term_{name}"] = old[f"candidate_{name}"][old["term_candidate"]]
    kept = {name: values for name, values in old.items() if name in FIT.variables}
    return FIT.build(kept | new, **(fit.attrs | {"contexts": contexts}))


def evaluation_from_format_1(evaluation: xr.Dataset) -> xr.Dataset:
    """Its sizes were not recorded."""
    return evaluation.assign_attrs(sizes={dim: evaluation.sizes[dim] for dim in EVALUATION.sized})


def _rests_on(old: dict[str, Any], sets: np.ndarray, member: np.ndarray) -> np.ndarray:
    """For a term of all samples, the smaller side of its split, if only that side's 95% interval leaves out 0."""
    terms = np.flatnonzero((old["term_kind"] == 0) & (old["term_split"] >= 0))
    inside, drug = 1 + 2 * old["term_split"][terms], old["term_drug"][terms]
    counts = member.astype(int) @ ~np.isnan(old["response"])
    smaller = np.where(counts[inside, drug] < counts[inside + 1, drug], 1, 2)
    z, rests_on = np.abs(old["term_effect"] / old["term_error"]), np.full(len(old["term_kind"]), "", object)
    rests = (z[terms, smaller] > _Z95) & (z[terms, 3 - smaller] < _Z95)
    rests_on[terms[rests]] = sets[inside + smaller - 1][rests]
    return rests_on


def _sets(splits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    sets = [{"label": "all", "source": "", "levels": [], "is_feature": False, "negated": True}]
    for split in splits:
        both = {"source": split["source"], "levels": [split["level"]], "is_feature": split["is_feature"]}
        sets.append({"label": f"{split['source']}={split['level']}", **both, "negated": False})
        sets.append({"label": split["rest"], **both, "negated": True})
    return sets
