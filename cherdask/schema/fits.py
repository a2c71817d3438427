"""What CHER gives: a fit and an evaluation.

Both carry `parameters`, `fingerprints`, the screen's `record` and `high_means`, `notes` on how the data were
used, and `summary`, the findings in sentences. A fit also carries `contexts`, which places new samples,
and the `priors` that it learnt.
"""

from dataclasses import replace

import numpy as np
import xarray as xr

from cherdask.schema.core import Schema, Variable, in_order, positions
from cherdask.schema.inputs import SCREEN

SIDES = ["all", "inside", "outside"]
GENERAL_SENSITIVITY = "general sensitivity"
ABOUT_DRUGS = ("synonyms", "targets", "drug_class")

_COHORT = {
    **{name: SCREEN.variables[name] for name in ("sample", "drug", "response", *ABOUT_DRUGS)},
    "stratum": Variable(("sample",), "str", "the sample's levels of the context columns, or 'all'"),
    "status": Variable(("drug",), "str", "what came of the drug, or why it was skipped"),
}


def _pairs(dim: str, of: str) -> dict[str, Variable]:
    return {
        f"{dim}_drug": Variable((dim,), "str", f"the drug of each {of}", labels_of="drug"),
        f"{dim}_feature": Variable((dim,), "str", f"the feature of each {of}", labels_of="feature"),
    }


def _terms(dim: str, of: str) -> dict[str, Variable]:
    return _pairs(dim, of) | {
        f"{dim}_context": Variable((dim,), "str", "the samples in which it acts", labels_of="context"),
        f"{dim}_coefficient": Variable((dim,), "float64", "response per `scale` of the feature"),
    }


def _rated(dim: str) -> dict[str, Variable]:
    return {
        f"{dim}_frequency": Variable((dim,), "float64", "share of the last round's models that hold it"),
        f"{dim}_evidence": Variable((dim,), "float64", "log2 odds of its effect against none"),
        f"{dim}_probability": Variable((dim,), "float64", "that it, or a close stand-in, is real", optional=True),
        f"{dim}_q_value": Variable((dim,), "float64", "least false discovery rate that keeps it"),
    }


# Fits of format 1 lack these.
_BESIDE_TERMS = {
    # Each reported feature in each context
    **_pairs("local", "effect"),
    "local_context": Variable(("local",), "str", "all samples, or one level", labels_of="context"),
    "local_effect": Variable(("local",), "float64", "response per unit of the feature there; descriptive"),
    "local_half_width": Variable(("local",), "float64", "of its 95% interval"),
    "local_samples": Variable(("local",), "int32", "with the response and the feature"),
    "local_carriers": Variable(("local",), "float64", "among them; NaN if continuous"),
    # Each pair by itself, where it passes
    **_pairs("association", "pair"),
    "association_effect": Variable(("association",), "float64", "response per unit of the feature"),
    "association_p_value": Variable(("association",), "float64", "given contexts and covariates"),
    "association_q_value": Variable(("association",), "float64", "over all pairs"),
    "association_layer_q_value": Variable(("association",), "float64", "over the pairs of its layer"),
    "association_explained_by": Variable(("association",), "str", "a term, a programme or general sensitivity"),
    # Markers of whole classes of drugs, where the screen names classes
    "marker_class": Variable(("marker",), "str", "a class of drugs"),
    "marker_feature": Variable(("marker",), "str", "a feature that goes with its response", labels_of="feature"),
    "marker_effect": Variable(("marker",), "float64", "deviations of a member's response per unit of the feature"),
    "marker_p_value": Variable(("marker",), "float64", "without the compound that helps it most"),
    "marker_q_value": Variable(("marker",), "float64", "over all classes and features"),
    "marker_members": Variable(("marker",), "int32", "fitted drugs in the class"),
    "marker_drugs": Variable(("marker",), "int32", "those that show it by themselves, at p < 0.05"),
    "marker_drug_names": Variable(("marker",), "str", "their names"),
    # What is common to many drugs
    "general_response": Variable(("sample",), "float64", "how high it responds to unrelated drugs, in deviations"),
    "correlate_feature": Variable(("correlate",), "str", "a feature that goes with that", labels_of="feature"),
    "correlate_effect": Variable(("correlate",), "float64", "those deviations per unit of the feature"),
    "correlate_q_value": Variable(("correlate",), "float64", "over all features"),
    "programme": Variable(("programme",), "str", "a leading component of a layer, or its load"),
    "programme_layer": Variable(("programme",), "str", "its layer"),
    "programme_features": Variable(("programme",), "str", "those that follow it most closely, if a drug goes with any"),
    "broad_drug": Variable(("broad",), "str", "a drug whose response goes with a programme", labels_of="drug"),
    "broad_programme": Variable(("broad",), "str", "that programme", labels_of="programme"),
    "broad_z": Variable(("broad",), "float64", "its z; above 0 if the response rises with it"),
    "broad_q_value": Variable(("broad",), "float64", "over all such pairs"),
}

_MARGIN = ("drug", "baseline", "bound")
_FOR_NEW_SAMPLES = {
    # Fits of format 1 lack these.
    "bound": Variable(("bound",), "str", "low and high end of a 90% interval for a measured response"),
    "margin": Variable(_MARGIN, "float64", "that end minus the default prediction, in each stratum"),
    "term_margin": Variable(_MARGIN, "float64", "the same for the reported terms alone"),
    "bare_margin": Variable(_MARGIN, "float64", "the same for the baseline alone"),
    # In a fit for another platform only
    "platform_shift": Variable(("feature",), "float64", "as `shift`, for that platform's values"),
    "platform_gain": Variable(("feature",), "float64", "what they are then multiplied by"),
    "platform_offset": Variable(("feature",), "float64", "and what is added, to reach the training scale"),
}

FIT = Schema(
    "fit",
    {
        **_COHORT,
        **{name: SCREEN.variables[name] for name in ("feature", "layer", "feature_name")},
        "upstream": Variable(("feature",), "bool", "whether it is a mutation, fusion or copy number", optional=True),
        "group": Variable(("sample",), "int32", "related samples share a number", optional=True),
        "other_ids": Variable(("sample",), "str", "the sample's other ids, parted by commas", optional=True),
        # In fits of format 1 only
        "split_rest": Variable(("split",), "str", "the context that is a split's outside", optional=True),
        "other_drug": Variable(("other_drug",), "str", "drug name", optional=True, labels_of="drug"),
        "similarity": Variable(("drug", "other_drug"), "float32", "correlation within contexts", optional=True),
        # Sets of samples
        "context": Variable(("context",), "str", "a set of samples, such as all, tissue=skin or tissue!=skin"),
        "member": Variable(("context", "sample"), "bool", "whether the sample belongs to it"),
        "split": Variable(("split",), "str", "a level that terms may act in"),
        "no_split_frequency": Variable(("drug",), "float64", "share of last-round models that use no level"),
        "split_frequency": Variable(("drug", "split"), "float64", "share of last-round models that use it"),
        # Every pair of drug and feature that a resampled model ever held
        "round": Variable(("round",), "int32", "round, from 1; the first has no transfer"),
        **_pairs("selection", "pair"),
        "selection_frequency": Variable(("selection", "round"), "float64", "share of models that hold it"),
        # Every pair that the fit on all samples weighed, and the same in the permuted runs
        **_pairs("candidate", "candidate"),
        **_rated("candidate"),
        "candidate_odds": Variable(("candidate",), "float64", "that a feature unlike it is the true one"),
        "candidate_reported": Variable(("candidate",), "bool", "whether it passes, and so is a term"),
        "null_drug": Variable(("null",), "str", "the drug of a candidate of a permuted run", labels_of="drug"),
        "null_run": Variable(("null",), "int32", "its permutation, from 1"),
        "null_evidence": Variable(("null",), "float64", "its evidence"),
        # The candidates that pass, by drug and then strongest first
        **_terms("term", "reported term"),
        **_rated("term"),
        "term_split": Variable(("term",), "str", "the inside of the split that shows its sides, if any"),
        "term_side": Variable(("term",), "str", "the side of that split on which it acts"),
        "term_rests_on": Variable(("term",), "str", "for a term of all samples, a context in which alone it shows"),
        "term_tracks": Variable(("term",), "str", "the mutation or copy number that it follows", optional=True),
        "term_prior": Variable(("term",), "str", "the knowledge that raised its prior, if any", optional=True),
        "term_leans": Variable(("term",), "bool", "whether it would fall short without that", optional=True),
        "side": Variable(("side",), "str", "all samples, and inside and outside the term's split"),
        "term_effect": Variable(("term", "side"), "float64", "response per unit of the feature; descriptive"),
        "term_error": Variable(("term", "side"), "float64", "the effect's standard error; descriptive"),
        "term_carriers": Variable(("term", "side"), "float64", "measured carriers; NaN if continuous"),
        "stand_in": Variable(("stand_in",), "int32", "rank, from 1 for the closest"),
        "term_stand_in": Variable(("term", "stand_in"), "str", "features that could take its place"),
        "term_stand_in_correlation": Variable(("term", "stand_in"), "float64", "with the term's feature"),
        "term_group_frequency": Variable(("term",), "float64", "share of models with it or a stand-in"),
        "shown": Variable(("shown",), "str", "the feature of a reported term"),
        "shown_values": Variable(("sample", "shown"), "float32", "its values, as imported"),
        **{name: replace(variable, optional=True) for name, variable in _BESIDE_TERMS.items()},
        # Prediction
        "baseline": Variable(("baseline",), "int32", "number of a stratum in attrs['contexts'], then of a covariate"),
        "baseline_mean": Variable(("baseline",), "float64", "each stratum's share; each covariate's mean"),
        "shift": Variable(("feature",), "float64", "models take log2(value + shift); NaN for the value itself"),
        "feature_baseline": Variable(("baseline", "feature"), "float64", "each feature's fit on the baseline"),
        "scale": Variable(("feature",), "float64", "standard deviation about that fit; 0 if unusable"),
        "continuous": Variable(("feature",), "bool", "false where one value takes half the samples"),
        "intercept": Variable(("drug", "baseline"), "float64", "the default predictor's baseline"),
        "weights": Variable(("drug", "feature"), "float32", "its response per `scale` of each feature", optional=True),
        "ridge_dual": Variable(("drug", "ridge"), "float32", "times `ridge_factor`, in their place", optional=True),
        "ridge_factor": Variable(("ridge", "feature"), "float32", "the training samples, scaled", optional=True),
        **_terms("sided", "part of the default predictor that its weights leave out"),
        "term_intercept": Variable(("drug", "baseline"), "float64", "the baseline for the reported terms alone"),
        **{name: replace(variable, optional=True) for name, variable in _FOR_NEW_SAMPLES.items()},
    },
    sized=(
        *("sample", "feature", "context", "split", "round", "side", "stand_in", "shown", "term"),
        *("baseline", "ridge", "sided", "bound"),
    ),
)

EVALUATION = Schema(
    "evaluation",
    {
        **_COHORT,
        "model": Variable(("model",), "str", "cher, and what it is compared with"),
        "metric": Variable(("metric",), "str", "pearson, spearman, pearson_within and r2"),
        "bound": Variable(("bound",), "str", "low and high end of a 95% bootstrap interval over samples"),
        "fold": Variable(("sample",), "int32", "the fold in which the sample was held out"),
        "predicted": Variable(("model", "sample", "drug"), "float64", "prediction while held out"),
        "score": Variable(("model", "drug", "metric"), "float64", "over all folds together"),
        "score_interval": Variable(("model", "drug", "metric", "bound"), "float64", "of the score"),
        "mean_score": Variable(("model", "metric"), "float64", "mean over the scored drugs"),
        "mean_score_interval": Variable(("model", "metric", "bound"), "float64", "of the mean score"),
        "lead_interval": Variable(("model", "metric", "bound"), "float64", "of cher's mean minus this model's"),
        "drug_lead_interval": Variable(
            ("model", "drug", "metric", "bound"), "float64", "the same for one drug", optional=True
        ),
    },
    sized=("sample", "drug"),
)


def readable_fit(fit: object) -> xr.Dataset:
    """A fit for tables and figures, after any selection of its drugs, features or terms, and in any order.

    Terms follow the order of the drugs. Splits, rounds, sides and stand-ins are put back in their own order.
    """
    fit = FIT.check(fit, whole=("sample", "context", "split", "round", "side", "stand_in", "shown"))
    splits = [each["label"] for each in fit.attrs["contexts"]["sets"] if each["label"] in fit.get_index("split")]
    fit = in_order(fit.sel(split=splits, side=SIDES), "round", "stand_in")
    return fit.isel(term=np.argsort(positions(fit, "term_drug", "drug"), kind="stable"))


def readable_evaluation(evaluation: object) -> xr.Dataset:
    """An evaluation for tables and figures. Its scores rest on all its samples.

    After a selection of drugs, the mean scores are theirs, and have no intervals.
    """
    evaluation = EVALUATION.check(evaluation, whole=["sample"])
    if evaluation.sizes["drug"] == evaluation.attrs["sizes"]["drug"]:
        return evaluation
    means = evaluation["score"].mean("drug").assign_attrs(evaluation["mean_score"].attrs)
    unknown = {name: evaluation[name].where(False) for name in ("mean_score_interval", "lead_interval")}
    return evaluation.assign({"mean_score": means, **unknown})
