"""What the methods take: a drug screen and a mutation catalogue.

Both carry `attrs["record"]`, sentences that say what was understood of the user's files.
A screen also carries `attrs["high_means"]`: "sensitive", "resistant" or "" where it was not declared;
and, if imported, `attrs["censored"]`: for each kind of censored response, its count by drug.
"""

from cherdask.schema.core import Schema, Variable

SCREEN = Schema(
    "screen",
    {
        "sample": Variable(("sample",), "str", "sample id"),
        "drug": Variable(("drug",), "str", "drug name; none in a screen that is only for prediction"),
        "annotation": Variable(("annotation",), "str", "column of the sample table"),
        "layer": Variable(("feature",), "str", "the feature's layer, such as expression"),
        "feature_name": Variable(("feature",), "str", "the feature's name, unique within its layer"),
        "response": Variable(("sample", "drug"), "float64", "drug response; NaN where not measured"),
        "features": Variable(("sample", "feature"), "float32", "feature values; NaN where not measured"),
        "annotations": Variable(("sample", "annotation"), "str", "sample annotations; empty where missing"),
    },
)

CATALOG = Schema(
    "catalog",
    {
        "channel": Variable(("channel",), "str", "canonical channel label, in alphabetical order"),
        "sample": Variable(("sample",), "str", "sample id, or signature name in a reference table"),
        "counts": Variable(("channel", "sample"), "float64", "mutations of each kind in each sample"),
        "group": Variable(("sample",), "str", "the group that the sample is pooled into", optional=True),
    },
)
