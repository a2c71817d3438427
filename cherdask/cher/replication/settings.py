"""What users may choose in `replicate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from cherdask.cher.settings import CohortOptions
from cherdask.errors import InputError
from cherdask.schema.options import option

LEVEL = 0.05  # one-sided, since the fit has named the direction
NOT_OFFERED = ("split", "drug", "layer")  # The fit's terms decide these.

_MEANINGS = ("sensitive", "resistant")


def _pairs(given: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    if faulty := [text for text, (own, _, other) in zip(given, pairs, strict=True) if not (own and other)]:
        raise InputError(f"Write the fit's name, =, and the other screen's name, not {faulty[0]!r}.")
    return {own: other for own, _, other in pairs}


@dataclass(frozen=True, kw_only=True)
class ReplicateOptions(CohortOptions):
    """Those that `fit` has too describe the other screen's samples."""

    searches: ClassVar[bool] = False

    same_drug: Mapping[str, str] | None = option(None, "A drug's name there.", metavar="FIT=OTHER", parse=_pairs)
    same_layer: Mapping[str, str] | None = option(None, "A layer's name there.", metavar="FIT=OTHER", parse=_pairs)
    high_means: str | None = option(None, "A high response there, if its import did not say.", choices=_MEANINGS)
    fit_high_means: str | None = option(None, "The same for the fit's screen.", choices=_MEANINGS)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("same_drug", "same_layer"):
            if not isinstance(given := getattr(self, name) or {}, Mapping):
                raise InputError(f"{name} maps the fit's names to the other screen's; it is not {given!r}.")
            object.__setattr__(self, name, {str(own): str(other) for own, other in given.items()})
