"""What `predict` gives. It carries `notes` on how far it can be trusted, and the fit's `high_means`."""

from cherdask.schema.core import Schema, Variable
from cherdask.schema.inputs import SCREEN

BASELINE, OTHER_FEATURES = "baseline", "other features"

_EACH, _PARTS = ("sample", "drug"), ("sample", "drug", "rank")

PREDICTION = Schema(
    "prediction",
    {
        **{name: SCREEN.variables[name] for name in _EACH},
        "predicted": Variable(_EACH, "float64", "predicted response; NaN where refused"),
        "low": Variable(_EACH, "float64", "low end of a 90% interval for the measured response", optional=True),
        "high": Variable(_EACH, "float64", "its high end", optional=True),
        "rank": Variable(("rank",), "int32", "0 is the baseline; then features by size, and the rest", optional=True),
        "part": Variable(_PARTS, "str", "the baseline, a feature or the other features; or empty", optional=True),
        "contribution": Variable(_PARTS, "float64", "what that part adds to the prediction", optional=True),
    },
)
