"""The result of `assign`: each tumour's mutations, shared out among signatures.

Attributes: `parameters` (the options, with `seed`), `fingerprints` (of each input), `record` (sentences on
what was understood of the input), `summary` (sentences that state the result), `notes` (warnings)
and `in_regions` (the catalogue was counted in regions, so the signatures are not those of genomes).
"""

from collections.abc import Iterable

import xarray as xr

from cherdask.schema.core import Schema, Variable

_PAIR = ("sample", "signature")
_STRATUM = ("prior_group", "prior_load")

# All that a result needs to give the tables of exposures.
EXPOSURE_VARIABLES = {
    "channel": Variable(("channel",), "str", "canonical channel label"),
    "sample": Variable(("sample",), "str", "sample id"),
    "signature": Variable(("signature",), "str", "signature name"),
    "group": Variable(
        ("sample",), "str", "the group whose priors the sample shares; 'all' without groups", coordinate=True
    ),
    "counts": Variable(("channel", "sample"), "float64", "mutations of each kind in each sample"),
    "profile": Variable(("channel", "signature"), "float64", "the signature as it was fitted, summing to 1"),
    "exposure": Variable(_PAIR, "float64", "the sample's mutations from the signature; 0 unless called present"),
    "probability": Variable(_PAIR, "float32", "chance that the signature caused any of the sample's mutations"),
    "low": Variable(_PAIR, "float32", "lower end of a 90% interval for those mutations"),
    "high": Variable(_PAIR, "float32", "upper end of that interval"),
    "cosine": Variable(("sample",), "float64", "cosine of counts and reconstruction; NaN with no mutations"),
    "explained": Variable(("sample",), "bool", "the signatures explain the spectrum; false with no mutations"),
    "unexplained": Variable(("sample",), "float64", "mutations given to no signature, since they fit none"),
    "dispersion": Variable(("sample",), "float64", "squared relative noise of a channel, beyond Poisson's"),
    "ambiguous": Variable(("sample",), "str", "signatures that cannot be told apart here, as 'A/B/C; D/E'"),
}

# What the cohort taught, as sums over each group's tumours. `assign(prior=...)` reads them.
PRIOR_VARIABLES = {
    "prior_group": Variable(("prior_group",), "str", "a group that priors were learnt for"),
    "prior_load": Variable(("prior_load",), "str", "'usual', or far below or above the group's: 'low' or 'high'"),
    "prior_moment": Variable(("prior_moment",), "str", "what is summed: 'count', 'sum' or 'squares'"),
    "prior_quantity": Variable(("prior_quantity",), "str", "what is learnt besides the signatures' sizes"),
    "prior_tally": Variable(("prior_tally",), "str", "'seen' or 'expected'"),
    "prior_end": Variable(("prior_end",), "str", "'least' or 'most'"),
    "prior_range": Variable((*_STRATUM, "prior_end"), "float64", "mutations of a tumour with an unusual load"),
    "prior_sizes": Variable((*_STRATUM, "prior_moment", "signature"), "float64", "moments of the log share"),
    "prior_others": Variable((*_STRATUM, "prior_moment", "prior_quantity"), "float64", "moments of its log"),
    "prior_channels": Variable((*_STRATUM, "prior_tally", "channel"), "float64", "weighted sums of mutations"),
}

# One row for each mutation, where they were given.
MUTATION_COLUMNS = ("sample", "chromosome", "position", "ref", "alt", "channel")
_MUTATIONS = {
    f"mutation_{name}": Variable(
        ("mutation",),
        "int64" if name == "position" else "str",
        f"the mutation's {name}",
        optional=True,
        labels_of=name if name in EXPOSURE_VARIABLES else None,
    )
    for name in MUTATION_COLUMNS
}

EXPOSURES = Schema("exposures", EXPOSURE_VARIABLES | PRIOR_VARIABLES | _MUTATIONS, sized=("channel", "signature"))


def checked(result: xr.Dataset, *, whole: Iterable[str] = ()) -> xr.Dataset:
    """As `Schema.check`, for a result of `assign` or of `extract`."""
    kind = "extraction" if getattr(result, "attrs", {}).get("kind") == "extraction" else EXPOSURES.kind
    return Schema(kind, EXPOSURE_VARIABLES | _MUTATIONS).check(result, whole=whole)
