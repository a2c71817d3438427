"""What `replicate` gives: a fit's terms, in its order, with what another screen says of each.

It carries `parameters`, the other screen's `fingerprints` and `record`, `high_means` of the fit and `other_high_means`,
the count of `shared_samples`, `notes` on what was matched, and `summary`.
"""

from cherdask.schema.core import Schema, Variable

STATUSES = REPLICATED, SAME_DIRECTION, NOT_REPLICATED, CONTRADICTED, UNTESTED = (
    "replicated",
    "same direction",
    "not replicated",
    "contradicted",
    "untested",
)
YES, PARTLY, NO = "yes", "partly", "no"
SUBSETS = ["all", "unshared"]

_TERM, _BOTH = ("term",), ("term", "subset")

REPLICATION = Schema(
    "replication",
    {
        "subset": Variable(("subset",), "str", "all the other screen's samples, and those that the fit did not have"),
        "term_drug": Variable(_TERM, "str", "the drug, as the fit names it"),
        "term_layer": Variable(_TERM, "str", "the feature's layer in the fit"),
        "term_feature_name": Variable(_TERM, "str", "the feature's name in the fit"),
        "term_context": Variable(_TERM, "str", "the samples in which it acts in the fit"),
        "effect": Variable(_TERM, "float64", "the fit's response per unit of the feature"),
        "transform": Variable(_TERM, "str", "the logarithm that the fit took of the feature, if any"),
        "other_drug": Variable(_TERM, "str", "the drug in the other screen; empty if it has none"),
        "other_feature": Variable(_TERM, "str", "LAYER:NAME in the other screen; empty if it has none"),
        "other_transform": Variable(_TERM, "str", "the logarithm that was taken there, if any"),
        "tested_in": Variable(_TERM, "str", "the samples in which it was tested, by the other screen's labels"),
        "in_context": Variable(_TERM, "str", "whether those are the term's context: yes, partly or no"),
        "note": Variable(_TERM, "str", "why it was not tested, or not in its context"),
        "other_effect": Variable(_BOTH, "float64", "response per unit there, turned to run like the fit's"),
        "other_error": Variable(_BOTH, "float64", "its standard error; descriptive"),
        "p_value": Variable(_BOTH, "float64", "one-sided, for an effect in the fit's direction"),
        "q_value": Variable(_BOTH, "float64", "over the tested terms"),
        "status": Variable(_BOTH, "str", ", ".join(STATUSES)),
        "effect_alone": Variable(_BOTH, "float64", "the same effect, not given the drug's other terms"),
        "p_value_alone": Variable(_BOTH, "float64", "the same p-value, not given the drug's other terms"),
        "samples": Variable(_BOTH, "int32", "with the response and the feature, where it was tested"),
        "carriers": Variable(_BOTH, "float64", "among them, or the others if fewer; NaN if continuous"),
    },
    sized=("subset",),
)
