"""What CHER gives: a fit, an evaluation and predictions.

The first two carry `parameters`, `fingerprints`, the screen's `record` and `high_means`, `notes` on how the data were
used, and `summary`, the findings in sentences. A fit also carries `contexts`, which places new samples.
Variables that point along another dimension hold positions in it, and -1 for none.
"""

from cherdask.schema.core import Schema, Variable
from cherdask.schema.inputs import SCREEN

_COHORT = {
    **{name: SCREEN.variables[name] for name in ("sample", "drug", "response")},
    "stratum": Variable(("sample",), "str", "the sample's context, or 'all'"),
    "status": Variable(("drug",), "str", "what came of the drug, or why it was skipped"),
}


def _sparse_model(prefix: str, of: str) -> dict[str, Variable]:
    dims = (prefix,)
    return {
        f"{prefix}_drug": Variable(dims, "int32", f"the drug of each {of}"),
        f"{prefix}_feature": Variable(dims, "int32", f"the feature of each {of}"),
        f"{prefix}_kind": Variable(dims, "int8", "where it acts: 0 in all, 1 inside its split, 2 outside"),
        f"{prefix}_split": Variable(dims, "int32", "its split; for kind 0, the one that shows its sides"),
        f"{prefix}_coefficient": Variable(dims, "float64", "response per `scale` of the feature"),
    }


FIT = Schema(
    "fit",
    {
        **_COHORT,
        **{name: SCREEN.variables[name] for name in ("layer", "feature_name")},
        "similarity": Variable(("drug", "other_drug"), "float32", "correlation of responses within contexts"),
        # Splits
        "split": Variable(("split",), "str", "the inside of a candidate split, such as tissue=skin"),
        "split_rest": Variable(("split",), "str", "its outside, such as tissue!=skin"),
        "inside": Variable(("split", "sample"), "bool", "whether the sample is inside"),
        "split_frequency": Variable(("drug", "split"), "float64", "share of last-round models that use it"),
        # Every pair of drug and feature that a resampled model ever held
        "round": Variable(("round",), "int32", "round, from 1; the first has no transfer"),
        "selection_drug": Variable(("selection",), "int32", "the pair's drug"),
        "selection_feature": Variable(("selection",), "int32", "the pair's feature"),
        "selection_frequency": Variable(("selection", "round"), "float64", "share of models that hold it"),
        # Every pair that the fit on all samples weighed, and the same in the permuted runs
        "candidate_drug": Variable(("candidate",), "int32", "the candidate's drug"),
        "candidate_feature": Variable(("candidate",), "int32", "the candidate's feature"),
        "candidate_frequency": Variable(("candidate",), "float64", "its frequency in the last round"),
        "candidate_evidence": Variable(("candidate",), "float64", "bits beyond the best that chance gives"),
        "candidate_odds": Variable(("candidate",), "float64", "that a feature unlike it is the true one"),
        "candidate_q_value": Variable(("candidate",), "float64", "least false discovery rate that keeps it"),
        "null_drug": Variable(("null",), "int32", "the drug of a candidate of a permuted run"),
        "null_run": Variable(("null",), "int32", "its permutation, from 1"),
        "null_evidence": Variable(("null",), "float64", "its evidence"),
        # The candidates that pass, by drug and then strongest first
        **_sparse_model("term", "reported term"),
        "side": Variable(("side",), "str", "all samples, and inside and outside the term's split"),
        "term_candidate": Variable(("term",), "int32", "the candidate that it is"),
        "term_effect": Variable(("term", "side"), "float64", "response per unit of the feature; descriptive"),
        "term_error": Variable(("term", "side"), "float64", "the effect's standard error; descriptive"),
        "term_carriers": Variable(("term", "side"), "float64", "measured carriers; NaN if continuous"),
        "term_stand_in": Variable(("term", "stand_in"), "int32", "features that could take its place"),
        "term_stand_in_correlation": Variable(("term", "stand_in"), "float64", "with the term's feature"),
        "term_group_frequency": Variable(("term",), "float64", "share of models with it or a stand-in"),
        "shown_feature": Variable(("shown",), "int32", "a feature of a reported term, in ascending order"),
        "shown_values": Variable(("sample", "shown"), "float32", "its values, as imported"),
        # Prediction. The baseline is a column for each stratum, then the covariates.
        "baseline_mean": Variable(("baseline",), "float64", "each stratum's share; each covariate's mean"),
        "feature_baseline": Variable(("baseline", "feature"), "float64", "each feature's fit on the baseline"),
        "scale": Variable(("feature",), "float64", "standard deviation about that fit; 0 if unusable"),
        "continuous": Variable(("feature",), "bool", "false where one value takes half the samples"),
        "intercept": Variable(("drug", "baseline"), "float64", "the default predictor's baseline"),
        "weights": Variable(("drug", "feature"), "float32", "its response per `scale` of each feature"),
        **_sparse_model("sided", "one-sided part of the default predictor"),
        "term_intercept": Variable(("drug", "baseline"), "float64", "the baseline for the reported terms alone"),
    },
)

EVALUATION = Schema(
    "evaluation",
    {
        **_COHORT,
        "model": Variable(("model",), "str", "cher first, then what it is compared with"),
        "metric": Variable(("metric",), "str", "pearson, spearman, pearson_within and r2"),
        "bound": Variable(("bound",), "str", "low and high end of a 95% bootstrap interval over samples"),
        "fold": Variable(("sample",), "int32", "the fold in which the sample was held out"),
        "predicted": Variable(("model", "sample", "drug"), "float64", "prediction while held out"),
        "score": Variable(("model", "drug", "metric"), "float64", "over all folds together"),
        "score_interval": Variable(("model", "drug", "metric", "bound"), "float64", "of the score"),
        "mean_score": Variable(("model", "metric"), "float64", "mean over the scored drugs"),
        "mean_score_interval": Variable(("model", "metric", "bound"), "float64", "of the mean score"),
        "lead_interval": Variable(("model", "metric", "bound"), "float64", "of cher's mean minus this model's"),
    },
)

PREDICTION = Schema(
    "prediction",
    {
        **{name: SCREEN.variables[name] for name in ("sample", "drug")},
        "predicted": Variable(("sample", "drug"), "float64", "predicted response; NaN where refused"),
    },
)
