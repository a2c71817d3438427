"""The result of `extract`: signatures, how sure each is, and each tumour's exposures to them.

It holds all that a result of `assign` does, with the same attributes. The variables from `reference` on are there
only with `--compare`.
"""

from cherdask.schema.core import Schema, Variable
from cherdask.schema.exposures import EXPOSURE_VARIABLES, PRIOR_VARIABLES

_ONE, _PROFILE, _PAIR = ("signature",), ("channel", "signature"), ("signature", "reference")

_CONSENSUS = {
    "profile_low": Variable(_PROFILE, "float64", "lower end of the channel's 90% interval; NaN if fixed"),
    "profile_high": Variable(_PROFILE, "float64", "upper end of that interval"),
    "fixed": Variable(_ONE, "bool", "the signature was given, and not sought"),
    "share": Variable(_ONE, "float64", "share of restarts that found it; NaN if fixed"),
    "agreement": Variable(_ONE, "float64", "mean cosine of those restarts' versions with it; NaN if fixed"),
    "stable": Variable(_ONE, "bool", "another seed would give it too; true if fixed"),
    "tumours": Variable(_ONE, "int64", "tumours of the whole catalogue in which it is called present"),
    "restarts": Variable((), "int64", "restarts done"),
    "clear": Variable((), "bool", "each candidate is found by most restarts or by few, with 99% confidence"),
    "doubtful": Variable((), "int64", "candidates left out, though a quarter of the restarts found them"),
}

_COMPARISON = {
    name: Variable(dims, dtype, meaning, optional=True)
    for name, dims, dtype, meaning in [
        ("reference", ("reference",), "str", "name of a reference signature"),
        ("reference_profile", ("channel", "reference"), "float64", "the reference signature, summing to 1"),
        ("reference_cosine", _PAIR, "float64", "cosine of the signature with the reference signature"),
        ("mixture", _PAIR, "float64", "weights in the closest mixture of a few reference signatures, summing to 1"),
        ("mixture_cosine", _ONE, "float64", "cosine of the signature with that mixture"),
        ("mixture_needed", _ONE, "float64", "the cosine from which the mixture would count"),
        ("mixture_chance", _ONE, "float64", "share of reference signatures that as many others imitate as well"),
        ("rival", _PAIR, "float64", "weights in the closest mixture without the nearest reference signature"),
        ("rival_cosine", _ONE, "float64", "cosine of the signature with that rival"),
        ("split", _PAIR, "float64", "its weight in a reference signature that two signatures make up; else 0"),
        ("verdict", _ONE, "str", "'known', 'ambiguous', 'mixture' or 'new'"),
    ]
}

EXTRACTION = Schema(
    "extraction",
    EXPOSURE_VARIABLES | PRIOR_VARIABLES | _CONSENSUS | _COMPARISON,
    sized=("channel", "signature", "reference"),
)
